"""Weighing a seat's choices by search, in deals that fit what that seat knew."""

import dataclasses
from collections import Counter
from collections.abc import Iterator
from typing import Any

import jax
import numpy as np

from tichujax.agents import Agent
from tichujax.agents.search import SearchAgent, with_strong_search
from tichujax.core import Env, make
from tichujax.core.dialogue import Dialogue
from tichujax.core.history import inner_game, inner_state, state_for
from tichujax.pictures import game_at
from tichujax.play.coach.findings import Advice, Choice, Lesson, RoundReview
from tichujax.play.coach.position import state_from
from tichujax.play.opinion import opinion_of
from tichujax.play.remarks import Remark, Reviewer
from tichujax.play.steps import legal_actions
from tichujax.records import Record
from tichujax.records.reading import Confirmed, check, confirmed
from tichujax.support.errors import TichujaxError

_Z = 1.96  # standard errors in a 95% interval
_IMAGINED = 256  # deals, for the chances of the hidden cards
_EFFORT = {"samples": 96, "candidates": 5, "stages": 3, "trust": 0.0}
_WITH_A_CRITIC = {"depth": 8, "caution": 1.0}  # short playouts, since it needs so many
_LONGEST_TURN = 4  # decisions in a row, such as a call and three gifts
_NO_MOVE = -1


class Coach:
    """`agent` plays on for all seats after each choice. One that searches keeps its own effort."""

    def __init__(self, env: Env | str, agent: Agent | str = "pretrained") -> None:
        self.env = inner_game(make(env))
        agent = Reviewer(agent, self.env).agent
        if not isinstance(agent, SearchAgent):
            has_critic = getattr(agent, "critic", None) is not None
            effort = _EFFORT | _WITH_A_CRITIC if has_critic else _EFFORT
            agent = with_strong_search(agent, self.env, **effort)
        self._search = dataclasses.replace(agent, min_probability=0.0)

    def review(self, record: Record, seat: int) -> list[RoundReview]:
        """What each of the seat's decisions has cost, round by round."""
        if not isinstance(record, Record) or inner_game(record.env) != self.env:
            raise TichujaxError(f"this coach reviews one Record of {self.env.full_id}")
        reviewer = self.reviewer()
        return [self.on(played, seat, reviewer) for played in confirmed(check([record]))]

    def reviewer(self) -> Reviewer:
        """It finds the decisions that `lesson` takes."""
        return Reviewer(self._search.policy, self._search.env)

    def on(self, played: Confirmed, seat: int, reviewer: Reviewer) -> RoundReview:
        place, _, replay, row = played
        remarks, rewards = list(reviewer.on(played, seat)), replay.states_of(row).rewards[:, seat]
        lessons = (self.lesson(r, float(rewards[1 : r.move].sum())) for r in remarks)
        result = float(replay.returns[row, seat]) if replay.over[row] else None
        return RoundReview(place.round or 1, seat, tuple(lessons), result)

    def lesson(self, remark: Remark, so_far: float = 0.0) -> Lesson:
        """`so_far` is what the seat has been paid in this round."""
        advice = self.weigh(remark.state, remark._dialogue, remark.played, so_far)
        played = next(choice for choice in advice.choices if choice.action == remark.played)
        return Lesson(**vars(advice), move=remark.move, played=played)

    def advise(self, position: str) -> list[Advice]:
        """On the person's decision; and after the best choice, on the rest of their turn."""
        state, names = state_from(self._search.env, position)
        return list(self._turn(state, self.env.notation.dialogue(names)))

    def _turn(self, state: Any, dialogue: Dialogue) -> Iterator[Advice]:
        for _ in range(_LONGEST_TURN):
            yield (advice := self.weigh(state, dialogue))
            seat, best = advice.seat, np.int32(advice.choices[0].action)
            state = jax.device_get(self._search.env.step(jax.device_put(state), best))
            held = state.scene(seat, dialogue.names).seats[seat].cards
            picked_up = not set(held) <= set(advice.scene.seats[seat].cards)  # those are guesses
            if state.terminated or state.current_player != seat or picked_up:
                return
            if len(legal_actions(self.env, inner_state(state))) < 2:
                return

    def weigh(
        self, state: Any, dialogue: Dialogue, also: int = _NO_MOVE, so_far: float = 0.0
    ) -> Advice:
        """The current player's likeliest choices, and the action `also`."""
        search, key, seat = self._search, jax.random.key(0), int(state.current_player)
        state = state_for(search.env, state)
        verdict = jax.device_get(search.weigh(key, state, np.int32(also)))
        chances = opinion_of(search.policy, search.env, state).probabilities
        choices = [
            Choice(
                action,
                dialogue.label(inner_state(state), action),
                so_far + float(verdict.values[i]),
                _Z * float(verdict.errors[i]),
                float(verdict.gaps[i]),
                _Z * float(verdict.gap_errors[i]),
                None if chances is None else float(chances[action]),
            )
            for i, action in enumerate(verdict.actions.tolist())
            if action != _NO_MOVE
        ]
        choices.sort(key=lambda choice: choice.gap)
        scene, hidden = state.scene(seat, dialogue.names), self._hidden(key, state, dialogue)
        return Advice(seat, scene, tuple(choices), hidden, max(self.env.decimals - 1, 0))

    def _hidden(self, key: Any, state: Any, dialogue: Dialogue) -> dict[str, tuple[float, ...]]:
        """Where a name stands for several cards, the chance is of holding one or more."""
        if not state.has_picture:
            return {}
        imagined = jax.device_get(inner_state(self._search.imagine(key, state, _IMAGINED)))
        counts, seat = Counter[tuple[str, int]](), int(state.current_player)
        for sample in range(_IMAGINED):
            seats = game_at(imagined, sample).scene(None, dialogue.names).seats
            counts.update(
                {(c.name, n) for n, at in enumerate(seats) if n != seat for c in at.cards}
            )
        seats_ = range(self.env.num_players)
        names = sorted({name for name, _ in counts if name})
        return {name: tuple(counts[name, n] / _IMAGINED for n in seats_) for name in names}


def advise(position: str, agent: Agent | str = "pretrained") -> list[Advice]:
    """On a position from a real game of Tichu. A `Coach` is quicker for several."""
    return Coach(getattr(agent, "env", "tichu_match"), agent).advise(position)
