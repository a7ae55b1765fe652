"""The coach, which estimates what each of a seat's choices is worth in points.

It searches over determinizations: deals that fit all that the seat knew. It reviews recorded
rounds, and advises on typed positions. Every error is half the width of a 95% interval.
"""

import copy
import dataclasses
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import jax
import numpy as np

from tichujax import catalog
from tichujax.agents import Agent
from tichujax.agents.base import predicts_points
from tichujax.agents.search import SearchAgent, with_strong_search
from tichujax.agents.search.beliefs import Belief, UniformBelief
from tichujax.arena.results import ci95
from tichujax.core import Env, State, make
from tichujax.core.dialogue import Dialogue
from tichujax.core.history import inner_game, inner_state, state_for
from tichujax.core.notation import Position
from tichujax.pictures import game_at, text
from tichujax.pictures.scene import Scene
from tichujax.play.opinion import opinion_of, percent
from tichujax.play.remarks import Remark, Reviewer
from tichujax.play.steps import legal_actions
from tichujax.records import Record
from tichujax.records.reading import Confirmed, check, confirmed
from tichujax.support.errors import TichujaxError, printable

_LIKELY = 0.6
_MOST_NAMED = 6  # hidden cards for each seat
_DETERMINIZATIONS = 256  # for the probabilities of the hidden cards
_EFFORT = {"samples": 96, "candidates": 5, "stages": 3, "trust": 0.0}
_WITH_A_CRITIC = {"depth": 8, "caution": 1.0}  # the critic ends each rollout early
_LONGEST_TURN = 4  # decisions in a row, such as a call and three gifts
_NO_MOVE = -1
MOST_CHARACTERS = 10_000


class Choice(NamedTuple):
    """One action that the coach has evaluated."""

    action: int
    label: str
    value: float  # the points that the seat can expect from the round
    error: float
    gap: float  # how far below the best choice
    gap_error: float  # far smaller than `error`, since all choices meet the same deals
    probability: float | None  # the policy's probability of the action, without search


@dataclass(frozen=True, repr=False)
class Advice:
    """The coach's findings on one decision. It holds nothing that its seat did not know."""

    seat: int
    scene: Scene
    choices: tuple[Choice, ...]  # the best first
    hidden: dict[str, tuple[float, ...]]  # by the name of an unseen card: its chance at each seat
    decimals: int
    assumptions: tuple[str, ...] = field(default=(), kw_only=True)  # about a typed position

    def points(self, number: float, error: float, sign: str = "") -> str:
        return f"{number:{sign}.{self.decimals}f} ± {error:.{self.decimals}f}"

    def as_json(self) -> dict[str, Any]:
        choices = [_rounded(choice._asdict()) for choice in self.choices]
        assumed = {"assumptions": list(self.assumptions)} if self.assumptions else {}
        return {"seat": self.seat, "choices": choices, "hidden": _rounded(self.hidden)} | assumed

    def __repr__(self) -> str:
        rows = [("", "points", "behind", "agent")]
        for place, choice in enumerate(self.choices):
            behind = self.points(choice.gap, choice.gap_error) if place else ""
            chance = "" if choice.probability is None else percent(choice.probability)
            rows.append(
                (choice.label, self.points(choice.value, choice.error, "+"), behind, chance)
            )
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        table = (
            f"  {label:{widths[0]}}   {'   '.join(map(str.rjust, figures, widths[1:]))}".rstrip()
            for label, *figures in rows
        )
        assumed = (f"  assumed {sentence}" for sentence in self.assumptions)
        lines = [self.scene.status, *text.known(self.scene), *self._likely(), *assumed, "", *table]
        return "\n".join(map(printable, lines))

    def _likely(self) -> list[str]:
        """Return a line for each seat with the hidden cards that it probably holds."""
        lines = []
        for number, seat in enumerate(self.scene.seats):
            chances = {
                card: at[number] for card, at in self.hidden.items() if at[number] >= _LIKELY
            }
            cards = sorted(chances, key=lambda card: -chances[card])[:_MOST_NAMED]
            if listed := ", ".join(f"{card} {percent(chances[card])}" for card in cards):
                lines.append(f"  likely  {seat.name}: {listed}")
        return lines


