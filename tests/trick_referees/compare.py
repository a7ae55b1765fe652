"""The engine plays, and a referee follows every step."""

from collections import Counter
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from tests import playing
from tests.playing import BATCH, keys, quick_jit, take
from tests.trick_referees.doppelkopf import Deal
from tests.trick_referees.wizard import Round


class Steps(NamedTuple):
    """[time, BATCH]"""

    state: Any
    deal: np.ndarray  # as records hold it; it means something only at a round's start
    mask: np.ndarray
    rule: np.ndarray
    action: np.ndarray
    rewards: np.ndarray
    events: np.ndarray


def odds(env, seed):
    """[BATCH, actions]: even play would make nearly every deal a solo with all calls."""
    chance, found = np.random.default_rng(seed), np.ones((BATCH, env.num_actions), np.float32)
    for action, name in enumerate(env.action_names):
        if name.endswith("solo"):
            found[:, action] = 0.02
        elif name in ("re", "kontra", "no 90", "no 60", "no 30", "schwarz"):
            found[:, action] = chance.choice([0.02, 0.3, 1.5], BATCH)
    return found


@partial(quick_jit, static_argnums=0)
def _step(env, states, odds, uniforms):
    def step(state, odds, uniforms):
        mask, rule = env.legal_action_mask(state), env.rule_action(state)
        ends = jnp.cumsum(mask * odds)
        drawn = (mask & (ends >= uniforms[0] * ends.max())).argmax().astype(jnp.int32)
        action = jnp.where(uniforms[1] < 0.3, rule, drawn)
        after = env.step(state, action)
        deal, events = env.notation.deal_of(state), env.events(state, action, after)
        return after, Steps(state, deal, mask, rule, action, after.rewards, events)

    return jax.vmap(step)(states, odds, uniforms)


def play(env, seed):
    states, log = playing.reset(env, keys(seed)), []
    chance, weights = np.random.default_rng(seed), odds(env, seed)
    while not np.all(states.terminated):
        states, step = _step(env, states, weights, 0.999 * chance.random((BATCH, 2), np.float32))
        log.append(take(step, None))
    return playing.join(log)


def referee_for(env, hands, turned=None):
    if env.id == "wizard":
        return Round(hands, turned)
    return Deal(hands, simple=env.id == "doppelkopf_simple")


def dealt(env, deal):
    fields = env.notation.write_deal(deal.tolist())
    return [hand.split() for hand in fields["hands"]], fields.get("turned")


def follow(env, steps, game, partners=None):
    """What the game has covered. `partners` is bool[time, seats]: known to be with the mover."""
    seen, referee, sizes = Counter(), None, []
    for time in np.flatnonzero(~steps.state.terminated[:, game]):
        at, where = (time, game), f"{env.full_id}, game {game}, step {time}"
        if referee is None:
            referee, counted = referee_for(env, *dealt(env, steps.deal[at])), Counter()
            sizes.append(len(referee.hands[0]))
        seat = referee.turn
        assert steps.state.current_player[at] == seat, where
        assert {env.action_names[a] for a in np.flatnonzero(steps.mask[at])} == referee.legal(), (
            where
        )
        known = () if partners is None else (np.flatnonzero(partners[time]).tolist(),)
        assert all(referee.side(s) == referee.side(seat) for k in known for s in k), where
        assert env.action_names[steps.rule[at]] == referee.rule(*known), where
        referee.move(env.action_names[steps.action[at]])
        assert steps.rewards[at].tolist() == (referee.score or [0] * env.num_players), where
        counted.update((seat, env.event_names[n]) for n in np.flatnonzero(steps.events[at]))
        seen["steps"] += 1
        if referee.score:
            events = [(s, name) for s in range(env.num_players) for name in referee.events(s)]
            assert counted == Counter(events), where
            seen.update(["rounds", *referee.seen, *(name for _, name in events)])
            referee = None
    assert referee is None
    if env.id == "wizard":
        assert sizes == ([env.round] if env.round else [*range(1, 60 // env.players + 1)])
    return seen


def compare(env, steps, games=BATCH):
    if env.id == "wizard":
        return sum((follow(env, steps, game) for game in range(games)), Counter())
    partners = _partners(env, steps.state)
    return sum((follow(env, steps, game, partners[:, game]) for game in range(games)), Counter())


def _partners(env, states):
    """bool[time, BATCH, seats], read from the mover's observation."""
    rows = jax.tree.map(lambda x: x.reshape(-1, *x.shape[2:]), states)
    fields = env.split_observation(playing.observe(env, rows, rows.current_player))
    relative = sum(fields[side] * fields[side][:, :1] for side in ("re", "kontra"))
    turned = (np.arange(4) - rows.current_player[:, None]) % 4
    return np.take_along_axis(relative, turned, 1).reshape(-1, BATCH, 4)
