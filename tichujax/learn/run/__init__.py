"""A run: its start, its loop, its folder, and what it shows."""
