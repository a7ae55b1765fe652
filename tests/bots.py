"""Players and agents for Kuhn poker and its kin, and the programs of the documentation."""

import re
import shlex
import sys
from dataclasses import dataclass
from pathlib import Path

import jax.numpy as jnp

from tests.kuhn import FullKuhn

PAGE = (Path(__file__).parent.parent / "docs/evaluation.md").read_text(encoding="utf-8")
PYTHON_BOT = re.search(r"<!-- not run -->\n```python\n(.*?)```", PAGE, re.DOTALL)[1]
NODE_BOT = re.search(r"```js\n(.*?)```", PAGE, re.DOTALL)[1]


def program(folder, source):
    """The name of a program with this Python source."""
    (file := folder / "bot.py").write_text(source)
    return f"cmd:{shlex.join([sys.executable, '-S', str(file)])}"


class KingBets:
    """The same as FullKuhn's rule agent."""

    def choose(self, view):
        return int(view.observation[2])


def diarist(choose=lambda view: view.legal[-1]):
    """A player, and for each of its copies the list of its calls."""
    diaries = []

    class Diarist:
        diary = None

        def start(self, seat):
            if self.diary is None:
                diaries.append(diary := [])
                self.diary = diary
            self.diary.append(("start", seat))

        def see(self, seat, action):
            self.diary.append(("see", seat, action))

        def choose(self, view):
            self.diary.append(("choose", view.observation.tolist(), view.legal, view.scene))
            return choose(view)

        def close(self):
            self.diary.append(("close",))

    return Diarist(), diaries


@dataclass(frozen=True)
class Echo:
    """Repeats the oldest move in its history, or bets if that is empty."""

    env: object

    def act(self, key, state):
        return jnp.abs(self.env.history(state)[0, 1])


@dataclass(frozen=True)
class Unjitted(FullKuhn):
    """Its methods fail on NumPy's arrays."""

    def legal_action_mask(self, state):
        return state.bets.at[:].set(1)[:2] == 1

    def rounds_played(self, state):
        return state.terminated.at[...].get().astype(jnp.int32)
