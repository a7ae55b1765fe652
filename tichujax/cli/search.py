"""`tichujax search AGENT`: what search adds to an agent, against its thinking time."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated

from tyro.conf import Positional, arg

from tichujax import load_agent, make
from tichujax.agents import with_search
from tichujax.agents.search.agent import named_search
from tichujax.arena import evaluate
from tichujax.arena.deals import check_deals
from tichujax.arena.players.loading import baseline
from tichujax.arena.timing.speed import thinking_time
from tichujax.cli.terminal import parse
from tichujax.compute.devices import use_a_device_for_each_core
from tichujax.play.opinion import check_resample
from tichujax.support.errors import printable
from tichujax.support.settings import check_seed


@dataclass(frozen=True)
class Flags:
    """Play an agent with search against the same agent without, and time its thinking."""

    agent: Annotated[Positional[str | None], arg(metavar="AGENT")] = None
    """The agent that proposes moves and plays them out; by default rule, or else random."""
    game: str = "tichu"
    """The game's id."""
    samples: tuple[int, ...] = (4, 16, 64)
    """How many deals it imagines; a line is measured for each number."""
    candidates: int = 6
    """How many moves it tries."""
    depth: int | None = None
    """Stop a playout after this many moves, and ask the agent's critic."""
    caution: float = 1.5
    """By how many standard errors a move must beat the agent's own."""
    min_probability: float = 0.02
    """Moves that a trained agent rates lower are not tried."""
    strong: Annotated[tuple[str, ...] | None, arg(metavar="[NAME=VALUE ...]")] = None
    """Measure AGENT+search with these options, or none, in place of the five flags above."""
    deals: int = 200
    """How many duplicate deals each line plays."""
    seed: int = 0
    """For the deals."""


def main(argv: Sequence[str]) -> None:
    flags = parse(Flags, argv, "search")
    use_a_device_for_each_core()
    env = make(flags.game)
    check_resample(env, "search")
    name = baseline(env) if flags.agent is None else flags.agent
    policy = load_agent(name, env)
    check_deals(flags.deals)
    check_seed(flags.seed)
    searchers = [
        with_search(
            policy,
            env,
            samples=samples,
            candidates=flags.candidates,
            depth=flags.depth,
            caution=flags.caution,
            min_probability=flags.min_probability,
        )
        for samples in (flags.samples if flags.strong is None else ())
    ]
    if flags.strong is not None:
        searchers = [named_search(policy, env, ",".join(flags.strong))]
    print(f"search against plain {printable(name)} in {env.full_id}, with 95% intervals")
    print("samples  CPU-ms a decision  points a round       games won   rounds", flush=True)
    for searcher in searchers:
        seconds = thinking_time(env, searcher, flags.seed)
        result = evaluate(env, searcher, policy, flags.deals, flags.seed)
        points = f"{result.mean:+.2f} ± {result.ci95:.2f}"
        won = f"{result.win_rate:.1%} ± {result.win_rate_ci95:.1%}"
        row = f"{searcher.samples:7}{1000 * seconds:19.1f}{points:>16}{won:>16}{result.rounds:9,}"
        print(row, flush=True)
