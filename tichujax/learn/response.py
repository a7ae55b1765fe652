"""An approximate best response: PPO is trained against one frozen agent, to bound its weakness."""

import os
from dataclasses import dataclass
from typing import Any

from tichujax.agents import Agent
from tichujax.agents.files import file_at
from tichujax.agents.loading import frozen_agent, weights_of
from tichujax.arena.deals import check_deals
from tichujax.arena.duplicate import lead
from tichujax.core import Env, make
from tichujax.learn.ppo import PPOConfig
from tichujax.learn.run.loop import Run, train
from tichujax.support import storage
from tichujax.support.errors import TichujaxError

BUDGET = 20_000_000  # steps

# At PPO's default rates, a trained network would first lose much of its strength.
_FINE_TUNING = {"learning_rate": 0.005, "entropy": 0.01, "weight_decay": 0.0}


@dataclass(frozen=True)
class Exploit:
    """The best response that was found. A longer run may find a better one."""

    lead: float  # its points a round, less the table's mean, which in a zero-sum game is 0
    ci95: float  # half the width of the 95% confidence interval
    rounds: int
    win_rate: float
    win_rate_ci95: float
    run: Run


def exploit(
    env: Env | str,
    agent: str | os.PathLike[str] | Agent,
    out: str | os.PathLike[str] | None = None,
    *,
    deals: int = 5000,
    from_scratch: bool = False,
    overwrite: bool = False,
    quiet: bool = False,
    **settings: Any,
) -> Exploit:
    """Train PPO against the agent, and evaluate the two on deals that training has not seen.

    `settings` are fields of `PPOConfig`. Unless `from_scratch` is set, training starts from the
    agent's own network, if its name leads to one.
    """
    check_deals(deals)
    config = response_config(env, agent, from_scratch, **settings)
    return evaluate_response(train(config, out, overwrite=overwrite, quiet=quiet), deals)


def response_config(
    env: Env | str, agent: str | os.PathLike[str] | Agent, from_scratch: bool, **settings: Any
) -> PPOConfig:
    """Return the config of a PPO run against the agent."""
    if agent is None or {"game", "opponent", "partner", "frozen_share"} & settings.keys():
        raise TichujaxError(
            "exploit takes a game and an agent, which is the opponent in every game"
        )
    config = PPOConfig(game=env, opponent=agent)  # type: ignore[arg-type]
    init = None if from_scratch else _network_of(config.opponent, make(env))
    start = _FINE_TUNING | {"init": init} if init else {}
    # The budget counts steps and not time, so more is learned from each rollout than by default.
    chosen: dict[str, Any] = {"total_steps": BUDGET, "keep": 0.5} | start | settings
    return PPOConfig(game=env, opponent=config.opponent, **chosen)


def evaluate_response(run: Run, deals: int) -> Exploit:
    """Play the run's agent against its frozen opponent, and return its lead."""
    config = run.config
    assert isinstance(config, PPOConfig)
    assert config.opponent is not None
    env = make(config.game)
    found = lead(env, run.agent, frozen_agent(config.opponent, env), deals, config.seed)
    return Exploit(found.mean, found.ci95, found.rounds, found.win_rate, found.win_rate_ci95, run)


def _network_of(name: object, env: Env) -> str | None:
    """Return the name without suffixes such as "+search", if it leads to a network's weights."""
    while isinstance(name, str) and name:
        if (path := weights_of(name, env)).exists():
            return name if storage.holds(file_at(path), "weights") else None
        name = name.rpartition("+")[0]
    return None
