"""Keeping a run on disk, and taking it up again.

Of several processes that train as one, all may read the folder, and only the leader writes.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

from tichujax.agents.networks.contract import blueprint_of
from tichujax.agents.weights import blueprint_in, notes_on, write_weights
from tichujax.compute import hosts
from tichujax.learn.learner import Learner, Metrics
from tichujax.learn.run.curve import draw_curve, draw_events
from tichujax.learn.run.folder import Position, RunFolder
from tichujax.learn.run.log import Log, read_history
from tichujax.learn.run.sizes import check_fits
from tichujax.support import folders, storage
from tichujax.support.errors import TichujaxError
from tichujax.support.settings import first_change


class Start(NamedTuple):
    """Where a process takes up a run."""

    carry: Any  # on the host
    position: Position
    history: list[Metrics]
    is_new: bool


def new_start(learner: Learner, folder: RunFolder) -> Start:
    folder.check_no_stranger()
    check_fits(learner)
    carry = learner.start(learner.initial_network(), learner.blueprint)
    return Start(hosts.gathered(carry), Position(), [], is_new=True)


def restored_start(learner: Learner, folder: RunFolder) -> Start:
    arrays, position, notes = folder.read_checkpoint()
    folder.check_no_stranger()
    env, history = learner.env, read_history(folder.metrics_file, position.iteration)
    if (found := notes["game_version"]) != env.version:
        raise TichujaxError(
            f"{folder.path} was trained on version {found} of {env.id}, "
            f"but this is version {env.version}"
        )
    stray = f"{folder.checkpoint_file} is another run's"
    if change := first_change(notes["settings"], learner.config.mark()):
        raise TichujaxError(f"{stray}: it was made with {change} as in config.json")
    # A checkpoint of version 0.1 notes no settings, so there is only this to tell it by.
    if any(e["iteration"] == position.iteration and e["steps"] != position.steps for e in history):
        raise TichujaxError(f"{stray}: metrics.jsonl has other steps for its iteration")
    template = check_fits(learner, blueprint_in(notes))
    carry = storage.restore(template, arrays, folder.checkpoint_file)
    return Start(carry, position, history, is_new=False)


class Saver:
    def __init__(
        self,
        learner: Learner,
        folder: RunFolder,
        history: list[Metrics],
        warn: Callable[[str], None],
    ) -> None:
        self.learner, self.folder, self.warn = learner, folder, warn
        self.log = Log(folder.metrics_file, history)

    @hosts.leader_only
    def take_over(self, start: Start) -> None:
        """The first change to the folder. A new run replaces an old one whole, or not at all."""
        folder = self.folder

        def replace() -> None:
            with folders.replacing(folder.path, folder.files()) as path:
                draft = RunFolder(path)
                draft.write_config(self.learner.config)
                self._write_checkpoint(draft, start.carry, start.position)
                write_weights(draft.weights_file, self.learner.agent(start.carry))

        folder.check_no_stranger()
        folders.sweep(folder.path, (file.name for file in folder.named_files()))
        if start.is_new:
            folders.insist(replace, f"{folder.path} is left as it was")
        elif lost := start.position.iteration - len(start.history):
            self.warn(
                f"{folder.metrics_file} has lost {lost:,} lines; the run goes on without them"
            )
        self._attempt(self._write_notes)

    @hosts.leader_only
    def save(self, carry: Any, position: Position, is_last: bool) -> None:
        def write() -> None:
            try:
                self._write_notes()
            finally:  # they matter less, so their failure must not cost a checkpoint
                self._write_checkpoint(self.folder, carry, position)
                write_weights(self.folder.weights_file, self.learner.agent(carry))

        if is_last:
            advice = f"once that is mended, --resume {self.folder.path} goes on from the last save"
            folders.insist(write, advice)
            self._attempt(self._draw, "--resume draws the plots again")
        else:
            self._attempt(write)

    def _attempt(self, write: Callable[[], None], then: str = "the next save tries again") -> None:
        try:
            write()
        except OSError as error:
            self.warn(f"{storage.complaint(error)}; {then}")

    def _write_notes(self) -> None:
        self.log.save()
        self.folder.write_config(self.learner.config)

    def _write_checkpoint(self, folder: RunFolder, carry: Any, position: Position) -> None:
        learner = self.learner
        notes = {"game_version": learner.env.version, "settings": learner.config.mark()}
        folder.write_checkpoint(
            carry, position, notes | notes_on(blueprint_of(learner.network(carry)))
        )

    def _draw(self) -> None:
        history, title = (
            self.log.history,
            f"{self.learner.config.name} on {self.learner.env.full_id}",
        )
        if history:
            draw_curve(self.folder.curve_file, history, title)
            if history[-1].get("events"):
                draw_events(self.folder.events_file, {title: history})
