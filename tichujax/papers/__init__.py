"""Published agents for one game each, and the experiments that they came with."""
