"""Reproductions of published agents and their experiments, with one module or folder a paper."""