@dataclass(frozen=True, repr=False)
class Lesson(Advice):
    """The coach's findings on a decision that was made, with the choice that was played."""

    move: int  # from 1 within the round, as a replay counts
    played: Choice

    @property
    def is_costly(self) -> bool:
        """Return whether another choice was better by more than the error."""
        return round(self.played.gap - self.played.gap_error, self.decimals) > 0

    @property
    def verdict(self) -> str:
        """Return in words what the move has cost."""
        cost = self.points(self.played.gap, self.played.gap_error)
        better = f"{cost} points against {self.choices[0].label}"
        return printable(better) if self.played != self.choices[0] else "nothing: none did better"

    def as_json(self) -> dict[str, Any]:
        return {"move": self.move, "played": _rounded(self.played._asdict()), **super().as_json()}

    def __repr__(self) -> str:
        played = printable(self.played.label)
        return f"Move {self.move}: {super().__repr__()}\n\n  {played} cost {self.verdict}"


@dataclass(frozen=True)
class RoundReview:
    """The lessons of one seat in one round."""

    round: int  # from 1
    seat: int
    lessons: tuple[Lesson, ...]  # in the order of play
    result: float | None  # the seat's points; None if the round is not over

    @property
    def costliest(self) -> list[Lesson]:
        """Return the costly lessons, the worst first."""
        costly = (lesson for lesson in self.lessons if lesson.is_costly)
        return sorted(costly, key=lambda lesson: -lesson.played.gap)


def _rounded(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _rounded(part) for name, part in value.items()}
    if isinstance(value, tuple):
        return list(map(_rounded, value))
    return round(value, 4) if isinstance(value, float) else value


