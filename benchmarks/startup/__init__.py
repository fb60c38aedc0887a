"""How long help, small jobs and first runs take, against importing the libraries."""

import os
import sys
import tempfile
from contextlib import chdir, contextmanager
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.report import duration, print_header, print_row, print_target
from benchmarks.timing import OREWORK, measure_command

_ROWS = 2000
_GOAL = "--target left --undesired yes --desired no --stable trade --flexible plan,spend"
_HELP = ["--help", "rules --help", "segments --help", "actions --help", "hadoop apriori --help"]
JOBS = {
    "extract": "lines.csv -o out.parquet",
    "itemsets": "lines.csv --basket order --item product -o out.csv",
    "rules": "lines.csv --basket order --item product -o out.csv --save rules.model",
    "apply": "rules.model lines.csv --basket order --item product -o out.csv",
    "recommend": "lines.csv --user order --item product -o out.csv",
    "communities": "edges.txt -o out.csv",
    "segments": "customers.csv -o out.csv",
    "actions": f"customers.csv {_GOAL} -o out.csv",
    "hadoop apriori": "baskets.txt pass 3 0.1",
    "hadoop itemcf": "ratings.txt one two three four five",
    "hadoop adjacency": "edges.txt graph.txt",
    "hadoop pscan": "edges.txt communities",
    "hadoop actionrules": f"customers.csv votes --splits 3 {_GOAL} --min-count 5"
    " --min-confidence 0.2",
}


@contextmanager
def _among_small_files():
    random = np.random.default_rng(0)
    orders, products = random.integers(0, 300, _ROWS), random.zipf(1.5, _ROWS) % 50
    lines = pl.DataFrame({"order": orders, "product": products})
    customers = {name: random.choice(["yes", "no"], _ROWS) for name in ("trade", "plan", "left")}
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        lines.with_columns(pl.format("p{}", "product").alias("product")).write_csv("lines.csv")
        lines.write_csv("edges.txt", separator=" ", include_header=False)
        lines.with_columns(stars=1 + orders % 5).write_csv("ratings.txt", include_header=False)
        baskets = (" ".join(map(str, set(items))) for items in products.reshape(-1, 5))
        Path("baskets.txt").write_text("\n".join(baskets))
        pl.DataFrame(customers | {"spend": random.random(_ROWS)}).write_csv("customers.csv")
        yield


def _job(name):
    return [*OREWORK, *name.split(), *JOBS[name].split(), "--overwrite", "--quiet"]


def _against_imports(commands, most):
    floor = measure_command([sys.executable, "-c", "import numba, polars, pyarrow, typer"], 5)
    print_header("Command", "Time", "Against the imports")
    print_row("Import Numba, Polars, PyArrow and Typer", duration(floor), "1")
    ratios = []
    for name, command in commands.items():
        measured = measure_command(command)  # A median, so a first run that compiles is left out.
        ratios.append(measured.seconds / floor.seconds)
        print_row(f"`{name}`", duration(measured), f"{ratios[-1]:.2f}")
    print_target(f"Highest {max(ratios):.2f}x. Target at most {most}x", max(ratios) <= most)


def help_pages():
    _against_imports({line: [*OREWORK, *line.split()] for line in _HELP}, 0.5)


def small_jobs():
    with _among_small_files():
        _against_imports({name: _job(name) for name in JOBS}, 2.5)


def first_runs(names=tuple(JOBS)):
    print_header("Command", "With an empty cache")
    times = []
    with _among_small_files():
        for name in names:
            cache = {"NUMBA_CACHE_DIR": tempfile.mkdtemp(dir=os.curdir)}
            times.append(measure_command(_job(name), 1, cache))
            print_row(f"`{name}`", duration(times[-1]))
    longest = max(times)
    print_target(f"Longest {duration(longest)}. Target 7 s", longest.seconds <= 7)


def warmup():
    with tempfile.TemporaryDirectory() as cache:
        measured = measure_command([*OREWORK, "warmup"], 1, {"NUMBA_CACHE_DIR": cache})
        size = sum(file.stat().st_size for file in Path(cache).rglob("*.bin"))
    print(f"`orework warmup` takes {duration(measured)}, and leaves {size / 1e6:.1f} MB.")


BENCHMARKS = {"help": help_pages, "small": small_jobs, "first": first_runs, "warmup": warmup}
