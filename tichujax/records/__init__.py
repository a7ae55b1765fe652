"""Write, read and replay saved games of any kind, and turn them into training data."""

from tichujax.core.notation import Damage, register_log_format
from tichujax.records.decisions import Decisions, Tally, decisions
from tichujax.records.reading import load, replay
from tichujax.records.record import Record, Round
from tichujax.records.recording import record_games
from tichujax.records.writing import check_destination, save, save_html

__all__ = [
    "Damage",
    "Decisions",
    "Record",
    "Round",
    "Tally",
    "check_destination",
    "decisions",
    "load",
    "record_games",
    "register_log_format",
    "replay",
    "save",
    "save_html",
]
