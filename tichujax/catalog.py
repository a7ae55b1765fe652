"""The built-in games, networks, agents, learners and papers, by name.

This table is the only way in which a lower layer learns of a higher one. It imports nothing: an
entry is "module:name", which is imported when it is first asked for.
"""

from pathlib import Path

DEFAULT_GAME = "tichu"
ADVICE_GAME = "tichu_match"  # the game of a typed position, unless another is named

GAMES = {
    "tichu": "tichujax.games.tichu:Tichu",
    "tichu_simple": "tichujax.games.tichu:TichuSimple",
    "tichu_match": "tichujax.games.tichu:TichuMatch",
    "threechu": "tichujax.games.threechu:Threechu",
    "tientsin": "tichujax.games.tientsin:Tientsin",
    "wizard": "tichujax.games.wizard:Wizard",
    "doppelkopf": "tichujax.games.doppelkopf:Doppelkopf",
    "doppelkopf_simple": "tichujax.games.doppelkopf:DoppelkopfSimple",
    "holdem": "tichujax.games.holdem:Holdem",
    "doudizhu": "tichujax.games.doudizhu:DouDizhu",
    "doudizhu_simple": "tichujax.games.doudizhu:DouDizhuSimple",
    "kuhn": "tichujax.games.poker:Kuhn",
    "leduc": "tichujax.games.poker:Leduc",
    "nolimit_leduc": "tichujax.games.poker:NoLimitLeduc",
}

# A user's game may take any of our other ids, and then replaces ours.
RESERVED_GAMES = (
    "tichu",
    "tichu_simple",
    "tichu_match",
    "wizard",
    "doppelkopf",
    "doppelkopf_simple",
)

GAMES_FOLDER = Path(__file__).parent / "games"  # each game's `recipes` hold files for `--config`

LOG_FORMATS = {
    "tch": "tichujax.games.tichu.logs:Tch",
    "card_play": "tichujax.games.tichu.logs:CardPlay",
    "phh": "tichujax.games.holdem.phh:Phh",
    "phhs": "tichujax.games.holdem.phh:Phhs",
}

NETWORKS = {
    "default": "tichujax.agents.networks.default:PolicyNetwork",
    "mlp": "tichujax.agents.networks.examples:ObservationMLP",
    "lstm": "tichujax.agents.networks.examples:RecurrentLSTM",
    "gru": "tichujax.agents.networks.examples:HistoryGRU",
    "transformer": "tichujax.agents.networks.examples:HistoryTransformer",
    "tactical": "tichujax.agents.networks.default:TacticalNetwork",
    "deep": "tichujax.agents.networks.deep:DeepNetwork",
    "doudizhu": "tichujax.games.doudizhu.network:DouDizhuNetwork",
    "sided": "tichujax.games.doppelkopf.network:SidedNetwork",
    "douzero": "tichujax.papers.douzero.network:DouZeroNetwork",
    "douzero_paper": "tichujax.papers.douzero.network:PaperSize",
}

# A user's network may take the other names, as it could in 0.1.0, and then replaces ours.
RESERVED_NETWORKS = NETWORKS.keys() - {"lstm", "deep"}

# For each name of `tichujax train NAME`: its config class, and its line in the help.
LEARNERS = {
    "ppo": ("tichujax.learn.ppo:PPOConfig", "self-play with proximal policy optimisation"),
    "dqn": ("tichujax.learn.dqn:DQNConfig", "self-play with double deep Q-learning"),
    "dmc": ("tichujax.learn.dmc:DMCConfig", "self-play with Deep Monte Carlo"),
    "bc": ("tichujax.learn.bc:BCConfig", "behavioural cloning of logs, records or an agent"),
    "distill": (
        "tichujax.learn.distill:DistillConfig",
        "distillation of a teacher's policy and values",
    ),
    "nfsp": (
        "tichujax.learn.nfsp:NFSPConfig",
        "neural fictitious self-play, which seeks an equilibrium",
    ),
    "league": (
        "tichujax.learn.league:LeagueConfig",
        "a growing population: fictitious play, co-play or PSRO",
    ),
    "douzero": (
        "tichujax.papers.douzero.learner:DouZeroConfig",
        "DouZero for DouDizhu, as in its paper",
    ),
    "deltadou": (
        "tichujax.papers.deltadou.learner:DeltaDouConfig",
        "self-play with DeltaDou's tree search",
    ),
}

# For each paper's command: the dataclass of its flags, and its line in the help.
PAPERS = {
    "thesis": (
        "tichujax.papers.thesis:ThesisConfig",
        "Tichu: compare DQN and PPO, with and without cloning",
    ),
    "thesis transfer": (
        "tichujax.papers.transfer:TransferExperiment",
        "compare PPO, DQN and PPO from Tichu's weights in our card games",
    ),
    "wizard-paper": (
        "tichujax.papers.wizard.experiment:WizardPaper",
        "Wizard: compare four bid estimators with each other and PPO",
    ),
    "doppelkopf-paper": (
        "tichujax.papers.doppelkopf.experiment:DoppelkopfPaper",
        "Doppelkopf: fit a linear agent, and play PPO against it",
    ),
    "doudizhu-paper": (
        "tichujax.papers.douzero.experiment:DouDizhuPaper",
        "DouDizhu: train DouZero and DeltaDou, and measure them",
    ),
    "deepstack-paper": (
        "tichujax.papers.poker.deepstack.experiment:DeepStackPaper",
        "poker: train DeepStack's networks, and measure its re-solving",
    ),
    "libratus-paper": (
        "tichujax.papers.poker.libratus.experiment:LibratusPaper",
        "poker: train Libratus's blueprints, and measure safe solving",
    ),
    "pluribus-paper": (
        "tichujax.papers.poker.pluribus.experiment:PluribusPaper",
        "poker: train Pluribus's blueprints, and measure its search",
    ),
}

# For each format of an agent's file: the function (path, env) that reads it.
AGENT_FORMATS = {
    "weights": "tichujax.agents.policy:read_weights",
    "pool": "tichujax.learn.league:read_pool",
    "strategy": "tichujax.agents.table:read_table",
    "wizard-paper agent": "tichujax.papers.wizard.agent:read",
    "doppelkopf-paper agent": "tichujax.papers.doppelkopf.agent:read",
    "deepstack agent": "tichujax.papers.poker.deepstack.agent:DeepStack.read",
    "libratus agent": "tichujax.papers.poker.libratus.agent:Libratus.read",
    "pluribus agent": "tichujax.papers.poker.pluribus.agent:Pluribus.read",
}

# The class of the agent "a | b", which loads its own members by name.
POOL = "tichujax.agents.pool:Pool"

# For each "+NAME" that a paper adds to an agent's name: the function (agent, env, **options).
AGENT_SUFFIXES = {"tree": "tichujax.papers.deltadou.search:with_tree"}

# The adapter through which the timing suite plays one game from Python.
PETTINGZOO_ADAPTER = "tichujax.adapters:pettingzoo_env"

# For each game too large for a tree: the function (env, policy) that makes its AIVAT estimator.
AIVAT_ESTIMATORS = {"holdem": "tichujax.papers.poker.aivat:estimator"}

# The papers' agents that ship with the package, the games that each plays, and their folder.
PAPER_AGENTS = {
    "deepstack": ("holdem", "nolimit_leduc"),
    "libratus": ("holdem", "nolimit_leduc"),
    "pluribus": ("holdem:players=6", "kuhn:players=3", "leduc:players=3"),
}
PAPER_WEIGHTS = Path(__file__).parent / "papers" / "poker" / "pretrained"
