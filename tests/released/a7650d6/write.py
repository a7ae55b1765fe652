"""Write this folder's fixtures with the release, never with the working tree:

    mkdir release && git archive a7650d6 | tar -x -C release
    export JAX_COMPILATION_CACHE_DIR=compiled JAX_NUM_CPU_DEVICES=1
    export XLA_FLAGS=--xla_cpu_experimental_ynn_fusion_type=-reduce
    PYTHONPATH=release python tests/released/a7650d6/write.py NEW_FOLDER [PART ...]

The first variable turns off the trace cache of the release, and the flag a faulty fusion of jaxlib
0.10.2. Spots are only ever read, so spots.json is typed as the manual describes it.
"""

import contextlib
import json
import shutil
import signal
import sys
import tempfile
from functools import partial
from pathlib import Path
from unittest import mock

import jax
import numpy as np
import seeded
from safetensors.numpy import load_file
from starlette.testclient import TestClient

import tichujax
from tests.play.web.talking import open_table, seated
from tichujax import learn, records
from tichujax.agents import save_agent
from tichujax.agents.flax import nnx
from tichujax.agents.networks.registry import look_up
from tichujax.agents.policy import NetworkAgent
from tichujax.cli import main
from tichujax.papers.douzero.learner import DouZeroConfig
from tichujax.papers.progress import Progress
from tichujax.play.web.app import application
from tichujax.play.web.config import Folder
from tichujax.play.web.lobby import Lobby
from tichujax.play.web.menu import Menu

HIDDEN = (6, 4)
SMALL = {"hidden": HIDDEN, "critic_hidden": (4,), "num_envs": 4, "minibatch_size": 32, "evals": 0}
BUFFERED = SMALL | {"rollout_length": 32, "total_steps": 800, "memory": 64, "num_envs": 2}
RUNS = {
    "nfsp": learn.NFSPConfig(game="leduc", total_steps=64, reservoir=64, **SMALL),
    "match": learn.PPOConfig(  # which takes the tactical network
        game="tichu_match:target=200",
        total_steps=400,
        win_match=True,
        history=4,
        opponent="random",
        partner="random",
        frozen_share=0.5,
        explore=0.1,
        **SMALL | {"num_envs": 8},
    ),
    "douzero": DouZeroConfig(network="douzero:lstm=2", **BUFFERED),
}
NETWORKS = {  # and the game and the length of history for each
    "default": ("leduc", 0),
    "mlp": ("leduc", 0),
    "transformer": ("leduc", 3),
    "doudizhu": ("doudizhu_simple", 0),
    "sided": ("doppelkopf", 0),
    "tactical": ("doppelkopf", 0),
}
SHIPPED = {
    "doudizhu": ["pretrained-v1"],
    "doudizhu_simple": ["pretrained-v1"],
    "doppelkopf": ["pretrained-v2"],
    "tichu": ["pretrained-v2", "pretrained-v3", "heuristic-v1"],
}
SYSTEMS = {
    "nolimit_leduc": ["deepstack-v1+effort=0.1", "libratus-v1+effort=0.1"],
    "kuhn:players=3": ["pluribus-v1+blueprint"],
    "leduc:players=3": ["pluribus-v1+blueprint"],
    "holdem": ["libratus-v1+blueprint"],
    "holdem:players=6": ["pluribus-v1+blueprint"],
}
BELIEFS = {"weighing": "leduc", "dealing": "wizard:round=3"}
PAPERS = {
    "doppelkopf": "--rule-games 64 --batches 0 --deals 2 --ppo rule",
}
SUITE = "--game kuhn --other-games --learners --batch-sizes 8 --seconds 0.05 --minutes 0.35"


def note(file, **found):
    with (OUT / file).open("a") as lines:
        print(json.dumps(found), file=lines)


def note_moves(agent, game):
    """A name with a slash is a path in this folder."""
    found = seeded.behaviour(str(OUT / agent) if "/" in agent else agent, game)
    note("moves.jsonl", agent=agent, game=game, **found)


def place(name):
    (OUT / name).parent.mkdir(exist_ok=True)
    return OUT / name


def write_records():
    for game in seeded.GAMES:
        env = tichujax.make(game)
        actions = seeded.played(env)[2].T[:2]
        starts = seeded.keys(seeded.TABLES)[:2]
        records.save(place(f"records/{game}.jsonl"), records.record_games(env, starts, actions))
        note("games.jsonl", game=game, digests=seeded.course(game))


def write_strategy():
    main(["solve", "leduc", "--iterations", "20", "--out", str(place("agents/cfr.safetensors"))])
    note_moves("agents/cfr.safetensors", "leduc")


