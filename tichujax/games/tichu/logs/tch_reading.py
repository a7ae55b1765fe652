"""Reading Brettspielwelt's logs: which rounds make a game."""

import itertools
from collections.abc import Iterator

from tichujax.core import Env, make
from tichujax.core.notation import CutOff, Damage, Lines, Script
from tichujax.games.tichu.logs.tch_round import Parser
from tichujax.games.tichu.logs.tch_splitting import Text, split
from tichujax.games.tichu.logs.words import RULES_MARKER
from tichujax.games.tichu.scoring import MATCH_POINTS
from tichujax.support.errors import TichujaxError


def read(lines: Lines) -> Iterator[Script | Damage]:
    game = None
    texts = itertools.pairwise(itertools.chain(split(lines), [None]))
    for serial, (text, following) in enumerate(texts):
        assert text
        game = game or _Game(text, serial)
        record = game.first if game.env.id == "tichu_match" else serial
        number, standing, parser = game.rounds, game.standing, Parser(text)
        game.add(text)
        is_last = not (following and game.goes_on_with(following))
        try:
            script = parser.parse(game.env)
        except TichujaxError as error:
            kind = CutOff if is_last and parser.ran_out else Damage
            yield kind(parser.steps.line, str(error), record)
        else:
            script.number, script.standing, script.group = number, standing, game.group
            script.record, script.cut_off = record, is_last and parser.ran_out
            yield script
        game = None if is_last else game


class _Game:
    """Rounds at one table. The log does not mark where they end."""

    def __init__(self, text: Text, first: int) -> None:
        self.env, number = _rules(text.marker)
        if number not in (None, 1):  # apart from its match, a round stands for itself
            self.env, number = make("tichu"), None
        self.numbered = number is not None
        self.first = first  # the rounds before it
        self.group = text.fingerprint()
        self.rounds, self.standing = 0, (0, 0)  # of the rounds with a score
        self.texts = 0
        self.names: frozenset[str] = frozenset()

    def add(self, text: Text) -> None:
        self.names = frozenset(text.players) or self.names
        self.texts += 1
        if score := text.score:
            self.rounds += 1
            self.standing = self.standing[0] + score[0], self.standing[1] + score[1]

    def goes_on_with(self, text: Text) -> bool:
        if self.is_decided():
            return False
        if self.numbered:
            return _rules(text.marker) == (self.env, self.texts + 1)
        # On the site players are replaced in mid-game, but not three at once. Ours never are.
        newcomers = len(set(text.players) - self.names) if self.names else 0
        return not text.marker and newcomers < (3 if self.env.id == "tichu" else 1)

    def is_decided(self) -> bool:
        limit = 1 if self.env.id == "tichu_simple" else getattr(self.env, "max_rounds", 1000)
        won = max(self.standing) >= MATCH_POINTS and self.standing[0] != self.standing[1]
        return won or self.rounds >= limit


def _rules(marker: str) -> tuple[Env, int | None]:
    """The game that a marker names, and the number of the round if it gives one."""
    if not (match := RULES_MARKER.search(marker)):
        return make("tichu"), None
    if not match["max_rounds"]:
        return make("tichu_simple"), None
    number = int(match["round"]) if match["round"] else None
    return make("tichu_match", max_rounds=int(match["max_rounds"])), number
