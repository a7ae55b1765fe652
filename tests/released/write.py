"""Write the fixtures with a released commit, never with the working tree:

    mkdir /tmp/release && git archive bd23ad0 | tar -x -C /tmp/release
    PYTHONPATH=/tmp/release python tests/released/write.py NEW_FOLDER

A later release adds a folder of its own. What an earlier one wrote stays as it is.
"""

import json
import os
import shutil
import signal
import sys
import tempfile
from pathlib import Path

import jax
import numpy as np
import positions

import tichujax
from tichujax import learn, records
from tichujax.agents import save_agent
from tichujax.agents.flax import nnx
from tichujax.agents.networks.default import PolicyNetwork
from tichujax.agents.policy import NetworkAgent
from tichujax.cli import main

HIDDEN = (6, 4)
SMALL = {"hidden": HIDDEN, "critic_hidden": (4,), "num_envs": 8, "minibatch_size": 32}
# These add the pool of older opponents and the KL term's anchor to a checkpoint.
EXTRAS = {"older_opponents": 0.5, "kl": 0.1, "init": "start.safetensors"}
CONFIGS = [
    learn.PPOConfig(game="tichu", total_steps=6000, evals=0, **SMALL, **EXTRAS),
    learn.DQNConfig(
        game="wizard:round=2", total_steps=3600, memory=12, evals=2, eval_deals=8, **SMALL, **EXTRAS
    ),
    learn.DMCConfig(game="doppelkopf", total_steps=3600, memory=56, evals=0, **SMALL),
    learn.BCConfig(game="wizard:round=2", hidden=HIDDEN, games=64, epochs=5, evals=0),
]
WIZARD_PAPER = "--runs 1 --episodes 1 --games 32 --deals 2 --samples 2 --evaluator-rounds 2048"
DOPPELKOPF_PAPER = "--rule-games 64 --batches 0 --deals 2"
ENTRANTS = ("lr-sep", "mlp-tog", "rbf-sep-mixed", "ngnet-tog-mixed")


def write_runs(config, out):
    """A run that is stopped, goes on and ends, and its folder as a kill on the way leaves it."""
    if config.init:
        env = tichujax.make(config.game)
        save_agent(NetworkAgent(PolicyNetwork(env, HIDDEN, nnx.Rngs(1)), env), config.init)

    def on_metrics(metrics):
        if metrics["iteration"] == 2:
            signal.raise_signal(signal.SIGINT)
        if metrics["iteration"] == 3:  # logged, but not yet in the checkpoint
            keep(config.name, out / config.name / "interrupted")

    try:
        learn.train(config, config.name, quiet=True, on_metrics=on_metrics)
    except KeyboardInterrupt:
        learn.resume(config.name, quiet=True, on_metrics=on_metrics)
    keep(config.name, out / config.name / "finished")


def keep(run, destination):
    shutil.copytree(run, destination, ignore=shutil.ignore_patterns("*.png", ".lock"))


def write_papers(out):
    out.mkdir()
    main(["wizard-paper", *WIZARD_PAPER.split(), "--ppo", "rule", "--out", "wizard"])
    for name in ENTRANTS:
        shutil.copy(f"wizard/agents/{name}.safetensors", out)
    main(["doppelkopf-paper", *DOPPELKOPF_PAPER.split(), "--ppo", "rule", "--out", "doppelkopf"])
    shutil.copy("doppelkopf/linear.safetensors", out)


def write_records(out):
    """The first table of each game."""
    out.mkdir()
    for name, game in positions.GAMES.items():
        actions = np.transpose(positions.played(name).actions)
        keys, players = positions.keys(positions.TABLES), ("Ana", "Björn", "Chen", "Dee")
        (record,) = records.record_games(tichujax.make(game), keys[:1], actions[:1], players)
        records.save(out / f"{name}.jsonl", record)
        if name == "tichu":
            records.save(out / "tichu.tch", record)


def write_expected(out):
    agents = [("pretrained", game, False) for game in ("tichu", "wizard", "doppelkopf")]
    agents += [("pretrained", "tichu", True), ("ppo/finished", "tichu", True)]
    for config in CONFIGS:
        game = config.game.partition(":")[0]
        agents += [(f"{config.name}/{run}", game, False) for run in ("finished", "interrupted")]
    agents += [(f"papers/{name}.safetensors", "wizard", False) for name in ENTRANTS]
    agents += [("papers/linear.safetensors", "doppelkopf", False)]

    digests = {name: positions.digests(name) for name in positions.GAMES}
    (out / "games.json").write_text(json.dumps(digests, indent=1) + "\n")
    with (out / "moves.jsonl").open("w") as file:
        for agent, game, sample in agents:
            found = positions.behaviour(out / agent if "/" in agent else agent, game, sample)
            print(json.dumps({"agent": agent, "game": game, "sample": sample} | found), file=file)


if __name__ == "__main__":
    print("writing with", Path(tichujax.__file__).parent)
    jax.config.update("jax_disable_most_optimizations", True)
    out = Path(sys.argv[1]).resolve()
    out.mkdir()
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        for config in CONFIGS:
            write_runs(config, out)
        write_papers(out / "papers")
        write_records(out / "records")
        write_expected(out)
