"""`--report` on every command, and the demo."""

import re
from pathlib import Path

import polars as pl
import pytest
from typer.testing import CliRunner

import orework as ow
from orework.cli import app
from orework.demo import checks, shop

BASKETS = "orders.csv --basket order --item item"
CHANGE = "plans.csv --target left --undesired yes --desired no --flexible plan --min-count 1"


@pytest.fixture(autouse=True)
def among_small_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("orders.csv").write_text("order,item\n1,jam\n1,tea\n2,jam\n2,tea\n3,tea\n4,oats\n")
    Path("ratings.txt").write_text("1,10,5\n1,20,5\n1,30,5\n2,10,5\n2,20,5\n3,30,1\n3,10,5\n")
    Path("graph.txt").write_text("1 2\n2 3\n1 3\n3 4\n")
    Path("plans.csv").write_text("plan,left\n" + "month,yes\n" * 9 + "year,no\n" * 9)


def run(line, status=0):
    done = CliRunner().invoke(app, line)
    assert done.exit_code == status, done.stderr
    return done


@pytest.mark.parametrize(
    ("line", "heading"),
    [
        (f"rules {BASKETS} --min-count 1", "frequent rules"),
        (f"itemsets {BASKETS} --min-count 1", "by size"),
        ("recommend ratings.txt", "Accuracy on new items"),
        ("recommend ratings.txt --users 2", "What is offered, and why"),
        ("recommend ratings.txt --evaluate --test-share 0.5", "Coverage"),
        ("communities graph.txt", "The network"),
        ("segments plans.csv -k 2", "sets each segment apart"),
        (f"actions {CHANGE}", "Before against after"),
        (f"actions {CHANGE} --validate plans.csv", "measured again"),
        ("extract orders.csv", "The first rows"),
        ("hadoop apriori graph.txt out 2 0.2 --no-leading-id", "Apriori"),
        ("hadoop itemcf ratings.txt a b c d e", "The first rows"),
        ("hadoop pscan graph.txt out", "The network"),
        ("hadoop adjacency graph.txt out.txt", "The first rows"),
        (f"hadoop actionrules {CHANGE} out --splits 1 --min-confidence 0.5", "Before against"),
    ],
)
def test_every_command_writes_its_page(line, heading):
    run(f"{line} --report page.html")
    assert heading in "".join(re.findall("<h2>.*</h2>", Path("page.html").read_text()))


def test_apply_writes_a_page():
    run(f"rules {BASKETS} --min-count 1 --save model")
    run(f"apply model {BASKETS} --report page.html")
    assert "“jam” is offered most" in Path("page.html").read_text()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--report page.pdf", "End it with .html"),
        ("--report page.html --summary ./page.html", "would be lost"),
        ("--report model/page.html --save model", "would be lost"),
        ("--report out.csv/page.html -o out.csv", "would be lost"),
        ("-o model/out.csv --save model", "would be lost"),
    ],
)
def test_outputs_are_checked_before_any_work(options, message):
    assert message in run(f"rules absent.csv {options}", status=2).stderr


def test_the_demo_finds_all_that_was_planted(faults_of):
    shown = run("demo").stdout
    assert "synthetic" in shown
    assert shown.count("  Found ") == 6
    folder = Path("orework-demo").resolve()
    links = re.findall(r'<a href="(.*?)"', (folder / "index.html").read_text())
    assert len(links) == 6
    for name in ["index.html", *links]:
        assert "ynthetic" in (folder / name).read_text()
        assert faults_of(folder / name) == []
    run(shown.split("Then try: orework ")[1])


def test_the_demo_replaces_only_its_own_files(monkeypatch):
    assert "would replace 'orders.csv'" in run("demo .", status=2).stderr
    assert Path("orders.csv").read_text().startswith("order,item")
    monkeypatch.setattr("orework.demo.tour._MINERS", {"actions": checks.actions})
    run("demo again")
    monkeypatch.setattr(checks, "_EFFECT_TOLERANCE", 0)
    assert "MISSED" in run("demo again", status=1).stdout
    assert "1 of the 2 commands" in Path("again/index.html").read_text()


@pytest.mark.parametrize(
    ("check", "table", "column"),
    [
        (checks.rules, "orders", "product"),
        (checks.recommend, "orders", "customer"),
        (checks.communities, "gifts", "receiver"),
        (checks.segments, "customers", "customer"),
        (checks.actions, "customers", "status"),
    ],
)
def test_a_check_passes_on_another_shop_and_fails_without_its_pattern(check, table, column):
    other = shop.generate(seed=1)
    assert check(other).passed
    shuffled = getattr(other, table).with_columns(pl.col(column).shuffle(0))
    assert not check(other._replace(**{table: shuffled})).passed


def test_several_results_share_a_page_under_a_title(faults_of):
    lines = {"data": "orders.csv", "basket": "order", "item": "item", "min_count": 1}
    results = [ow.association_rules(**lines), ow.frequent_itemsets(**lines)]
    ow.report(results, page := Path("page.html").resolve(), title="<b>Spring</b>")
    assert "<title>&lt;b&gt;Spring" in page.read_text()
    assert page.read_text().count("<article") == page.read_text().count("How this was made") == 2
    assert faults_of(page) == []


def test_an_output_that_is_named_twice_is_refused():
    assert "--output takes one value" in run(f"rules {BASKETS} -o a.csv -o b.csv", 2).stderr
