"""Games that the engine has played, shared by the tests of records and logs."""

import functools
import json
from pathlib import Path
from typing import NamedTuple

import jax
import numpy as np
import pytest

import tichujax
from tichujax import cli, records
from tichujax.compute import masks
from tichujax.games.tichu.actions import IS_BOMB, TICHU

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"
needs_data = pytest.mark.skipif(
    not DATA.is_dir(), reason="the human games in ../shared/data are absent"
)

_ORDINARY = ("tichu", "tichu_match", "wizard", "kuhn")
EVERY_GAME = [
    pytest.param(name, marks=() if name in _ORDINARY else pytest.mark.slow)
    for name in tichujax.available_envs()
]

GAMES = 96
NAMES = ("ann", "bob", "cy", "di")


class Played(NamedTuple):
    env: tichujax.Env
    keys: jax.Array
    actions: np.ndarray  # [game, step], padded with -1
    states: tichujax.State  # [step, game]
    masks: np.ndarray  # [step, game, action]
    records: list[records.Record]

    def states_of(self, game):
        steps = (self.actions[game] >= 0).sum()
        return jax.tree.map(lambda leaf: leaf[: steps + 1, game], self.states)


@functools.cache
def played(env_id):
    """Random play. Tichu's has few calls and bombs, so that they come at every stage."""
    env = tichujax.make(env_id, **({"max_rounds": 3} if env_id == "tichu_match" else {}))
    rare = np.zeros(env.num_actions, bool)
    if env.family == "tichu":
        rare = IS_BOMB | (np.arange(env.num_actions) == TICHU)

    @jax.jit
    @jax.vmap
    def move(key, state):
        key, choice, coin = jax.random.split(key, 3)
        mask = env.legal_action_mask(state)
        usual = (jax.random.uniform(coin) < 0.8) & (mask & ~rare).any()
        action = masks.sample(choice, mask & ~(rare & usual))
        return key, env.step(state, action), action, mask

    keys = chance = jax.random.split(jax.random.key(0), GAMES)
    states, actions, legal = [jax.device_get(jax.vmap(env.reset)(keys))], [], []
    while not states[-1].terminated.all():
        chance, state, action, mask = move(chance, states[-1])
        actions.append(np.where(states[-1].terminated, -1, action))
        states.append(jax.device_get(state))
        legal.append(mask)
    actions, states = np.stack(actions, 1), jax.tree.map(lambda *x: np.stack(x), *states)
    names = NAMES if env.num_players == len(NAMES) else ()
    made = list(records.record_games(env, keys, actions, names))
    return Played(env, keys, actions, states, np.stack(legal), made)


def same(a, b):
    return jax.tree.all(
        jax.tree.map(lambda x, y: x.dtype == y.dtype and np.array_equal(x, y), a, b)
    )


def run(capsys, *argv):
    """The exit code, and all that the command prints."""
    code = 0
    try:
        cli.main(list(map(str, argv)))
    except SystemExit as stop:
        code = stop.code
    return code, "".join(capsys.readouterr())


def report(capsys, *paths):
    code, text = run(capsys, "replay", *paths, "--json")
    result = json.loads(text)
    assert code == bool(result["rejected"])
    return result
