"""The benchmark: fixed deals against a ladder of frozen opponents, which are called its rungs.

A game's `spec` holds its protocols. Nothing under a protocol's name may ever change. All pairings
of one game share one compiled program.
"""

import contextlib
import itertools
import math
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from functools import partial
from numbers import Integral
from typing import Any, TypeAlias

import jax
import numpy as np
from jax import Array

from tichujax.agents import Agent, load_agent
from tichujax.agents.loading import pinned, shipped
from tichujax.arena.deals import Deals, check_deals
from tichujax.arena.duplicate import match
from tichujax.arena.players.loading import listed, load_player
from tichujax.arena.players.player import Player, quote_action
from tichujax.arena.results import Breakdown, Calls, Estimate, Result, Stopped, estimate
from tichujax.arena.tables import (
    Lineup,
    Seating,
    Table,
    check_legal,
    deal_tables,
    play_to_end,
    turn_taker,
)
from tichujax.compute.compiling import jax_defaults, jit_method
from tichujax.compute.ops import select
from tichujax.core import Env, State, make
from tichujax.core.spec import BenchmarkProtocol
from tichujax.support.errors import TichujaxError

Entrant: TypeAlias = Agent | Player | str | os.PathLike[str]
Listener: TypeAlias = Callable[[str, Result], None]

SEED = 1991  # This seeds the deals, on which nothing may be tuned.
_MOST_AGENTS = 32  # Cross-play grows with the square of their number.


def protocol_for(env: Env, name: str | None = None) -> BenchmarkProtocol:
    """Return the game's protocol of this name, or else its newest, which may be the general one."""
    rungs: tuple[str, ...] = ("random", "rule") if env.supplies("rule_action") else ("random",)
    if env.spec.rungs and shipped(env):
        rungs = env.spec.rungs
    known = [env.spec.protocols.get(env.full_id, BenchmarkProtocol("general-v1", rungs))]
    while earlier := known[-1].earlier:
        known.append(earlier)
    for protocol in known:
        if name in (None, protocol.name):
            return protocol
    names = ", ".join(protocol.name for protocol in known)
    raise TichujaxError(f"{env.full_id} has no protocol {name!r}; choose from {names}")


def has_teams(env: Env) -> bool:
    """Return whether a side has several seats, so that it can be made of two agents."""
    return bool(env.seatings.sum(1).max() > 1)


@dataclass(frozen=True)
class Scores:
    """An agent's results in the benchmark, each by the name of a rung."""

    ladder: dict[str, Breakdown]  # against it
    partners: dict[str, Result]  # beside it, against the anchor; empty without fixed teams
    matches: dict[str, Result]  # whole matches against it; empty if the game has none


@dataclass(frozen=True)
class Scorecard:
    """The outcome of a benchmark."""

    protocol: str
    game: str
    deals: int  # for each figure
    match_deals: int
    complete: bool  # whether those are the protocol's own numbers
    method: Scores  # the mean of the agents, with intervals over them; for one agent, its own
    agents: dict[str, Scores]  # with intervals over the deals
    # With fixed teams, two agents are partners against the anchor. Otherwise they are opponents.
    cross_play: dict[str, dict[str, Result]]
    checked: dict[str, int]  # the positions in which `resample` left an agent's move as it was


def over_seeds(seeds: Sequence[Any]) -> Any:
    """Average figures of one structure, with intervals in which each seed is one sample."""
    first = seeds[0]
    if len(seeds) == 1:
        return first
    if isinstance(first, Result):
        means, wins = map(estimate, np.transpose([(s.mean, s.win_rate) for s in seeds]))
        return Result(*means, sum(s.rounds for s in seeds), *wins)
    if isinstance(first, Estimate):
        return estimate(np.array([s.mean for s in seeds]))
    if isinstance(first, Calls):
        made = sum(s.rate for s in seeds)
        won = sum(s.rate * s.success for s in seeds if s.rate)
        return Calls(made / len(seeds), won / made if made else math.nan)
    if isinstance(first, dict):  # A seed may never have had some role.
        shared = (name for name in first if all(name in seed for seed in seeds))
        return {name: over_seeds([seed[name] for seed in seeds]) for name in shared}
    return type(first)(*(over_seeds([getattr(s, f.name) for s in seeds]) for f in fields(first)))


