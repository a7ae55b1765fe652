"""Games that a person has played at a `Table`, shared by the tests of play and of replays."""

from functools import cache

import tichujax
from tichujax.play import Table

ENV = tichujax.make("tichu")
HOSTILE = '</script><img src=x onerror="document.title=1">\x1b[2J'


def sit(env=ENV, **options):
    return Table(env, "rule", **{"seed": 4, "adviser": "rule"} | options)


@cache
def finished(game="tichu"):
    """The person has always taken the rule agent's hint, but for a Grand Tichu at the start."""
    env = tichujax.make(game, **({"max_rounds": 3} if game == "tichu_match" else {}))
    table = sit(env, seat=1).play("grand")
    while table.moves:
        table.play(table.hint())
    return table
