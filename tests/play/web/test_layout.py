"""Nothing that matters is covered, at any of these sizes, in any game, with names of any length."""

import json
import re
from pathlib import Path

import pytest

from tests.chromium import browser  # noqa: F401
from tests.play.web.recorded import page_with, recording

pytestmark = pytest.mark.slow

SIZES = [(360, 560), (375, 553), (390, 720), (667, 331), (844, 390), (600, 900), (768, 1024)]
SIZES += [(1100, 770), (1366, 650), (1920, 1080)]
ROUNDS = {"tichu_match": 4, "wizard:players=6,round=10": 1, "wizard:players=3,round=20": 1}
ROUNDS |= {"holdem:players=6": 4, "doppelkopf": 1, "doudizhu": 2, "leduc": 2, "threechu": 3}
FAULTS = Path(__file__).with_name("faults.js").read_text()


def with_long_names(view):
    """Names as long as the server lets them be, without a place to break the line."""
    names = "|".join(seat["name"] for seat in view["seats"])
    return json.loads(re.sub(rf"\b({names})\b", lambda x: (x[0] * 7)[:20], json.dumps(view)))


def fullest(views):
    """For each kind of moment, the view with the most text, and that with the most cards laid."""

    def deeds(view):
        return view["tricks"][-1]["deeds"] if view["tricks"] else []

    def text(view):
        said = [seat["labels"] + seat["badges"] for seat in view["seats"]]
        news = [deed["outcome"] for deed in deeds(view)[-1:]]
        amount = view["choices"] and view["choices"]["amount"]
        return len(str([said, news, view["notes"], view["badges"], view["middle"], amount]))

    def cards(view):
        return max((len(deed["cards"]) for deed in deeds(view)), default=0), len(deeds(view))

    kinds = {}
    for view in views:
        choices = view["choices"] or {}
        tray = (
            *(bool(choices.get(x)) for x in ("slots", "amount")),
            len(choices.get("buttons", ())) > 4,
        )
        kinds.setdefault((bool(view["hands"]), bool(choices), tray), []).append(view)
    chosen = [max(alike, key=most) for alike in kinds.values() for most in (text, cards)]
    return [view for view in views if any(view is x for x in chosen)]


def hardest_views(game):
    _, recorded = recording(game, ROUNDS[game])
    views = fullest(recorded)
    if game == "tichu_match":
        assert all(x in json.dumps(views) for x in ("Grand Tichu", "Wish for a rank", "gave "))
        busy = next(x for x in recorded if x["choices"] and x["caption"] and x["declaration"])
        views.append(busy | {"bombs": [{"action": 0, "label": "Bomb of 5s"}]})  # every button
    return views + [with_long_names(view) for view in views]


@pytest.mark.parametrize("game", ROUNDS)
def test_nothing_is_covered_or_cut_off(browser, game):  # noqa: F811
    menu, views = recording(game, ROUNDS[game])[0], hardest_views(game)
    found = {}
    with page_with(browser, menu) as page:
        page.evaluate(f"(views) => {{ window.views = views; window.faults = {FAULTS} }}", views)
        for width, height in SIZES:
            page.set_viewport_size({"width": width, "height": height})
            faults = page.evaluate("views.map((view) => (hear(view), faults()))")
            page.get_by_role("button", name="Score").click()
            faults.append(page.evaluate("faults()"))
            page.get_by_role("button", name="Score").click()
            found |= {(width, height, n): x for n, x in enumerate(faults) if x}
    assert not found
