"""Timing of games, learners and agents. Each measurement can run in a fresh process."""
