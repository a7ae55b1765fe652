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
from tichujax.games.tichu.cards import RANK_NAMES, card_names, parse_cards, points
from tichujax.games.tichu.host_cards import as_int
from tichujax.games.tichu.picture import CARD_NAMES
from tichujax.games.tichu.state import Phase
from tichujax.play.coach import read_position

pytestmark = pytest.mark.optimised  # every replay steps a whole batch of games

ENV = tichujax.make("tichu")
MATCH = tichujax.make("tichu_match")
SEATS = "me", "next", "partner", "previous"
HAND = "hand: 2 2 5 6 7 8 9 10 q q k a ph dr"
PRIVATE = Phase.EXCHANGE, Phase.BOMB


def state_from(env, text):
    return read_position(env, text).state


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
        state = state_from(ENV, text)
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
        assert known(state_from(ENV, text), *fields) == known(true, *fields), text


def test_the_ways_to_give_a_hand_agree():
    moves = "gave: 2 a 5; got: 3 k 4; previous: 1; me: 3; next: 9"
    hands = (
        "dealt: 2 2 5 6 7 8 9 10 q q k a ph dr",
        "hand: 2 3 4 6 7 8 9 10 q q k k ph dr",
        "  HAND : 2, 4, 6, 7, 8, 9, T, Q, Q, K, K, Phoenix, Dragon  # after my three\r\n",
    )
    states = [state_from(ENV, f"{hand}\n{moves}") for hand in hands]
    first, *rest = (np.asarray(ENV.policy_view(state)) for state in states)
    assert all(np.array_equal(first, view) for view in rest)
    assert len(card_names(states[0].hands[3])) == 13


def test_without_suits_only_a_typed_bomb_is_one():
    hand = "hand: 2 3 4 5 6 7 8 9 10 j q k a 1"
    mask = ENV.legal_action_mask(state_from(ENV, f"{hand}; gave: 2 3 4; got: 5 6 7"))
    assert not any(ACTIONS[action].is_bomb for action in np.flatnonzero(mask))
    state = state_from(ENV, f"{HAND}; next: 1; previous: bomb 3 4 5 6 7")
    assert ACTIONS[state.table].kind == Kind.SUIT_BOMB


def test_a_wish_that_two_seats_cannot_meet_puts_its_cards_with_the_third():
    state = state_from(ENV, f"{HAND}; next: 1 wish j; partner: 3; previous: 4")
    assert sum(name.endswith("J") for name in card_names(state.hands[0])) == 4


def test_a_history_and_a_score_reach_the_state():
    env = tichujax.WithHistory(ENV, 2)
    state = state_from(env, f"{HAND}; partner: 1; previous: 4")
    assert env.history(state).tolist() == [
        [2, ENV.parse_action("wish none")],
        [3, ENV.parse_action("4")],
    ]
    for score in ("450 -20", "450 to -20", "450 \N{EN DASH} \N{MINUS SIGN}20."):
        state = state_from(MATCH, f"{HAND}; score: {score}")
        assert state.standing.tolist() == [-20, 450]  # the person is in the second team


@pytest.mark.parametrize(
    ("score", "reason"),
    [("1200 300", "to 1,000 is over at 1,200 to 300"), ("5 1000", "is over"), ("451 49", "of 5")],
)
def test_a_score_that_no_running_match_has_is_refused(score, reason):
    with pytest.raises(TichujaxError, match=f"line 2: .*{reason}"):
        state_from(MATCH, f"{HAND}; score: {score}")


@pytest.mark.parametrize(
    ("plays", "taken"),
    [
        ("partner: k; previous: ph; me: 5", [5, 0, -15, 0]),
        ("partner: 4; previous: ph; me: 5", [-20, 0, 0, 0]),  # this one can follow
        ("previous: 8 9 10 j ph=q; me: 8 9 10 j q", [10, 0, -15, 0]),
        ("previous: k k k k; me: 5 5 5 5", [20, 0, 40, 0]),
    ],
)
def test_a_play_that_cannot_beat_the_last_cards_of_a_player_leads(plays, taken):
    """The next player's bomb then takes the trick that the person has played in."""
    text = f"hand: 2 3; cards: 3 6 0; {plays}; next: a a a a; next: 3; partner: pass"
    assert state_from(ENV, text).points.tolist() == taken


