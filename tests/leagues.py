"""The measurements of pools and leagues on the results page.

python -m tests.leagues cost --agent pretrained-small   # the CPU time of 16 members, and of one
python -m tests.leagues poker --out docs/psro.png       # PSRO beside NFSP and PPO
"""

import argparse
import tempfile
import time
from functools import partial
from pathlib import Path

import jax
from matplotlib.figure import Figure

import tichujax
from tichujax import arena, learn
from tichujax.agents import Pool

NETWORKS = {"hidden": (64, 64), "critic_hidden": (64, 64)}
PPO = NETWORKS | {"num_envs": 512, "minibatch_size": 1024}
PSRO = PPO | {"weighting": "nash", "from_scratch": True}
STAGES = {"kuhn": (10, 100_000), "leduc": (30, 400_000)}  # their number, and the steps of each


def least_seconds(jobs, repeats=3):
    """Each job's least CPU time. They take turns, after a first call that compiles."""

    def timed(job):
        began = time.process_time()
        job()
        return time.process_time() - began

    times = [[timed(job) for job in jobs] for _ in range(1 + repeats)]
    return [min(column) for column in zip(*times[1:], strict=True)]


def cost(flags):
    env = tichujax.make("tichu")
    agent, rule = tichujax.load_agent(flags.agent, env), tichujax.load_agent("rule", env)
    sides = agent, Pool([agent] * 16, env)

    def evaluation(side):
        return partial(arena.evaluate, env, rule, side, flags.deals)

    def training(side):
        learner = learn.PPOConfig(opponent=side, num_envs=flags.num_envs).settled().learner()
        carry = learner.start(None, learner.architecture)
        for _ in range(2):  # until the games are no longer all at the same stage
            carry, _ = learner.iterate(carry, 0, 0.0)
        return lambda: jax.block_until_ready(learner.iterate(carry, 0, 0.0))

    for job in (evaluation, training):
        one, pool = least_seconds([job(side) for side in sides])
        print(
            f"{job.__name__}: {one:.2f} s for one and {pool:.2f} s for 16: {pool / one:.2f} times"
        )


def poker(flags):
    figure = Figure(figsize=(9, 3.5), layout="constrained")
    for axes, (game, (stages, length)) in zip(figure.subplots(1, 2), STAGES.items(), strict=True):
        shared = {"game": game, "total_steps": stages * length, "evals": stages, "seed": flags.seed}
        psro = learn.LeagueConfig(stage_steps=length, table_deals=4096, **PSRO | shared)
        runs = {
            "PSRO": (psro, "exploitability_pool"),
            "NFSP": (learn.NFSPConfig(**shared), "exploitability"),
            "PPO, sampling": (learn.PPOConfig(**PPO | shared), "exploitability_sampling"),
        }
        for label, (config, name) in runs.items():
            with tempfile.TemporaryDirectory() as folder:
                metrics = learn.train(config, folder, quiet=True).metrics
            steps, found = zip(
                *((m["steps"] / 1e6, m[name]) for m in metrics if name in m), strict=True
            )
            print(game, label, *(f"{x:.3g}" for x in found), flush=True)
            axes.plot(steps, found, ".-", label=label)
        axes.set(title=game.title(), xlabel="million steps", ylabel="exploitability", yscale="log")
    axes.legend(frameon=False)
    figure.savefig(flags.out, dpi=90)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("measure", choices=["cost", "poker"])
    parser.add_argument("--agent", default="pretrained-small")
    parser.add_argument("--deals", type=int, default=5000)
    parser.add_argument("--num-envs", type=int, default=4096)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--out", type=Path, default="psro.png")
    given = parser.parse_args()
    {"cost": cost, "poker": poker}[given.measure](given)
