"""What a game tells the rest of the package about itself, besides its rules."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Protocol, Self, runtime_checkable

from jax import Array
from jax.tree_util import Partial

from tichujax.core.coaching import Coaching

# Each feature is an int8[num_moves]. A `Partial` computes them from a few words when it is called,
# which for many moves costs less than storing them in a rollout.
MoveFeatures = Sequence[Array] | Partial


@dataclass(frozen=True)
class BenchmarkProtocol:
    """What the benchmark plays in one game. Nothing under a protocol's name may ever change."""

    name: str
    rungs: tuple[str, ...]  # the frozen opponents, weakest first
    deals: int = 4096
    match_game: str | None = None  # the game in which whole matches are played
    match_rungs: tuple[str, ...] = ()
    match_deals: int = 0
    team_role: str | None = None  # the role in which an agent has a partner, if not in all
    earlier: "BenchmarkProtocol | None" = None  # the game's protocol before this one

    @property
    def anchor(self) -> str:
        """The opponent of mixed teams: the first pretrained agent, or else the top rung."""
        return "pretrained-v1" if "pretrained-v1" in self.rungs else self.rungs[-1]

    def shortened(self, deals: int) -> Self:
        """Return the protocol with this many deals, and its matches cut in proportion."""
        in_proportion = -(-self.match_deals * deals // self.deals)
        return replace(self, deals=deals, match_deals=in_proportion)


@dataclass(frozen=True, eq=False)
class GameSpec:
    """What learners, agents, the arena and the browser need to know about a game.

    A game sets it as its class attribute `spec`, so that none of them has to name the game.
    """

    title: str = ""
    """The name that people know the game by."""
    variants: Mapping[str, str] = field(default_factory=dict)
    """The ids that the browser's lobby offers under the title, each with its label."""

    network: str = "default"
    """The registered name of the network that learners train by default."""
    extends: str | None = None
    """The family whose `policy_view` this game's begins with, so that `--init` keeps its play."""
    tactics: Callable[[Any], tuple[Array, MoveFeatures]] | None = None
    """For the network `tactical`: gives further features of a state, and of each move."""
    seat_features: Callable[[Any], tuple[Array, Array]] | None = None
    """For its critic: gives features of the table, and of each seat from the mover on."""
    raw_features: Callable[[Any], Array] | None = None
    """For the network `deep`: gives plain facts of a state that the other features sum up."""
    feature_names: Callable[[], Mapping[str, tuple[str, ...]]] | None = None
    """For `input_names`: gives the names of the features in each of a network's `input_parts`."""

    pretrained: Path | None = None
    """The folder of the game's shipped weights. Its subfolder `beliefs` has those for search."""
    agents: Mapping[str, Callable[[Any], Any]] = field(default_factory=dict)
    """Hand-written agents besides the rule agent: by name, what makes one from the game."""
    unlisted_agents: tuple[str, ...] = ()
    """Those of `agents` that only serve measurements, which the browser's lobby leaves out."""
    search: Mapping[str, float | str] = field(default_factory=dict)
    """The settings of `+search` that were tuned for this game. `belief` names a shipped one."""
    search_by_network: Mapping[str, Mapping[str, float | str]] = field(default_factory=dict)
    """Settings that override `search` for one network's agents, by that network's name."""
    in_opening: Callable[[Any], Array] | None = None
    """Tells whether a state comes before the card play. Search skips it if `opening` is off."""
    playout_policy: Path | None = None
    """The weights of a small agent that makes the playouts' moves for a much larger one."""
    coaching: type[Coaching] = Coaching
    """What the coach knows of the game: which moves to weigh, and in what terms to explain them."""

    protocols: Mapping[str, BenchmarkProtocol] = field(default_factory=dict)
    """The benchmark's protocol for each full id that has one of its own."""
    rungs: tuple[str, ...] = ()
    """The frozen opponents in any other variant, if they are more than the baselines."""
    human_rates: Mapping[str, float] = field(default_factory=dict)
    """How often each of the game's events happens to one human player in one round."""
    peer: str | None = None
    """The most similar game in OpenSpiel, whose speed is compared with ours."""


@runtime_checkable
class Solvable(Protocol):
    """A game that solvers can enumerate: all seats see every move, and chance is only the deal."""

    @property
    def num_deals(self) -> int:
        """The number of deals. All are equally likely, so a likelier one is listed more often."""

    def nth_deal(self, number: Array) -> Any:
        """Return the first state of the deal with this number, counted from 0."""

    def private_cards(self, state: Any) -> Array:
        """Return an int[num_players] that numbers what each seat alone was shown at the deal."""

    def public_cards(self, state: Any) -> Array:
        """Return integers in any shape for what chance has shown to all seats so far."""