def test_a_play_that_may_lead_or_follow_is_said_to_follow():
    text = "hand: 2 3; cards: 3 0 6; partner: 5; previous: 9"
    assert "line 4 beats the one before it" in read_position(ENV, text).assumptions[-1]
    passes = text.replace("previous", "previous: pass; me: pass; next: pass; previous")
    assert "beats" not in " ".join(read_position(ENV, passes).assumptions)
    assert [int(state_from(ENV, x).trick_points) for x in (text, passes)] == [5, 0]


def drawn(text, count=512):
    """The position's first guess, and the deals that a search would then draw."""
    state, _, _, redraw = read_position(ENV, text)
    keys = jax.random.split(jax.random.key(0), count)
    return state, jax.device_get(_redrawn(redraw, keys, state))


@jax.jit
def _redrawn(redraw, keys, state):
    return jax.vmap(lambda key: redraw(key, state))(keys)


def share(piles, name):
    """How often each seat's pile has the card."""
    return (piles & parse_cards(name)).any(-1).mean(0)


def test_a_dragons_trick_that_is_left_out_goes_to_either_opponent():
    text = "hand: 2 2 3 5 6 7 8 9 10 q q k a ph; next: 1; partner: dr; {}; partner: 4; previous: 6"
    assert "'partner: dragon to next'" in read_position(ENV, text.format("")).assumptions[0]
    _, deals = drawn(text.format(""))
    assert {tuple(row) for row in deals.points.tolist()} == {(25, 0, 0, 0), (0, 0, 25, 0)}
    assert (deals.points[:, 0] > 0).mean() == pytest.approx(0.5, abs=0.07)
    _, deals = drawn(text.format("").replace("next: 1", "next: 3"))
    assert share(deals.hands, "Mahjong").tolist() == [1, 0, 0, 0]  # it had the first lead
    said = read_position(ENV, text.format("partner: dragon to next"))
    assert (said.assumptions, said.redraw, said.state.points.tolist()) == ((), None, [25, 0, 0, 0])


def test_a_table_in_mid_round_is_the_game_as_that_seat_sees_it():
    def simple(states):  # a lead, or one that nobody has beaten
        is_whole = states.trick_points == np.asarray(points(states.table_cards))
        in_play = (states.phase == Phase.LEAD) | (states.phase == Phase.FOLLOW)
        return in_play & is_whole & states.played.any((1, 2)) & (states.table_rank != 1)

    outs = set()
    for game, time in moments(16, 0, lambda s: simple(s) & ((s.first_out >= 0) | (s.wish > 0))):
        true = take(played("tichu").states_of(game), time)
        me, table = int(true.current_player), card_names(true.table_cards)
        seats = [(me + on) % 4 for on in range(4)]
        gone = np.bitwise_or.reduce(true.played) & ~true.table_cards
        lines = [f"hand: {' '.join(card_names(true.hands[me]))}"]
        lines += [f"cards: {' '.join(str(len(card_names(true.hands[s]))) for s in seats[1:])}"]
        lines += [f"gone: {' '.join(card_names(gone))}"]
        lines += [f"wish: {RANK_NAMES[true.wish]}"] * bool(true.wish)
        lines += [f"out: {SEATS[seats.index(true.first_out)]}"] if true.first_out >= 0 else []
        for name, seat in zip(SEATS, seats, strict=True):
            lines += [f"{name}: {('', 'tichu', 'grand')[true.calls[seat]]}"]
        if table == ["Phoenix"] or (table and true.wish):
            continue  # that needs the plays before it too
        if table:
            wild = ACTIONS[true.table].wild
            cards = " ".join(table).replace("Phoenix", f"ph={RANK_NAMES[wild]}")
            lines += [f"{SEATS[seats.index(true.table_owner)]}: {cards}"]
        state = state_from(ENV, text := "\n".join(lines))
        fields = "hand unseen hand_sizes tichu grand_tichu first_out table_owner table_rank wish"
        assert known(state, *fields.split()) == known(true, *fields.split()), text
        assert (ENV.legal_action_mask(state) == ENV.legal_action_mask(true)).all(), text
        outs.add(int((~true.hands.any(1)).sum()))
    assert outs >= {1, 2}


