"""Equilibria of small games, and how far any agent is from one."""
