"""Records of a user's own games, and a user's own log format."""

import dataclasses
import functools
import json
import sys
from dataclasses import dataclass
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import tichujax
from tests.games.tichu.logs.test_tch import ROUND
from tests.kuhn import FullKuhn, Kuhn
from tests.recorded import report, run, same
from tests.records.test_decisions import feed
from tichujax import TichujaxError, catalog, records
from tichujax.core.notation import LOG_FORMATS
from tichujax.core.registry import GAMES
from tichujax.records import engine, reading
from tichujax.records.jsonl import to_json
from tichujax.records.record import MAX_MOVES


class GuessState(tichujax.State):
    turn: jax.Array
    hidden: dict[str, Any]
    key: jax.Array


@dataclass(frozen=True)
class Guess(tichujax.Env):
    """Three seats guess a number in turn, and are paid at once. Each round draws another."""

    rounds: int = 3
    turns: int = 3
    prize: float = 0.1
    unused: tuple = (1, 2)

    num_players, num_actions = 3, 6
    action_names = ("bid [1]", "why?", "illegal", "#0", "plain", "plain")
    max_steps = property(lambda self: self.rounds * self.turns)

    def drawn(self, key):
        number = jax.random.randint(key, (), 0, 6).astype(jnp.uint8)
        weights = jax.random.uniform(key, (2, 2)).at[0, 0].set(-jnp.inf)
        return {"number": number, "weights": weights, "half": jnp.bfloat16(0.3), "no": jnp.ones(0)}

    def reset(self, key):
        no, zero = jnp.bool_(False), jnp.int32(0)
        return GuessState(zero, jnp.zeros(3, jnp.float32), no, no, zero, self.drawn(key), key)

    def _step(self, state, action):
        turn = state.turn + 1
        drawn = self.drawn(jax.random.fold_in(state.key, turn))
        anew = functools.partial(jnp.where, turn % self.turns == 0)
        paid = self.prize * state.hidden["weights"][1, 1] * (action - state.hidden["number"])
        return state.replace(
            current_player=turn % 3,
            rewards=state.rewards.at[state.current_player].set(paid.astype(jnp.float32)),
            terminated=turn == self.max_steps,
            turn=turn,
            hidden=jax.tree.map(anew, drawn, state.hidden),
        )

    def _observe(self, state, seat):
        return state.turn[None].astype(jnp.float32)

    def legal_action_mask(self, state):
        return jnp.ones(6, bool)

    def rounds_played(self, state):
        return state.turn // self.turns


KUHN = FullKuhn(stake=0.3, ace_high=False, deck="old")


@pytest.fixture(autouse=True)
def own_games(monkeypatch):
    for registry in (GAMES, LOG_FORMATS):
        monkeypatch.setattr(registry, "entries", dict(registry.entries))
    GAMES.entries.update({game.id: game for game in (FullKuhn, Guess)})


@functools.cache
def games_of(env, count=6):
    """Keys, actions [game, step], states [step + 1, game] and records of random play."""
    keys = jax.random.split(jax.random.key(0), count)
    actions = np.random.default_rng(0).integers(env.num_actions, size=(count, env.max_steps))

    @jax.jit
    def play(keys, actions):
        first = jax.vmap(env.reset)(keys)
        _, later = jax.lax.scan(lambda s, a: (jax.vmap(env.step)(s, a),) * 2, first, actions.T)
        return jax.tree.map(lambda a, b: jnp.concatenate([a[None], b]), first, later)

    states = jax.device_get(play(keys, actions.astype(np.int32)))
    return keys, actions, states, list(records.record_games(env, keys, actions))


@pytest.mark.parametrize("env", [KUHN, Guess()], ids=lambda env: env.id)
def test_a_game_without_a_notation_comes_back_with_the_very_same_states(env, tmp_path, capsys):
    _, _, states, made = games_of(env)
    records.save(tmp_path / "a.jsonl", made)
    loaded = list(records.load(tmp_path / "a.jsonl"))
    assert loaded == made
    for game, record in enumerate(loaded):
        steps = states.terminated[:, game].argmax() + 1
        assert same(records.replay(record), jax.tree.map(lambda x: x[:steps, game], states))  # noqa: B023
        total = np.sum([played.score for played in record.rounds], 0)
        assert total == pytest.approx(states.rewards[:, game].sum(0), rel=1e-5, abs=1e-7)

    (tmp_path / "b.tch").write_text(ROUND)
    rounds = 6 * getattr(env, "rounds", 1)
    assert run(capsys, "replay", tmp_path) == (0, f"{rounds + 1} of {rounds + 1} rounds pass\n")
    code, _ = run(capsys, "replay", tmp_path / "a.jsonl", "--html", tmp_path / "a.html")
    assert code == 0
    assert (tmp_path / "a.html").stat().st_size
    assert "text/html" in loaded[0]._repr_mimebundle_()


