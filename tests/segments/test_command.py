"""`orework segments`, from its options to its files."""

from pathlib import Path

import polars as pl
import pytest
from polars.testing import assert_frame_equal
from typer.testing import CliRunner

import orework as ow
from orework.cli import app
from tests.segments.samples import customers, order_lines


@pytest.fixture(autouse=True)
def in_a_small_firm(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    customers(200).write_csv("customers.csv")
    Path("quotes.csv").write_text("who,premium\n0,100\n0,300\n")


def run(line, status=0):
    done = CliRunner().invoke(app, line)
    assert done.exit_code == status, done.stderr
    return done


def test_a_pipe_gets_the_members_and_a_person_the_segments():
    done = run("segments customers.csv --weight claims=2 --weight trade:Baker=5")
    found = ow.find_segments(customers(200), weights={"claims": 2, "trade:Baker": 5})
    assert_frame_equal(pl.read_csv(done.stdout.encode()), found.table)
    assert "silhouette" in done.stderr
    assert "description" in done.stderr


def test_every_output_and_apply():
    run(
        "segments customers.csv --init canopy --t1 5 --t2 4 --profile claims --related quotes.csv"
        " --on who -o stars.graphml --dump dump.txt --files out --save model"
    )
    assert "<graphml" in Path("stars.graphml").read_text()
    assert "quotes.premium" in Path("dump.txt").read_text()
    segments = pl.read_csv("out/segments.csv")
    assert segments["quotes.premium_mean"].drop_nulls().to_list() == [200]
    predicted = pl.read_csv(run("apply model customers.csv").stdout.encode())
    assert_frame_equal(predicted[:, :3], pl.read_csv("out/members.csv"))
    assert "claims_median" in predicted
    run("segments customers.csv --init out/centers.csv -o again.csv")


def test_order_lines_from_a_first_fit_to_their_moves():
    order_lines().write_csv("lines.csv")
    roles = "--customer who --time when --quantity units --price each --item item"
    first = run(f"segments lines.csv {roles} -k 3 --as-of 2024-06-30 --save june --files out")
    assert "The products that set each apart" in first.stderr
    assert_frame_equal(pl.read_csv("out/members.csv"), pl.read_csv(first.stdout.encode()))
    done = run("segments lines.csv --like june --moves moves.csv --report page.html -o now.xlsx")
    assert "Besides them, 150 are new." in done.stderr
    assert (pl.read_csv("moves.csv")["status"] == "new").sum() == 150
    assert "Where new customers are" in Path("page.html").read_text()
    applied = pl.read_csv(run("apply june lines.csv --as-of 2024-06-30").stdout.encode())
    assert_frame_equal(applied.drop("description"), pl.read_csv("out/members.csv"))


def test_related_tables_of_one_name_keep_their_own_figures():
    Path("quotes.old.csv").write_text("who,premium\n0,50\n")
    related = "--related quotes.csv --related quotes.old.csv --on who"
    run(f"segments customers.csv -k 1 {related} --files out")
    segments = pl.read_csv("out/segments.csv")
    assert segments["quotes.premium_mean", "quotes_2.premium_mean"].rows() == [(200, 50)]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--k 999", "Pass --k 200 or less"),
        ("--weight age", "KEY=VALUE"),
        ("--weight age=lots", "is a number, but got 'lots'"),
        ("--t1 3 --t2 2", 'Pass --init "canopy"'),
        ("--moves moves.csv", "--like"),
        ("--customer id", "need --customer and --time"),
        ("--on who", "--related"),
        ("--dump customers.csv", "would change the input"),
        ("--related quotes.csv --on who -o quotes.csv", "would change the input"),
        ("--files out -o out/members.csv", "Change one"),
    ],
)
def test_bad_input_gets_one_short_message(options, message):
    assert message in run(f"segments customers.csv {options}", 2).stderr
