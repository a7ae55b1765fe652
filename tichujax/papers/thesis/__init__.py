"""The comparison in Nicolas Wyss's thesis on Tichu."""
