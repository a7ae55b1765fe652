"""Networks: their contract, their distributions, the default one, the critic and examples."""
