"""Random hands of hold'em, played by pokerkit and then by the engine, move by move.

pokerkit lets a short all-in reopen the betting if it is the street's first bet or raise. So who may
raise again is also worked out here, from the bet that each seat last answered.

python -m tests.holdem_referee --hands 100000
"""

import argparse
import random
from collections import Counter
from functools import cache, lru_cache

import jax
import jax.numpy as jnp
import numpy as np
import pokerkit
from pokerkit import Automation

import tichujax

DECK = [rank + suit for rank in "23456789TJQKA" for suit in "cdhs"]
FOLD, CALL = -1, 0  # any other move is the total that is raised to
BY_HAND = {Automation.HOLE_DEALING, Automation.BOARD_DEALING, Automation.CARD_BURNING}


class RememberedHand(pokerkit.StandardHighHand):
    """pokerkit ranks the same seven cards dozens of times in a showdown."""

    @classmethod
    def from_game(cls, hole_cards, board_cards=()):
        return _ranked(tuple(hole_cards), tuple(board_cards))


_ranked = lru_cache(64)(pokerkit.StandardHighHand.from_game)


class Game(pokerkit.NoLimitTexasHoldem):
    hand_types = (RememberedHand,)


GAME = Game(tuple(set(Automation) - BY_HAND), True, 0, (50, 100), 100)


def play(seed, players):
    """A hand by pokerkit alone. Short stacks and few ranks make side pots and ties common."""
    rng = random.Random(seed)
    deepest = rng.choice([400, 1500, 20_000])
    stacks = [rng.randint(20, deepest) for _ in range(players)]
    if rng.random() < 0.3:  # one who limps has less than a bet left
        stacks[rng.randrange(players)] = rng.randint(101, 199)
    cards = rng.sample(range(rng.choice([0, 0, 28]), 52), 2 * players + 5)
    undealt = (DECK[card] for card in cards)
    state, turns, folding = GAME(stacks, players), [], rng.choice([0.15, 0.5, 0.7])
    overruled = []
    answered = {}  # by street and seat: the highest bet after the seat's last move
    while state.status:
        if state.actor_index is not None:
            turns.append(_turn(state, rng, folding, answered, overruled))
        elif state.card_burning_status:
            state.burn_card("??")
        elif any(state.hole_dealing_statuses):
            seat = next(seat for seat, due in enumerate(state.hole_dealing_statuses) if due)
            state.deal_hole(next(undealt) + next(undealt), seat)
        else:
            state.deal_board("".join(next(undealt) for _ in range(state.board_dealing_count)))
    hand = {"stacks": stacks, "cards": cards, "turns": turns, "won": list(state.payoffs)}
    return hand | {"overruled": len(overruled)}


def _turn(state, rng, folding, answered, overruled):
    """Who is to act on which street, what they may do, and last what they do."""
    call, least = (
        state.checking_or_calling_amount,
        state.min_completion_betting_or_raising_to_amount,
    )
    highest, mover = max(state.bets), (state.street_index, state.actor_index)
    if least and mover in answered and highest - answered[mover] < 100:  # less than any full bet
        overruled.append(mover)
        least = None
    answered[mover] = highest
    most = least and state.max_completion_betting_or_raising_to_amount
    choices = [state.actor_index, state.street_index, call, least or 0, most or 0]
    if call and rng.random() < folding:
        state.fold()
        return [*choices, FOLD]
    if not least or rng.random() < 0.6:
        state.check_or_call()
        return [*choices, CALL]
    total = rng.choice([least, most, *(rng.randint(least, min(most, n * least)) for n in (2, 4))])
    state.complete_bet_or_raise_to(total)
    answered[mover] = total
    return [*choices, total]


@cache
def _engine(players):
    env = tichujax.make("holdem", players=players)

    def start(stacks, cards):
        return env.start(cards[:-5].reshape(-1, 2), cards[-5:], stacks)

    def turn(state, move):
        least, most = env.raise_range(state)
        choices = [state.current_player, state.betting.street, state.betting.to_call, least, most]
        plain = env.step(state, jnp.where(move == FOLD, 0, 1))
        after = jax.tree.map(
            lambda a, b: jnp.where(move > 0, a, b), env.raise_to(state, move), plain
        )
        return after, jnp.stack(choices), env.legal_action_mask(state)[0]

    return jax.jit(jax.vmap(start)), jax.jit(jax.vmap(turn))


def compare(hands):
    """Asserts that the engine agrees on hands of one table size. Returns what they covered."""
    start, turn = _engine(len(hands[0]["stacks"]))
    stacks, cards, won = (
        np.array([hand[field] for hand in hands], np.int32) for field in ("stacks", "cards", "won")
    )
    lengths = np.array([len(hand["turns"]) for hand in hands])
    turns = np.zeros((lengths.max(), len(hands), 6), np.int32)
    for row, hand in enumerate(hands):
        turns[: lengths[row], row] = np.reshape(hand["turns"], (-1, 6))

    def require(agreed, subject):
        assert np.all(agreed), f"they differ on {subject}: {hands[np.argmin(agreed)]}"

    state = start(stacks, cards)
    returns = np.array(state.rewards)
    for time, expected in enumerate(turns):
        over = time >= lengths
        require(state.terminated == over, "when the hand ends")
        state, choices, may_fold = turn(state, expected[:, 5])
        require(over | (choices == expected[:, :5]).all(1), f"the choices at move {time + 1}")
        require(over | (may_fold == (expected[:, 2] > 0)), "who may fold")
        returns += np.asarray(state.rewards)
    require(state.terminated & ~state.illegal, "when the hand ends")
    require((returns == won).all(1), "the winnings")

    paid, live = np.asarray(state.betting.paid), ~np.asarray(state.betting.folded)
    strengths = np.where(live, state.strengths, -1)
    matched = np.minimum(paid, np.sort(paid)[:, -2:-1])
    _, _, call, least, most, move = turns.reshape(-1, 6).T
    covered = {
        "hands": np.ones(len(hands)),
        "moves": lengths,
        "showdowns": live.sum(1) > 1,
        "side pots": (live & (matched < matched.max(1, keepdims=True))).any(1),
        "split pots": (strengths == strengths.max(1, keepdims=True)).sum(1) > 1,
        "all-ins of at most a full raise": (move > 0) & (least == most),
        "bets that may not be raised": (call > 0) & (least == 0),
        "raises that only pokerkit allows": np.array([hand["overruled"] for hand in hands]),
    }
    return Counter({name: int(cases.sum()) for name, cases in covered.items()})


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.holdem_referee", description=__doc__)
    parser.add_argument("--hands", type=int, default=5000, help="at least this many")
    seen, batch = Counter(), 1000
    for first in range(0, parser.parse_args().hands, batch):
        players = 2 + first // batch % 5
        seen += compare([play(seed, players) for seed in range(first, first + batch)])
    for name, count in seen.items():
        print(f"{count:>12,}  {name}")


if __name__ == "__main__":
    main()
