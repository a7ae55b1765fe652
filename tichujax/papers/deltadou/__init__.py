"""DeltaDou (Jiang et al. 2019): AlphaZero's search and training, for games with hidden hands."""
