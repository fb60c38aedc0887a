"""`orework recommend`, and `orework apply` on its models."""

import inspect
import json
from pathlib import Path

import pytest
import typer
from typer.testing import CliRunner

import orework as ow
from orework.cli import app

FIT = "recommend ratings.csv --user who --item film --rating stars"


@pytest.fixture(autouse=True)
def with_a_few_films(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("ratings.csv").write_text("who,film,stars\n1,7,5\n1,8,4\n2,7,5\n2,9,1\n3,9,5\n")
    Path("films.csv").write_text('film,title\n7,Up\n8,"Fly, The"\n9,Heat\n')
    Path("new.csv").write_text("who,film,stars\nzoe,8,5\n")


def run(line, status=0):
    done = CliRunner().invoke(app, line)
    assert done.exit_code == status, done.stderr
    return done


def test_every_option_of_the_python_calls_is_there():
    options = {option.name for option in typer.main.get_command(app).commands["recommend"].params}
    for call in [ow.fit_recommender, ow.evaluate_recommender, ow.Recommender.recommend]:
        assert set(inspect.signature(call).parameters) - options <= {"self", "reading"}


def test_from_ratings_to_a_new_users_list():
    done = run(f"{FIT} --labels films.csv --users 2 --save model --summary run.json")
    assert done.stdout == 'user,item,label,rank,score,source\n2,8,"Fly, The",1,1.0,model\n'
    assert json.loads(Path("run.json").read_text())["settings"]["min_rating"] == 3
    assert run("apply model new.csv --exclude Heat").stdout.splitlines()[1:] == [
        "zoe,7,Up,1,1.0,model"
    ]


def test_other_questions():
    assert run(f"{FIT} --explain 2,8").stdout == "item,contribution,share\n7,1.0,1.0\n"
    assert run(f"{FIT} --similar 8 --method jaccard").stdout.splitlines()[1:] == ["8,7,1,0.5"]
    assert run(f"{FIT} --audience 8").stdout == "user,rank,score\n2,1,1.0\n"
    assert run(f"{FIT} --users 2 --reasons").stdout.splitlines()[1:] == ["2,8,1,1.0,model,7"]
    lines = run(f"{FIT} --evaluate --test-share 0.5 --method llr,ease").stdout.splitlines()
    assert [line.split(",")[0] for line in lines] == ["method", "llr", "ease", "popular"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--evaluate --save model", "--save does not apply with --evaluate"),
        ("--split random", "--split does not apply without --evaluate"),
        ("--method llr,ease", "To compare several, pass --evaluate"),
        ("--explain 2", "--explain is a user and an item"),
        ("--explain 2,99 --save model", "'99'"),
        ("-n 0", "-n is a whole number"),
    ],
)
def test_bad_options_leave_nothing_behind(options, message):
    assert message in run(f"{FIT} {options}", status=2).stderr
    assert not Path("model").exists()


def test_the_hadoop_jobs():
    run("hadoop itemcf ratings.csv a b c d e")
    assert Path("a/part-r-00000").read_text().splitlines()[0] == "1\t7:5,8:4"
    assert "--overwrite" in run("hadoop itemcf ratings.csv a b c d e", status=2).stderr
    assert "five different" in run("hadoop itemcf ratings.csv f g h i i", status=2).stderr


def test_a_summary_never_replaces_a_second_input():
    labels = Path("films.csv").read_text()
    assert (
        "would change the input" in run(f"{FIT} --labels films.csv --summary films.csv", 2).stderr
    )
    assert Path("films.csv").read_text() == labels
