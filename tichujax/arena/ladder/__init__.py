"""The benchmark: fixed deals against a ladder of frozen opponents."""
