"""The data for behavioural cloning, from records or an agent's games, and accuracy on that data."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from tichujax import records
from tichujax.agents import Agent
from tichujax.agents.base import as_taken_by
from tichujax.arena.tables import play_to_end
from tichujax.compute import masks
from tichujax.compute.compiling import jit_method, key_from
from tichujax.core import Env, State
from tichujax.core.vector import VectorEnv
from tichujax.records import Decisions
from tichujax.support.errors import TichujaxError

_GAMES_AT_ONCE = 512
_ROWS_AT_ONCE = 2048
_FILLER_SHARE = 0.1  # games that an agent plays to fill gaps, for each round of the data


class Example(NamedTuple):
    """A decision to imitate. Its arrays are NumPy's on the host, and JAX's on a device."""

    state: Any
    action: Any
    call_known: Any  # whether the data shows if a call, such as "Tichu", was made or declined
    move_known: Any  # whether the data shows the move itself
    game: Any  # the game's number, or -1 for a decision that only fills a gap in the data
    phase: Any


class Dataset:
    """A growing table on the host, with one packed row for each decision that was not forced."""

    def __init__(self, env: Env, winners_only: bool = False) -> None:
        self.env, self.winners_only = env, winners_only
        self.report: list[str] = []  # tells the user what was read, skipped and held out
        state = jax.eval_shape(env.reset, jax.random.key(0))
        kinds = (np.int32, np.bool_, np.bool_, np.int32, np.int8)
        leaves, self._tree = jax.tree.flatten(Example(state, *(np.zeros((), k) for k in kinds)))
        self._rows = np.zeros(0, [(f"f{i}", x.dtype, x.shape) for i, x in enumerate(leaves)])

    def __len__(self) -> int:
        return len(self._rows)

    def __getitem__(self, index: np.ndarray | slice) -> Example:
        rows = self._rows[index] if isinstance(index, slice) else self._rows.take(index)
        return jax.tree.unflatten(self._tree, [rows[name] for name in rows.dtype.names or ()])

    def add_records(self, paths: Sequence[str]) -> int:
        """Add the decisions in logs and records, and return how many rounds they had."""
        tally = records.Tally()
        self._add_games(records.decisions(paths, self.env, tally))
        problem = f"; the first problem: {tally.first_problem}" if tally.first_problem else ""
        skipped = (
            f"skipped {tally.damaged:,} damaged rounds, {tally.unfit:,} that {self.env.id} "
            f"cannot hold and {tally.bad_files:,} unreadable files{tally.harmless}{problem}"
        )
        if not len(self):
            raise TichujaxError(f"there is nothing to learn from: {skipped}")
        self.report += [f"read {len(self):,} moves of {tally.rounds:,} rounds", skipped]
        return tally.rounds

    def add_self_play(self, agent: Agent, name: str, games: int, seed: int) -> None:
        """Add the decisions of an agent that plays against itself."""
        self._add_games(self_play(agent, self.env, games, seed))
        if not len(self):
            raise TichujaxError(f"there is nothing to learn from: {name} made no move to clone")
        self.report.append(f"{name} made {len(self):,} moves to clone")

    def fill_gaps(self, agent: Agent, name: str, rounds: int, seed: int) -> None:
        """Add an agent's decisions in the phases, and about the calls, that the data lacks."""
        env, before = self.env, len(self)
        has_moves = np.isin(np.arange(len(env.phases)), self[:].phase)
        lacks_calls = not self[:].call_known.all()
        games = max(round(_FILLER_SHARE * rounds), _GAMES_AT_ONCE)
        filled: set[int] = set()
        for part in self_play(agent, env, games, seed):
            phase = np.asarray(jax.vmap(env.phase_of)(part.state))
            lacking = ~has_moves[phase]
            filled.update(phase[lacking].tolist())
            self._append(part, lacking | lacks_calls, lacking, -1)
        gaps = [env.phases[phase] for phase in sorted(filled)]
        if lacks_calls:
            gaps.append("calls")
        if gaps:
            self.report.append(
                f"the data lacks {', '.join(gaps)}: filled with "
                f"{len(self) - before:,} decisions of {name}"
            )

    def split(self, hold_out: float, seed: int) -> tuple[np.ndarray, np.ndarray]:
        """Return the rows to train on, and the rows of the whole games that are held out."""
        game = self[:].game
        games = np.unique(game[game >= 0])
        count = min(int(np.ceil(hold_out * len(games))), len(games) - 1)
        held = np.isin(game, np.random.default_rng(seed).permutation(games)[:count])
        self.report.append(f"holding out {count:,} of {len(games):,} games: {held.sum():,} moves")
        return np.flatnonzero(~held).astype(np.int32), np.flatnonzero(held).astype(np.int32)

    def _add_games(self, parts: Iterable[Decisions]) -> None:
        for part in parts:
            wanted = (part.outcome > 0) | (not self.winners_only)
            self._append(part, part.call_known & wanted, wanted, part.game)

    def _append(
        self, decisions: Decisions, call_known: np.ndarray, move_known: np.ndarray, game: ArrayLike
    ) -> None:
        """Append those decisions of which the call or the move is known."""
        phase = jax.vmap(self.env.phase_of)(decisions.state)
        new = Example(decisions.state, decisions.action, call_known, move_known, game, phase)
        rows = np.zeros(len(decisions.action), self._rows.dtype)
        for name, leaf in zip(rows.dtype.names or (), jax.tree.leaves(new), strict=True):
            rows[name] = leaf
        rows = rows[np.broadcast_to(call_known | move_known, len(rows))]
        start = len(self)
        # The table grows in place, so that memory never doubles. No view of it may be alive here.
        self._rows.resize(start + len(rows), refcheck=False)
        self._rows[start:] = rows


