"""Positions as a person types them, against the games that they are taken from."""

import random

import jax
import numpy as np
import pytest

import tichujax
from tests.playing import take
from tests.recorded import played
from tichujax import TichujaxError
from tichujax.games.tichu.actions import ACTIONS, Kind
from tichujax.games.tichu.cards import RANK_NAMES, card_names
from tichujax.games.tichu.picture import CARD_NAMES
from tichujax.games.tichu.state import Phase
from tichujax.play.coach import state_from

pytestmark = pytest.mark.optimised  # every replay steps a whole batch of games

ENV = tichujax.make("tichu")
SEATS = "me", "next", "partner", "previous"
HAND = "hand: 2 2 5 6 7 8 9 10 q q k a ph dr"
PRIVATE = Phase.EXCHANGE, Phase.BOMB


def position(game, time, suits=True, passes=True):
    """What the mover at this time would type."""
    states = played("tichu").states_of(game)
    now = take(states, time)
    me = int(now.current_player)

    def spelled(names):
        return " ".join(
            name if suits or len(name) > 3 or name == "Dog" else name[1:] for name in names
        )

    lines = [f"hand: {spelled(card_names(now.hands[me]))}"]
    lines += [f"gave: {spelled(CARD_NAMES[card] for card in now.gifts[me] if card >= 0)}"]
    if now.phase > Phase.EXCHANGE:
        got = [CARD_NAMES[now.gifts[(me + on) % 4, 3 - on]] for on in (1, 2, 3)]
        lines += [f"got: {spelled(got)}"]
    for step, number in enumerate(played("tichu").actions[game, :time]):
        action, seat, phase = ACTIONS[number], states.current_player[step], states.phase[step]
        words = action.name
        if action.is_play:
            words = spelled(card_names(states.hands[step, seat] & ~states.hands[step + 1, seat]))
            words = words.replace(
                "Phoenix", f"ph={RANK_NAMES[action.wild]}" if action.wild else "ph"
            )
            words = "bomb " * action.is_bomb + words
        elif action.kind == Kind.DRAGON_GIFT:
            words = f"dragon to {SEATS[(seat + action.rank - me) % 4]}"
        elif action.kind == Kind.PASS and phase == Phase.BOMB and seat == me:
            words = "no bomb"
        elif action.kind == Kind.GIVE or (
            action.kind == Kind.PASS and (phase != Phase.FOLLOW or not passes)
        ):
            continue
        lines.append(f"{SEATS[(seat - me) % 4]}: {words}")
    return "\n".join(lines), now


def moments(count, seed, keep=lambda states: True):
    luck, games = random.Random(seed), played("tichu")
    for game in luck.sample(range(len(games.actions)), count):
        states = games.states_of(game)
        if len(times := np.flatnonzero(~states.terminated & keep(states))):
            yield game, luck.choice(times)


def known(state, *fields):
    seen = ENV.split_observation(np.asarray(ENV.observe(jax.device_put(state))))
    return {name: seen[name].tolist() for name in fields or seen}


@pytest.mark.parametrize("phase", list(Phase)[:-1])
def test_a_typed_position_is_the_game_as_that_seat_sees_it(phase):
    found = list(moments(12 if phase == Phase.FOLLOW else 4, phase, lambda s: s.phase == phase))
    found = found or list(moments(30, phase, lambda s: s.phase == phase))
    assert found
    for game, time in found:
        text, true = position(game, time)
        state, _ = state_from(ENV, text)
        if phase > Phase.EXCHANGE:
            assert known(state) == known(true), text
        else:  # the person is taken to speak last
            fields = "hand", "gave", "phase", "tichu", "grand_tichu", "giving_to"
            assert known(state, *fields) == known(true, *fields), text


def test_suits_and_passes_may_be_left_out():
    def plain(states):
        return (states.phase == Phase.FOLLOW) & (states.first_out < 0) & (states.round == 0)

    for game, time in moments(8, 0, plain):
        text, true = position(game, time, suits=False, passes=False)
        fields = "hand_sizes", "table_rank", "table_owner", "gave", "received", "wish", "points"
        assert known(state_from(ENV, text)[0], *fields) == known(true, *fields), text


