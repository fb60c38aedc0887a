"""The peak memory of whole commands, on large CSV files with text ids."""

import tempfile
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.gaps import data
from benchmarks.report import duration, megabytes, print_header, print_row, print_target
from benchmarks.timing import OREWORK, measure_command

_ROWS = 30_000_000
_GOAL = "--target left --undesired yes --desired no --stable age,region --flexible plan,support"


def _orders(rows):
    """With ids as short as those of most shops."""
    orders = data.orders(rows)
    numbers = pl.Series(np.cumsum(orders["order"].ne_missing(orders["order"].shift()).to_numpy()))
    product = orders["product"].str.replace("product no. ", "SKU-", literal=True)
    return pl.DataFrame({"order": "INV-" + numbers.cast(pl.String), "product": product})


JOBS = {
    "rules": (_orders, "--basket order --item product --min-count 300"),
    "recommend": (data.ratings, "--method rp3beta"),
    "communities": (data.edges, "--epsilon 0.4 --mu 4"),
    "segments": (data.customers, "-k 6 --scale standard"),
    "actions": (data.customers, _GOAL),
}


def memory():
    print_header("Command", "Rows", "File, MB", "Time", "Peak, MB")
    peaks = {}
    with tempfile.TemporaryDirectory() as folder:
        source, target = Path(folder, "in.csv"), Path(folder, "out.parquet")
        for name, (generate, words) in JOBS.items():
            (table := generate(_ROWS)).write_csv(source)
            command = [*OREWORK, name, source, *words.split(), "-o", target, "--overwrite", "-q"]
            peaks[name] = run = measure_command(command)
            sizes = f"{len(table):,}", f"{source.stat().st_size / 1e6:,.0f}"
            print_row(f"`{name}`", *sizes, duration(run), megabytes(run))
    peak = peaks["rules"].peak_bytes / 1e9
    print_target(f"`rules` takes {peak:.2f} GB. Target 0.9 GB", peak <= 0.9)
