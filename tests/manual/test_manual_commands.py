"""Every shell command of the manual runs, at a tiny size and otherwise with default settings.

A page's commands run in order, in this process and in one new folder. A new subcommand needs a
line in `SMALL`, and a new file that a command reads needs a line in `FILES`.
"""

import gzip
import io
import itertools
import json
import re
import runpy
import shlex
import shutil
import sys
import traceback
from pathlib import Path

import jax
import platformdirs
import pytest
from jax.experimental.compilation_cache import compilation_cache

import tichujax
from tests.recorded import played
from tests.records.test_decisions import card_play
from tichujax.agents import save_agent
from tichujax.cli import main

ROOT = Path(__file__).parents[2]
RECORDS = ROOT / "tests/released/records"
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]

SKIPPED = re.compile(
    r"^(\S*/)?(pip|uv|git|cd|source|pytest|tensorboard)\b| -m (venv|pip|pytest)\b|^\.ci/run"
    r"| --coordinator "  # tests/two_processes.py trains on several hosts
    r"| -m tests\.web\.crowd"  # a load test, which measures time
)
PLACEHOLDERS = {"LEARNER": "ppo", "GAME": "wizard", "RUN": "runs/any", "STEPS": "1", "DEALS": "1"}

# These flags go last, so they override the manual's. Equal sizes share their compiled programs.
SELF_PLAY = "--num-envs 16 --minibatch-size 32 --total-steps 256 --evals 0"
SMALL = {
    **dict.fromkeys(["ppo", "dqn", "dmc", "douzero", "distill"], SELF_PLAY),
    **dict.fromkeys(["eval", "tournament", "benchmark", "lbr"], "--deals 2"),
    **dict.fromkeys(["play", "review", "advise", "replay", "convert", "-c"], ""),
    **dict.fromkeys(["tests.referee", "tests.trick_referees"], "--rounds 1"),
    **dict.fromkeys(["belief train", "belief measure", "transitions"], "--games 16"),
    "league": f"{SELF_PLAY} --stage-steps 400 --table-deals 2",
    "nfsp": f"{SELF_PLAY} --reservoir 1024",
    "deltadou": f"{SELF_PLAY} --simulations 2 --pool 2",
    "bc": "--games 16 --epochs 1 --minibatch-size 32 --evals 0",
    "doudizhu-auction": "--total-steps 1",
    "exploit": "--num-envs 16 --total-steps 256 --deals 2",
    "search": "--samples 2 --deals 2",
    "solve": "--iterations 2",
    "exploitability": "--samples 2",
    "serve": "--host 127.0.0.1 --port 0 --no-browser",
    "bench": "--batch-sizes 8 --seconds 0.01 --minutes 0.1",
    "thesis": "--num-envs 16 --total-steps 256 --epochs 1 --deals 2 --evals 0",
    "wizard-paper": "--runs 1 --episodes 1 --games 60 --deals 2 --samples 2 "
    "--evaluator-rounds 4000",
    "doppelkopf-paper": "--rule-games 16 --batches 1 --batch-games 16 --deals 2",
    "doudizhu-paper": "--douzero-steps 1 --deltadou-steps 1 --simulations 2 --deals 2 "
    "--search-deals 2",
    "deepstack-paper": "--situations 64 --leduc-situations 64 --steps 16 --hidden 9 --hands 2 "
    "--effort 0.03",
    "libratus-paper": "--deals 2000 --levels 2 --leduc-deals 2000 --hands 2 --lbr-hands 2 "
    "--effort 0.03",
    "pluribus-paper": "--deals 2000 --levels 2 --small-deals 2000 --hands 6 --effort 0.03",
}


# Finding the commands

FENCED = re.compile(r"^ *```(\w*)\n(.*?)^ *```$", re.MULTILINE | re.DOTALL)
INDENTED = re.compile(r"(?<=\n\n)(?: {4}.*\n)+")
LOOKS_TYPED = re.compile(r" {4}([a-z.$][\w./-]*\s|[A-Z_]+=)")  # what a command prints seldom does


def commands_in(text):
    """The words of each command in the shell blocks, without those that are skipped."""
    shells = "", "sh", "bash", "shell"
    blocks = {m.start(): m[2] for m in FENCED.finditer(text) if m[1] in shells}
    prose = FENCED.sub(lambda m: "x" * len(m[0]), text)
    blocks |= {m.start(): m[0] for m in INDENTED.finditer(prose) if LOOKS_TYPED.match(m[0])}
    script = "".join(blocks[start] for start in sorted(blocks)).replace("\\\n", " ")
    found = (shlex.split(line, comments=True) for line in re.split(r"\n| && ", script))
    kept = (words for words in found if words and not SKIPPED.search(shlex.join(words)))
    return [[PLACEHOLDERS.get(word, word) for word in words] for words in kept]


