"""This module collects the names under which the policy's features are written."""

import jax

from tichujax.compute.compiling import jax_defaults, key_from
from tichujax.games.tichu.features import basic, raw, tactical
from tichujax.games.tichu.features.naming import Names, names_in_vector, names_of
from tichujax.games.tichu.state import TichuState


@jax_defaults()
def feature_names() -> dict[str, Names]:
    """Return the names in each part of a network's inputs. The features are only traced."""
    names: dict[str, Names] = {}

    def trace(state: TichuState) -> None:
        names.update(
            policy_view=names_in_vector("basic", *basic.policy_features(state)),
            move_view=names_of(basic.named_move_features(basic.basics_of(state), state.table_rank)),
            tactics=names_in_vector("tactical", *tactical.situation_features(state)),
            move_tactics=names_of(tactical.named_move_features(tactical.outlook_of(state))),
            standing_view=names_of(tactical.standing_features(state, 0)),
            raw_features=names_of(raw.named_raw_features(state)),
        )

    jax.eval_shape(lambda: trace(TichuState.deal_round(key_from(0))))
    return names
