"""A call in a forked child works, or raises an error that names spawn. It never hangs."""

import multiprocessing
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import pytest

import orework as ow
from tests.safety.everything import FUNCTIONS, all_results, member_calls

STORED = Path(__file__).parents[1] / "models/stored/rules-v1"


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_after_the_parent_has_mined_every_entry_names_spawn(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    results = all_results()
    calls = FUNCTIONS | {"load": lambda: ow.load(STORED)}
    calls["report"] = lambda: ow.report(results[0], "page.html")
    functions = {name for name in ow.__all__ if name.islower()}
    assert functions - calls.keys() == {"sql", "mongo"}  # These only describe a source.
    for result in results:
        calls |= {f"{type(result).__name__}.{name}": call for name, call in member_calls(result)}

    def try_each():
        for name, call in calls.items():
            print(name, flush=True)
            with pytest.raises(ow.EngineError, match="spawn"):
                call()

    child = multiprocessing.get_context("fork").Process(target=try_each)
    child.start()
    child.join(30)
    child.kill()
    assert child.exitcode == 0


CHILD = """
import os, signal, polars as pl
{}
if os.fork():
    raise SystemExit(os.wait()[1] != 0)
signal.alarm(100)
import orework as ow
try:
    print(ow.extract({{"a": [1, 2]}}).table.height, flush=True)
except ow.EngineError as error:
    print(error, flush=True)
os._exit(0)
"""


@pytest.mark.parametrize(
    ("parent", "outcome"),
    [("from orework import extract", "2\n"), ("pl.Series([2, 1]).sort()", '"spawn"')],
)
def test_a_child_works_unless_its_parent_had_used_polars(parent, outcome):
    assert outcome in subprocess.check_output(
        [sys.executable, "-c", CHILD.format(parent)], text=True
    )


def test_a_model_can_be_sent_to_a_spawned_worker():
    model = FUNCTIONS["fit_recommender"]()
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        assert pool.submit(model.recommend).result().table.equals(model.recommend().table)