def self_play(agent: Agent, env: Env, games: int, seed: int) -> Iterator[Decisions]:
    """Yield the decisions, other than forced ones, of an agent that plays against itself."""
    batch = VectorEnv(env, _GAMES_AT_ONCE)
    for first in range(0, games, _GAMES_AT_ONCE):
        key = jax.random.fold_in(key_from(seed), first)
        steps = play_to_end(env, partial(_play_one_step, batch, agent), (batch.reset(key), key))
        log = [entry for _, entry in steps]
        states, actions, free, rewards, round_ends = jax.tree.map(lambda *x: np.stack(x), *log)
        for t in reversed(range(len(log) - 1)):  # sum the rewards up to each round's end
            rewards[t] += rewards[t + 1] * ~round_ends[t, :, None]
        time, game = np.nonzero(free[:, : games - first])
        chosen = jax.tree.map(lambda x, at=(time, game): x[at], states)
        outcome = rewards[time, game, chosen.current_player]
        call_known = np.ones(len(time), bool)
        yield Decisions(chosen, actions[time, game], call_known, first + game, outcome)


@jit_method
def _play_one_step(batch: VectorEnv, agent: Agent, carry: tuple[State, Array]) -> tuple[Any, Any]:
    state, key = carry
    env, keys = batch.env, jax.random.split(key, batch.num_envs + 1)
    actions = jax.vmap(agent.act)(keys[1:], as_taken_by(agent, state)).astype(jnp.int32)
    free = ~state.terminated & (jax.vmap(masks.count)(batch.legal_action_mask(state)) > 1)
    after = jax.vmap(env.step)(state, actions)
    rounds = jax.vmap(env.rounds_played)
    return (after, keys[0]), (state, actions, free, after.rewards, rounds(after) > rounds(state))


def accuracy(agent: Agent, dataset: Dataset, rows: np.ndarray) -> dict[str, float]:
    """Return the share of the rows in which the agent makes the same move, by phase and in all."""
    env, hits = dataset.env, []
    for start in range(0, len(rows), _ROWS_AT_ONCE):
        part = rows[start : start + _ROWS_AT_ONCE]
        matched = _matches(env, agent, dataset[np.resize(part, _ROWS_AT_ONCE)])
        hits.append(np.asarray(matched)[: len(part)])
    hit, phase = np.concatenate(hits), dataset[:].phase[rows]
    by_phase = {env.phases[p]: float(hit[phase == p].mean()) for p in np.unique(phase)}
    return by_phase | {"all": float(hit.mean())}


@jit_method
def _matches(env: Env, agent: Agent, examples: Example) -> Array:
    calls = np.array(env.action_structure.wagers, int)

    def matches(key: Array, example: Example) -> Array:
        # Where the example does not say whether a call was made, an agent that makes one
        # is judged by the move that it makes next.
        def ask(state: State, _: None) -> tuple[State, Array]:
            action = agent.act(key, as_taken_by(agent, state))
            return env.step(state, action), action

        first, second = jax.lax.scan(ask, example.state, length=2)[1]
        excused = ~example.call_known & jnp.isin(first, calls)
        return jnp.where(excused, second, first) == example.action

    return jax.vmap(matches)(jax.random.split(jax.random.key(0), _ROWS_AT_ONCE), examples)


def accuracy_table(
    columns: Mapping[str, Mapping[str, float]], dataset: Dataset, rows: np.ndarray
) -> list[str]:
    """Return the lines of a table with a row for each phase and a column for each agent."""
    phases = np.array(dataset.env.phases)[dataset[:].phase[rows]]
    lines = ["held-out accuracy, without forced moves:"]
    lines.append(f"{'phase':12}{'moves':>9}" + "".join(f"  {name:>7}" for name in columns))
    for phase in next(iter(columns.values())):
        moves = len(phases) if phase == "all" else (phases == phase).sum()
        shares = (f"  {column[phase]:{max(len(name), 7)}.1%}" for name, column in columns.items())
        lines.append(f"{phase:12}{moves:9,}" + "".join(shares))
    return lines
