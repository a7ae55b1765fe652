"""DeltaDou (Jiang et al. 2019): AlphaZero with hidden hands."""
