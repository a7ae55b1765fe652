import shutil
from pathlib import Path

import pytest

from tests.learn.stub import CONFIG, Stub
from tichujax import learn
from tichujax.learn.runner import SelfPlayLearner

_COMPILED = {}


@pytest.fixture(autouse=True)
def _trace_once(monkeypatch):
    """Learners with equal settings share one compiled iteration, as when a run is resumed."""
    construct = SelfPlayLearner.__init__

    def sharing(learner, config, *args, **options):
        construct(learner, config, *args, **options)
        key = type(config), repr(config.settings())
        learner._compiled = _COMPILED.setdefault(key, learner._compiled)

    monkeypatch.setattr(SelfPlayLearner, "__init__", sharing)


@pytest.fixture
def stub(monkeypatch, tmp_path, tiny):
    """PPO's runs use the stub, draw an empty curve, and take place in an empty folder."""
    monkeypatch.setattr(learn.PPOConfig, "learner", lambda config: Stub(config))
    monkeypatch.setattr("tichujax.learn.run.folder.draw_curve", lambda path, *_: path.touch())
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def run(stub, tmp_path_factory):
    """The folder "run", with a finished run of the stub's six iterations."""
    original = tmp_path_factory.getbasetemp() / "stub-run"
    if not original.exists():
        learn.train(CONFIG, original, quiet=True)
    return Path(shutil.copytree(original, "run"))
