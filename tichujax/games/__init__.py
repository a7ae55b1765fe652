"""This package has a folder for each game, and the code that games share.

Most folders have one shape. `cards` has the deck, `state` the state with its deal and its
determinization, `rules` the legal actions and their effects, and `env` the class that joins them.
`features` has the observation and the networks' inputs, `rule_agent` the fixed baseline, `text` all
that people and records read, and `spec` the game's record for the rest of the package.
"""