def benchmark(
    env: Env | str,
    agents: Entrant | Sequence[Entrant] | Mapping[str, Entrant],
    deals: int | None = None,
    on_result: Listener | None = None,
    protocol: str | None = None,
) -> Scorecard:
    """Play the game's newest `protocol` or a named one, with several agents as seeds of a method.

    An agent may be given by its name. One whose move changes under `resample` is refused. `deals`
    makes a shorter or longer run, whose figures are not the protocol's. `on_result` is called as
    each pairing ends.
    """
    env = make(env)
    whole = protocol_for(env, protocol)
    if deals is not None and not isinstance(deals, Integral):
        raise TichujaxError(f"deals must be a whole number, not {deals!r}")
    played = whole if deals is None else whole.shortened(int(deals))
    check_deals(played.deals)
    entrants = entered(agents, env)
    field = _Field(env, entrants, played, on_result)
    checked = {name: field.check(seed) for seed, name in enumerate(entrants)}

    ladders = [{r: field.against(seed, r) for r in played.rungs} for seed in field.seeds]
    partners = [rung for rung in played.rungs if rung != "random" and has_teams(env)]
    teams = [{rung: field.beside(seed, rung) for rung in partners} for seed in field.seeds]
    scores = [Scores(*pair, matches={}) for pair in zip(ladders, teams, strict=True)]
    if played.match_game:
        part = replace(played, rungs=played.match_rungs, deals=played.match_deals)
        in_matches = _Field(make(played.match_game), entrants, part, on_result)
        for seed, rung in itertools.product(field.seeds, part.rungs):
            scores[seed].matches[rung] = in_matches.against(seed, rung).result
    return Scorecard(
        protocol=played.name,
        game=env.full_id,
        deals=played.deals,
        match_deals=played.match_deals,
        complete=played.deals == whole.deals,
        method=over_seeds(scores),
        agents=dict(zip(entrants, scores, strict=True)),
        cross_play=field.cross_play() if len(entrants) > 1 else {},
        checked=checked,
    )


def entered(agents: Any, env: Env) -> dict[str, Agent | Player]:
    """Return the entrants, loaded, by the names that the report gives them."""
    if not isinstance(agents, Mapping):
        given = listed(agents)
        names = [
            pinned(os.fspath(a), env) if isinstance(a, str | os.PathLike) else f"agent {number}"
            for number, a in enumerate(given, 1)
        ]
        if twice := [name for name in names if names.count(name) > 1]:
            raise TichujaxError(f"{twice[0]} is entered twice")
        agents = dict(zip(names, given, strict=True))
    if not 1 <= len(agents) <= _MOST_AGENTS:
        raise TichujaxError(f"a benchmark takes 1 to {_MOST_AGENTS} agents, not {len(agents)}")
    return {
        str(name): load_player(agent, env) if isinstance(agent, str | os.PathLike) else agent
        for name, agent in agents.items()
    }


class _Field:
    """The entrants and rungs in one lineup. An entrant is known by number, a rung by name."""

    def __init__(
        self,
        env: Env,
        entrants: Mapping[str, Agent | Player],
        protocol: BenchmarkProtocol,
        on_result: Listener | None,
    ) -> None:
        self.env, self.protocol, self.on_result = env, protocol, on_result
        rungs, deals = protocol.rungs, protocol.deals
        members = [*entrants.values(), *(load_agent(rung, env) for rung in rungs)]
        first, second, *others = members
        self.lineup, self.deals = Lineup(env, [first], [second], others), Deals(deals, SEED)
        self.seeds, self.names = range(len(entrants)), [*entrants, *rungs]
        self.numbers: dict[int | str, int] = {m: n for n, m in enumerate([*self.seeds, *rungs])}

    def check(self, seed: int) -> int:
        """Return the number of positions checked for cheating. A player never sees the state."""
        if seed in self.lineup.players or not self.env.supplies("resample"):
            return 0
        with _during(f"{self.names[seed]} against itself"):
            return _check_fair(self.lineup, seed, self.names[seed], self.deals)

    def against(
        self, seed: int, opponent: int | str, partner: int | str | None = None
    ) -> Breakdown:
        """Play one pairing. With a partner, the entrant has each seat of its team in rotation."""
        seatings, other = self.env.seatings, self.numbers[opponent]
        who, team = np.where(seatings, seed, other), self.names[seed]
        if partner is not None:
            sizes, places = seatings.sum(1, keepdims=True), seatings.cumsum(1) - 1
            with_partner = np.where(seatings, self.numbers[partner], other)
            own = [seatings & (places == turn % sizes) for turn in range(sizes.max())]
            who = np.concatenate(np.where(own, seed, with_partner))
            team += f" & {self.names[self.numbers[partner]]}"
        pairing = f"{team} against {self.names[other]} in {self.env.full_id}"
        with _during(pairing):
            figures = match(self.lineup.reseated(who), self.deals, None, None)
        if self.on_result:
            self.on_result(pairing, figures.result)
        return figures

    def beside(self, seed: int, partner: int | str) -> Result:
        """Return the result of an entrant and a partner against the protocol's anchor."""
        figures, role = self.against(seed, self.protocol.anchor, partner), self.protocol.team_role
        return figures.roles[role] if role else figures.result

    def cross_play(self) -> dict[str, dict[str, Result]]:
        """Play all pairs of entrants: as partners if there are teams, and else as opponents."""
        results, names = {}, self.names
        for a, b in itertools.product(self.seeds, repeat=2):
            if not has_teams(self.env):
                results[a, b] = self.against(a, b).result
            else:
                results[a, b] = results.get((b, a)) or self.beside(a, b)
        return {names[a]: {names[b]: results[a, b] for b in self.seeds} for a in self.seeds}


