"""Pluribus (Brown and Sandholm 2019): a blueprint for many seats, and depth-limited search."""
