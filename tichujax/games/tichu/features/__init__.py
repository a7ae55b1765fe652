"""The inputs of Tichu's networks. They describe cards by rank, and leave suits out.

`basic` has the features that every network gets, `tactical` has those that the network of that name
adds, and `raw` has those that `deep` adds in turn. They build on `moves`, which groups the actions,
and on `splits`, which divides a hand into plays. The policy's features are written under their
names, in the words of `naming`, and `listing` collects those. Saved weights depend on every number
here, so a change needs a new `Tichu.version`.
"""
