"""The outcome of every possible bid, in every round of some games.

A round's outcome depends on its deal and the agent's bid, but not on how the agent chose that bid.
So the cards are played once for each bid, and any number of bidders learn online by looking their
bids up.
"""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from tichujax.agents import Agent
from tichujax.compute.devices import SPLIT, WHOLE, Devices
from tichujax.compute.ops import rarely
from tichujax.games.wizard.cards import BID
from tichujax.games.wizard.rules import Deal, Phase, WizardState, deal, new_round
from tichujax.papers.wizard.hands import PLAYERS, ROUNDS, bid_features
from tichujax.papers.wizard.tricks import ONE_ROUND

_ROUNDS_AT_ONCE = 2048
_DECISIONS_AT_ONCE = 128


class Outcomes(NamedTuple):
    """The outcomes for one seat among rule agents. The leading axes are games and rounds."""

    features: Array  # float32[..., n]: the features of its hand
    rule_bid: Array  # int8[...]
    tricks: Array  # int8[..., bids]: how many tricks it takes
    points: Array  # int16[..., bids, seats], with seats counted from its own


def outcomes(player: Agent, keys: Array, seats: np.ndarray) -> Outcomes:
    """Play every bid in the games that the keys deal. `player` plays the cards in `seats`."""
    deals, rounds = jax.device_get(_deals(keys)), []
    for number in range(1, ROUNDS + 1):
        game, bid = np.divmod(np.arange(len(seats) * (number + 1)), number + 1)
        rows = jax.tree.map(lambda x, at=(game, number - 1): x[at], deals), seats[game], bid
        flat = _in_batches(player, rows, len(game))
        played = jax.tree.map(lambda x: x.reshape(len(seats), -1, *x.shape[1:]), flat)
        bids = np.minimum(np.arange(ROUNDS + 1), number)  # a bid that is too high is brought down
        known = played.features[:, 0], played.rule_bid[:, 0]
        rounds.append(Outcomes(*known, played.tricks[:, bids], played.points[:, bids]))
    return jax.tree.map(lambda *x: np.stack(x, 1), *rounds)


@jax.jit
@jax.vmap
def _deals(key: Array) -> Deal:
    """Return the deals of all rounds of one game."""

    def next_deal(key: Array, number: Array) -> tuple[Array, Deal]:
        made = deal(key, PLAYERS, number)
        return jax.random.wrap_key_data(made.key, impl="threefry2x32"), made

    return jax.lax.scan(next_deal, key, jnp.arange(1, ROUNDS + 1))[1]


def _in_batches(player: Agent, rows: tuple[Deal, np.ndarray, np.ndarray], count: int) -> Outcomes:
    def batch(start: int) -> Outcomes:
        index = np.arange(start, start + _ROUNDS_AT_ONCE)
        given = jax.tree.map(lambda x: x.take(index, 0, mode="clip"), rows)
        return jax.device_get(_on_all_devices()(player, *given))

    batches = map(batch, range(0, count, _ROUNDS_AT_ONCE))
    return jax.tree.map(lambda *x: np.concatenate(x)[:count], *batches)


@cache
def _on_all_devices() -> Callable[..., Outcomes]:
    play = jax.vmap(_play, (None, 0, 0, 0))
    return Devices(_ROUNDS_AT_ONCE, alone=True).compile(play, (WHOLE, SPLIT, SPLIT, SPLIT), SPLIT)


def _play(player: Agent, dealt: Deal, seat: Array, bid: Array) -> Outcomes:
    """Play one round with one bid. All bids of a round use the same random keys."""
    key = jax.random.fold_in(jax.random.wrap_key_data(dealt.key, impl="threefry2x32"), 2)

    def ask(asked: tuple[Agent, Array, Array, WizardState]) -> Array:
        player, key, number, state = asked
        return player.act(jax.random.fold_in(key, number), state)

    def turn(play: tuple[Array, Array, WizardState]) -> tuple[Array, Array, WizardState]:
        number, rule_bid, state = play
        action, own = ONE_ROUND.rule_action(state), state.current_player == seat
        bids = own & (state.phase == Phase.BID)
        has_choice = own & (state.phase == Phase.PLAY) & (ONE_ROUND.forced_action(state) < 0)
        asked = player, key, number, state
        action = rarely(has_choice, ask, asked, action, at_once=_DECISIONS_AT_ONCE)
        after = ONE_ROUND.step(state, jnp.where(bids, BID + bid, action))
        return number + 1, jnp.where(bids, action - BID, rule_bid), after

    start = jnp.int32(0), jnp.int32(0), new_round(dealt)
    _, rule_bid, end = jax.lax.while_loop(lambda play: ~play[2].terminated, turn, start)
    bidding = start[2].replace(current_player=seat, trump=end.trump)
    points = jnp.roll(end.standing, -seat).astype(jnp.int16)
    return Outcomes(bid_features(bidding), rule_bid.astype(jnp.int8), end.tricks[seat], points)
