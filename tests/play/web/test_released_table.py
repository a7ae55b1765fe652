"""A table that 0.1.0 (a7650d6) stored goes on under its link."""

import shutil
from pathlib import Path

from tests.play.web.talking import seated
from tichujax import records

STORED = Path(__file__).parents[2] / "released" / "a7650d6"


def test_a_stored_table_goes_on_where_it_stopped(serve, tmp_path):
    shutil.copytree(STORED / "tables", tmp_path, dirs_exist_ok=True)
    (file,) = tmp_path.glob("*.jsonl")
    (before,) = records.load(file)

    client = serve(("leduc",))
    assert "<html" in client.get("/").text
    with seated(client, (STORED / "table_link.txt").read_text().strip()) as seat:
        seat.finish()

    (after,) = records.load(file)
    (old,), (new,) = before.rounds, after.rounds
    assert (before.finished, after.finished) == (False, True)
    assert after.players[0] == "Björn"
    assert (new.deal, new.moves[: len(old.moves)]) == (old.deal, old.moves)
