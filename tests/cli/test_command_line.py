"""What all commands share: subcommands, numbers, and outside code."""

import dataclasses
import re
import subprocess
import sys
from dataclasses import dataclass

import pytest

import tichujax
from tests.commands import refusal
from tests.kuhn import Kuhn
from tichujax import catalog, learn
from tichujax.cli import main
from tichujax.cli.terminal import parse
from tichujax.core.registry import GAMES

MODULE = """
import tichujax
from tests.kuhn import Kuhn

class Mine(Kuhn): ...
"""


@dataclass(frozen=True)
class Flags:
    game: str | tichujax.Env = "tichu"
    steps: int = 1
    depth: int | None = None
    sizes: tuple[int, ...] = ()


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """The current folder. What is imported from it and registered is forgotten afterwards."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setattr(GAMES, "entries", dict(GAMES.entries))
    yield tmp_path
    for file in tmp_path.rglob("*.py"):
        if str(tmp_path) in str(sys.modules.get(file.stem)):
            del sys.modules[file.stem]


@pytest.fixture
def trained(monkeypatch):
    """The configs that `train` would have trained."""
    configs = []
    monkeypatch.setattr(learn, "train", lambda config, *_, **__: configs.append(config))
    return configs


def test_the_help_and_the_version_load_no_jax():
    program = """
import contextlib, sys
from tichujax.cli import main
for argv in ([], ["--help"], ["--version"], ["train", "--help"], ["evl"]):
    with contextlib.suppress(SystemExit):
        main(argv)
print("jax" in sys.modules, "numpy" in sys.modules)
"""
    text = subprocess.check_output([sys.executable, "-X", "utf8", "-c", program], encoding="utf-8")
    for part in ("wizard-paper", "--import MODULE", tichujax.__version__, "Deep Monte Carlo"):
        assert part in text
    assert text.endswith("False False\n")


def test_the_help_groups_the_commands_with_the_papers_last(capsys):
    with pytest.raises(SystemExit, match="0"):
        main(["--help"])
    groups = [part.splitlines() for part in capsys.readouterr().out.split("\n\n")[3:]]
    commands = {heading: [line[:20].strip() for line in lines] for heading, *lines in groups}
    assert list(commands.items())[-1] == ("reproducing papers:", list(catalog.PAPERS))
    assert commands["measuring this machine's speed:"] == ["bench"]
    assert "benchmark" in commands["measuring an agent's strength:"]


def test_the_help_names_positionals_and_reflows_long_docstrings(capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "400")
    with pytest.raises(SystemExit):
        main(["eval", "--help"])
    text = re.sub(r"\x1b\[[0-9;]*m", "", capsys.readouterr().out)
    assert "[OPTIONS] A B" in text
    assert "external program. The default is 128" in text
    assert "default: None" not in text


def test_a_negative_switch_says_what_it_turns_off(capsys):
    with pytest.raises(SystemExit):
        main(["review", "--help"])
    assert re.search(r"--no-costs\W+Skip the playouts", capsys.readouterr().out)


@pytest.mark.parametrize(
    ("argv", "cause"),
    [
        ("evl rule play", "evl"),
        ("train ppq", "ppo, dqn, dmc, bc"),
        ("--import eval", "Missing subcommand"),
        ("eval rule rule --import", "--import"),
        ("eval rule rule --import no_such_module", "error: cannot import no_such_module"),
        ("--import nothing.py bench", "error: cannot import nothing.py: there is no such"),
        ("train ppo --num-envs 0", "error: --num-envs must be at least 1, not 0"),
    ],
)
def test_mistakes_are_named(argv, cause, capsys):
    assert cause in refusal(capsys, *argv.split())


def test_whole_numbers_as_people_type_them():
    argv = ["--steps", "1e7", "--depth", "10_000_000", "--sizes", "2.5e6", "9007199254740993"]
    flags = parse(Flags, argv, "any")
    assert flags == Flags("tichu", 10**7, 10**7, (2_500_000, 2**53 + 1))
    assert type(flags.steps) is int


@pytest.mark.parametrize("word", ["1.5", "1e-3", "inf", "nan", "1e999999999", "many", ""])
def test_other_numbers_are_refused(word, capsys):
    assert "is not a whole number" in refusal(capsys, "eval", "rule", "rule", "--deals", word)


def test_a_game_is_one_word_and_an_env_among_the_defaults_stays_whole():
    assert parse(Flags, ["--game", "wizard:round=2"], "any").game == "wizard:round=2"
    saved = Flags(Kuhn(stake=2.0))
    assert parse(Flags, ["--steps", "5"], "any", saved) == dataclasses.replace(saved, steps=5)


@pytest.mark.parametrize(
    "argv",
    [
        "--import first --import games/second.py train ppo --game second",
        "train --import games/second.py ppo --import=first --game second",
        "train ppo --game second --import first.py --import games/second.py",
    ],
)
def test_imports_register_games_before_the_flags_are_checked(argv, folder, trained):
    (folder / "games").mkdir()
    for file in (folder / "first.py", folder / "games/second.py"):
        file.write_text(f"{MODULE}\ntichujax.register('{file.stem}', Mine)")
    main(argv.split())
    assert [tichujax.make(config.game).id for config in trained] == ["second"]
    assert "first" in tichujax.available_envs()


def test_a_file_is_not_mistaken_for_the_module_of_its_name(folder, capsys):
    (folder / "json.py").touch()
    assert "another module is called json" in refusal(capsys, "bench", "--import", "json.py")


def test_an_installed_package_offers_its_game_by_an_entry_point(folder, trained):
    info = folder / "site/offer-1.0.dist-info"
    info.mkdir(parents=True)
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: offer\nVersion: 1.0\n")
    (info / "entry_points.txt").write_text("[tichujax.games]\noffered = offer:Mine\n")
    (folder / "site/offer.py").write_text(MODULE)
    sys.path.append(str(info.parent))
    assert "offered" in tichujax.available_envs()
    assert "offer" not in sys.modules
    main(["train", "ppo", "--game", "offered:stake=2"])
    assert tichujax.make(trained[0].game) == sys.modules["offer"].Mine(stake=2.0)
