"""Fixed-shape computation, and spreading it over devices and hosts. It knows no game."""