def shrunk(words):
    """The arguments for Python that run the command at a tiny size."""
    program, *argv = words
    program = Path(program).name
    argv = ["-m", "tichujax", *argv] if program == "tichujax" else argv
    match argv:
        case _ if program not in ("tichujax", "python", "python3") or {"|", ">", "<"} & {*argv}:
            name = None
        case ["-m", "tichujax", *_] if {"--help", "--version"} & {*argv}:
            return argv
        case ["-m", "tichujax", "belief", action, *_]:
            name = f"belief {action}"
        case ["-m", "tichujax", "train", name, *_] | ["-m", "tichujax", name, *_]:
            pass
        case ["-m", name, *_]:
            pass
        case _:
            name = Path(argv[0]).stem.replace("_", "-")
    assert name in SMALL, (
        f"unknown command: {shlex.join(words)} (if it is output, fence it as text)"
    )
    flags = re.findall(r"(--\S+)((?: [^-\s]\S*)*)", SMALL[name])
    if "--resume" in argv:  # the run has its sizes already
        flags = [(flag, values) for flag, values in flags if flag in argv]
    return [*argv, *(word for flag, values in flags for word in (flag, *values.split()))]


# The files that commands read

BOTS = """
from dataclasses import dataclass

@dataclass(frozen=True)
class FirstLegal:
    env: object
    def act(self, key, state):
        return self.env.legal_action_mask(state).argmax()

Lowest = Greedy = FirstLegal
"""
GAMES = "import tichujax, tests.kuhn\ntichujax.register('my_kuhn', tests.kuhn.FullKuhn)"
HAND = """
variant = 'NT'
antes = [0, 0, 0, 0, 0, 0]
blinds_or_straddles = [50, 100, 0, 0, 0, 0]
min_bet = 100
starting_stacks = [10000, 10000, 10000, 10000, 10000, 10000]
actions = ['d dh p1 2c3d', 'd dh p2 2d3h', 'd dh p3 4c5c', 'd dh p4 AsAh', 'd dh p5 7c2h',
  'd dh p6 8c3s', 'p3 cbr 225', 'p4 cbr 700', 'p5 f', 'p6 f', 'p1 f', 'p2 f', 'p3 f']
players = ['a', 'b', 'c', 'Pluribus', 'e', 'f']
"""
SPOT = {"board": "AhJd6h5c", "pot": 4000, "stack": 4000, "bets": [1], "raises": []}


def write(path, text):
    path.write_bytes(gzip.compress(text.encode()) if path.suffix == ".gz" else text.encode())


def shown(language, mark):
    """Write the manual's first block in this language that holds `mark`."""
    blocks = (m for page in PAGES for m in FENCED.finditer(page.read_text("utf-8")))
    text = next((m[2] for m in blocks if m[1] == language and mark in m[2]), None)
    return lambda path, _: write(path, text)


def game_of(words):
    if "--game" in words:
        return words[words.index("--game") + 1]
    return "doppelkopf" if "doppelkopf" in " ".join(words[:2]) else "tichu"


def a_run(path, words):
    """Training costs a compilation, so where weights will do, the pretrained ones stand in."""
    if {"--resume", "--config"} & {*words}:
        main(["train", "ppo", "--game", game_of(words), "--out", str(path), *SELF_PLAY.split()])
    else:
        path.mkdir(parents=True)
        save_agent(tichujax.load_agent("pretrained", game_of(words)), path / "weights.safetensors")


def logs(path, _):
    folder = path.with_suffix("")
    folder.mkdir(exist_ok=True)
    shutil.copy(RECORDS / "tichu.tch", folder)
    if path.suffix:
        shutil.make_archive(folder, "zip", folder)


def plays(path, _):
    write(path, "\n".join(json.dumps(card_play(played("tichu"), n, 0.9)) for n in range(4)))


def recorded(path, words):
    write(path, (RECORDS / f"{game_of(words)}.jsonl").read_text("utf-8"))


