"""A run: its start, its loop, its folder, and what it shows."""

from tichujax.learn.run.start import resume, train

__all__ = ["resume", "train"]
