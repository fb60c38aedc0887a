"""The first Python example of each page runs, and every link leads somewhere."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]


@pytest.mark.parametrize(
    ("page", "result"),
    [
        ("README.md", "rules"),
        ("docs/baskets.md", "rules"),
        ("docs/recommender.md", "lists"),
        ("docs/communities.md", "found"),
        ("docs/segments.md", "found"),
        ("docs/actions.md", "rules"),
    ],
)
def test_the_first_example_finds_something(page, result, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    exec(re.search(r"```python\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)[1], names)
    assert len(names[result].table)


def test_links_lead_to_files():
    pages = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]
    links = [
        (page, link)
        for page in pages
        for link in re.findall(r"\]\(([\w./-]+)[#)]", page.read_text())
    ]
    assert links
    assert [link for page, link in links if not (page.parent / link).exists()] == []
