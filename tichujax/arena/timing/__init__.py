"""Timing: the speed of games and agents, and the time that a new process takes to start."""
