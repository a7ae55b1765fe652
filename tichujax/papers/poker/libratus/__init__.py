"""Libratus (Brown and Sandholm 2018): a blueprint, nested safe solving, and the self-improver."""
