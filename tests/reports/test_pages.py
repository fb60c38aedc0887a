"""Pages as a browser shows them."""

from pathlib import Path

import numpy as np
import polars as pl
import pytest

import orework as ow

from . import samples

STORED = Path(__file__).parents[1] / "models" / "stored"


@pytest.fixture
def faults_in(faults_of, tmp_path):
    def look(results):
        faults = {}
        for name, result in results:
            ow.report(result, tmp_path / f"{name}.html")
            faults[name] = faults_of(tmp_path / f"{name}.html")
        assert faults
        return {name: found for name, found in faults.items() if found}

    return look


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("miner", samples.MINERS)
def test_awkward_names_stay_readable_text(miner, faults_in):
    assert faults_in(miner(samples.AWKWARD, "local")) == {}


@pytest.mark.filterwarnings("error")
def test_results_with_no_row_or_one_have_a_page(faults_in):
    assert faults_in(samples.of_nothing()) == {}


def test_saved_models_have_a_page(faults_in):
    assert faults_in((path.name, ow.load(path)) for path in STORED.iterdir()) == {}


def test_huge_results_make_small_pages(faults_in):
    random = np.random.default_rng(0)
    baskets = [np.flatnonzero(row).tolist() for row in random.random((400, 30)) < 0.5]
    rules = ow.association_rules(baskets, min_count=8, min_confidence=0)
    assert len(rules) > 500_000
    wide = pl.DataFrame(random.normal(size=(5000, 60)) * 10.0 ** np.linspace(-9, 12, 60))
    ends = random.integers(400, size=(2, 4900))
    ring = np.arange(200_000)
    results = {
        "rules": rules,
        "segments": ow.find_segments(wide, k=40, max_iter=2),
        "table": ow.extract(wide.with_columns(column_0=pl.lit("<" * 5000))),
        "hairball": ow.find_communities(pl.DataFrame(ends.T), epsilon=0.2),
        "triangles": ow.find_communities({"a": ring, "b": ring // 3 * 3 + (ring + 1) % 3}),
    }
    assert faults_in(results.items()) == {}


def test_the_browser_notices_each_kind_of_fault(faults_of, tmp_path):
    (tmp_path / "bad.html").write_text(
        '<img src="missing.png"><p style="width: 500px">wide</p><svg viewBox="0 0 300 90"'
        ' width="300"><text y="20">one</text><text y="22">two</text><text x="290" y="50">three'
        '</text><text y="80" font-size="5">four</text></svg>'
    )
    faults = " ".join(faults_of(tmp_path / "bad.html"))
    for fault in ["missing.png", "sideways", "code", "two | one", "cut off: three", "small: four"]:
        assert fault in faults
