"""`tichujax advise`: the agent's choices in a position from a real game."""

import io
import json
import os
import sys
from collections.abc import Sequence
from dataclasses import dataclass

from tyro.conf import Positional

from tichujax import make
from tichujax.cli.terminal import parse, say
from tichujax.play.coach import Coach
from tichujax.play.coach.position import MOST_CHARACTERS, state_from
from tichujax.records.decoding import lines_of
from tichujax.support.errors import TichujaxError

_MOST_BYTES = 4 * MOST_CHARACTERS + 8  # past the limit in any encoding


@dataclass(frozen=True)
class Flags:
    """Weigh your choices in a real game of Tichu, from only what you know. For example:

    tichujax advise "hand: 2 2 5 6 7 8 9 10 q q k a ph dr; partner: tichu; previous: 1 wish 9"

    The other lines of a position are gave, got, score, me and next. Passes may be left out.
    """

    position: Positional[str]
    """The position, with ; between its lines; or a file that holds it, or - for standard input."""
    agent: str = "pretrained"
    """An agent, named as for eval."""
    game: str = "tichu_match"
    """The game's id and options, for house rules."""
    json: bool = False
    """Print a line of JSON for each decision of your turn."""


def main(argv: Sequence[str]) -> None:
    flags = parse(Flags, argv, "advise")
    position, env = _text(flags.position), make(flags.game)
    state_from(env, position)  # an impossible one is refused before the agent is loaded
    say("thinking ...")
    for number, advice in enumerate(Coach(env, flags.agent).advise(position)):
        print(
            json.dumps(advice.as_json()) if flags.json else "\nThen: " * bool(number) + str(advice)
        )


def _text(given: str) -> str:
    """Every position has several words, and so a single one is a file's name."""
    if given != "-" and len(given.split()) > 1 and not os.path.isfile(os.path.expanduser(given)):
        return given
    try:
        with sys.stdin.buffer if given == "-" else open(os.path.expanduser(given), "rb") as stream:
            content = stream.read(_MOST_BYTES)
    except OSError as error:
        raise TichujaxError(f"cannot read {given}: {error.strerror}") from None
    return "\n".join(line for _, line in lines_of(io.BytesIO(content)))
