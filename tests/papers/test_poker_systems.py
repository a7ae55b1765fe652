"""DeepStack, Libratus and Pluribus: the shipped agents, and their commands on a small budget."""

import json

import jax
import numpy as np
import pytest

import tichujax
from tests.commands import run
from tichujax import TichujaxError, catalog, solve
from tichujax.agents import save_agent
from tichujax.agents.loading import shipped
from tichujax.papers.poker.network import new_network, predict
from tichujax.papers.poker.pluribus.experiment import comparison_table, decisions_in
from tichujax.solve.spots import SpotSolver, read_spots
from tichujax.solve.spots.spot import unblocked

SIX = "holdem:players=6"


def called_to(env, street, seed=0):
    """All but two fold, and those call until the first has checked on this street."""
    state = env.reset(jax.random.key(seed))
    while state.betting.street < street:
        state = env.step(state, 0 if (~state.betting.folded).sum() > 2 else 1)
    return env.step(state, 1)


def test_each_system_comes_for_its_games_in_ten_megabytes():
    sizes = []
    for name, games in catalog.PAPER_AGENTS.items():
        for env in map(tichujax.make, games):
            assert tichujax.load_agent(name, env).env == env
            sizes.append(shipped(env)[f"{name}-v1"].stat().st_size)
    assert sum(sizes) < 10**7


@pytest.mark.parametrize(
    ("name", "game", "complaint"),
    [
        ("pluribus", "holdem", "no pluribus agent for holdem; it plays holdem:players=6"),
        ("deepstack+blueprint", "nolimit_leduc", r"takes no \+blueprint"),
        ("libratus+effort=lots", "holdem", r"as in \+effort=0.5"),
        ("rule+blueprint", "holdem", "is for the agents of deepstack"),
        ("libratus+search", "holdem", "thinks in Python"),
    ],
)
def test_a_name_that_cannot_be_is_refused(name, game, complaint):
    with pytest.raises(TichujaxError, match=complaint):
        tichujax.load_agent(name, game)


def test_an_agent_refuses_to_be_compiled():
    env, key = tichujax.make("holdem"), jax.random.key(0)
    with pytest.raises(TichujaxError, match="cannot be compiled"):
        jax.jit(tichujax.load_agent("libratus", env).act)(key, env.reset(key))


def test_the_networks_values_sum_to_zero():
    shapes = jax.eval_shape(lambda key: new_network(key, 4, (8,)), jax.random.key(0))
    random = np.random.default_rng(0)
    network = jax.tree.map(lambda x: random.normal(size=x.shape).astype("f"), shapes)
    ranges = random.dirichlet(np.ones(4), (5, 2))
    values = np.asarray(jax.jit(predict)(network, ranges, np.array([0, 0.5, 1, 4, 50])))
    assert (values * ranges).sum((1, 2)) == pytest.approx(0, abs=1e-4)
    assert not values[0].any()
    assert values[1:].all()


@pytest.mark.slow
def test_deepstack_reaches_the_mark_of_deepstack_leduc(capsys):
    report = json.loads(
        run(capsys, "exploitability", "deepstack", "--game", "nolimit_leduc", "--json")
    )
    assert report["exact"]
    assert report["exploitability"] <= 1.64


@pytest.mark.slow
def test_nested_solving_is_five_times_less_exploitable_than_translation():
    agent = tichujax.load_agent("libratus", "nolimit_leduc:sizes=0.5+1")
    translating, solving = (
        solve.exploitability(x, agent.env) for x in (agent.blueprint_agent, agent)
    )
    assert 5 * solving.exploitability < translating.exploitability


@pytest.mark.slow
def test_pluribus_searches_kuhn_poker_to_near_an_equilibrium(tmp_path):
    save_agent(tichujax.load_agent("pluribus", "kuhn:players=3"), tmp_path / "copy.safetensors")
    agent = tichujax.load_agent(tmp_path / "copy.safetensors", "kuhn:players=3")
    assert solve.exploitability(agent, agent.env).nash_conv < 0.05  # uniform play has 2.06


