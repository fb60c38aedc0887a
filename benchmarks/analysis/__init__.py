"""How long the whole analysis takes as a command, and how that grows with the order lines."""

import tempfile
from pathlib import Path

from benchmarks.report import duration, megabytes, print_header, print_row, print_target
from benchmarks.timing import OREWORK, measure_command, public_data
from orework.demo.export import ROLES, export
from orework.demo.shop import generate

_RETAIL = (
    "--customer CustomerID --basket InvoiceNo --item StockCode --label Description"
    " --time InvoiceDate --quantity Quantity --price UnitPrice --by Country"
)
_SYNTHETIC = " ".join(f"--{role} {name}" for role, name in ROLES.items()) + " --by region"


def _analyze(path, columns):
    with tempfile.TemporaryDirectory() as folder:
        output = ["-o", str(Path(folder, "review")), "--overwrite", "--quiet"]
        return measure_command([*OREWORK, "analyze", str(path), *columns.split(), *output])


def retail():
    if data := public_data():
        whole = _analyze(data / "baskets/online_retail.csv.gz", _RETAIL)
        print_header("Input", "Time", "MB")
        print_row("Online Retail", duration(whole), megabytes(whole))
        print_target("Under 15 s", whole.seconds < 15)


def growth():
    print_header("Synthetic lines", "Time", "MB")
    times = []
    with tempfile.TemporaryDirectory() as folder:
        for orders in (50_000, 500_000):
            (lines := export(generate(orders))).write_csv(path := Path(folder, "export.csv"))
            times.append(whole := _analyze(path, _SYNTHETIC))
            print_row(f"{len(lines):,}", duration(whole), megabytes(whole))
    print_target(
        "Ten times the lines in under 15 times as long", times[1].seconds < 15 * times[0].seconds
    )


BENCHMARKS = {"retail": retail, "growth": growth}
