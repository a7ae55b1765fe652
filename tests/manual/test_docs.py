"""The documentation's examples run, and its tables agree with the code."""

import itertools
import re
from pathlib import Path

import pytest

import tichujax
from tichujax.games.tichu.actions import KIND

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^(<!-- not run -->\n+)?```python\n(.*?)^```", re.MULTILINE | re.DOTALL)


def read(page):
    return page.read_text(encoding="utf-8")


def examples(text):
    """The Python blocks, padded so that a traceback gives the page's line numbers."""
    blocks = (block for block in BLOCK.finditer(text) if not block[1])
    return ["\n" * text.count("\n", 0, block.start(2)) + block[2] for block in blocks]


def test_marked_blocks_and_other_languages_are_left_out():
    text = "```sh\na\n```\n<!-- not run -->\n```python\nb\n```\n```python\nc\n```\n"
    assert examples(text) == ["\n" * 8 + "c\n"]


@pytest.mark.slow
@pytest.mark.parametrize("page", [p for p in PAGES if examples(read(p))], ids=lambda p: p.name)
@pytest.mark.usefixtures("registries")
def test_the_examples_of_a_page_run_in_order(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text, names = read(page), {"__name__": "__main__"}
    for example in examples(text):
        exec(compile(example, str(page), "exec"), names)
    assert len(BLOCK.findall(text)) == text.count("```python"), "an indented block was missed"


def test_the_action_table_is_true():
    env, listed = tichujax.make("tichu"), []
    row = r"^\| (\d+)(?:–(\d+))? \| (\d+) \| .* \| `(.*)` \|$"
    for first, last, count, example in re.findall(row, read(ROOT / "docs/tichu.md"), re.MULTILINE):
        ids = range(int(first), int(last or first) + 1)
        assert len(ids) == int(count)
        assert env.parse_action(example) in ids
        assert ids[0] == 0 or KIND[ids[0]] != KIND[ids[0] - 1]
        listed += ids
    assert listed == list(range(env.num_actions))


def test_the_observation_table_is_true():
    listed, row = {}, r"^\| (`\w+`(?:, `\w+`)*) \| ([\d ×,]+|scalar) \|"
    section = re.split(r"^## .*[Oo]bservation$", read(ROOT / "docs/tichu.md"), flags=re.M)[1]
    for names, shapes in re.findall(row, section.split("\n## ")[0], re.MULTILINE):
        # A row gives one shape for all its fields, or one for each.
        listed.update(zip(re.findall(r"\w+", names), itertools.cycle(shapes.split(", "))))
    fields = tichujax.make("tichu").observation_fields.items()
    true = [(name, " × ".join(map(str, shape)) or "scalar") for name, shape in fields]
    assert list(listed.items()) == true
