"""DeltaDou's tree, its search and its learner, in games small enough to know the answer."""

import dataclasses

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import tichujax
from tests import playing
from tests.agents.test_likelihood import BET, GAME, JACK, KEY, KING, LOGGED, PASS, QUEEN, after
from tichujax import TichujaxError, learn
from tichujax.agents import save_agent
from tichujax.agents.flax import nnx
from tichujax.agents.networks.critic import Critic
from tichujax.agents.policy import NetworkAgent
from tichujax.papers.deltadou.learner import DeltaDouConfig
from tichujax.papers.deltadou.search import NONE, ROOT, TO_ROOT, Tree, with_tree

pytestmark = pytest.mark.usefixtures("tiny", "registries")


class Honest(nnx.Module):
    """It bets a king nearly always, and any other card seldom."""

    def __init__(self, env, rngs):
        self.by_card = nnx.Param(jnp.array([[3.0, 0], [3, 0], [0, 3]]))

    def encode(self, env, state):
        return jax.nn.one_hot(state.cards[state.current_player], 3)

    def __call__(self, card):
        return card @ self.by_card[...]


def honest():
    critic = jax.tree.map(jnp.zeros_like, Critic(GAME, (4,), nnx.Rngs(0)))
    return NetworkAgent(Honest(GAME, None), GAME, critic=critic)


def test_puct_turns_from_the_prior_to_the_move_that_pays():
    @playing.quick_jit
    def searched(pays):
        def simulate(_, tree):
            slot = tree.choice(ROOT, 0.5)
            return tree.backup(jnp.array([slot, NONE]), pays[slot])

        actions, logits = jnp.array([7, 4, NONE]), jnp.array([5.0, 0, 0])
        tree = Tree.empty(2, 3).expand(ROOT, TO_ROOT, 0, actions, logits)
        return jax.lax.fori_loop(0, 60, simulate, tree).visits

    level, uneven = searched(jnp.array([0.0, 0, 9])), searched(jnp.array([0.0, 1, 9]))
    assert level[ROOT, 0] > 45
    assert uneven[ROOT, 1] > 45
    for visits in (level, uneven):
        assert visits[ROOT, :2].sum() == visits.sum() == 60


def test_the_tree_has_a_node_for_each_thing_that_the_searcher_can_see():
    """With a queen, the first player decides once, and again only after a pass and a bet."""
    agent = with_tree(honest(), GAME, simulations=100, pool=0)
    search = playing.quick_jit(lambda cards: agent.tree(KEY, GAME.reset(KEY).replace(cards=cards)))
    tree = search(jnp.array([QUEEN, JACK]))
    _, reply = np.flatnonzero(tree.edge != NONE)
    assert tree.actions[ROOT, tree.edge[reply]] == PASS
    assert tree.visits[ROOT].sum() == 100 > tree.visits[reply].sum() > 10
    assert tree.actions[reply, tree.visits[reply].argmax()] == PASS  # that bet was a king's
    assert jax.tree.all(jax.tree.map(np.array_equal, tree, search(jnp.array([QUEEN, KING]))))


@pytest.mark.slow
def test_only_with_inference_is_a_queen_folded_to_an_honest_bet():
    for pool, action in ((0, BET), (64, PASS)):
        agent = with_tree(honest(), LOGGED, simulations=1000, exploration=4.0, pool=pool)
        assert agent.act(KEY, after(BET)) == action


@pytest.mark.slow
def test_the_policy_learns_what_the_search_finds(tmp_path):
    """The honest player folds a queen to a bet. Without inference the search calls."""
    tichujax.register_network("honest", Honest)
    tichujax.register("rewindable", type(GAME))
    game = tichujax.make("rewindable")
    save_agent(dataclasses.replace(honest(), env=game), tmp_path / "honest.safetensors")
    sizes = {"num_envs": 32, "simulations": 24, "pool": 4, "memory": 8, "total_steps": 3000}
    config = DeltaDouConfig(
        game=game, init=str(tmp_path / "honest.safetensors"), learning_rate=0.1, evals=0, **sizes
    )
    run = learn.train(config, tmp_path / "run", quiet=True)
    assert run.config.critic_hidden == (4,)
    assert run.metrics[-1]["policy_loss"] < run.metrics[0]["policy_loss"]
    assert run.metrics[-1]["value_loss"] < run.metrics[0]["value_loss"]

    agent = tichujax.load_agent(f"{run.folder}+tree:simulations=9,pool=0", game)
    assert (agent.simulations, agent.belief, agent.env) == (9, None, game)
    assert agent.policy.network.by_card[...].argmax(1)[np.array([JACK, KING])].tolist() == [0, 1]


@pytest.mark.parametrize(
    ("name", "game", "complaint"),
    [
        ("rule+tree", "doudizhu_simple", "needs a network's agent with a critic"),
        ("pretrained+tree:depth=3", "wizard", "tree has no option 'depth'"),
        ("pretrained+tree:simulations=0", "wizard", "simulations must be a whole number from 1"),
        ("pretrained+tree:pool=5000", "wizard", "pool must be a whole number from 1 to 1024"),
    ],
)
def test_a_search_that_cannot_be_is_refused(name, game, complaint):
    with pytest.raises(TichujaxError, match=complaint):
        tichujax.load_agent(name, game)