def test_the_ways_to_give_a_hand_agree():
    moves = "gave: 2 a 5; got: 3 k 4; previous: 1; me: 3; next: 9"
    hands = (
        "dealt: 2 2 5 6 7 8 9 10 q q k a ph dr",
        "hand: 2 3 4 6 7 8 9 10 q q k k ph dr",
        "  HAND : 2, 4, 6, 7, 8, 9, T, Q, Q, K, K, Phoenix, Dragon  # after my three\r\n",
    )
    states = [state_from(ENV, f"{hand}\n{moves}")[0] for hand in hands]
    first, *rest = (np.asarray(ENV.policy_view(state)) for state in states)
    assert all(np.array_equal(first, view) for view in rest)
    assert len(card_names(states[0].hands[3])) == 13


def test_without_suits_only_a_typed_bomb_is_one():
    hand = "hand: 2 3 4 5 6 7 8 9 10 j q k a 1"
    mask = ENV.legal_action_mask(state_from(ENV, f"{hand}; gave: 2 3 4; got: 5 6 7")[0])
    assert not any(ACTIONS[action].is_bomb for action in np.flatnonzero(mask))
    state, _ = state_from(ENV, f"{HAND}; next: 1; previous: bomb 3 4 5 6 7")
    assert ACTIONS[state.table].kind == Kind.SUIT_BOMB


def test_a_wish_that_two_seats_cannot_meet_puts_its_cards_with_the_third():
    state, _ = state_from(ENV, f"{HAND}; next: 1 wish j; partner: 3; previous: 4")
    assert sum(name.endswith("J") for name in card_names(state.hands[0])) == 4


def test_a_history_and_a_score_reach_the_state():
    env = tichujax.WithHistory(ENV, 2)
    state, _ = state_from(env, f"{HAND}; partner: 1; previous: 4")
    assert env.history(state).tolist() == [
        [2, ENV.parse_action("wish none")],
        [3, ENV.parse_action("4")],
    ]
    script = next(
        iter(tichujax.make("tichu_match").notation.read_position(f"{HAND}; score: 450 -20").scripts)
    )
    assert script.standing == (-20, 450)  # the person is in the second team


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("", "give either your hand"),
        ("hand: 2 3 4", "line 1: that is 3 cards, but a player gets 14"),
        ("hand: 2 3 x", "line 1: 'x' is not a card"),
        (f"{HAND}\nleft: 5", "line 2: a line starts with hand, .* not 'left'"),
        (f"{HAND}\nnext: 1\npartner: dr", "line 3: there is only one Dragon, and line 1 has it"),
        (f"{HAND}\nnext: 1\nnext: 2 2 2", "line 3: this is a fifth 2"),
        (f"{HAND}\nnext: 1\nme: 3", "line 3: you play 3, which you do not hold"),
        (f"{HAND}\ngave: 2 3 4\ngot: 3 5 6", "line 3: you got 3, but neither hold"),
        (f"{HAND}\ngave: 2 5 6", "line 2: the exchange is over, so say what you got"),
        (f"{HAND}\nnext: 1\nnext: 3 4", "line 3: 3 4 is no combination"),
        (f"{HAND}\nnext: 1\npartner: 9\nprevious: 4", "line 4: the previous player's '4' does not"),
        (f"{HAND}\nnext: 1\nnext: tichu", "line 3: the next player calls too late"),
        (f"{HAND}\nprevious: 1 wish 9\nme: q", "line 3: your seat ignores the wish for 9"),
        (
            f"{HAND}\nnext: 1 wish 3\npartner: 4\npartner: 3",
            "line 3: your partner ignores the wish",
        ),
        (f"{HAND}\nnext: 1\nnext: bomb r3 g4 5 6 7", "line 3: these cards cannot be a run in one"),
        (f"{HAND}\nnext: 1\nme: pass", "it is not your turn: the next player is to move"),
        (f"{HAND}\nscore: 100 200", "a score needs the game tichu_match"),
        ("hand: 2 3 4 5 6 7 8 9\nnext: tichu", "line 2: with eight cards"),
        ("#" * 10_001, "at most 10,000 characters"),
    ],
    ids=lambda value: value[-24:],
)
def test_an_impossible_position_is_refused_with_its_fault(text, reason):
    with pytest.raises(TichujaxError, match=reason):
        state_from(ENV, text)