def test_unremembered_cards_are_drawn_anew_for_each_deal():
    text = "hand: r5 g5 r9; cards: 2 0 6; gone: ph ra; unplayed: dr; previous: g7"
    state, deals = drawn(text)
    sizes = [
        [len(card_names(pile)) for pile in piles] for piles in (deals.hands[9], deals.played[9])
    ]
    assert sizes == [[2, 0, 6, 3], [12, 14, 8, 11]]
    for hands, gone in zip(deals.hands, deals.played, strict=True):
        assert sum(map(as_int, (*hands, *gone))).bit_count() == 56
    assert (deals.hands[:, 3] == state.hands[3]).all()
    assert share(deals.played, "G7").tolist() == [0, 0, 1, 0]
    assert not share(deals.hands, "Phoenix RA").any()
    np.testing.assert_allclose(share(deals.hands, "Dragon"), [2 / 8, 0, 6 / 8, 0], atol=0.06)
    # Seven places in the hands are left for the 49 cards that the person knows nothing about.
    free = [share(deals.hands, name).sum() for name in ("GA", "BA", "SA", "Dog", "R2", "SK")]
    np.testing.assert_allclose(free, 7 / 49, atol=0.05)
    held = np.asarray(points(deals.hands)).sum(1)
    assert (deals.points.sum(1) + held + deals.trick_points == 100).all()
    assert len({tuple(row) for row in deals.points.tolist()}) > 100
    assert (
        "44 cards had been played before, and you leave 42"
        in read_position(ENV, text).assumptions[0]
    )


def test_the_drawn_deals_keep_to_the_gifts_and_to_what_a_wish_has_shown():
    text = "hand: r5 g5 r9; cards: 7 7 6; gave: r2 dr b3; got: g5 sk s3; gone: b3; wish: j"
    _, deals = drawn(f"{text}; next: 4; partner: 6; previous: pass")
    owned = deals.hands | deals.played
    for seat, gifts in enumerate(["R2", "Dragon", "B3", "SK"]):
        assert share(owned, gifts).tolist() == [seat == other for other in range(4)]
    assert 0.3 < share(deals.hands, "Dragon")[1] < 0.7
    assert not share(deals.hands, "B3 SK S3 Mahjong RJ GJ BJ SJ").any()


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
        (f"{HAND} dr", "line 1: there is only one Dragon, and this line has it twice"),
        (f"{HAND}\ngave: r5 5r", "line 2: there is only one R5, and this line has it twice"),
        (f"{HAND}; next: 1; partner: dr", "line 3: there is only one Dragon, and line 1 has it"),
        ("hand: 2 2 5 6 7 8 9 10 q q k a dr\nme: 1\nme: dr", "line 3: .* Dragon, and line 1"),
        (f"{HAND}\nnext: 1\nme: r5\nme: r5", "line 4: there is only one R5, and line 3 has it"),
        ("hand: 2 3 4", "to start in mid-round, add the others' counts"),
        ("hand: 2; gone: 3", "line 2: gone needs the others' counts"),
        ("hand: 2; cards: 3 4", "line 2: cards needs three numbers"),
        ("hand: 2; cards: 14 4 4; next: 3", "line 2: the next player has played 1, and so holds"),
        ("hand: 2; table: 3", "line 2: say who has played the cards on the table"),
        ("hand: 2; next: 3 cards", "line 2: the others' counts go on one line"),
        ("hand: ; cards: 3-4-4", "line 1: you hold no card"),
        ("hand: 2; cards: 1 0 4; next: 3; partner: pass", "line 4: your partner is out"),
        ("hand: 2; cards: partner out, next 1, prev 4; out: prev", "previous player is not out"),
        ("hand: 2; cards: 0 4 0", "line 2: the round is over"),
        ("hand: 2; cards: 0 0 4", "line 2: two are out, so say who was first"),
        ("hand: 2; cards: 1 0 4; out: next", "line 3: the next player is not out"),
        ("hand: 2; cards: 1 0 0; out: previous; previous: 3", "line 3: your partner was out"),
        ("hand: 2; cards: 1 0 1; unplayed: 3 4 5", "line 3: 3 cards are known to be unplayed"),
        ("hand: 2; cards: 1 0 1; gone: dr; unplayed: dr", "line 4: there is only one Dragon"),
        (f"{HAND}; cards: 14 14 13; gone: 3 4", "line 3: 2 cards are known to be gone, but"),
        ("#" * 10_001, "at most 10,000 characters"),
    ],
    ids=lambda value: value[-24:],
)
def test_an_impossible_position_is_refused_with_its_fault(text, reason):
    with pytest.raises(TichujaxError, match=reason):
        state_from(ENV, text)
