"""DouZero (Zha et al. 2021): Deep Monte Carlo for DouDizhu, and the comparison with its table."""
