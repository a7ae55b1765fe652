"""`tichujax transitions AGENT --out FILE`: an agent's games as arrays for offline learning."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from tyro.conf import Positional

from tichujax import learn
from tichujax.arena.players.loading import names_in
from tichujax.cli.terminal import parse, say
from tichujax.learn.transitions import check_destination
from tichujax.pictures.scene import counted
from tichujax.support import storage
from tichujax.support.errors import printable


@dataclass(frozen=True)
class Flags:
    """Save each step of some games: observation, mask, action, log-probability and rewards."""

    agent: Positional[str]
    """The agent for all seats, such as pretrained+sample, or one for each, as in "rule & random &
    rule & random"."""
    out: str
    """The file to write, such as games.safetensors."""
    game: str = "tichu"
    """The game's id and options, such as wizard:players=5,round=3."""
    games: int = 1000
    """How many games to play."""
    seed: int = 0
    """The random seed for the deals and for the agents' choices."""


def main(argv: Sequence[str]) -> None:
    flags = parse(Flags, argv, "transitions")
    check_destination(storage.expanded(flags.out))
    found = learn.collect_transitions(flags.game, names_in(flags.agent), flags.games, flags.seed)
    learn.save_transitions(found, flags.out, flags.game)
    if unknown := np.isnan(found.log_prob).sum():
        say(f"note: {unknown:,} log-probabilities are NaN, since an agent has no probabilities")
    steps, games = counted(len(found.action), "step"), counted(flags.games, "game")
    print(printable(f"saved {steps} of {games} in {flags.out}"))
