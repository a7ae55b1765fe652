"""A training run: its loop, its folder, its reports and the checks before it starts."""
