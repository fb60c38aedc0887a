"""`analyze`: its findings, its folder, and its look-up page in a real browser."""

import shlex
from datetime import date
from pathlib import Path

import openpyxl
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from typer.testing import CliRunner

import orework as ow
from orework.analysis import result
from orework.analysis.profiles import make_profiles
from orework.cli import app
from orework.demo.export import ROLES, export
from orework.demo.review import review
from orework.demo.shop import generate
from tests.reports.samples import AWKWARD

LINES = export(generate(seed=1), seed=1)
SMALL = LINES.filter(pl.col("customer") < "C1400")
BASKETS = {"basket": "order", "item": "product"}
# Two of the commonest products get names that would run as code, and the customers have addresses.
SCRIPT, IMAGE = AWKWARD[:2]
HOSTILE = SMALL.with_columns(
    pl.col("product").replace({"coffee": SCRIPT, "filters": IMAGE, "milk": "<!--<script>"}),
    customer=pl.col("customer").replace("C1002", "c1001") + "<b>@example.com",
)


@pytest.fixture(scope="module")
def hostile(tmp_path_factory):
    folder = tmp_path_factory.mktemp("analysis") / "review"
    (found := ow.analyze(HOSTILE, **ROLES, by="region")).write(folder, title=IMAGE)
    return found, folder


def test_it_finds_what_was_planted_and_adds_up_the_money():
    found, check = review(LINES)
    assert check.passed, check.found
    revenue = dict(found.table["part", "revenue"].rows())
    [rule] = found.rules.preview(1).rows(named=True)
    sold = LINES.filter(pl.col("quantity") > 0).with_columns(
        money=pl.col("quantity") * pl.col("price")
    )
    own = sold.filter(pl.col("product").is_in(products := rule["antecedent"] + rule["consequent"]))
    whole = own.filter(pl.col("product").n_unique().over("order") == len(products))
    assert revenue["bundles"] == pytest.approx(whole["money"].sum())

    last_orders = sold.group_by("customer").agg(pl.max("date"))
    silent = last_orders.filter(pl.col("date") <= date(2024, 9, 30))["customer"]
    slipped = {*silent} & {*found.moves.table.filter(status="moved")["id"]}
    theirs = LINES.filter(pl.col("customer").is_in(slipped))
    assert revenue["moves"] == pytest.approx(theirs["quantity"].dot(theirs["price"]))


def test_shuffled_products_give_no_finding_about_products():
    found = ow.analyze(LINES.with_columns(pl.col("product").shuffle(0)), **ROLES, by="region")
    assert set(found.table["part"]) <= {"segments", "moves"}


def test_every_engine_gives_the_same_analysis(engine, hostile, tmp_path):
    whole, folder = hostile
    found = ow.analyze(ow.read_orders(HOSTILE, **ROLES, engine=engine), by="region")
    assert_frame_equal(found.table, whole.table)
    found.write(tmp_path / "review")
    for sheet in ("Customers", "Products", "Bundles"):
        ours, theirs = (
            pl.read_excel(each / "analysis.xlsx", sheet_name=sheet)
            for each in (tmp_path / "review", folder)
        )
        assert_frame_equal(ours, theirs)


def test_the_page_names_no_customer_and_the_private_files_say_so(hostile, faults_of):
    _, folder = hostile
    assert "example.com" not in (folder / "index.html").read_text()
    assert faults_of(folder / "index.html") == []
    assert "holds customers' ids" in (folder / "lookup.html").read_text()
    book = openpyxl.load_workbook(folder / "analysis.xlsx", read_only=True)
    assert "holds customers' ids" in book["About"]["B2"].value
    assert {"Bundles", "Trends", "Groups", "Families", "Segments", "Customers"} < {*book.sheetnames}
    kinds = {ow.load(path).KIND for path in folder.glob("*.model")}
    assert kinds == {"rules", "segments", "recommender"}