@pytest.mark.parametrize(
    ("name", "game", "street"),
    [
        ("libratus", "holdem", 1),
        pytest.param("libratus", "holdem", 3, marks=pytest.mark.slow),
        pytest.param("deepstack", "holdem", 3, marks=pytest.mark.slow),
        pytest.param("pluribus", SIX, 2, marks=pytest.mark.slow),
    ],
)
def test_no_agent_sees_a_hidden_card(name, game, street):
    env = tichujax.make(game)
    state = env.raise_to(called_to(env, street), 137)  # a size that no tree has
    resampled = env.resample(jax.random.key(1), state, state.current_player)
    assert (resampled.hands != state.hands).any()
    # Each is asked of an agent of its own, which has nothing to remember.
    true, other = (
        tichujax.load_agent(f"{name}+effort=0.1", env).probabilities(x) for x in (state, resampled)
    )
    assert (true == other).all()
    assert true.sum() == pytest.approx(1)
    assert not true[~env.legal_action_mask(state)].any()


@pytest.mark.slow
def test_a_blueprint_takes_the_blinds_in_the_arena_by_aivat(capsys):
    arguments = "libratus+blueprint", "always-fold", "--game", "holdem", "--deals", "16"
    found = json.loads(run(capsys, "eval", *arguments, "--aivat", "--json"))
    assert found["aivat"]["knows_strategy"]
    assert found["aivat"]["mean"] > 30


def test_the_first_moves_of_the_real_pluribus_are_read_from_histories(tmp_path):
    hand = """variant = 'NT'
antes = [0, 0, 0, 0, 0, 0]
blinds_or_straddles = [50, 100, 0, 0, 0, 0]
min_bet = 100
starting_stacks = [10000, 10000, 10000, 10000, 10000, 10000]
actions = ['d dh p1 2c3d', 'd dh p2 2d3h', 'd dh p3 4c5c', 'd dh p4 AsAh', 'd dh p5 7c2h',
  'd dh p6 8c3s', 'p3 cbr 225', 'p4 cbr 700', 'p5 f', 'p6 f', 'p1 f', 'p2 f', 'p3 f']
players = ['a', 'b', 'c', 'Pluribus', 'e', 'f']
"""
    (file := tmp_path / "hand.phh").write_text(hand)
    (decision,) = decisions = decisions_in(file)
    assert (decision.line.moves, decision.move) == ((125,), 475)
    seat, hands, ours, real = comparison_table(tichujax.load_agent("pluribus", SIX), decisions)[1]
    assert (seat, hands, real) == ("hijack", "1", "0 / 0 / 100")
    assert ours.startswith("0 /")
    file.write_text(hand.replace("Pluribus", "d"))
    with pytest.raises(TichujaxError, match="no six-player hand of Pluribus"):
        decisions_in(file)


@pytest.mark.slow
def test_deepstack_paper_reports_on_the_agents_that_it_saves(tmp_path, capsys):
    spot = {"board": "AhJd6h5c", "pot": 4000, "stack": 4000, "bets": [1], "raises": []}
    (spots := tmp_path / "spots.json").write_text(json.dumps(spot | {"ranges": ["TT+", "AJs+"]}))
    sizes = "--situations 64 --leduc-situations 64 --steps 16 --hands 2 --effort 0.03 --hidden 9"
    arguments = "deepstack-paper", "--out", str(out := tmp_path / "out")
    tables = run(capsys, *arguments, *sizes.split(), "--spots", str(spots))
    cells = ([cell.strip() for cell in line.strip("|").split("|")] for line in tables.splitlines())
    rows = {name: figures for name, *figures in cells}
    saved = tichujax.load_agent(f"{out / 'nolimit_leduc.safetensors'}+effort=0.03", "nolimit_leduc")
    assert rows["ours"] == [f"{solve.exploitability(saved, saved.env).exploitability:.2f}"]
    assert saved.network[-1][0].any()  # the last layer starts at zero
    for game in ("holdem", "nolimit_leduc"):
        situations, error = rows[game]
        assert situations == "64"
        assert 0 < float(error.removesuffix("%")) < 100
    uniform = SpotSolver(read_spots(spots)[0]).report().exploitability / spot["pot"]
    assert 0 < float(rows["1"][0].removesuffix("%")) < 100 * uniform
    assert tichujax.load_agent(out / "holdem.safetensors", "holdem").network[0][0].shape[1] == 9
    assert not run(capsys, *arguments, "--resume")


@pytest.mark.slow
def test_libratus_does_not_take_a_huge_all_in_for_a_bluff():
    env = tichujax.make("holdem")
    state = called_to(env, 2)
    state = env.step(state, env.parse_action("all-in"))
    folds = tichujax.load_agent("libratus", env).by_hand(state)[:, 0]
    assert 0.9 < folds[unblocked(state.open_board)].mean() < 0.999
