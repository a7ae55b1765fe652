"""The turn and river solver, against a plain one that pairs every hand with every other."""

import signal
import xml.etree.ElementTree as ElementTree
from functools import cache

import jax.numpy as jnp
import numpy as np
import pytest

from tichujax import TichujaxError
from tichujax.games.holdem import hand_strength, parse_cards
from tichujax.games.holdem.cards import hand_index
from tichujax.solve.spots import HANDS, Spot, SpotSolver, solver

# Spots that differ only in these fields' values share their compiled code.
RIVER = {
    "board": "Kd Ts 7s 4h 2s",
    "pot": 1000,
    "stack": 2500,
    "ranges": ["KK,77,AKs,QJs,65s:0.5", "TT,AKs,KQs:0.25,QJs,A5s"],
    "bets": [0.5, 1],
    "raises": [1],
}
TURN = RIVER | {"board": "Kd Ts 7s 4h", "bets": [0.5], "raises": []}
# A pot-sized all-in with the nuts or nothing, against a hand that beats only the bluffs.
POLAR = RIVER | {"stack": 1000, "ranges": ["AsQs,6c5c,6d5d,6h5h", "QdQh,JdJh,9d9h,8d8h:0.5"]}


def hand(text):
    return hand_index(*parse_cards(text))


@cache
def apart():
    """For each two hands, whether they share no card."""
    return (HANDS[:, None, :, None] != HANDS[None, :, None]).all((2, 3))


@cache
def solved(street):
    return SpotSolver(Spot(**{"river": RIVER, "turn": TURN}[street])).run_to(0.002)


class Plain:
    """The values of a solver's strategy, from the rules, by a matrix of hand against hand."""

    def __init__(self, answer):
        self.spot = answer.spot
        self.strategy, self.signs = cache(answer.strategy), cache(self.signs)
        self.rows = np.flatnonzero(self.spot.ranges.any(0))
        self.hands, self.ranges = HANDS[self.rows], self.spot.ranges[:, self.rows]
        self.apart = apart()[np.ix_(self.rows, self.rows)]

    def wins(self, hero, responds):
        self.hero, self.responds, spot = hero, responds, self.spot
        values = self.turn([], list(spot.board), self.ranges[1 - hero], [0, 0], 0, 0)
        return self.ranges[hero] @ values / (self.ranges[0] @ self.apart @ self.ranges[1])

    def turn(self, line, board, reach, paid, before, player):
        spot, high, after = self.spot, max(paid), {}
        faces = paid[player] < high
        pot = spot.pot + 2 * high
        totals = [high + size * pot for size in (spot.sizes.raises if faces else spot.sizes.bets)]
        totals = [t for t in totals if t < spot.stack] + [spot.stack] * (high < spot.stack)
        strategy = self.strategy(tuple(line))
        for total, move in zip([None] * faces + [high, *totals], strategy, strict=True):
            assert " " not in move or move.endswith(f" {total - before:g}")
            probs = strategy[move][self.rows]
            theirs = reach if player == self.hero else reach * probs
            if total is None:
                loss = spot.pot / 2 + paid[player]
                values = (-loss if player == self.hero else loss) * self.apart @ theirs
            elif total == high and (faces or player == 1):
                values = self.end([*line, move], board, theirs, high)
            else:
                raised = [high, total] if player else [total, high]
                values = self.turn([*line, move], board, theirs, raised, before, 1 - player)
            after[move] = values, values * probs
        whole, weighted = np.array(list(after.values())).swapaxes(0, 1)
        if player != self.hero:
            return whole.sum(0)
        return whole.max(0) if self.responds else weighted.sum(0)

    def signs(self, *board):
        seven = np.hstack([self.hands, np.tile(board, (len(self.hands), 1))])
        strengths = np.asarray(hand_strength(seven))
        return np.sign(strengths[:, None] - strengths) * self.apart

    def end(self, line, board, reach, paid):
        if len(board) == 5:
            return (self.spot.pot / 2 + paid) * self.signs(*board) @ reach
        total = 0
        for card in set(range(52)) - set(board):
            left, name = (self.hands != card).all(1), "23456789TJQKA"[card // 4] + "cdhs"[card % 4]
            on = [*line, name], [*board, card], reach * left
            plays = paid < self.spot.stack
            total += left * (self.turn(*on, [paid] * 2, paid, 0) if plays else self.end(*on, paid))
        return total / 44


@pytest.mark.parametrize("street", ["river", "turn"])
def test_the_answer_is_an_equilibrium_by_the_plain_count(street):
    report, plain = solved(street).report(), Plain(solved(street))
    responses = plain.wins(0, True), plain.wins(1, True)
    assert report.best_responses == pytest.approx(responses, abs=0.01)
    assert report.value == pytest.approx(plain.wins(0, False), abs=0.01)
    assert report.exploitability == pytest.approx(np.mean(responses), abs=0.01)
    assert 0 <= np.mean(responses) <= 2


@pytest.mark.slow
def test_the_textbook_river_has_its_known_answer():
    answer = SpotSolver(Spot(**POLAR | {"bets": [], "raises": []})).run_to(1e-4)
    shoves, calls = answer.strategy()["all-in"], answer.grid("all-in").overall["call"]
    assert shoves[hand("AsQs")] > 0.99
    assert sum(shoves[hand(x)] for x in ("6c5c", "6d5d", "6h5h")) == pytest.approx(0.5, abs=0.01)
    assert calls == pytest.approx(0.5, abs=0.01)
    assert answer.report().value == pytest.approx(-125, abs=0.2)
    assert answer.values()[0, hand("AsQs")] == pytest.approx(1000, abs=10)


@pytest.mark.parametrize(
    ("street", "line"),
    [
        ("river", ""),
        ("river", "x, 500"),
        ("turn", "check"),
        pytest.param("turn", "bet 500 call 10h x", marks=pytest.mark.slow),
    ],
)
def test_values_sum_to_zero_and_follow_from_the_moves(street, line):
    answer = solved(street)
    ranges, values = answer.ranges(line), np.nan_to_num(answer.values(line))
    weights = ranges * (ranges[::-1] @ apart())
    assert (weights * values).sum() / weights[0].sum() == pytest.approx(0, abs=0.05)
    player, moves = answer.grid(line).player, answer.strategy(line).items()
    after = sum(probs * answer.values(f"{line}, {move}")[player] for move, probs in moves)
    held = ranges[player] > 0
    assert after[held] == pytest.approx(values[player, held], abs=0.05)


def test_running_in_parts_gives_the_same_answer():
    whole, parts = SpotSolver(Spot(**RIVER)).run(30), SpotSolver(Spot(**RIVER)).run(7)
    parts.report(), parts.values("check")
    assert parts.run(23).report() == whole.report()
    assert parts.run_to(1e-5, most=41).iterations == 41


def test_ctrl_c_leaves_the_solver_whole(monkeypatch, request):
    before = signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, before))
    answer, passes = SpotSolver(Spot(**RIVER)), solver._passes

    def interrupted(*arguments):
        result = passes(*arguments)
        signal.raise_signal(signal.SIGINT)
        return result

    with monkeypatch.context() as patch:
        patch.setattr(solver, "_passes", interrupted)
        with pytest.raises(KeyboardInterrupt):
            answer.run(30)
    assert answer.iterations == 30
    assert answer.report() == SpotSolver(Spot(**RIVER)).run(30).report()


