"""Generic networks: their contract and distributions, the default one, the critic and examples."""
