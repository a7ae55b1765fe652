"""Brown and Sandholm, 2019: a blueprint for many seats, and search to a depth limit."""