@pytest.mark.parametrize(
    ("street", "line", "cause"),
    [
        ("river", "bet 700", "player 0 has no 'bet 700', only check, bet 500, bet 1000, all-in"),
        ("river", "x x", "nobody is to act after 'x x': it is over"),
        ("river", "all in, f, x", "the betting is over before 'x'"),
        ("turn", "x x", "add the river card"),
        ("turn", "x x Kd", "Kd is on the board already"),
        ("turn", "x x 2c3c", "the river is one card"),
        ("turn", "a c 2c", "it is over"),
    ],
)
def test_a_wrong_line_is_refused(street, line, cause):
    with pytest.raises(TichujaxError, match=cause):
        solved(street).strategy(line)


def test_the_grid_has_suited_hands_above_the_pairs():
    answer = solved("river")
    grid, checks = answer.grid(), answer.strategy()["check"]
    assert list(grid.hands) == ["AKs", "KK", "QJs", "77", "65s"]
    assert np.argwhere(grid.weights).tolist() == [[0, 1], [1, 1], [2, 3], [7, 7], [8, 9]]
    sevens = checks[[hand("7c7d"), hand("7c7h"), hand("7d7h")]]
    assert grid.hands["77"]["check"] == pytest.approx(sevens.mean())
    assert sum(grid.overall.values()) == pytest.approx(1)
    legend, *rows = str(grid).splitlines()
    assert legend.startswith("player 0:  [x] check")
    assert (len(rows), rows[2].split()[:3]) == (26, ["AKo", "KK", "KQs"])
    assert [cell != "." for cell in rows[3].split()] == [False, True] + [False] * 11
    assert len(ElementTree.fromstring(grid.svg()).findall("{*}g")) == 169


@pytest.mark.slow
def test_a_spot_can_start_in_mid_round_with_any_bet():
    """Against two thirds of the pot, with two bluffs in seven, a call is as good as a fold."""
    ranges = ["AsQs,6c5c:0.4", "QdQh"]
    spot = Spot(**RIVER | {"pot": 900, "stack": 600, "ranges": ranges}, so_far=[600])
    answer = SpotSolver(spot, every_hand=True).run(20)
    assert list(answer.strategy()) == ["fold", "call"]
    assert answer.values("call")[1, hand("QdQh")] == pytest.approx(-450, abs=0.01)
    assert answer.values()[1, hand("KcKh")] == pytest.approx(-450, abs=0.01)  # in neither range


@pytest.mark.slow
def test_leaves_stand_in_for_what_follows_the_round():
    spot = Spot(**RIVER)
    strengths = np.asarray(hand_strength(np.hstack([HANDS, np.tile(spot.board, (1326, 1))])))
    beaten = jnp.asarray(np.sign(strengths - strengths[:, None]) * apart(), jnp.float32)

    def showdown(pots, stacks, ranges):
        return pots[:, None] / 2 * (ranges[::-1] @ beaten)

    given, own = SpotSolver(spot, leaves=showdown).run(3), SpotSolver(spot).run(3)
    assert given.report().best_responses == pytest.approx(own.report().best_responses, abs=0.1)
