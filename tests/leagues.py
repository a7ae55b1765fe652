"""The measurements of pools and leagues on the results page.

python -m tests.leagues cost --agent pretrained-small   # the CPU time of 16 members, and of one
python -m tests.leagues poker --out docs/psro.png       # PSRO beside NFSP and PPO
python -m tests.leagues partners --clone runs/clone     # fictitious co-play beside self-play
"""

import argparse
import itertools
import time
from functools import partial
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

import tichujax
from tichujax import arena, learn
from tichujax.agents import Pool
from tichujax.papers.experiment import train_or_resume

NETWORKS = {"hidden": (64, 64), "critic_hidden": (64, 64)}
PPO = NETWORKS | {"num_envs": 512, "minibatch_size": 1024}
PSRO = PPO | {"weighting": "nash", "from_scratch": True}
LEAGUES = {
    "kuhn": PSRO | {"stage_steps": 400_000, "total_steps": 6_400_000, "table_deals": 4096},
    "leduc": PSRO | {"stage_steps": 300_000, "total_steps": 12_000_000, "table_deals": 2048},
}
LEAGUES["leduc"]["sample"] = True


def seconds(jobs):
    """Each job's CPU time, after a first call that compiles."""

    def timed(job):
        began = time.process_time()
        job()
        return time.process_time() - began

    return [timed(job) for job in jobs * 2][len(jobs) :]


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
        return lambda: [learner.iterate(carry, 0, 0.0) for _ in range(2)]

    for job in (evaluation, training):
        one, pool = seconds([job(side) for side in sides])
        print(
            f"{job.__name__}: {one:.2f} s for one and {pool:.2f} s for 16: {pool / one:.2f} times"
        )


def poker(flags):
    figure = Figure(figsize=(9, 3.5), layout="constrained")
    plots = dict(zip(LEAGUES, figure.subplots(1, 2), strict=True))
    methods = (
        ("PSRO", learn.LeagueConfig, "exploitability_pool"),
        ("NFSP", learn.NFSPConfig, "exploitability"),
        ("PPO", learn.PPOConfig, "exploitability_sampling"),
    )
    for (label, kind, name), (game, league) in itertools.product(methods, LEAGUES.items()):
        length = league["total_steps"]
        settings = {"game": game, "total_steps": length, "evals": length // league["stage_steps"]}
        settings |= {"PSRO": league, "PPO": PPO}.get(label, {})
        run = train_or_resume(kind(seed=flags.seed, **settings), flags.runs / f"{game}-{label}")
        steps, found = np.array([(m["steps"] / 1e6, m[name]) for m in run.metrics if name in m]).T
        print(f"{label} in {game}:", *(f"{x:.3g}" for x in found), flush=True)
        plots[game].semilogy(steps, found, ".-", label=label)
        plots[game].set(title=game.title(), xlabel="million steps", ylabel="exploitability")
    figure.axes[0].legend(frameon=False)
    figure.savefig(flags.out, dpi=90)


def partners(flags):
    """Score each seed's agent beside itself and two strangers, against two of `heuristic-v1`."""
    env, length = tichujax.make("tichu"), {"total_steps": flags.steps, "evals": 0}
    heuristic, clone = (tichujax.load_agent(name, env) for name in ("heuristic-v1", flags.clone))
    stages = {"co_play": True, "stage_steps": flags.steps // 6, "table_deals": 64}
    methods = {
        "co-play": partial(learn.LeagueConfig, **stages, **length),
        "self-play": partial(learn.PPOConfig, **length),
    }
    for label, config in methods.items():
        scores = []
        for seed in range(3):
            agent = train_or_resume(config(seed=seed), flags.runs / f"tichu-{label}-{seed}").agent
            teams = ([agent, partner] for partner in (agent, heuristic, clone))
            scores += [[arena.evaluate(env, x, heuristic, flags.deals, 2027).mean for x in teams]]
            print(
                label,
                "with itself, the heuristic and the clone:",
                np.round(scores[-1], 1),
                flush=True,
            )
        error = np.std(scores, 0, ddof=1) / np.sqrt(3) * 4.303  # Student's t for three seeds
        print(
            label,
            *(f"{x:+.1f} ± {e:.1f}" for x, e in zip(np.mean(scores, 0), error, strict=True)),
            flush=True,
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("measure", choices=["cost", "poker", "partners"])
    parser.add_argument("--clone", help="a run of train bc on human games")
    parser.add_argument("--steps", type=int, default=6_000_000)
    parser.add_argument("--agent", default="pretrained-small")
    parser.add_argument("--deals", type=int, default=5000)
    parser.add_argument("--num-envs", type=int, default=4096)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--runs", type=Path, default="runs/psro", help="they are resumed")
    parser.add_argument("--out", type=Path, default="psro.png")
    given = parser.parse_args()
    {"cost": cost, "poker": poker, "partners": partners}[given.measure](given)
