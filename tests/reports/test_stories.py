"""What the pages say, and that it is true."""

import re
import subprocess
import sys
from html import unescape
from itertools import combinations, islice

import matplotlib
import numpy as np
import polars as pl
import pytest

import orework as ow
from orework.communities.params import WorkSizes
from orework.engine import Threads
from orework.engine.local import LocalEngine
from orework.reports import colors
from orework.reports.page import as_page
from tests.communities import stages

from . import samples


def story_of(result):
    return result._story()


def text_of(page):
    return " ".join(unescape(re.sub(r"<style.*?</style>|<[^>]*>", " ", page, flags=re.S)).split())


def chart_of(result, heading):
    [section] = [part for part in story_of(result).sections if heading in part.heading]
    return section.charts[0]


@pytest.mark.parametrize("miner", samples.MINERS)
def test_shards_do_not_change_a_page(miner):
    one, three = (miner(samples.PLAIN, LocalEngine(Threads(1), shards=n)) for n in (1, 3))
    for (name, whole), (_, sharded) in zip(one, three, strict=True):
        assert as_page(story_of(sharded)) == as_page(story_of(whole)), name


@pytest.mark.parametrize("miner", samples.MINERS)
def test_spark_tells_the_same_without_collecting_the_rows(miner, spark_engine):
    [(_, local)], [(_, spread)] = (
        islice(miner(samples.PLAIN, x), 1) for x in ("local", spark_engine)
    )
    assert text_of(as_page(story_of(spread))) == text_of(as_page(story_of(local)))
    assert "table" not in vars(spread)


def test_rules_are_grouped_in_families_that_a_staple_does_not_join():
    meals = [["pasta", "basil", "pesto"], ["rice", "nori"], ["soap"], ["tea"]]
    baskets = [[*meal, *["milk"] * (at % 2)] for meal in meals for at in range(40)]
    rules = ow.association_rules([*baskets, ["pasta"], ["rice"]], min_count=10)
    families = chart_of(rules, "2 groups").families
    assert {frozenset(family.names) for family in families} == set(map(frozenset, meals[:2]))
    assert story_of(rules).finding == (
        "100% of baskets with “basil” also hold “pesto”, against 25% of all baskets."
    )


def test_apriori_shows_candidates_against_survivors():
    baskets = [["a", "b"], ["a", "b"], ["a", "c"], ["c"], ["d"]]
    found = ow.frequent_itemsets(baskets, min_count=2, algorithm="apriori")
    rows = chart_of(found, "Apriori").rows
    assert [(tried.value, kept.value) for _, tried, kept in rows[:2]] == [(4, 3), (3, 1)]


def test_a_recommender_is_tested_as_evaluate_would_and_gives_reasons(tmp_path):
    lines = samples.orders(samples.PLAIN)
    model = ow.fit_recommender(lines, user="order", item="item", method="cosine")
    model.save(tmp_path / "model")
    lists = model.recommend(n=2)
    ours, popular = (bar.value for _, bar in chart_of(lists, "Accuracy").rows)
    expected = ow.evaluate_recommender(lines, user="order", item="item", method="cosine", n=2)
    assert [ours, popular] == pytest.approx(expected.table["ndcg"].to_list())
    assert ours > 1.5 * popular
    item = lists.table["item"][0]
    reason = f"User 0 {item} because of “{model.explain(0, item).table['item'][0]}”"
    assert reason in text_of(lists._repr_html_())
    assert reason in text_of(ow.load(tmp_path / "model")._repr_html_())


def test_a_recommender_that_is_no_better_than_popularity_says_so():
    seen = {"user": [1, 1, 2, 3, 4, 5], "item": ["jam", "tea", "tea", "oats", "oats", "oats"]}
    later = {"user": [2], "item": ["oats"]}
    found = ow.evaluate_recommender(seen, test=later, method="cosine", n=1)
    assert "are not clearly better than all-time best-sellers" in story_of(found).finding


def test_a_summary_graph_counts_the_links_between_communities(local_engine):
    found = ow.find_communities(
        samples.network(samples.PLAIN, 30, 15), epsilon=0.6, engine=local_engine
    )
    graph = chart_of(found, "linked")
    homes = dict(found.table["vertex", "community"].rows())
    ends = [(homes[a], homes[b]) for a, b, _ in found.similarities.rows()]
    expected = [sorted(pair) for pair in ends if None not in pair and min(pair) < max(pair) < 20]
    drawn = graph.edges.filter(pl.col("source") < 20)
    assert sorted(drawn.rows()) == sorted((*pair, 1) for pair in expected)
    assert graph.nodes["size"].to_list() == [15] * 20 + [1] * 8


@pytest.mark.parametrize("assign_all", [False, True])
def test_a_summary_graph_keeps_the_edges_of_a_supernode(assign_all):
    edges = samples.network(samples.PLAIN, 90, 5)
    star = pl.DataFrame({"column_0": "giant", "column_1": edges["column_0"].unique()})
    options = {"data": pl.concat([edges, star]), "epsilon": 0.6, "assign_all": assign_all}
    one, many = (
        stages.find(**options, engine=stages.sharded(n), sizes=WorkSizes(supernode_arcs=0))
        for n in (1, 8)
    )
    assert many._found.info.has_supernodes
    assert chart_of(many, "linked").edges.equals(chart_of(one, "linked").edges)


