"""A second Tichu, in plain Python, that the engine has to agree with at every step.

Only `engine` imports `tichujax`: the rules here share no code and no tables with it.
`compare` plays the two side by side:

    python -m tests.referee --rounds 3000 --game tichu --seed 0

`variants` does the same for Threechu and Tientsin.
"""