@contextlib.contextmanager
def _during(pairing: str) -> Iterator[None]:
    """Add the pairing's name to the message of a `Stopped`."""
    try:
        yield
    except Stopped as stop:
        stop.args = (f"{pairing}: {stop}",)
        raise


# The check that an agent does not read what its seat cannot know

_MOST_DEALS = 512
_POSITIONS_PER_GAME = 8

_select = jax.jit(select)


def _check_fair(lineup: Lineup, member: int, name: str, deals: Deals) -> int:
    """Refuse the lineup's `member` if its move or its memory depends on the hidden cards.

    It is asked in positions from its own games, and again with the same key and memory after
    `resample`. On a CPU that reuses the program that plays the lineup's games. Return the number of
    positions.
    """
    env, count = lineup.env, min(deals.count, _MOST_DEALS)
    alone = lineup.reseated(np.full_like(lineup.who, member))
    seating, (_, first) = Seating.of(alone, count), deal_tables(alone, deals, 0, count)
    take_turn = partial(turn_taker(env, count), alone.agents, seating, 1)

    # This is reservoir sampling: each position is a uniform draw from the turns of its game.
    positions, rng = [first] * _POSITIONS_PER_GAME, np.random.default_rng(0)
    for seen, (tables, _) in enumerate(play_to_end(env, take_turn, first), 2):
        check_legal(env, tables, seating)
        live = ~np.asarray(tables.state.terminated)
        positions = [
            _select(live & (rng.random(len(live)) < 1 / seen), tables, x) for x in positions
        ]

    for draw, real in enumerate(positions):
        twins = real._replace(state=_resampled(env, real.key, np.uint32(draw), real.state))
        with jax_defaults(env):
            _compare(env, name, take_turn(real)[0], take_turn(twins)[0])
    return _POSITIONS_PER_GAME * len(seating.who)


def _compare(env: Env, name: str, real: Table, twins: Table) -> None:
    """Raise an error if the agent has answered differently at any table."""
    moves = [np.asarray(tables.last_action) for tables in (real, twins)]
    changed, what, example = moves[0] != moves[1], "move", ""
    if changed.any():
        before, after = (quote_action(env, chosen[changed.argmax()]) for chosen in moves)
        example = f", for example from {before} to {after}"
    else:
        what, leaves = "memory", (jax.tree.leaves(tables.memories) for tables in (real, twins))
        for own, other in zip(*leaves, strict=True):
            differs = ~np.isclose(own, other, rtol=0, atol=0, equal_nan=True)
            changed |= differs.any(tuple(range(1, differs.ndim)))
    if changed.any():
        raise TichujaxError(
            f"{name} is refused as a cheat: it reads what its seat cannot know. In "
            f"{changed.sum():,} of {len(changed):,} positions its {what} changed when resample "
            f"dealt the hidden cards anew{example}"
        )


@jit_method
def _resampled(env: Env, keys: Array, draw: np.uint32, states: State) -> State:
    keys = jax.vmap(jax.random.fold_in, (0, None))(keys, draw + 2)  # A split uses 0 and 1.
    return jax.vmap(env.resample)(keys, states, states.current_player)
