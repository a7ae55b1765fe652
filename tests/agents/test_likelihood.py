"""Inference from the policy's likelihood, and the rewinding of rounds that it needs."""

from dataclasses import dataclass

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import tichujax
from tests import playing
from tests.kuhn import FullKuhn
from tichujax import TichujaxError
from tichujax.agents.search import by_likelihood, with_search
from tichujax.agents.search.beliefs import HISTORY

KEY = jax.random.key(0)
JACK, QUEEN, KING = range(3)
PASS, BET = range(2)


@dataclass(frozen=True)
class RewindableKuhn(FullKuhn):
    def rewind(self, state, actors):
        first = state.replace(current_player=jnp.int32(0), bets=jnp.full(3, -1))
        return first, (state.bets >= 0).sum()


GAME = RewindableKuhn()
LOGGED = tichujax.WithHistory(GAME, HISTORY)


@jax.tree_util.register_static
class Honest:
    """It bets a king nine times in ten, and another card one time in ten."""

    env = GAME

    def options(self, state):
        bets = jnp.where(state.cards[state.current_player] == KING, 0.9, 0.1)
        return jnp.arange(2), jnp.log(jnp.stack([1 - bets, bets]))

    def act(self, key, state):
        return self.options(state)[1].argmax()


def after(action, cards=(JACK, QUEEN)):
    return LOGGED.step(LOGGED.begin(GAME.reset(KEY).replace(cards=jnp.array(cards))), action)


def test_deals_are_drawn_by_bayes_rule():
    belief = by_likelihood(Honest(), GAME, pool=64, temperature=2.0)
    draw = playing.quick_jit(lambda state: belief.draw(KEY, state, 1, 2000).cards)
    with_slips = 0.9 * 0.75 + 0.1 / 2  # that temperature softens 9 to 1 into 3 to 1
    for action, expected in ((BET, with_slips), (PASS, 1 - with_slips)):
        cards = draw(after(action))
        assert (cards[:, 1] == QUEEN).all()
        assert np.mean(cards[:, 0] == KING) == pytest.approx(expected, abs=0.035)
        assert np.array_equal(cards, draw(after(action, (KING, QUEEN))))  # it does not peek


@pytest.mark.slow
def test_search_folds_a_queen_to_an_honest_bet_only_with_inference():
    def values(belief):
        agent = with_search(Honest(), LOGGED, samples=256, candidates=2, belief=belief)
        verdict = playing.quick_jit(agent.weigh)(KEY, after(BET))
        return dict(zip(verdict.actions.tolist(), verdict.values.tolist(), strict=True))

    blind, aware = values(None), values(by_likelihood(Honest(), GAME, pool=32, temperature=1.0))
    assert blind[BET] > blind[PASS] == aware[PASS] > aware[BET]


@pytest.mark.slow
@pytest.mark.parametrize("name", ["doudizhu_simple", "doudizhu", "doppelkopf", "wizard"])
def test_a_rewound_round_leads_to_the_same_state_again(name):
    env = tichujax.make(name)
    first = playing.reset(env, playing.keys(0))
    actions, states = next(playing.play(env, first))
    states = playing.join([playing.take(first, None), states])

    games = np.arange(playing.BATCH)
    now = np.minimum(games % playing.STRETCH, (~states.terminated).sum(0) - 1)
    times = now[:, None] - np.arange(HISTORY, 0, -1)
    actors = np.where(times >= 0, states.current_player[times.clip(0), games[:, None]], -1)
    rewind = playing.batched(lambda env, *args: env.rewind(*args))
    state, count = rewind(env, playing.take(states, (now, games)), actors)

    assert count.max() > 15
    for left in range(count.max(), 0, -1):
        stepped = playing.step(env, state, actions[(now - left).clip(0), games])
        state = playing.take(playing.join([state, stepped]), games + len(games) * (left <= count))
    wanted = playing.take(states, (now, games))
    paid = np.where(count[:, None] == 0, wanted.rewards, state.rewards)  # by the round before
    assert not playing.differing(state.replace(rewards=paid), wanted).any()


@pytest.mark.parametrize(
    ("policy", "game", "options", "complaint"),
    [
        (Honest(), "tichu", {}, "tichu has no rewind"),
        (tichujax.load_agent("rule", GAME), GAME, {}, "a network's agent, not RuleAgent"),
        (Honest(), GAME, {"pool": 0}, "pool must be a whole number from 1"),
        (Honest(), GAME, {"moves": HISTORY + 1}, "moves must be a whole number from 1 to 96"),
        (Honest(), GAME, {"temperature": float("nan")}, "temperature must be above 0"),
    ],
)
def test_what_cannot_be_inferred_is_refused(policy, game, options, complaint):
    with pytest.raises(TichujaxError, match=complaint):
        by_likelihood(policy, game, **options)
