"""The published functions of one hand give what the game does."""

import jax
import numpy as np

import tichujax
from tests import playing
from tichujax.games.tichu import Phase, combinations
from tichujax.games.tichu.actions import IS_PLAY, TICHU
from tichujax.games.tichu.observation import unseen

ENV = tichujax.make("tichu")


def test_they_agree_with_the_game_on_every_ordinary_turn():
    def both(state, action):
        hand, rank = state.hands[state.current_player], state.table_rank
        own = (
            combinations.legal_plays(hand, state.table, rank, state.wish),
            combinations.cards_of(hand, action),
            combinations.move_features(hand, unseen(state, state.current_player), rank),
        )
        mask = ENV.legal_action_mask(state).at[TICHU].set(False)
        games = mask, ENV.cards_of(state, action), ENV.move_view(state)
        return own, games, combinations.rank_after(action, rank)

    before, actions, after = moves = playing.moves(ENV)
    rows = np.flatnonzero(np.isin(before.phase, (Phase.LEAD, Phase.FOLLOW)))[::3]
    before, actions, after = playing.take(moves, rows)
    own, games, ranks = jax.jit(jax.vmap(both))(before, actions)
    jax.tree.map(np.testing.assert_array_equal, own, games)
    lies = IS_PLAY[actions] & (after.table == actions)
    assert before.wish.any()
    assert (ranks[lies] == after.table_rank[lies]).all()