def test_the_look_up_works_offline_and_names_stay_text(hostile, browser):
    found, folder = hostile
    tab, events = browser.new_context(offline=True).new_page(), []
    for event in ("request", "pageerror", "console"):
        tab.on(event, events.append)
    tab.goto((folder / "lookup.html").as_uri())
    tab.fill("#search", "</TEXT></svg>")
    tab.click("#matches button")
    assert tab.inner_text("#answer h2") == SCRIPT
    assert f"{SCRIPT} → {IMAGE}" in tab.inner_text("#answer")
    assert "Family" in tab.inner_text("#answer")

    best = found.segments.table.top_k(1, by="spend")  # Their segment is sure to have bundles.
    customer, name = best["id", "name"].row(0)
    tab.fill("#search", customer)
    tab.press("#search", "Enter")
    offer = found.recommender.recommend(customer, n=1, reasons=True).table.row(0, named=True)
    for text in (customer, name, offer["item"], f"Because of {offer['reason']}", "this segment"):
        assert text in tab.inner_text("#answer")
    assert tab.evaluate("[window.ran, document.querySelector('img, b')]") == [None, None]
    assert len(events) == 1  # The page itself.


def test_the_look_up_keeps_the_largest_customers(hostile):
    found, _ = hostile
    profiles = make_profiles(found._shop, found._totals, found._parts, most=3)
    spend = HOSTILE.group_by("customer").agg(money=pl.col("quantity").dot("price"))
    assert profiles.customers["id"].to_list() == spend.top_k(3, by="money")["customer"].to_list()
    assert profiles.customer_count == len(spend)


def test_a_part_without_its_columns_is_skipped_with_the_option_that_adds_it(tmp_path):
    found = ow.analyze(SMALL, **BASKETS)
    assert (found.segments, found.recommender) == (None, None)
    assert found.skipped["segments"] == "To add it, pass customer= and time=."
    found.write(tmp_path / "baskets")
    assert "trends is skipped" in (tmp_path / "baskets/index.html").read_text()
    ow.analyze(SMALL, customer="customer", time="date").write(tmp_path / "buyers")
    assert (tmp_path / "buyers/segments.model").is_dir()
    with pytest.raises(ow.InputError, match="no column 'regoin'"):
        ow.analyze(SMALL, **BASKETS, by="regoin")


def test_an_excluded_item_is_in_no_part(hostile, tmp_path):
    assert hostile[0].fees["id"].to_list() == ["postage"]
    found = ow.analyze(SMALL, **ROLES, exclude="postage")
    assert_frame_equal(found.table, ow.analyze(SMALL.remove(product="postage"), **ROLES).table)
    found.write(tmp_path / "review")
    assert all("postage" not in page.read_text() for page in tmp_path.glob("review/*.html"))


def test_the_folder_appears_whole_and_replaces_only_an_analysis(tmp_path, monkeypatch):
    found, folder = ow.analyze(SMALL, **BASKETS), tmp_path / "review"
    with monkeypatch.context() as patch:
        patch.setattr(result, "write_sheets", lambda *_: Path("/dev/full").write_text("rows"))
        with pytest.raises(ow.OutputError, match="No space"):
            found.write(folder)
    assert not list(tmp_path.iterdir())
    found.write(folder)
    with pytest.raises(ow.OutputError, match="overwrite=True"):
        found.write(folder)
    found.write(folder, overwrite=True)
    (folder / "rules.model/notes.txt").write_text("mine")
    with pytest.raises(ow.OutputError, match="never replaced"):
        found.write(folder, overwrite=True)
    (site := tmp_path / "site").mkdir()
    (site / "index.html").write_text("mine")
    with pytest.raises(ow.OutputError, match="never replaced"):
        found.write(site, overwrite=True)


@pytest.mark.parametrize(
    "command", ["analyze", "rules", "itemsets", "communities", "segments", "recommend", "actions"]
)
def test_with_no_columns_a_command_proposes_a_line_that_works(command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {"order": "Invoice No", "product": "StockCode", "customer": "CustomerID"}
    table = generate(orders=2000).customers if command == "actions" else SMALL.rename(names)
    table.write_csv("my lines.csv")
    refused = CliRunner().invoke(app, [command, "my lines.csv"])
    assert refused.exit_code == 2
    assert [path.name for path in tmp_path.iterdir()] == ["my lines.csv"]
    done = CliRunner().invoke(app, shlex.split(refused.stderr.split("    orework ")[1]))
    assert done.exit_code == 0, done.stderr
