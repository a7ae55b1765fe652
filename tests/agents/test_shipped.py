"""The agents that come with the package never change."""

import hashlib
from dataclasses import replace
from pathlib import Path

import pytest

import tichujax
from tichujax import TichujaxError
from tichujax.agents.loading import weights_of
from tichujax.games.wizard import Wizard

# A new file gets a line here: the first 16 digits of `sha256sum`. No line ever changes.
CHECKSUMS = {
    "doppelkopf-v1": "b48fea9fb21c97bd",
    "doppelkopf-v2": "e48356de83da75d9",
    "doudizhu-v1": "bedc3cb1c833e4e8",
    "doudizhu-v2": "dfb582628e62758a",
    "holdem-deepstack-v1": "4ea9cc5cda6ce467",
    "holdem-libratus-v1": "25ab4064c914cb3a",
    "holdem_6-pluribus-v1": "b7bc28652b188b26",
    "kuhn_3-pluribus-v1": "44adacb180663a2d",
    "leduc_3-pluribus-v1": "673b8aaadf747798",
    "nolimit_leduc-deepstack-v1": "181cba183c3c7671",
    "nolimit_leduc-libratus-v1": "9e486e7b47e96415",
    "threechu-v1": "9477689dc5252074",
    "tichu-v1": "5497045e53f764eb",
    "tichu-v2": "3bf1f361c7ff6c7d",
    "tichu-v3": "fe16bb23723f1618",
    "tichu-v4": "0ce7505dc1b7e20a",
    "tichu-pretrained-small-v1": "2f3141ec45e747d3",
    "tientsin-v1": "f092a7220baf6b48",
    "wizard-v1": "53e486d071918596",
}


def test_every_shipped_file_is_frozen():
    files = Path(tichujax.__file__).parent.glob("**/pretrained/*.safetensors")
    assert {f.stem: hashlib.sha256(f.read_bytes()).hexdigest()[:16] for f in files} == CHECKSUMS


def test_the_shipped_beliefs_are_frozen():
    files = Path(tichujax.__file__).parent.glob("**/beliefs/*")
    found = {f.stem: hashlib.sha256(f.read_bytes()).hexdigest()[:16] for f in files}
    assert found == {"tichu-v1": "42bed5913f8deefc", "tichu-v2": "1168cc1ccd1852eb"}


@pytest.mark.parametrize(
    ("name", "depth", "opening", "belief_width"),
    [
        ("pretrained+search", 8, False, 512),
        ("pretrained+search:opening=yes,belief=pretrained-v1", 8, True, 256),
        ("pretrained-v3+search", 20, True, 256),
        ("pretrained-v3+search:belief=pretrained", 20, True, 512),
    ],
)
def test_each_agent_searches_with_the_settings_of_its_network(name, depth, opening, belief_width):
    agent = tichujax.load_agent(name, "tichu")
    found = agent.depth, agent.opening, agent.belief.network.layers[0].out_features
    assert found == (depth, opening, belief_width)


def test_pretrained_is_the_newest_version_of_its_family(tmp_path, monkeypatch):
    for stem in ("wizard-v1", "wizard-v2", "wizard-v10", "wizard-small-v11", "wizard_5-v12"):
        (tmp_path / f"{stem}.safetensors").touch()
    monkeypatch.setattr(Wizard, "spec", replace(Wizard.spec, pretrained=tmp_path))
    env = tichujax.make("wizard:round=2")
    names = "pretrained", "pretrained-v1", "small-v11"
    stems = [weights_of(name, env).stem for name in names]
    assert stems == ["wizard-v10", "wizard-v1", "wizard-small-v11"]
    with pytest.raises(TichujaxError, match=r"unknown agent 'pretrained-v3'.*pretrained-v10"):
        tichujax.load_agent("pretrained-v3", env)
    with pytest.raises(TichujaxError, match="no pretrained agent for wizard:players=3"):
        tichujax.load_agent("pretrained", "wizard:players=3")
