"""The training runs that an experiment keeps in its folder."""

import dataclasses
from pathlib import Path

from tichujax.learn.learner import Config, check_unchanged
from tichujax.learn.run.folder import RunFolder
from tichujax.learn.run.loop import Run, resume, train
from tichujax.support import folders


def finished(config: Config, path: Path) -> Run:
    """The run in this folder, started or taken up again."""
    folders.recover(path)
    folder = RunFolder(path)
    if not folder.config_file.exists():
        return train(config, path)
    saved = folder.read_config(type(config))
    # The whole folder may have been moved, and with it the run that this one started from.
    asked = dataclasses.replace(config, init=saved.init, network=config.network or saved.network)
    check_unchanged(saved, asked, path)
    return resume(path, **{config.length_setting: getattr(config, config.length_setting)})