def test_an_action_whose_name_would_not_read_back_is_written_as_its_number():
    *_, made = games_of(Guess())
    moves = {move[3:] for record in made for played in record.rounds for move in played.moves}
    assert moves == {"#0", "#1", "#2", "#3", "#4", "plain"}


def test_decisions_have_the_histories_of_play_also_across_rounds_and_batches(tmp_path):
    env, count = tichujax.WithHistory(Guess(), 4), engine.BATCH // 3 + 2
    _, actions, states, made = games_of(env, count)
    records.save(tmp_path / "a.jsonl", made)
    got, tally = feed(tmp_path, env)
    game, time = np.divmod(np.arange(count * 9), 9)
    expected = jax.tree.map(lambda leaf: leaf[time, game], states)
    paid = states.rewards[1:].reshape(3, 3, count, 3).sum(1)

    assert same((got.state.log, got.state.hidden), (expected.log, expected.hidden))
    assert np.array_equal(got.action, actions.ravel())
    assert np.array_equal(got.game, game)
    assert np.array_equal(got.outcome, paid[time // 3, game, time % 3])
    assert (tally.rounds, tally.games) == (3 * count, count)


def test_decisions_count_rounds_of_other_games_and_other_options_as_unfit(tmp_path):
    records.save(tmp_path / "a.jsonl", [*games_of(KUHN)[-1], *games_of(Guess())[-1]])
    _, tally = feed(tmp_path, KUHN)
    assert (tally.rounds, tally.unfit) == (6, 18)
    assert not list(records.decisions(tmp_path, FullKuhn(), tally := records.Tally()))
    assert tally.unfit == 24


def test_a_round_may_have_thousands_of_moves(tmp_path):
    *_, [record] = games_of(Guess(rounds=1, turns=2100), 1)
    records.save(tmp_path / "a.jsonl", record)
    assert list(records.load(tmp_path / "a.jsonl")) == [record]
    endless = dataclasses.replace(record.rounds[0], moves=("0: plain",) * (MAX_MOVES + 1))
    with pytest.raises(TichujaxError, match="may have 20,000 moves, not 20,001"):
        records.save(tmp_path / "b.jsonl", dataclasses.replace(record, rounds=(endless,)))


def test_a_game_with_too_many_actions_is_refused_before_play(tmp_path):
    class Wide(Kuhn):
        num_actions = 2**16

    keys, actions, *_ = games_of(KUHN)
    with pytest.raises(TichujaxError, match="up to 65,535 actions, but wide has 65,536"):
        records.check_destination(tmp_path / "a.jsonl", Wide())
    with pytest.raises(TichujaxError, match="up to 65,535 actions"):
        records.record_games(Wide(), keys, actions)


def test_an_option_that_could_not_be_read_back_is_refused():
    record = dataclasses.replace(games_of(Guess())[-1][0], env=Guess(unused=(3,)))
    with pytest.raises(TichujaxError, match=r"cannot hold the option unused=\(3,\)"):
        to_json(record)


@pytest.mark.parametrize("name", ["full_kuhn", "this:Zen", "this"])
def test_an_unregistered_game_can_be_saved_and_is_refused_by_name(name, tmp_path):
    del GAMES.entries["full_kuhn"]
    records.save(path := tmp_path / "a.jsonl", games_of(KUHN)[-1])
    path.write_text(path.read_text().replace("full_kuhn", name))
    with pytest.raises(TichujaxError, match=f"unknown game '{name}'; choose .* register it"):
        list(records.load(path))
    assert "this" not in sys.modules


@pytest.mark.parametrize(
    ("place", "value", "cause"),
    [
        (("options", "prize"), "much", "no option 'prize' that takes 'much'"),
        (("options", "prize"), float("nan"), "no option 'prize' that takes nan"),
        (("options", "prize"), 10**400, "refuses the options"),
        (("rounds", 0, "deal", "current_player"), 3, "is no seat"),
        (("rounds", 0, "deal", "hidden.number"), 256, r"hidden.number must be uint8\[\]"),
        (("rounds", 0, "deal", "turn"), 0.5, "turn must be int32"),
        (("rounds", 0, "deal", "hidden.weights"), [1, 2, 3, 4], r"must be float32\[2, 2\]"),
        (("rounds", 0, "deal", "hidden.weights"), [[1, None], [3, 4]], "must be float32"),
        (("rounds", 0, "score"), [10**400, 0, 0], "must be 3 numbers"),
        (("rounds", 0, "score"), [0.5, 0, 0], "wrong score"),
        (("rounds", 0, "moves"), ["0: #6"], "'#6' is not a move"),
        (("rounds", 0, "moves"), ["999: plain"], "is not a move"),
    ],
    ids=range(12),
)
def test_a_damaged_plain_record_is_named(place, value, cause, tmp_path):
    fields = json.loads(to_json(games_of(Guess())[-1][0]))
    functools.reduce(lambda part, step: part[step], place[:-1], fields)[place[-1]] = value
    (tmp_path / "a.jsonl").write_text(json.dumps(fields))
    with pytest.raises(TichujaxError, match=cause):
        list(records.load(tmp_path / "a.jsonl"))


def test_a_state_of_64_bit_numbers_keeps_every_bit():
    @dataclass(frozen=True)
    class Fine(Guess):
        _step = tichujax.Env._step  # a game that needs 64 bits has `_apply` in its place

        def _apply(self, state, action, legal):
            return Guess._step(self, state, action)

        def drawn(self, key):
            return {"third": jnp.float64(1 / 3), "large": jnp.int64(-(2**40))}

    with jax.enable_x64():
        notation, state = Fine().notation, Fine().reset(jax.random.key(0))
        fields = notation.write_deal(notation.deal_of(state).tolist())
        again = notation.start(jnp.array(notation.read_deal(fields), jnp.uint32), 0, 0)
    assert (fields["hidden.third"], fields["hidden.large"]) == (1 / 3, -(2**40))
    assert same(again, state)


class KuhnLog:
    """Lines such as "kuhn 2 0 bet pass"."""

    suffix, family = ".kuhn", "full_kuhn"

    def recognises(self, line):
        return line.startswith("kuhn ")

    def read(self, lines):
        for number, line in filter(lambda item: item[1], lines):
            _, *cards = line.split()[:3]
            if not "".join(cards).isdecimal():
                yield records.Damage(number, "expected two cards")
                continue
            deal = {"current_player": 0, "cards": [*map(int, cards)], "bets": [-1] * 3}
            moves = (f"{turn % 2}: {word}" for turn, word in enumerate(line.split()[3:]))
            yield records.Record(KUHN, (records.Round(deal | {"key": [0, 0]}, tuple(moves)),))


def test_a_registered_log_format_is_read_beside_the_others(tmp_path, capsys):
    records.register_log_format("kuhn", KuhnLog)
    text = f"kuhn 2 0 bet pass\nkuhn 0 1 pass pass\n{ROUND}kuhn A K\nkuhn 0 1 bet\n"
    (tmp_path / "a.kuhn").write_text(text)
    loaded = records.load(tmp_path)
    assert [next(loaded).env.id for _ in range(3)] == ["full_kuhn", "full_kuhn", "tichu"]
    assert [(entry["line"], entry["reason"]) for entry in report(capsys, tmp_path)["rejected"]] == [
        (52, "expected two cards"),
        (53, "the round is not over: seat 1 is to move"),
    ]
    assert len({item.record for _, item in reading.read(tmp_path)}) == 5
    with pytest.raises(TichujaxError, match="must define suffix and recognises and read"):
        records.register_log_format("bad", Kuhn)


def test_a_subclass_is_not_saved_under_its_parents_name(tmp_path, monkeypatch):
    @dataclass(frozen=True)
    class HouseKuhn(type(tichujax.make("kuhn"))):
        pass

    monkeypatch.setattr(GAMES, "entries", dict(GAMES.entries))
    played = records.Round({"cards": ["Ks", "Js"]}, ())
    record, path = records.Record(HouseKuhn(), (played,), finished=False), tmp_path / "a.jsonl"
    with pytest.raises(TichujaxError, match="HouseKuhn has the id kuhn of another game"):
        records.check_destination(path, record.env)
    with pytest.raises(TichujaxError, match="HouseKuhn has the id kuhn of another game"):
        records.save(path, record)
    assert not path.exists()

    tichujax.register("house_kuhn", HouseKuhn)
    records.save(path, record)
    assert json.loads(path.read_text())["game"] == "house_kuhn"
    for name in catalog.GAMES:
        records.check_destination(tmp_path / "b.jsonl", tichujax.make(name))
