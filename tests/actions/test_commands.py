"""`orework actions`, `orework apply` and `orework hadoop actionrules`."""

import inspect
import io
import json
from collections import defaultdict
from pathlib import Path

import polars as pl
import pytest
import typer
from typer.testing import CliRunner

import orework as ow
from orework.cli import app
from orework.hadoop.actionrules import run_actionrules
from tests.actions import oracle
from tests.actions.samples import CHURN, T1, T1_ROLES, customers

MINE = (
    "actions in.csv --target left --undesired yes --desired no"
    " --stable region,age --flexible plan,support,seats"
)
JOB = (
    "hadoop actionrules t1.csv out --target d --undesired d1 --desired d2 --stable a,c --flexible b"
)


@pytest.fixture(autouse=True)
def among_some_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    customers(1000).write_csv("in.csv")
    customers(300, seed=1).write_csv("new.csv")
    T1.write_csv("t1.csv")


def run(line, status=0):
    done = CliRunner().invoke(app, line)
    assert done.exit_code == status, done.stderr
    return done


def rows(line):
    return pl.read_csv(io.StringIO(run(line).stdout))


def lines(folder):
    assert Path(folder, "_SUCCESS").exists()
    return [
        line
        for part in sorted(Path(folder).glob("part-r-*"))
        for line in part.read_text().splitlines()
    ]


def test_every_option_of_the_python_call_is_a_flag():
    flags = {each.name for each in typer.main.get_command(app).commands["actions"].params}
    assert set(inspect.signature(ow.action_rules).parameters) - {"reading"} <= flags


def test_mappings_repeat_their_option():
    table = rows(
        f"{MINE} --min-count 9 --min-confidence 0 --bins age=30,50 --allow seats=up --value 9"
        " --forbid support=none --forbid 'support=full -> basic'"
        " --cost plan=2 --cost support:full=1"
    )
    wanted = ow.action_rules(
        "in.csv",
        **CHURN,
        min_count=9,
        min_confidence=0,
        bins={"age": [30, 50]},
        allow={"seats": "up"},
        forbid={"support": ["none", "full -> basic"]},
        costs={"plan": 2, "support:full": 1},
        value=9,
    ).table
    assert table["rule", "profit"].equals(wanted["rule", "profit"])
    assert json.loads(table["changes"][0]) == wanted["changes"][0].to_list()


def test_rules_are_validated_saved_and_applied():
    table = rows(f"{MINE} --max-size 1 --min-confidence 0 --validate new.csv --save model")
    assert len(ow.load("model")) == table["confirmed"].sum() < len(table)
    advice = rows("apply model new.csv --id customer")
    monthly = customers(300, seed=1).filter(plan="month")
    assert advice.filter(action="plan: month -> year")["id"].equals(monthly["customer"])


@pytest.mark.parametrize("ending", ["parquet", "jsonl", "xlsx"])
def test_rules_are_written_in_each_format(ending):
    run(f"{MINE} -o rules.{ending}")
    read = {"parquet": pl.read_parquet, "jsonl": pl.read_ndjson, "xlsx": pl.read_excel}[ending]
    assert read(f"rules.{ending}")["rule"][0] == "plan: month -> year"


def test_lers_takes_all_columns_or_those_named():
    every = "actions t1.csv --target d --lers --min-count 1"
    assert len(rows(every)) == 22
    assert len(rows(f"{every} --stable a --flexible b --min-confidence 1")) == 2


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("actions t1.csv --target d --flexible b", "Give --undesired and --desired"),
        ("actions t1.csv --target d --undesired d1 --desired d2", "Name it in --flexible"),
        ("actions t1.csv --target d --lers --vote 2", "--vote does not apply to --lers"),
        (f"{MINE} --cost plan=lots --value 1", "--cost is given as KEY=NUMBER"),
        (f"{MINE} --forbid plan", "--forbid is given as KEY=VALUE"),
        (f"{MINE} --validate new.csv -o new.csv", "would change the input"),
        (f"{JOB} --splits 0", "--splits is a whole number of at least 1"),
    ],
)
def test_errors_speak_of_flags(line, message):
    assert message in run(line, status=2).stderr


def test_the_hadoop_job_writes_the_papers_vote(engine):
    run_actionrules(
        "t1.csv", "out", splits=3, **T1_ROLES, min_count=1, min_confidence=0.8, engine=engine
    )
    assert lines("out/aras") == ["b: b1 -> b2\t1.0\t1.0\t2"]
    assert sorted(lines("out/aar")) == [
        f"b: b1 -> b2{conditions}\t1.0\t1.0\t2"
        for conditions in ["", " if a = a2", " if a = a2 and c = c1", " if c = c1"]
    ]
    ballots = defaultdict(list)
    for split in T1.iter_slices(3):
        for (term, decision), counts in oracle.lers(split.to_dicts(), ["a", "b", "c"]).items():
            tests = sorted(term, key=lambda test: "acb".index(test[0]))
            ballots[f"d = {decision} if " + " and ".join(map(" = ".join, tests))].append(counts)
    wanted = []
    for rule, found in ballots.items():
        support = sum(hits for hits, _ in found) / len(found)
        confidence = sum(hits / cover for hits, cover in found) / len(found)
        if len(found) >= 2 and confidence >= 0.8:
            wanted.append(f"{rule}\t{support}\t{confidence}\t{len(found)}")
    assert wanted
    assert sorted(lines("out/lers")) == sorted(wanted)


def test_the_hadoop_job_keeps_earlier_output_and_one_rule_a_line():
    T1.with_columns(pl.col("b").replace("b1", "b\t1\nx")).write_csv("t1.csv")
    run(f"{JOB} --splits 3 --min-confidence 0.5")
    assert lines("out/aras") == ["b: b\\t1\\nx -> b2\t1.0\t1.0\t2"]
    assert "--overwrite" in run(f"{JOB} --splits 1", status=2).stderr
    run(f"{JOB} --splits 3 --min-count 2 --overwrite")
    assert lines("out/aar") == []


@pytest.mark.parametrize("option", ["--summary", "-o"])
def test_the_held_out_file_is_never_written_over(option):
    before = Path("new.csv").read_bytes()
    done = run(f"{MINE} --validate new.csv {option} new.csv --save model", status=2)
    assert "would change the input" in done.stderr
    assert Path("new.csv").read_bytes() == before
    assert not Path("model").exists()


def test_a_validated_run_accounts_for_the_mined_rows_too():
    customers(1000).with_columns(left=pl.when(pl.int_range(1000) > 9).then("left")).write_csv(
        "in.csv"
    )
    assert "mined from 990 of the 1,000 rows" in run(f"{MINE} --validate new.csv").stderr
