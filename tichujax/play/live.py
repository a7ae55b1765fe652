"""A game in progress among agents, players and people, without any input or output.

The game is a list of steps. Its rounds and its record are derived from that list, and `steps_of`
turns a record back into one.
"""

import contextlib
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property, partial
from typing import Any, NamedTuple, TypeVar

import jax
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from tichujax.agents import Agent
from tichujax.agents.base import game_for
from tichujax.agents.memory import Memories, ask, has_memory, new_memories
from tichujax.arena.players.player import Player, PlayerError
from tichujax.arena.players.seat import PlayerSeat, sightings
from tichujax.compute.compiling import jax_defaults, jit_method, key_from
from tichujax.core import Env, State
from tichujax.core.dialogue import Move
from tichujax.core.history import WithHistory, inner_game
from tichujax.core.notation import MOVE
from tichujax.play.opinion import Opinion, opinion_of
from tichujax.play.steps import (
    Step,
    is_declined,
    is_private,
    legal_actions,
    legal_choice,
    on_device,
    steps_between,
    take_step,
)
from tichujax.records import Record, Round
from tichujax.records.engine import check, confirmed
from tichujax.records.record import move_texts
from tichujax.support.errors import TichujaxError

T = TypeVar("T")


@dataclass(frozen=True, eq=False)
class LiveRound:
    """The steps of one round of a live game."""

    env: Env
    start: State
    steps: Sequence[Step]
    over: bool

    @cached_property
    def written(self) -> Round:
        """Return the round as a record holds it."""
        notation, first, score = self.env.notation, _progress(self.env, self.start), None
        if self.over:
            gain = _progress(self.env, self.steps[-1].after).standing - first.standing
            returns = np.sum([step.after.rewards for step in self.steps], 0)
            score = notation.score(gain.tolist(), returns.tolist())
        moves = [(x.seat, 0, x.move.action, x.move.cards) for x in self.steps]
        texts = move_texts(self.env, np.array(moves, MOVE))
        return Round(notation.write_deal(first.deal.tolist()), texts, score)


def steps_of(record: Record) -> tuple[State, list[Step]]:
    """Return a record's first state and the steps from there. Raise if the record is damaged."""
    starts, steps = [], list[Step]()
    for _, _, replay, row in confirmed(check([record])):
        states, moves = replay.timeline(row), replay.moves_of(row)
        if replay.end.illegal[row]:
            raise TichujaxError("the record ends with an illegal move")
        if steps:  # the recorded deal takes the place of the one that the engine drew
            states[0] = states[0].replace(rewards=steps[-1].after.rewards)
            steps[-1] = steps[-1]._replace(after=states[0])
        starts.append(states[0])
        steps += steps_between(states, moves)
    return starts[0], steps


class _Progress(NamedTuple):
    deal: Array
    rounds_done: Array
    standing: Array


def _progress(env: Env, state: State) -> _Progress:
    return jax.device_get(_traced_progress(env, state))


@jit_method
def _traced_progress(env: Env, state: State) -> _Progress:
    notation = env.notation
    return _Progress(notation.deal_of(state), env.rounds_played(state), notation.standing(state))


