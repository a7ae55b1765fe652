"""Each loss and return, on numbers worked out by hand."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from tichujax.learn import dmc, losses, optim, ppo


def test_the_surrogate_clips_only_the_changes_that_would_gain():
    ratio = jnp.array([1.1, 1.5, 1.5, 0.5, 0.5])
    advantage = jnp.array([2.0, 2.0, -2.0, 2.0, -2.0])
    old = jnp.full(5, -1.0)

    def loss(log_prob):
        return losses.clipped_surrogate_loss(log_prob, old, advantage, clip=0.2)

    # The second ratio is cut to 1.2 and the last is raised to 0.8. Those two have no gradient.
    np.testing.assert_allclose(loss(old + jnp.log(ratio)), [-2.2, -2.4, 3, -1, 1.6], rtol=1e-6)
    gradient = jax.grad(lambda log_prob: loss(log_prob).sum())(old + jnp.log(ratio))
    np.testing.assert_allclose(gradient, [-2.2, 0, 3, -1, 0], rtol=1e-6)


def test_a_loss_refuses_shapes_that_would_broadcast():
    with pytest.raises(AssertionError, match="shape"):
        losses.clipped_surrogate_loss(jnp.zeros(3), jnp.zeros(3), jnp.zeros((3, 1)), 0.2)
    with pytest.raises(AssertionError, match="shape"):
        losses.value_loss(jnp.zeros((3, 1)), jnp.zeros(3))


def test_the_estimate_of_the_divergence_has_the_true_mean():
    old, new = jnp.array([0.5, 0.5]), jnp.array([0.25, 0.75])
    estimate = losses.approx_kl(jnp.log(new), jnp.log(old))
    assert float(old @ estimate) == pytest.approx(0.5 * np.log(2) + 0.5 * np.log(2 / 3), rel=1e-5)


def test_the_value_loss_is_one_mean_for_each_decision():
    value = jnp.array([[[1.0, 2.0]], [[0.0, 0.0]]])
    assert losses.value_loss(value, jnp.full((2, 1, 2), 3.0)).tolist() == [(4 + 1) / 2, 9]


def test_the_cross_entropy_weighs_each_action_by_its_target():
    loss = losses.cross_entropy_loss(jnp.log2(jnp.array([0.5, 0.25])), jnp.array([0.75, 0.25]))
    assert float(loss) == pytest.approx(0.75 * 1 + 0.25 * 2)


def test_means_use_the_importance_weights():
    means = losses.weighted_means({"x": jnp.array([1.0, 4.0])}, jnp.array([1.5, 0.5]))
    assert float(means["x"]) == (1.5 + 2) / 2


def test_a_monte_carlo_return_ends_with_its_round():
    reward, done = jnp.array([1.0, 2.0, 4.0, 8.0]), jnp.array([False, True, False, True])
    assert dmc.discounted_returns(reward, done, 0.5).tolist() == [2, 2, 8, 8]


def test_a_certain_action_has_a_low_priority_whatever_its_advantage():
    # The sizes are 10 * 0.1, 1 * 1 and 4 * 1, with a mean of 2.
    found = ppo.priorities(jnp.array([10.0, 1.0, -4.0]), jnp.log(jnp.array([1.0, 0.01, 0.01])))
    assert found[2] == 16
    assert {int(found[0]), int(found[1])} <= {5, 6}  # 2 + 3.5, rounded


def test_a_polyak_update_moves_floats_and_leaves_integers():
    old, new = (jnp.float32(1), jnp.int32(1)), (jnp.float32(5), jnp.int32(5))
    assert [float(x) for x in optim.polyak_update(old, new, 0.25)] == [2, 1]