class Coach:
    """Evaluates choices by rollouts, in which `agent` plays on for all seats.

    An agent that already searches keeps its own settings.
    """

    def __init__(self, env: Env | str, agent: Agent | str = "pretrained") -> None:
        self.env = inner_game(make(env))
        agent = Reviewer(agent, self.env).agent
        if not isinstance(agent, SearchAgent):
            effort = _EFFORT | _WITH_A_CRITIC if predicts_points(agent) else _EFFORT
            agent = with_strong_search(agent, self.env, **effort)
        self._search = dataclasses.replace(agent, min_probability=0.0)

    def review(self, record: Record, seat: int) -> list[RoundReview]:
        """Return what each of the seat's decisions has cost, round by round."""
        if not isinstance(record, Record) or inner_game(record.env) != self.env:
            raise TichujaxError(f"this coach reviews one Record of {self.env.full_id}")
        reviewer = self.reviewer()
        return [self.on(played, seat, reviewer) for played in confirmed(check([record]))]

    def reviewer(self) -> Reviewer:
        """Return the `Reviewer` whose remarks `lesson` takes."""
        return Reviewer(self._search.policy, self._search.env)

    def on(self, played: Confirmed, seat: int, reviewer: Reviewer) -> RoundReview:
        place, _, replay, row = played
        remarks, rewards = list(reviewer.on(played, seat)), replay.states_of(row).rewards[:, seat]
        lessons = (self.lesson(r, float(rewards[1 : r.move].sum())) for r in remarks)
        result = float(replay.returns[row, seat]) if replay.over[row] else None
        return RoundReview(place.round or 1, seat, tuple(lessons), result)

    def lesson(self, remark: Remark, so_far: float = 0.0) -> Lesson:
        """Evaluate a recorded decision. `so_far` is the seat's reward earlier in the round."""
        advice = self.weigh(remark.state, remark._dialogue, remark.played, so_far)
        played = next(choice for choice in advice.choices if choice.action == remark.played)
        return Lesson(**vars(advice), move=remark.move, played=played)

    def advise(self, position: str) -> list[Advice]:
        """Advise on a typed position, and after the best choice on the rest of that turn."""
        state, names, assumptions, redraw = read_position(self._search.env, position)
        coach, search = copy.copy(self), self._search
        if redraw:
            belief = _Forgetful(redraw, search.belief or UniformBelief(search.env))
            coach._search = dataclasses.replace(search, belief=belief)
        turn = []
        for advice in coach._turn(state, self.env.notation.dialogue(names)):
            scene = advice.scene
            if redraw:  # The points that each seat has taken are not known.
                scene = scene._replace(seats=tuple(x._replace(labels=()) for x in scene.seats))
            turn.append(dataclasses.replace(advice, scene=scene, assumptions=assumptions))
        return turn

    def _turn(self, state: State, dialogue: Dialogue) -> Iterator[Advice]:
        for _ in range(_LONGEST_TURN):
            yield (advice := self.weigh(state, dialogue))
            seat, best = advice.seat, np.int32(advice.choices[0].action)
            state = jax.device_get(self._search.env.step(jax.device_put(state), best))
            held = state.scene(seat, dialogue.names).seats[seat].cards
            picked_up = not set(held) <= set(
                advice.scene.seats[seat].cards
            )  # such cards are only guessed
            if state.terminated or state.current_player != seat or picked_up:
                return
            if len(legal_actions(self.env, inner_state(state))) < 2:
                return

    def weigh(
        self, state: State, dialogue: Dialogue, also: int = _NO_MOVE, so_far: float = 0.0
    ) -> Advice:
        """Evaluate the current player's likeliest actions, and the action `also`."""
        search, key, seat = self._search, jax.random.key(0), int(state.current_player)
        state = state_for(search.env, state)
        verdict = jax.device_get(search.weigh(key, state, np.int32(also)))
        chances = opinion_of(search.policy, search.env, state).probabilities
        choices = [
            Choice(
                action,
                dialogue.label(inner_state(state), action),
                so_far + float(verdict.values[i]),
                ci95(float(verdict.errors[i])),
                float(verdict.gaps[i]),
                ci95(float(verdict.gap_errors[i])),
                None if chances is None else float(chances[action]),
            )
            for i, action in enumerate(verdict.actions.tolist())
            if action != _NO_MOVE
        ]
        choices.sort(key=lambda choice: choice.gap)
        scene, hidden = state.scene(seat, dialogue.names), self._hidden(key, state, dialogue)
        return Advice(seat, scene, tuple(choices), hidden, max(self.env.decimals - 1, 0))

    def _hidden(
        self, key: jax.Array, state: State, dialogue: Dialogue
    ) -> dict[str, tuple[float, ...]]:
        """Return, by card name, the probability that each seat holds at least one such card."""
        if not state.has_picture:
            return {}
        sampled = jax.device_get(inner_state(self._search.imagine(key, state, _DETERMINIZATIONS)))
        counts, seat = Counter[tuple[str, int]](), int(state.current_player)
        for sample in range(_DETERMINIZATIONS):
            seats = game_at(sampled, sample).scene(None, dialogue.names).seats
            counts.update(
                {(c.name, n) for n, at in enumerate(seats) if n != seat for c in at.cards}
            )
        seats_ = range(len(dialogue.seat_names))
        names = sorted({name for name, _ in counts if name})
        return {name: tuple(counts[name, n] / _DETERMINIZATIONS for n in seats_) for name in names}


def advise(position: str, agent: Agent | str = "pretrained") -> list[Advice]:
    """Advise on a typed position from a real game. For several, a `Coach` is quicker."""
    return Coach(getattr(agent, "env", catalog.ADVICE_GAME), agent).advise(position)


def read_position(env: Env, text: str) -> Position:
    if not isinstance(text, str) or len(text) > MOST_CHARACTERS:
        raise TichujaxError(f"a position is a text of at most {MOST_CHARACTERS:,} characters")
    return env.notation.read_position(text, env)


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class _Forgetful:
    """A belief that draws the unremembered plays anew for each deal, and then the hidden hands."""

    redraw: Any  # of a `Position`
    belief: Belief

    def draw(self, key: jax.Array, state: State, seat: jax.Array, samples: int) -> State:
        def one(keys: jax.Array) -> State:
            return game_at(self.belief.draw(keys[0], self.redraw(keys[1], state), seat, 1), 0)

        return jax.vmap(one)(jax.random.split(key, (samples, 2)))
