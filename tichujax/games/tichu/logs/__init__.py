"""Tichu as other programs write it."""

from tichujax.games.tichu.logs import tch_reading, tch_writing, words
from tichujax.games.tichu.logs.card_play import CardPlay


class Tch:
    """The logs of Brettspielwelt."""

    suffix = ".tch"
    family = "tichu"
    recognises = staticmethod(words.is_of_a_log)
    read = staticmethod(tch_reading.read)
    write = staticmethod(tch_writing.write)


__all__ = ["CardPlay", "Tch"]
