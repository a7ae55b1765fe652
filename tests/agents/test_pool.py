"""A pool draws one member for a side's whole episode, and goes wherever an agent does."""

import json
from dataclasses import dataclass

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import tichujax
from tests import tiny_game
from tests.learn.test_learners import SMALL
from tichujax import TichujaxError, arena, learn, solve
from tichujax.agents import Pool
from tichujax.agents.memory import act_if
from tichujax.cli import main
from tichujax.learn.own_code import check_asked

pytestmark = pytest.mark.usefixtures("tiny")

TINY, KUHN = tiny_game.Tiny(), tichujax.make("kuhn")


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Always:
    action: np.ndarray

    def act(self, key, state):
        return self.action


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Counting:
    first: np.ndarray

    def initial_memory(self, key):
        return self.first

    def act(self, key, state, memory):
        return memory, memory + 1


def always(*actions):
    return [Always(np.array(action, np.int32)) for action in actions]


def test_each_game_of_a_batch_is_played_by_its_own_member_with_its_own_memory():
    counting = [Counting(np.array(first, np.int32)) for first in (10, 20)]
    members = [*always(0, 1), counting[0], *always(3, 4), counting[1]]
    pool = Pool(members, TINY, [1, 2, 2, 0, 4, 1])
    assert pool.groups == ((0, 1, 3, 4), (2, 5))
    assert jax.tree.leaves(pool.members) == [0, 1, 10, 3, 4, 20]

    keys = jax.random.split(jax.random.key(0), 3000)
    states, memory = jax.vmap(TINY.reset)(keys), jax.vmap(pool.initial_memory)(keys)
    drawn = np.asarray(memory.member)
    np.testing.assert_allclose(np.bincount(drawn) / 3000, pool.weights, atol=0.025)
    assert 3 not in drawn
    for wanted in ([0, 1, 10, 3, 4, 20], [0, 1, 11, 3, 4, 21]):
        actions, memory = jax.vmap(pool.act)(keys, states, memory)
        np.testing.assert_array_equal(actions, np.array(wanted)[drawn])
    one = jax.tree.map(lambda x: x[np.argmax(drawn == 2)], (keys, states, memory))
    assert pool.act(*one)[0] == 12


def test_a_pool_gets_the_whole_batch_so_that_a_member_runs_on_many_games_at_once():
    sizes, keys = set(), jax.random.split(jax.random.key(0), 256)
    noted = jax.custom_batching.custom_vmap(lambda x: x)
    noted.def_vmap(lambda size, is_batched, x: (sizes.add(size) or x, is_batched[0]))

    @jax.tree_util.register_dataclass
    @dataclass(frozen=True)
    class Noting(Always):
        def act(self, key, state):
            return noted(state.coin)

    pool = Pool([Noting(np.array(0)), Noting(np.array(1))], TINY)

    def ask(key):
        state = TINY.reset(key)
        return act_if(pool, state.coin > 0, key, state, 0, pool.initial_memory(key), chunks=64)

    jax.eval_shape(jax.vmap(ask), keys)
    assert sizes == {64 if jax.default_backend() == "cpu" else 256}


def test_a_side_keeps_one_member_for_a_deal_and_results_are_by_member():
    batches, pool = [], Pool(always(0, 1), TINY, [1, 3])
    found = arena.breakdown(TINY, tiny_game.Perfect(TINY), pool, 600, on_games=batches.append)
    for games in batches:
        own = games.actions[~games.seats[:, 0]][:, [0, 1, 3]]  # the moves of seats 0 and 2
        assert ((own == own[:, :1]) | (own < 0)).all()
        np.testing.assert_array_equal(own[:, 0], games.drawn[1][~games.seats[:, 0]])
    left, right = found.members["against member 0"], found.members["against member 1"]
    assert left.rounds + right.rounds == 1200
    assert right.rounds == pytest.approx(900, abs=70)
    assert (left.mean, right.mean) == pytest.approx(((4 - 0.5) / 2, (2 + 0.5) / 2), abs=0.2)


def test_the_command_line_takes_a_pool_and_reports_its_members(capsys, tmp_path):
    pair, flags = ["rule | 3*random", "random"], ["--game", "tiny", "--deals", "64"]
    main(["eval", *pair, *flags, "--json"])
    assert list(json.loads(capsys.readouterr().out)["members"]) == ["with rule", "with random"]
    main(["eval", *pair, *flags])
    assert "\n  with rule: " in capsys.readouterr().out
    main(["tournament", *pair, *flags, "--out", str(tmp_path)])
    assert "against random: with rule" in capsys.readouterr().out


def test_a_pools_exploitability_is_that_of_a_mixture_of_whole_strategies():
    """Half of the time it always bets and calls, and otherwise it always checks and folds.

    So a check is always followed by a fold, which would not be so if it drew a member at each move.
    The second seat wins 1 after a check. After a bet it wins 2, 0 or -1, by its card.
    """
    by_hand = solve.exploitability(Pool(always(0, 1), KUHN), KUHN)
    at_every_move = solve.exploitability(tichujax.load_agent("random", KUHN), KUHN)
    assert by_hand.exact
    assert by_hand.gains[1] - by_hand.value == pytest.approx((1 + (2 + 0 - 1) / 3) / 2)
    assert abs(by_hand.exploitability - at_every_move.exploitability) > 0.01
    alone = solve.exploitability(Pool(always(0, 1), KUHN, [0, 1]), KUHN)
    assert alone.gains == pytest.approx(solve.exploitability(*always(1), KUHN).gains)


def test_a_learner_trains_against_a_list_and_resumes(tmp_path):
    sizes = SMALL | {"total_steps": 2000, "evals": 1, "eval_deals": 64}
    config = learn.PPOConfig(opponent={"rule": 1, "random": 3}, partner=["rule", "random"], **sizes)
    assert (config.opponent, config.partner) == ("rule | 3*random", "rule | random")
    learn.train(config, tmp_path, quiet=True)
    run = learn.resume(tmp_path, quiet=True, total_steps=3000)
    assert list(run.metrics[-1]["members"]) == ["against rule", "against random"]
    assert learn.PPOConfig(opponent="pretrained-small|a").opponent == "pretrained-small-v1 | a"


def test_a_stored_pool_runs_no_code_unasked():
    with pytest.raises(TichujaxError, match="names the code evil:Bot"):
        check_asked({"opponent": "rule | 2 * evil:Bot"}, "config.json", [])


@pytest.mark.parametrize(
    ("members", "complaint"),
    [
        ([], "a list or a dict of agents"),
        ({"rule": -1, "random": 2}, "weights of 0 or more"),
        ({"rule": 0}, "not all 0"),
        ({"rule": jnp.nan}, "weights of 0 or more"),
        ("x*rule | random", "weights of 0 or more"),
        ("rule | ", "unknown agent ''"),
    ],
)
def test_a_pool_that_cannot_be_is_refused(members, complaint):
    with pytest.raises(TichujaxError, match=complaint):
        (tichujax.load_agent if isinstance(members, str) else Pool)(members, TINY)