FILES = {  # the first pattern that fits a word counts; its group is the file's name
    r"(runs/[\w-]+)": a_run,
    r"(logs/|games/|games\.zip)": logs,
    r"(human_card_play\.jsonl\.gz)": plays,
    r"([\w-]+\.jsonl(?:\.gz)?)": recorded,
    r"(\w+\.phhs(?:\.gz)?)": lambda path, _: write(
        path, "".join(f"[{n}]{HAND}" for n in range(20))
    ),
    r"(spot\.json)": shown("json", '"ranges"'),
    r"(\w*spots\.json)": lambda path, _: write(path, json.dumps(SPOT | {"ranges": ["TT+", "AK"]})),
    r"(\w+\.toml)": shown("toml", "total_steps"),
    r".*cmd:node (bot\.js).*": shown("js", "protocol"),
    r".*(my_bots):.*": lambda path, _: write(path.with_suffix(".py"), BOTS),
    r"(my_games)(?:\.py)?": lambda path, _: write(path.with_suffix(".py"), GAMES),
}


def provide_files(words):
    """Make what the command reads, unless an earlier command has."""
    for flag, word in itertools.pairwise(words):
        if flag in ("--out", "--record") or ("auction" in words[1] and word == words[-1]):
            continue
        for pattern, make in FILES.items():
            if (fit := re.fullmatch(pattern, word)) and not Path(fit[1]).exists():
                make(Path(fit[1]), words)


# Running them


def python(argv, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.StringIO())  # a game ends at the first question
    match argv:
        case ["-m", "tichujax", *rest]:
            main(rest)
        case ["-c", program]:
            exec(program, {})
        case ["-m", module, *rest]:
            monkeypatch.setattr(sys, "argv", [module, *rest])
            runpy.run_module(module, run_name="__main__")
        case [script, *_]:
            monkeypatch.setattr(sys, "argv", argv)
            runpy.run_path(str(ROOT / script), run_name="__main__")


@pytest.fixture
def new_user(tmp_path, tmp_path_factory, monkeypatch, registries):
    """An empty folder, and the default cache in a temporary place that all pages share."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr("uvicorn.Server.run", lambda *_: None)  # `serve` starts up, and ends
    monkeypatch.setattr(sys, "setswitchinterval", lambda _: None)
    cache = tmp_path_factory.getbasetemp()
    monkeypatch.setattr(platformdirs, "user_cache_path", lambda *_, **__: cache)
    monkeypatch.setenv("XDG_CACHE_HOME", str(cache))
    monkeypatch.delenv("JAX_COMPILATION_CACHE_DIR")
    monkeypatch.setenv("JAX_DISABLE_MOST_OPTIMIZATIONS", "1")
    before = dict(jax.config.values)
    jax.config.update("jax_compilation_cache_dir", None)
    jax.config.update("jax_disable_most_optimizations", True)
    yield
    for name, value in before.items():
        if jax.config.values[name] != value:
            jax.config.update(name, value)
    compilation_cache.reset_cache()
    for module in ("my_bots", "my_games"):
        sys.modules.pop(module, None)


COMMANDS = {page.name: found for page in PAGES if (found := commands_in(page.read_text("utf-8")))}


def test_commands_are_found_in_order_and_output_is_not_taken_for_one():
    text = (
        "Try\n\n    tichujax eval 'a b' \\\n        c  # why\n\nwhich prints\n\n    error: no\n\n"
        "```python\nif x:\n\n    print (1)\n```\n```sh\npip install . && make all\n```\n"
    )
    assert commands_in(text) == [["tichujax", "eval", "a b", "c"], ["make", "all"]]
    with pytest.raises(AssertionError, match="unknown command: make all"):
        shrunk(["make", "all"])


@pytest.mark.parametrize("page", COMMANDS)
def test_each_command_of_a_page_has_a_small_size(page):
    assert all(map(shrunk, COMMANDS[page]))


@pytest.mark.slow
@pytest.mark.parametrize("page", COMMANDS)
def test_the_commands_of_a_page_run(page, new_user, monkeypatch):
    if "cmd:node" in str(COMMANDS[page]) and not shutil.which("node"):
        pytest.skip("this page starts a bot with node, which is not installed")
    failures = []
    for words in COMMANDS[page]:
        print(f"$ {shlex.join(words)}", file=sys.stderr)
        try:
            provide_files(words)
            python(shrunk(words), monkeypatch)
        except SystemExit as stop:
            failures += [f"{shlex.join(words)}\nexit status {stop.code}"] if stop.code else []
        except Exception:
            failures.append(f"{shlex.join(words)}\n{traceback.format_exc()}")
    assert not failures, "\n\n".join(failures)