def write_transitions():
    rows = learn.collect_transitions("leduc", "random", games=8)
    learn.save_transitions(rows, OUT / "transitions.safetensors", "leduc")


def write_beliefs():
    for kind, game in BELIEFS.items():
        file = place(f"beliefs/{kind}.safetensors")
        main([*f"belief train rule --game {game} --games 16 --hidden 4 --out".split(), str(file)])
        note("beliefs.jsonl", belief=kind, game=game, deals=seeded.imagined(file, game))


def write_systems():
    """Each system's smallest agent, saved as a user would save it."""
    games = {
        "deepstack": "nolimit_leduc",
        "libratus": "nolimit_leduc",
        "pluribus": "kuhn:players=3",
    }
    for system, game in games.items():
        name = f"agents/{system}.safetensors"
        save_agent(tichujax.load_agent(system, tichujax.make(game)), place(name))
        note_moves(f"{name}+effort=0.1", game)


def write_shipped(agents):
    for game, names in agents.items():
        for name in names:
            note_moves(name, game)


def write_networks():
    """The weights are all random, since a new network's last layer is zero."""
    random = np.random.RandomState(0)
    for name, (game, history) in NETWORKS.items():
        env = tichujax.WithHistory(tichujax.make(game), history) if history else tichujax.make(game)
        kind, keywords = look_up(name, HIDDEN)
        network = nnx.eval_shape(
            partial(lambda k, e, w: k(e, rngs=nnx.Rngs(0), **w), kind, env, keywords)
        )
        network = jax.tree.map(lambda x: random.normal(0, 0.3, x.shape).astype(x.dtype), network)
        save_agent(NetworkAgent(network, env), place(f"agents/{name}.safetensors"))
        note_moves(f"agents/{name}.safetensors", game)


def write_run(name):
    """A run that is stopped after two iterations, and the last metrics that resuming it gives."""

    def stop(metrics):
        if metrics["iteration"] == 2:
            signal.raise_signal(signal.SIGINT)

    with contextlib.suppress(KeyboardInterrupt):
        learn.train(RUNS[name], name, quiet=True, on_metrics=stop)
    shutil.copytree(
        name, place(f"interrupted/{name}"), ignore=shutil.ignore_patterns("*.png", ".lock")
    )
    note("resumed.jsonl", run=name, metrics=learn.resume(name, quiet=True).metrics[2])
    note_moves(f"interrupted/{name}", RUNS[name].game)


def write_table():
    """A table at which a person has made one move."""
    (folder := OUT / "tables").mkdir()
    lobby = Lobby(Menu(("leduc",), ("random",)), Folder(folder), 1)
    with TestClient(application(lobby), "http://localhost") as client:
        link = open_table(client, "leduc", "Björn", "random")
        with seated(client, link) as seat:
            seat.due()
            seat.ask("move", line="call")
            assert seat.due()["choices"]
    (OUT / "table_link.txt").write_text(link + "\n")


def write_progress(paper):
    """An experiment's last save before its results, and digests of the agents that it gives."""
    write = Progress._write

    def write_and_keep(progress, file, arrays, finished):
        write(progress, file, arrays, finished)
        if not finished:
            shutil.copy(file, place(f"progress/{paper}.safetensors"))

    with mock.patch.object(Progress, "_write", write_and_keep):
        main([f"{paper}-paper", *PAPERS[paper].split(), "--out", paper])
    files = sorted(f for f in Path(paper).rglob("*.safetensors") if f.stem != "progress")
    agents = {
        f.relative_to(paper).as_posix(): sorted(map(seeded.digest, load_file(f).values()))
        for f in files
    }
    note("progress.jsonl", paper=paper, agents=agents)


def write_suite():
    main(["bench", "--suite", *SUITE.split(), "--out", str(OUT / "suite.json")])


PARTS = {
    "records": write_records,
    "strategy": write_strategy,
    "transitions": write_transitions,
    "table": write_table,
    "beliefs": write_beliefs,
    "systems": write_systems,
    "networks": write_networks,
    "shipped": partial(write_shipped, SHIPPED),
    "shipped_systems": partial(write_shipped, SYSTEMS),
    "suite": write_suite,
    **{name: partial(write_run, name) for name in RUNS},
    **{paper: partial(write_progress, paper) for paper in PAPERS},
}

if __name__ == "__main__":
    print("writing with", Path(tichujax.__file__).parent)
    jax.config.update("jax_disable_most_optimizations", True)
    OUT = Path(sys.argv[1]).resolve()
    OUT.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        for part in sys.argv[2:] or PARTS:
            print("writing", part, flush=True)
            PARTS[part]()
