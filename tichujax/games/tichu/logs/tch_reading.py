"""Reading Brettspielwelt's logs: which rounds make a game."""

import itertools
from collections.abc import Iterator
from dataclasses import fields
from typing import Any

from tichujax.core import make
from tichujax.core.notation import CutOff, Damage, Lines, Script
from tichujax.games.tichu.house_rules import HouseRules
from tichujax.games.tichu.logs.tch_round import Parser
from tichujax.games.tichu.logs.tch_splitting import Text, split
from tichujax.games.tichu.logs.words import RULES_MARKER
from tichujax.support.errors import TichujaxError


def read(lines: Lines) -> Iterator[Script | Damage]:
    game = None
    texts = itertools.pairwise(itertools.chain(split(lines), [None]))
    for serial, (text, following) in enumerate(texts):
        assert text
        try:
            game = game or _Game(text, serial)
        except TichujaxError as error:
            yield Damage(text.lines[0][0], f"the marker before this round: {error}", serial)
            continue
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
        self.rules, number = _rules(text.marker)
        self.env: Any = make(self.rules)
        if number not in (None, 1):  # apart from its match, a round stands for itself
            house = {rule.name: getattr(self.env, rule.name) for rule in fields(HouseRules)}
            self.env, number = make("tichu", **house), None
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
            return _rules(text.marker) == (self.rules, self.texts + 1)
        # On the site players are replaced in mid-game, but not three at once. Ours never are.
        newcomers = len(set(text.players) - self.names) if self.names else 0
        return not text.marker and newcomers < (3 if self.env.id == "tichu" else 1)

    def is_decided(self) -> bool:
        limit = getattr(self.env, "max_rounds", 1000 if self.env.full_id == "tichu" else 1)
        won = max(self.standing) >= self.env.target and self.standing[0] != self.standing[1]
        return won or self.rounds >= limit


def _rules(marker: str) -> tuple[str, int | None]:
    """The game that a marker names, as `make` reads it, and the round's number if it has one."""
    if not (match := RULES_MARKER.search(marker)):
        return "tichu", None
    numbered = match["round"] and match["game"] == "tichu_match"
    rules = f"{match['game']}:{','.join(match['options'].split())}"
    return rules, int(match["round"]) if numbered else None
