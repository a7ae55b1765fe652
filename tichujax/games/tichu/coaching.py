"""This module tells the coach which of Tichu's moves to weigh, and what a player cares about."""

from collections.abc import Hashable, Iterator

import jax.numpy as jnp
import numpy as np
from jax import Array

from tichujax.core.coaching import Coaching, Outcome
from tichujax.games.tichu import cards, scoring
from tichujax.games.tichu.actions import ACTIONS, PASS, Kind
from tichujax.games.tichu.cards import ACE, CARD_IDS, DRAGON, KING, PHOENIX, RANK_NAMES
from tichujax.games.tichu.endgame import Endgame
from tichujax.games.tichu.picture import CALLS, receivers
from tichujax.games.tichu.state import NOBODY, Phase, TichuState, only, still_in
from tichujax.pictures import game_at

_MOST_POSITIONS = 200_000  # in the search of one endgame
# Where each outcome starts in the vector. It has an entry for each seat.
_FIRST, _MADE, _LOST, _DOUBLE, _LAST, _CARDS, _LEAD = range(0, 28, 4)
_ASKED = {"a King": KING, "an Ace": ACE, "the Phoenix": PHOENIX, "the Dragon": DRAGON}
_CALLS = {Kind.TICHU: "Tichu", Kind.GRAND_TICHU: "Grand Tichu"}
_HABITS = {
    Phase.EXCHANGE: "giving the wrong cards in the exchange",
    Phase.LEAD: "leading the wrong cards",
    Phase.FOLLOW: "following with the wrong cards",
    Phase.BOMB: "playing the wrong bomb",
    Phase.WISH: "making the wrong wish",
    Phase.DRAGON_GIFT: "giving the Dragon's trick to the wrong opponent",
}


class TichuCoaching(Coaching[TichuState]):
    passes = (PASS,)

    def kind_of(self, action: int) -> Hashable:
        """Plays are alike if they differ only in where the Phoenix stands."""
        return ACTIONS[action]._replace(wild=bool(ACTIONS[action].wild))

    def is_always_weighed(self, action: int) -> bool:
        return action == PASS or ACTIONS[action].is_bomb

    def is_partial(self, state: TichuState, action: int) -> bool:
        """A seat's three gifts are one decision."""
        return ACTIONS[action].kind == Kind.GIVE and len(receivers(state)) > 1

    def reveals_nothing(self, before: TichuState, after: TichuState) -> bool:
        seat = before.current_player
        return not ((after.hands[seat] & ~before.hands[seat]).any() or after.round > before.round)

    def solver(self, deals: TichuState) -> Endgame | None:
        state = game_at(deals, 0)
        is_known = (deals.hands == state.hands).all() and (deals.points == state.points).all()
        is_duel = state.hands.any(1).sum() == 2 and state.hands[state.current_player].any()
        return Endgame(self.dialogue.env, state, _MOST_POSITIONS) if is_known and is_duel else None

    def label(self, state: TichuState, action: int) -> str:
        if (gift := ACTIONS[action]).kind == Kind.GIVE:
            return f"{RANK_NAMES[gift.rank]} to {self.dialogue.names[receivers(state)[0]]}"
        return super().label(state, action)

    @staticmethod
    def outcomes(before: TichuState, after: TichuState) -> Array:
        """In a match the last step deals anew, so the round's end is read from `before`."""
        ended, parts = after.round > before.round, scoring.team_parts(before, after)
        first, called = before.first_out == before.seats, before.calls > 0
        double = parts[1][before.seats % 2] > 0
        left = still_in(before) & ~only(before.current_player)
        last = ((left >> before.seats) & 1 == 1) & ~double.any()
        card_lead = scoring.rewards(before, parts[0])
        at_end = first, first & called, ~first & called, double, last, card_lead
        opens = (after.phase == Phase.LEAD) & (after.calls == before.calls).all()
        lead = jnp.where(opens, after.current_player == before.seats, jnp.nan)
        return jnp.append(jnp.where(ended, jnp.concatenate(at_end), jnp.nan), lead)

    def outcomes_at_stake(self, state: TichuState) -> list[Outcome]:
        return list(self._at_stake(state, int(state.current_player)))

    def _at_stake(self, state: TichuState, seat: int) -> Iterator[Outcome]:
        names, team = self.dialogue.names, (seat, seat ^ 2)
        teams = {one: f"{names[one]} and {names[one ^ 2]}" for one in (seat, seat ^ 1)}
        if state.first_out == NOBODY:
            for caller in np.flatnonzero(state.calls).tolist():
                call = "".join(CALLS[state.calls[caller]])
                yield Outcome(f"{call} made by {names[caller]}", _MADE + caller)
            if not state.calls[seat] and not state.played[seat].any():
                yield Outcome(f"a call made by {names[seat]}", _MADE + seat)
                yield Outcome(f"a call lost by {names[seat]}", _LOST + seat)
            uncalled = (one for one in team if not state.calls[one])
            yield from (Outcome(f"{names[one]} out first", _FIRST + one) for one in uncalled)
        for one, both in teams.items():
            yield Outcome(f"double victory for {both}", _DOUBLE + one)
        yield Outcome(f"lead in card points for {teams[seat]}", _CARDS + seat, is_chance=False)
        yield Outcome(f"{names[seat]} left last", _LAST + seat)
        if state.phase > Phase.EXCHANGE:
            yield from (Outcome(f"next lead for {names[one]}", _LEAD + one) for one in team)

    def habit(self, state: TichuState, played: int, better: int) -> str:
        made, missed = ACTIONS[played], ACTIONS[better]
        if made.kind in _CALLS:
            return f"calling {_CALLS[made.kind]} too boldly"
        if missed.kind in _CALLS:
            return f"missing a good {_CALLS[missed.kind]}"
        if made.is_bomb != missed.is_bomb:
            return "bombing too soon" if made.is_bomb else "holding a bomb back"
        if played == PASS:
            return "passing where a play was better"
        if better == PASS and state.table_owner == state.current_player ^ 2:
            return "playing over the partner"
        for rank in {PHOENIX, DRAGON}.intersection(made.held).difference(missed.held):
            if made.is_play:
                return f"spending the {RANK_NAMES[rank]} too soon"
        if better == PASS:
            return "playing where a pass was better"
        return _HABITS[Phase(int(state.phase))]

    def cards_held(self, deals: TichuState) -> dict[str, np.ndarray]:
        words = {name: deals.hands[..., card // 32] >> card % 32 for name, card in CARD_IDS.items()}
        return {name: np.asarray(word & 1 == 1) for name, word in words.items()}

    def holdings(self, deals: TichuState) -> dict[str, np.ndarray]:
        held, *_, bombs = map(np.asarray, cards.layers(deals.hands))
        for suit in cards.suits(deals.hands) if self.dialogue.env.full_bombs else ():
            bombs = bombs | cards.run_tops(np.asarray(suit))
        ranks = {title: held >> rank & 1 == 1 for title, rank in _ASKED.items()}
        return ranks | {"a bomb": bombs != 0}
