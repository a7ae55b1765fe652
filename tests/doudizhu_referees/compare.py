"""A batch of deals, played in step by the engine and by a referee."""

from collections import Counter
from functools import partial

import jax
import numpy as np

import tichujax
from tests.playing import quick_jit
from tichujax.games.doudizhu.actions import SHAPES, plays

BATCH = 64


@partial(quick_jit, static_argnums=0)
def _started(env, deals):
    return jax.vmap(lambda deal: env.notation.start(deal, 0, None))(deals)


@partial(quick_jit, static_argnums=0)
def choices(env, states):
    return jax.vmap(env.legal_set)(states).listed(), jax.vmap(env.rule_action)(states)


@partial(quick_jit, static_argnums=0)
def stepped(env, states, actions):
    after = jax.vmap(env.step)(states, actions)
    return after, jax.vmap(env.events)(states, actions, after)


def started(env, deals):
    words = np.array([env.notation.read_deal(deal) for deal in deals], np.uint32)
    return jax.device_get(_started(env, words))


def at_random(rng, number, table, moves, rule):
    """In every fourth deal one seat nearly always passes, and in some two do: hence springs."""
    timid = (number % 4 == 0 and table.seat() != 0) or (number % 8 == 1 and table.seat() == 0)
    return "pass" if timid and "pass" in moves and rng.random() < 0.9 else rng.choice(moves)


def compare(referee, seed, choose=at_random):
    """What the deals covered, and their rewards. Any disagreement fails an assertion."""
    env, rng, seen = tichujax.make(referee.game), np.random.default_rng(seed), Counter()
    tables = [referee(rng) for _ in range(BATCH)]
    states, rewards = started(env, [table.deal for table in tables]), 0
    while not states.terminated.all():
        listed, rule = jax.device_get(choices(env, states))
        actions = np.zeros(BATCH, np.int32)
        for number in np.flatnonzero(~states.terminated):
            table, legal = tables[number], listed[number][listed[number] >= 0]
            assert table.seat() == states.current_player[number], table.deal
            assert (np.diff(legal) > 0).all()
            moves = table.shared([env.action_names[action] for action in legal])
            move = str(choose(rng, number, table, moves, env.action_names[rule[number]]))
            table.play(move)
            actions[number] = env.parse_action(move)
            seen.update(["turns", SHAPES[plays().shape[actions[number]]].kind])
        states, events = jax.device_get(stepped(env, states, actions))
        rewards += states.rewards
        seen["spring"] += int(events[:, env.event_names.index("spring")].sum())
    assert not states.illegal.any()
    for table, paid in zip(tables, rewards, strict=True):
        assert table.seat() is None, table.deal
        assert table.agrees_with(paid), (table.deal, paid)
    seen.update({"deals": BATCH, "no bid": int((states.bid == 0).sum())})
    return seen, rewards
