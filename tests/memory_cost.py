"""Time what memory costs in Tichu, in an evaluation and in PPO: `python -m tests.memory_cost`."""

import time
from dataclasses import dataclass

import jax
import jax.numpy as jnp

import tichujax
from tichujax import arena, learn

ENV = tichujax.make("tichu")
REPEATS = 3


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Carrying:
    """Plays as its agent does, and carries 128 floats for each seat, as the network lstm does."""

    agent: object

    def initial_memory(self, key):
        return jnp.zeros(128)

    def act(self, key, state, memory):
        action = self.agent.act(key, state)
        return action, 0.5 * memory + action


def cpu_seconds(jobs):
    """The least CPU time of each job. They take turns, after a first call that compiles."""

    def timed(job):
        began = time.process_time()
        job()
        return time.process_time() - began

    times = [[timed(job) for job in jobs] for _ in range(1 + REPEATS)]
    return [min(column) for column in zip(*times[1:], strict=True)]


def evaluation(name, deals):
    agent = tichujax.load_agent(name, ENV)
    sides = agent, Carrying(agent)
    plain, carrying = cpu_seconds([lambda x=x: arena.evaluate(ENV, x, x, deals) for x in sides])
    print(f"{name}: {plain:.2f} CPU-seconds; with memory in all seats {carrying / plain - 1:+.1%}")


def training(network):
    learner = learn.PPOConfig(network=network).settled().learner()
    carry, steps = jax.device_get(learner.start(None, learner.architecture)), []

    def iterate():
        nonlocal carry
        carry, metrics = learner.iterate(carry, 0, 0.0)
        steps.append(metrics["steps"])

    (seconds,) = cpu_seconds([iterate])
    print(f"PPO with {network}: {steps[-1] / seconds:,.0f} steps a CPU-second")


if __name__ == "__main__":
    evaluation("rule", 2048)
    evaluation("pretrained-v3", 1024)
    for network in ("tactical", "mlp", "lstm"):
        training(network)
