"""A belief deals by its odds, keeps to what is proven, and never sees a hidden card."""

import itertools

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import tichujax
from tests import playing
from tichujax.agents.search.learned import new_belief, swap_cards, swap_loss
from tichujax.core.dealer import Piles

KEY = jax.random.key(0)

# Three piles of two. The first holds a known card of kind 0, and the last none of kind 2.
START = np.array([[2, 0, 0], [0, 0, 2], [0, 2, 0]])
LEAST, MOST = np.zeros((3, 3), int), np.full((3, 3), 2)
LEAST[0, 0], MOST[2, 2] = 1, 0
ODDS = np.random.default_rng(0).normal(size=(3, 3, 2)).astype(np.float32)


def all_deals():
    """Each with its chance, from all orders of the five cards that are not known."""
    weights = {}
    for cards in itertools.permutations([0, 1, 1, 2, 2]):
        held = LEAST.copy()
        np.add.at(held, ([0, 1, 1, 2, 2], cards), 1)
        if (held <= MOST).all():
            weight = np.exp(ODDS[held[..., None] > np.arange(2)].sum())
            weights[tuple(held.ravel())] = weights.get(tuple(held.ravel()), 0) + weight
    chances = np.array([*weights.values()])
    return np.reshape([*weights], (-1, 3, 3)), chances / chances.sum()


def test_swaps_give_each_possible_deal_its_exact_chance():
    deals, chances = all_deals()
    drawn = jax.jit(swap_cards)(KEY, ODDS, Piles(START[..., None].repeat(4000, -1), LEAST, MOST))
    counts = (deals[..., None] == np.asarray(drawn)).all((1, 2)).sum(1)
    assert counts.sum() == 4000
    assert playing.is_even(counts, 4000 * chances)


def test_the_loss_is_least_at_the_true_odds():
    deals, chances = all_deals()

    def loss(odds):
        return chances @ jax.vmap(lambda held: swap_loss(odds, Piles(held, LEAST, MOST)))(deals)

    slope = jax.jit(jax.grad(loss))
    assert abs(slope(ODDS)).max() < 1e-6 < 0.01 < abs(slope(0 * ODDS)).max()


@playing.batched
def deal_wildly(env, state, seat):
    """By a belief with random weights: a deal, and the bounds' verdict on it and on the truth."""
    belief = new_belief(env, (4,))
    luck = np.random.default_rng(0)
    belief = jax.tree.map(lambda x: luck.normal(size=x.shape).astype(np.float32) / 2, belief)
    dealt = jax.tree.map(lambda x: x[0], belief.draw(KEY, state, seat, 1))
    true, least, most = env.dealer.piles(state, seat)
    held = jnp.stack([true, env.dealer.piles(dealt, seat).held])
    others = (np.arange(len(true)) != seat)[:, None]
    return dealt, (((least <= held) & (held <= most)) | ~others).all(), belief.inputs(state, seat)


@pytest.mark.parametrize(
    "game",
    [
        "tichu",
        *(pytest.param(g, marks=pytest.mark.slow) for g in ("doppelkopf", "doudizhu", "wizard")),
    ],
)
def test_a_dealt_state_is_possible_and_owes_nothing_to_the_hidden_cards(game):
    env = tichujax.make(game)
    states = playing.some(playing.moves(env)[0], playing.BATCH)
    seats = np.arange(playing.BATCH, dtype=np.int32) % env.num_players
    dealt, within_bounds, inputs = deal_wildly(env, states, seats)
    assert within_bounds.all()
    assert (playing.observe(env, dealt, seats) == playing.observe(env, states, seats)).all()
    assert playing.differing(dealt.hands, states.hands).mean() > 0.8

    again, _, same_inputs = deal_wildly(env, playing.resample(env, states, seats), seats)
    assert not playing.differing(dealt, again).any()
    np.testing.assert_array_equal(inputs, same_inputs)
