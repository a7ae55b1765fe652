"""Compare the margins by which search overrules `pretrained`, on the same playouts.

    python -m tests.agents.search_margins --games 2048

Whole deals are too noisy to tell settings apart. So this samples decisions from the agent's own
games, and runs one stage of playouts for each. Every pair of `caution` and `trust` then chooses a
move from those playouts, and its choice is scored by one more playout in the true deal, which
exposes the belief's errors. The critic's errors stay hidden, so the gains only rank the settings.
A `caution` of 0 is the greedy move of Ataraxos's update (Sokota et al. 2025).
"""

import argparse
from itertools import product

import jax
import jax.numpy as jnp
import numpy as np

import tichujax
from tichujax.agents.search.pimc import NO_MOVE, PairedSums, select_candidates, summarise
from tichujax.agents.search.playouts import Playout
from tichujax.arena.positions import positions
from tichujax.arena.results import estimate
from tichujax.compute.ops import rows
from tichujax.games.tichu.state import Phase

MARGINS = list(product((0, 0.5, 1, 1.5), (0.5, 1, 2, 4)))  # caution, trust
SAMPLES, GAMES_AT_ONCE, DECISIONS_A_GAME = 32, 64, 8


@jax.jit
def gains(search, keys, states):
    """Return what each pair of margins gains in the true deal, as [decisions, margins]."""

    def of_one(key, state):
        seat, count = state.current_player, search.candidates
        legal, least = search.env.legal_action_mask(state), search.min_probability
        moves = select_candidates(
            search.policy, key, state, legal, NO_MOVE, count=count, min_probability=least, trust=1
        )
        drawn = search.imagine(key, state, SAMPLES)
        deals = jax.tree.map(lambda true, x: jnp.concatenate([true[None], x]), state, drawn)
        move, deal = np.divmod(np.arange(count * (SAMPLES + 1)), SAMPLES + 1)
        wanted = (moves.actions[move] != NO_MOVE) & (moves.actions[1] != NO_MOVE)
        playouts = Playout(wanted, key[None][0 * deal], rows(deals, deal), moves.actions[move])
        returns = search._play_out(playouts)[:, seat].reshape(count, -1)
        sums = PairedSums.empty(count).plus(returns[:, 1:], wanted.reshape(count, -1)[:, 1:])

        def gain(caution, trust):
            chosen = summarise(sums, moves._replace(penalties=trust * moves.penalties), caution)
            return returns[jnp.argmax(moves.actions == chosen.action), 0] - returns[0, 0]

        return jax.vmap(gain)(*np.transpose(MARGINS))

    return jax.vmap(of_one)(keys, states)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--agent", default="pretrained+search")
    parser.add_argument("--games", type=int, default=2048)
    flags = parser.parse_args()
    search, found, phases = tichujax.load_agent(flags.agent, "tichu"), [], []
    for batch in range(flags.games // GAMES_AT_ONCE):
        keys = jax.random.split(jax.random.key(batch), (DECISIONS_A_GAME + 1, GAMES_AT_ONCE))
        states = positions(
            search.env, search.policy, keys[-1, 0], GAMES_AT_ONCE, DECISIONS_A_GAME, True
        )
        found.append([gains(search, keys[n], rows(states, n)) for n in range(DECISIONS_A_GAME)])
        phases.append(states.phase)

    in_play = (np.array(phases) > Phase.EXCHANGE)[..., None]
    parts = [(np.array(found) * x).mean(1).reshape(-1, len(MARGINS)) for x in (in_play, ~in_play)]
    print("points a decision\ncaution  trust          in play    before the play")
    for n, (caution, trust) in enumerate(MARGINS):
        cells = ("{:+.2f} ± {:.2f}".format(*estimate(part[:, n])) for part in parts)
        print(f"{caution:7}{trust:7}" + "".join(f"{cell:>18}" for cell in cells))


if __name__ == "__main__":
    main()
