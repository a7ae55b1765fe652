"""Backhus, Nonaka, Yoshikawa and Sugimoto: "Testing of several function approximations for a
partially observable card game"."""