def test_the_map_keeps_segments_apart_and_outlives_its_file(tmp_path):
    samples.customers(samples.PLAIN).drop("left", "name 8").write_csv(tmp_path / "customers.csv")
    found = ow.find_segments(tmp_path / "customers.csv", k=3)
    chart = chart_of(found, "map")
    pins = np.array([complex(pin.x, pin.y) for pin in chart.pins])
    for segment, cloud in enumerate(chart.clouds[1:]):
        nearest = np.abs((cloud.x + 1j * cloud.y)[:, None] - pins).argmin(axis=1)
        assert nearest.tolist() == [segment] * 200
    (tmp_path / "customers.csv").unlink()
    assert len(chart_of(found, "map").pins) == 3


def test_an_action_is_a_sentence_with_intervals_and_a_caveat():
    left = ["yes"] * 50 + ["no"] * 50 + ["yes"] * 10 + ["no"] * 90
    table = {"plan": ["month"] * 100 + ["year"] * 100, "left": left}
    rules = ow.action_rules(table, **samples.CHANGE, flexible="plan")
    text = text_of(rules._repr_html_())
    assert "90% of cases with plan “year” have left “no”, against 50% with “month”." in text
    assert "Change plan from “month” to “year”." in text
    assert "40 more of 100 cases" in text
    assert "only an experiment" in text
    [(_, before, after)] = chart_of(rules, "Before").rows
    assert [*before.interval, *after.interval] == pytest.approx(
        [0.404, 0.596, 0.826, 0.945], abs=1e-3
    )


def test_a_page_accounts_for_its_input_but_not_for_where_that_is_kept(tmp_path):
    path = tmp_path / "orders.csv"
    path.write_text("Sales,,\n\norder,item,n\n1,tea,1\n1,jam,1\n2,tea,-1\n")
    rules = ow.association_rules(path, basket="order", item="item", quantity="n", min_count=1)
    rules.summary.notes.append("Read from postgresql://ann:hunter2@host/shop")
    ow.report(rules, tmp_path / "page.html")
    text = text_of((tmp_path / "page.html").read_text())
    for fact in ["from orders.csv", "rows read 3", "returns 1 row", "min_count 1"]:
        assert fact in text
    assert str(tmp_path) not in text
    assert "hunter2" not in text


@pytest.mark.parametrize("miner", samples.MINERS)
def test_a_notebook_shows_the_charts_of_the_page(miner):
    _, result = next(miner(samples.PLAIN, "local"))
    charts = re.findall(r"<svg.*?</svg>", result._repr_html_(), re.S)
    assert charts
    assert charts == re.findall(r"<svg.*?</svg>", as_page(story_of(result)), re.S)
    assert "<body" not in result._repr_html_()


def test_matplotlib_settings_are_neither_used_nor_changed():
    rules = ow.association_rules([["tea", "jam"], ["tea"]], min_count=1)
    plain = rules._repr_html_()
    with matplotlib.rc_context({"text.usetex": True, "font.size": 30, "savefig.bbox": "tight"}):
        before = matplotlib.rcParams.copy()
        assert rules._repr_html_() == plain
        assert dict.items(matplotlib.rcParams) == dict.items(before)


def test_matplotlib_loads_only_for_a_chart_and_picks_no_backend():
    script = """
import sys, orework as ow
rules = ow.association_rules([["tea", "jam"], ["tea"]], min_count=1)
repr(rules), ow.report
assert not {"matplotlib", "jinja2"} & set(sys.modules)
rules._repr_html_()
assert "matplotlib" in sys.modules and "matplotlib.pyplot" not in sys.modules
assert sys.modules["matplotlib"].get_backend(auto_select=False) is None
"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_bad_arguments_are_named_and_nothing_is_lost(tmp_path):
    (tmp_path / "in.html").write_text("order,item\n1,tea\n")
    result = ow.extract(tmp_path / "in.html")
    with pytest.raises(ow.OutputError, match="would change the input"):
        ow.report(result, tmp_path / "in.html")
    with pytest.raises(ow.OutputError, match=r"End it with \.html"):
        ow.report(result, tmp_path / "out.csv")
    with pytest.raises(ow.ParameterError, match="but got a DataFrame"):
        ow.report(result.table, tmp_path / "out.html")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["order,item\n1,tea\n"]


# How linear red, green and blue look without each kind of cone (Machado, Oliveira and Fernandes).
@pytest.mark.parametrize(
    "sight",
    [
        [[0.152, 1.053, -0.205], [0.115, 0.786, 0.099], [-0.004, -0.048, 1.052]],
        [[0.367, 0.861, -0.228], [0.280, 0.673, 0.047], [-0.012, 0.043, 0.969]],
        [[1.256, -0.077, -0.179], [-0.078, 0.931, 0.148], [0.005, 0.691, 0.304]],
    ],
)
def test_colours_differ_for_colour_blind_readers(sight):
    def seen(color):
        linear = np.array(matplotlib.colors.to_rgb(color)) ** 2.2
        return (np.array(sight) @ linear).clip(0, 1) ** (1 / 2.2)

    def least_gap(palette):
        return min(np.linalg.norm(seen(a) - seen(b)) for a, b in combinations(palette, 2))

    assert least_gap(colors.GROUPS) > 0.11  # The least gap in Okabe and Ito's own palette.
    assert least_gap(colors.AMOUNTS) > 0.12
