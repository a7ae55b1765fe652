"""The solver of two-player endgames agrees with plain minimax over the engine's own moves."""

import jax
import numpy as np
import pytest

from tests.table import Table
from tichujax.core.coaching import TooLargeError
from tichujax.games.tichu.endgame import Endgame
from tichujax.play.steps import legal_actions, stepped

# Few ranks give many pairs and bombs, and all the cards that have rules of their own are here.
POOL = [suit + rank for rank in ("5", "6", "K") for suit in "RGBS"]
POOL += ["Dog", "Mahjong", "Phoenix", "Dragon"]


def duel(ally, chaser, chaser_seat=3, game="tichu", **changes):
    """Seat 0 is out first and another is out second. Its partner at seat 2 is to lead."""
    hands = ["R2", "G2", ally, "G2"]
    hands[chaser_seat] = chaser
    table = Table(*hands, game=game)
    held = np.array(table.state.hands)
    held[[0, 4 - chaser_seat]] = 0
    state = jax.device_get(table.state).replace(hands=held)
    changes = {"first_out": 0, "current_player": 2, "turn": 2} | changes
    typed = {name: np.array(x, getattr(state, name).dtype) for name, x in changes.items()}
    return table.env, state.replace(**typed)


def minimax(env, state, known):
    """Return seat 0's result."""
    if state.terminated:
        return float(state.rewards[0])
    key = b"".join(x.tobytes() for x in jax.tree.leaves(state.replace(passed_on=None)))
    if key not in known:
        values = [minimax(env, stepped(env, state, x), known) for x in moves(env, state)]
        known[key] = min(values) if state.current_player % 2 else max(values)
    return known[key]


def moves(env, state):
    """Leave out the calls, and the wishes for ranks that nobody holds."""
    idle = ["tichu", *(f"wish {rank}" for rank in (*"234789JQA", 10))]
    return [x for x in legal_actions(env, state) if env.action_name(x) not in idle]


def check(env, state):
    solver, known = Endgame(env, state, 10_000), {}
    sign = -1 if state.current_player % 2 else 1
    for action in moves(env, state):
        assert sign * solver.value(state, action) == minimax(
            env, stepped(env, state, action), known
        )


@pytest.mark.parametrize("seed", range(12))
def test_random_endgames(seed):
    random = np.random.default_rng(seed)
    cards, seat = random.permutation(POOL).tolist(), int(random.choice([1, 3]))
    mover, points = random.choice([2, seat]), random.choice([-25, 0, 15], 4)
    changes = {"current_player": mover, "turn": mover, "points": points, "calls": [1, 2, 0, 1]}
    check(*duel(" ".join(cards[:3]), " ".join(cards[3:6]), seat, **changes))


@pytest.mark.parametrize(
    ("ally", "chaser"),
    [
        ("R5 G5 B5 S5 R6 G6", "RK GK"),  # The ally bombs its own pair before it can be beaten.
        ("RK G6", "R5 G5 B5 S5 Dragon"),
        ("R3 R4 R5 R6 R7 G5", "Dragon"),
    ],
)
def test_endgames_with_bombs(ally, chaser):
    check(*duel(ally, chaser, points=[0, 10, 5, 20]))


def test_a_search_past_its_limit_is_given_up():
    env, state = duel("R5 G6 BK", "G5 B6 RK")
    with pytest.raises(TooLargeError):
        Endgame(env, state, 2).best(state)
