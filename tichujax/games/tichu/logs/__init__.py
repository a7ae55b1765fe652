"""This package reads and writes the files in which other programs keep games of Tichu."""

from tichujax.games.tichu.logs import tch_reading, tch_writing, words
from tichujax.games.tichu.logs.card_play import CardPlay


class Tch:
    """A .tch file is a log from the game site Brettspielwelt."""

    suffix = ".tch"
    family = "tichu"
    recognises = staticmethod(words.is_of_a_log)
    read = staticmethod(tch_reading.read)
    write = staticmethod(tch_writing.write)


__all__ = ["CardPlay", "Tch"]
