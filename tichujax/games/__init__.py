"""This package has a folder for each game, and the code that games share.

Most folders have one shape. `cards` has the deck, `rules` the state with the legal actions and
their effects, and `env` the game's class. `features` has the observation and the networks' inputs,
`rule_agent` the fixed baseline, and `text` all that people and records read.
"""
