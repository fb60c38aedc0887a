"""Times each hand-written piece of the reader against the library call that could replace it.

It also times whole reads of inputs whose shape, not size, makes the cost.

Run it with `python -m benchmarks.reading`. Every figure is the least CPU time of three runs, with
one thread on both sides.
"""

import os

os.environ["POLARS_MAX_THREADS"] = "1"

import io
import json
import tempfile
import time
import zipfile
from collections.abc import Callable, Iterator
from pathlib import Path
from xml.parsers import expat

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.csv

from orework.engine import Threads
from orework.engine.local import LocalEngine
from orework.engine.run import Run
from orework.io.parse.cleaning import clean_id_column
from orework.io.parse.tokenizer import split_table, utf8_error
from orework.io.read import Column, Role, open_source
from orework.kernels import records, sheets
from orework.tables.grouping import group
from orework.tables.ids import encode_ids
from orework.tables.levels import encode_texts

ROWS = 2_000_000
ONE_THREAD = Threads(1)

Race = tuple[str, Callable[[], object], dict[str, Callable[[], object]]]


def order_lines() -> pl.DataFrame:
    random = np.random.default_rng(0)
    numbers = {"order": np.arange(ROWS) // 8, "item": random.zipf(1.2, ROWS) % 50_000}
    return pl.DataFrame(numbers).select(
        pl.format("ORD-{}", "order").alias("order"),
        pl.format("SKU{}", "item").alias("item"),
        quantity=pl.col("item") % 5,
        name=pl.format("Product number {}", "item"),
    )


def parsing(lines: pl.DataFrame) -> Iterator[Race]:
    text = lines.write_csv(include_header=False).encode()
    names = pa.csv.ReadOptions(use_threads=False, column_names=lines.columns)
    types = dict.fromkeys(["order", "item"], pa.string())
    as_text = pa.csv.ConvertOptions(column_types=types, include_columns=list(types))
    yield (
        "Delimited text, two of four columns",
        lambda: (utf8_error(memoryview(text)), split_table(memoryview(text), ",", [0, 1], 4, 4)),
        {
            "Polars": lambda: pl.read_csv(
                text, has_header=False, columns=[0, 1], infer_schema=False
            ),
            "Arrow": lambda: pl.DataFrame(pa.csv.read_csv(io.BytesIO(text), names, None, as_text)),
        },
    )
    array = json.dumps(lines.head(ROWS // 10).to_dicts()).encode()
    schema = dict.fromkeys(types, pl.String)

    def by_records() -> pl.DataFrame:
        out, starts = np.empty(2 * len(array), np.uint8), np.empty(ROWS, np.int64)
        scan = records.Records(
            *records.cut_records(np.frombuffer(array[1:], np.uint8), ord("{"), 100, out, starts)
        )
        return pl.read_ndjson(out[: scan.size].tobytes(), schema=schema)

    yield "A JSON array", by_records, {"Polars": lambda: pl.read_json(array, schema=schema)}
    lines.head(ROWS // 100).write_excel(book := io.BytesIO())
    xml = zipfile.ZipFile(book).read("xl/worksheets/sheet1.xml")
    state, shared = np.zeros(sheets.STATE_LENGTH, np.int64), np.zeros(0, np.int64)

    def by_expat() -> None:
        parser = expat.ParserCreate()
        parser.StartElementHandler = lambda tag, attributes: attributes.get("r")
        parser.Parse(xml, True)

    scan = lambda: sheets.scan_xml(np.frombuffer(xml, np.uint8), shared, state)  # noqa: E731
    yield "The extent of a sheet", scan, {"Expat": by_expat}


def encoding(lines: pl.DataFrame) -> Iterator[Race]:
    def by_arrow(ids: pl.Series) -> object:
        encoded = ids.to_arrow().dictionary_encode()
        return pl.Series(encoded.dictionary).rank("ordinal").gather(pl.Series(encoded.indices))

    items, few = lines["item"], lines["quantity"].cast(pl.String)
    yield (
        "Checking that ids are clean",
        lambda: clean_id_column(items, ONE_THREAD, lower=False),
        {"Polars": lambda: items.unique().str.strip_chars().str.normalize("NFC")},
    )
    far_apart = (
        pl.Series(np.random.default_rng(0).permutation(ROWS) // 8).hash().reinterpret(signed=True)
    )
    for title, ids in {"Encoding text ids": items, "Encoding 64-bit ids": far_apart}.items():
        yield (
            title,
            lambda ids=ids: encode_ids(ids, ONE_THREAD),
            {
                "Polars": lambda ids=ids: ids.replace_strict(
                    (values := ids.unique().sort()), np.arange(len(values))
                ),
                "Arrow": lambda ids=ids: by_arrow(ids),
            },
        )
    yield (
        "Encoding five levels",
        lambda: encode_texts(few),
        {"Polars": lambda: few.cast(pl.Categorical), "Arrow": lambda: by_arrow(few)},
    )
    codes = encode_ids(items, ONE_THREAD).codes
    shuffled = pl.Series(np.random.default_rng(0).permutation(ROWS) // 8)
    for title, keys in {"text keys in runs": lines["order"], "shuffled numbers": shuffled}.items():
        table = pl.DataFrame({"key": keys, "code": codes})
        yield (
            f"Grouping by {title}",
            lambda keys=keys: group(keys, codes, ONE_THREAD),
            {"Polars": lambda table=table: table.group_by("key").agg("code")},
        )


def awkward_shapes(lines: pl.DataFrame, folder: Path) -> dict[str, Callable[[], object]]:
    def read(path: Path, role: Role) -> object:
        source = open_source(path, Run(LocalEngine(ONE_THREAD)), {})
        return source.read({name: Column(name, role) for name in source.columns})

    wide, parts = folder / "wide.csv", folder / "parts"
    pl.DataFrame(np.random.default_rng(0).normal(size=(5000, 2000)).round(4)).write_csv(wide)
    parts.mkdir()
    for number, rows in enumerate(lines.head(1_000_000).iter_slices(200)):
        rows.write_csv(parts / f"{number:04}.csv")
    return {
        "5,000 rows of 2,000 numbers, with their types inferred": lambda: read(wide, Role.ANY),
        "5,000 files of 200 order lines": lambda: read(parts, Role.ID),
    }


def milliseconds(call: Callable[[], object]) -> float:
    def once() -> float:
        start = time.process_time()
        call()
        return time.process_time() - start

    return 1000 * min(once() for _ in range(3))


def main() -> None:
    lines = order_lines()
    for title, ours, peers in (*parsing(lines), *encoding(lines)):
        own = milliseconds(ours)
        time_taken, peer = min((milliseconds(call), name) for name, call in peers.items())
        print(f"| {title} | {own:.0f} ms | {peer}, {time_taken:.0f} ms | {time_taken / own:.1f}x |")
    with tempfile.TemporaryDirectory() as folder:
        for title, call in awkward_shapes(lines, Path(folder)).items():
            print(f"| {title} | {milliseconds(call):,.0f} ms |")


if __name__ == "__main__":
    main()
