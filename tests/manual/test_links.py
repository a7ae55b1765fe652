"""Every relative link in the README, the docs and the notebooks leads to a file and a heading."""

import json
import re
from collections import Counter
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest

ROOT = Path(__file__).parents[2]
PAGES = [
    ROOT / "README.md",
    *sorted(ROOT.glob("docs/**/*.md")),
    *sorted(ROOT.glob("notebooks/*.ipynb")),
]
FENCED = re.compile(r"^ *```.*?^ *```", re.MULTILINE | re.DOTALL)
CODE = re.compile(r"`[^`\n]*`|^ {4}.*", re.MULTILINE)
LINK = re.compile(r"""(?:\]\(|^\[[^]]+\]: +|\b(?:href|src)=")([^\s)"]+)""", re.MULTILINE)


def prose(page):
    text = page.read_text(encoding="utf-8")
    if page.suffix == ".ipynb":
        cells = [cell for cell in json.loads(text)["cells"] if cell["cell_type"] == "markdown"]
        text = "\n\n".join("".join(cell["source"]) for cell in cells)
    return FENCED.sub("", text)


def anchors(page):
    """As GitHub names the headings."""
    headings = re.findall(r"^#+ +(.*?) *$", prose(page), re.MULTILINE)
    texts = (re.sub(r"\]\(.*?\)", "", heading).lower() for heading in headings)
    names = Counter(re.sub(r"[^\w -]", "", text).replace(" ", "-") for text in texts)
    return {f"{name}-{n}" if n else name for name, count in names.items() for n in range(count)}


def dead_links(page):
    for link in LINK.findall(CODE.sub("", prose(page))):
        url = urlsplit(link)
        if url.scheme:
            continue
        target = page.parent / unquote(url.path) if url.path else page
        if not target.exists() or (url.fragment and unquote(url.fragment) not in anchors(target)):
            yield link


def test_dead_links_are_told_from_live_ones(tmp_path):
    (tmp_path / "b.md").write_text(
        "# A run's `folder`\n## Again\n## Again\n```sh\n# comment\n```\n"
    )
    live = ["b.md", "b.md#a-runs-folder", "b.md#again-1", "#top", "https://example.org/c.md"]
    dead = ["c.md", "b.md#again-2", "b.md#comment", "#again"]
    links = " ".join(f"[text]({link})" for link in live + dead)
    (tmp_path / "a.md").write_text(f"# Top\n{links} `table[i](code)`\n")
    assert list(dead_links(tmp_path / "a.md")) == dead


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_links_of_a_page_lead_somewhere(page):
    assert not list(dead_links(page))
