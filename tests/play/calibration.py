"""Measure how far the coach can be believed: `python -m tests.play.calibration --help`.

The agent plays rounds in all seats, and the coach reviews one seat of each. In the *own* rounds
that seat plays as the agent does, which gives the share of its decisions that are flagged. In the
*erring* rounds it often takes one of the agent's next likeliest moves, as a person might.

Some lessons of each round are drawn by lot. The best choice and the one that it is compared with
are played out again in many new deals, and their two values and their gap are set against the
coach's intervals. The seed and the sizes fix the whole sample. The intervals' widening, and the
margin for flagging the agent's own choice, are fitted with seed 0, so use another.
"""

import time
from dataclasses import dataclass

import jax
import numpy as np
import tyro

from tichujax.play.coach import Coach
from tichujax.play.estimates import Samples
from tichujax.play.opinion import opinion_of
from tichujax.play.remarks import Remark
from tichujax.play.steps import legal_actions, stepped

ERRING = 0.3  # of the decisions


@dataclass(frozen=True)
class Flags:
    seed: int = 1
    own_rounds: int = 100
    erring_rounds: int = 100
    positions: int = 3
    """Lessons of each round whose intervals are checked."""
    playouts: int = 4000
    """For each choice of such a lesson."""
    game: str = "tichu"
    agent: str = "pretrained"


def played_round(coach, random, errs):
    """Return the remarks on one seat of a new round."""
    env, policy = coach.search.env, coach.search.policy
    seat, remarks = int(random.integers(env.num_players)), []
    dialogue = env.notation.dialogue([f"Seat {n}" for n in range(env.num_players)])
    state = jax.device_get(env.reset(jax.random.key(random.integers(2**31))))
    while not state.terminated:
        action, *others = legal = legal_actions(env, state)
        if others:
            action, chances = opinion = opinion_of(policy, env, state)
            if state.current_player == seat:
                ranked = sorted(legal, key=lambda x: 0 if chances is None else -chances[x])
                if errs and random.random() < ERRING:
                    action = int(random.choice([x for x in ranked if x != action][:3]))
                where = 1, len(remarks) + 1, seat, state
                remarks.append(Remark(*where, action, *opinion, dialogue, "", 0.0))
        state = stepped(env, state, action)
    return remarks


def misses(coach, remark, lesson, playouts):
    """Return how far the reference is from two values and their gap, in units of the intervals."""
    best, other = lesson.choices[0], lesson.against
    coaching = coach.env.spec.coaching(remark.dialogue)
    samples = Samples(coach.search, coaching, remark.state, [best.plan, other.plan], seed=1)
    while len(samples.results[0]) < playouts:
        samples.add([0, 1])
    first, second = (results[:, 0].mean() for results in samples.results)
    found = np.array([best.value - first, other.value - second, other.gap - (first - second)])
    return abs(found) / [best.error, other.error, other.gap_error]


def measure(flags, coach=None):
    coach = coach or Coach(flags.game, flags.agent)
    flagged, missed, seconds = [], [], []
    for errs, count in enumerate((flags.own_rounds, flags.erring_rounds)):
        for number in range(count):
            random = np.random.default_rng([flags.seed, errs, number])
            remarks, start = played_round(coach, random, errs), time.process_time()
            lessons = list(coach.lessons(remarks))
            seconds.append(time.process_time() - start)
            flagged += [] if errs else [lesson.is_costly for lesson in lessons]
            sampled = [lesson for lesson in lessons if not lesson.is_exact and lesson.against]
            for place in random.permutation(len(sampled))[: flags.positions]:
                lesson = sampled[place]
                missed.append(misses(coach, remarks[lesson.move - 1], lesson, flags.playouts))
    return np.array(flagged), np.reshape(missed, (-1, 3)), seconds


def report(flagged, missed, seconds):
    held = missed <= 1
    print(f"flagged: {flagged.sum()} of the agent's own {len(flagged)} decisions")
    print(f"held: {held.sum()} of {held.size} intervals, in {len(held)} positions")
    print("  of which the best value {}, the other value {}, the gap {}".format(*held.sum(0)))
    if held.size:
        print(f"  {np.quantile(missed, 0.95):.2f} times their width would hold 95%")
    after = seconds[1:] or seconds  # The first review compiles.
    print(f"CPU-seconds a review: median {np.median(after):.1f}, most {max(after):.1f}")


if __name__ == "__main__":
    report(*measure(tyro.cli(Flags)))