class LiveGame:
    """A game in which `seats` has an agent, a player, or None where the caller moves.

    All else follows from `steps`, which the caller extends with its own moves, and may cut back. So
    an interrupt breaks nothing. `on_wait` is called before something is compiled or started. `past`
    is a first state and the steps from there, as `steps_of` returns them.
    """

    def __init__(
        self,
        env: Env,
        seats: Sequence[Agent | Player | None],
        seed: int,
        on_wait: Callable[[str], None] | None = None,
        past: tuple[State, Sequence[Step]] | None = None,
    ) -> None:
        self.env, self.seats, self.seed = inner_game(env), tuple(seats), seed
        self.on_wait, self._given_env = on_wait, env
        self._waited_for: set[str] = set()
        if past is None:
            self.wait_for("compiling the deal")
            past = jax.device_get(_first_state(self.env, np.uint32(seed))), []
        self.start = past[0]
        self.steps = list(past[1])  # their states are those of the game without a history
        self._over: list[LiveRound] = []  # the finished rounds, so that late moves cost no more
        self._progress = cache(partial(_progress, self.env))
        # Each of these caches holds the steps that it has seen, to notice an undo.
        self._folds: dict[Hashable, tuple[list[Step], Any]] = {}
        self._chairs: dict[int, tuple[list[Step], PlayerSeat]] = {}

    @property
    def state(self) -> State:
        return self.steps[-1].after if self.steps else self.start

    @property
    def returns(self) -> np.ndarray:
        """Return the sum of the rewards so far, as float32[num_players]."""
        rewards = (np.asarray(step.after.rewards) for step in self.steps)
        return sum(rewards, np.zeros_like(self.start.rewards))

    @property
    def rounds(self) -> list[LiveRound]:
        """Return the finished rounds, and then the current one."""
        over, first, start = list[LiveRound](), 0, self.start
        for played in self._over:
            end = first + len(played.steps)
            if end > len(self.steps) or self.steps[end - 1] is not played.steps[-1]:
                break  # it has been taken back
            over.append(played)
            first, start = end, played.steps[-1].after
        for end, step in enumerate(self.steps[first:], first + 1):
            if step.after.terminated or self._progress(step.after).rounds_done > len(over):
                over.append(LiveRound(self.env, start, self.steps[first:end], over=True))
                first, start = end, step.after
        self._over = over
        current = LiveRound(self.env, start, self.steps[first:], over=False)
        return [*over] if start.terminated else [*over, current]

    def state_in(self, env: Env) -> State:
        """Return the current state, with the history that `env` keeps, if it keeps one."""
        if not isinstance(env, WithHistory):
            return self.state
        state = self._fold(env, lambda: env.begin(self.start), partial(_followed, env))
        return jax.device_get(state)

    def record(self, names: Iterable[str], notes: Mapping[str, Any]) -> Record:
        rounds = tuple(played.written for played in self.rounds)
        return Record(self.env, rounds, tuple(names), notes, finished=bool(self.state.terminated))

    def step(self, state: State, move: Move) -> Step:
        """Return the step that a move would make. Append it to `steps` to make it."""
        self.wait_for("compiling the rules")
        return take_step(self.env, state, move)

    def last_decision(self, seat: int) -> int | None:
        """Return how many steps precede the seat's latest choice, or None if it has made none.

        A run of private moves, such as the cards that it gives away, counts as one choice.
        """
        decline = self.env.notation.decline
        for place in reversed(range(len(self.steps))):
            step = self.steps[place]
            if step.seat != seat or is_declined(self.env, step):
                continue
            if step.move.action == decline and legal_actions(self.env, step.before) == [decline]:
                continue
            while place and all(self._is_secret_of(seat, x) for x in self.steps[place - 1 :][:2]):
                place -= 1
            return place
        return None

    def undo(self, seat: int) -> None:
        """Take back the seat's latest choice, and all that came after it."""
        if (place := self.last_decision(seat)) is None:
            raise TichujaxError("you have made no move to take back")
        del self.steps[place:]

    def choice_of(self, agent: Agent) -> int:
        """Return the agent's action for the current player. Asking again gives the same one."""
        self.wait_for(f"compiling the moves of {type(agent).__name__}")
        env, key = game_for(agent, self._given_env), self._key_at(len(self.steps))
        own = on_device(self.env, self.state_in(env))
        if has_memory(agent):
            with jax_defaults(env):
                choice = ask(agent, env, key, own, self._memories_of(agent, env))[0]
        else:
            choice = agent.act(key, own)
        who = f"the agent in seat {self.state.current_player}"
        return legal_choice(self.env, self.state, choice, who)

    def opinion_of(self, adviser: Agent) -> Opinion:
        """Return what the adviser would do, from only what the current player knows."""
        env = game_for(adviser, self._given_env)
        return opinion_of(adviser, env, self.state_in(env))

    def advance(self, stops: Callable[[], bool] = lambda: False) -> None:
        """Play on until one of the caller's seats can do more than pass, or the game is over.

        `stops` is asked before each move, and may end the play earlier.
        """
        if self.state.terminated and not self._chairs:
            return
        try:
            self._tell_players()
            while not (self.state.terminated or stops() or (action := self._next_action()) is None):
                self.steps.append(self.step(self.state, Move(action)))
                self._tell_players()
        except BaseException:
            with contextlib.suppress(PlayerError):  # it would hide the cause
                self.close()
            raise
        if self.state.terminated:
            self.close()

    def close(self) -> None:
        """Close the players. If the game goes on, new copies are told of all moves so far."""
        chairs, self._chairs = self._chairs, {}
        with contextlib.ExitStack() as leaving:
            for _, chair in chairs.values():
                leaving.callback(chair.close)

    def wait_for(self, work: str) -> None:
        """Announce some slow work, the first time that it is due."""
        if work not in self._waited_for and self.on_wait:
            self.on_wait(work)
        self._waited_for.add(work)

    def _memories_of(self, agent: Agent, env: Env) -> Memories:
        """Return the memories that the agent has from the current player's earlier turns.

        It is asked again at each of them, so its memory is right after an undo or from a record.
        """
        seat = int(self.state.current_player)

        def begin() -> tuple[State, Memories]:
            state = env.begin(self.start) if isinstance(env, WithHistory) else self.start
            return state, new_memories(agent, env, _keys(np.uint32(self.seed))[1])

        def follow(
            before: tuple[State, Memories], number: int, step: Step
        ) -> tuple[State, Memories]:
            state, memories = before
            if step.seat == seat == step.before.current_player:
                own = on_device(self.env, state)
                memories = ask(agent, env, self._key_at(number), own, memories)[1]
            return _followed(env, state, number, step), memories

        return self._fold((id(agent), seat), begin, follow)[1]

    def _fold(
        self, name: Hashable, begin: Callable[[], T], follow: Callable[[T, int, Step], T]
    ) -> T:
        """Fold the numbered steps into a value, going on from the last one of this `name`."""
        known, value = self._folds.get(name, ([], None))
        if not known or not self._begins_with(known):
            known, value = [], begin()
        for number, step in enumerate(self.steps[len(known) :], len(known)):
            value = follow(value, number, step)
        self._folds[name] = self.steps.copy(), value
        return value

    def _key_at(self, step: int) -> Array:
        return _key_at(np.uint32(self.seed), np.uint32(step))

    def _next_action(self) -> int | None:
        state = self.state
        seat, legal = int(state.current_player), legal_actions(self.env, state)
        if (occupant := self.seats[seat]) is None:
            return legal[0] if legal == [self.env.notation.decline] else None
        if isinstance(occupant, Agent):
            return self.choice_of(occupant)
        if len(legal) == 1:
            return legal[0]
        self.wait_for("compiling the players' view")
        observation = jax.device_get(self.env.observe(jax.device_put(state)))
        return self._chairs[seat][1].choose(state, observation, legal)

    def _tell_players(self) -> None:
        """Show each player the new steps. After an undo, it is restarted and shown them all."""
        for seat, player in enumerate(self.seats):
            if player is None or isinstance(player, Agent):
                continue
            if new := seat not in self._chairs:
                self.wait_for("starting the players")
                self._chairs[seat] = [], PlayerSeat(player, self.env, seat)
            told, chair = self._chairs[seat]
            if new or not self._begins_with(told):
                told.clear()
                chair.start()
            for step in self.steps[len(told) :]:
                seen = np.asarray(sightings(self.env, step.before, np.int32(step.move.action)))
                chair.see(step.seat, int(seen[seat]))
                told.append(step)

    def _is_secret_of(self, seat: int, step: Step) -> bool:
        return step.seat == seat and is_private(self.env, step)

    def _begins_with(self, steps: Sequence[Step]) -> bool:
        last = len(steps) - 1
        return not steps or (last < len(self.steps) and steps[last] is self.steps[last])


def _followed(env: Env, state: Any, _: int, step: Step) -> State:
    """Return the state after the step, with the history of `env`, if it keeps one."""
    if isinstance(env, WithHistory):
        return env.follow(state, step.move.action, step.after, step.seat)
    return step.after


def _keys(seed: ArrayLike) -> Array:
    """Return one key for the deal, and one for the agents' choices."""
    return jax.random.split(key_from(seed))


@jit_method
def _first_state(env: Env, seed: ArrayLike) -> State:
    return env.reset(_keys(seed)[0])


@jax.jit
def _key_at(seed: Array, step: Array) -> Array:
    return jax.random.fold_in(_keys(seed)[1], step)
