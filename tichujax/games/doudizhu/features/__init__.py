"""What networks are shown. Saved weights depend on every number, so a change needs a new version.

Sets of ranks are int32 here, and a hand is a list of its four levels.
"""
