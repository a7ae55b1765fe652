"""Kuhn poker with nothing but what a game must have, and the same with all that it may have."""

from dataclasses import dataclass

import jax
import jax.numpy as jnp

import tichujax


class KuhnState(tichujax.State):
    cards: jax.Array
    bets: jax.Array  # by turn: -1 for none yet, 0 for a pass, 1 for a bet
    key: jax.Array  # unused, but many games keep one


@dataclass(frozen=True)
class Kuhn(tichujax.Env):
    stake: float = 1.0
    ace_high: bool = True
    deck: str = "plain"

    num_players, num_actions, max_steps = 2, 2, 3

    def reset(self, key):
        no, cards = jnp.bool_(False), jax.random.permutation(key, 3)[:2]
        return KuhnState(jnp.int32(0), jnp.zeros(2), no, no, cards, jnp.full(3, -1), key)

    def _step(self, state, action):
        turn, seat = (state.bets >= 0).sum(), state.current_player
        bets = state.bets.at[turn].set(action)
        over = (turn == 2) | ((turn == 1) & (bets[0] >= bets[1]))
        folds = (action == 0) & (bets == 1).any()
        higher = (state.cards[1] > state.cards[0]) == self.ace_high
        winner = jnp.where(folds, 1 - seat, higher)
        paid = over * self.stake * (1 + action) * jnp.where(jnp.arange(2) == winner, 1, -1)
        return state.replace(current_player=1 - seat, rewards=paid, terminated=over, bets=bets)

    def _observe(self, state, seat):
        bets = jax.nn.one_hot(state.bets, 2).ravel()
        return jnp.concatenate([jax.nn.one_hot(state.cards[seat], 3), bets])

    def legal_action_mask(self, state):
        return jnp.ones(2, bool)


@dataclass(frozen=True)
class FullKuhn(Kuhn):
    action_names = ("pass", "bet")

    def rule_action(self, state):
        return (state.cards[state.current_player] == 2).astype(jnp.int32)

    def resample(self, key, state, seat):
        other = (state.cards[seat] + jax.random.randint(key, (), 1, 3)) % 3
        return state.replace(cards=state.cards.at[1 - seat].set(other), key=key)
