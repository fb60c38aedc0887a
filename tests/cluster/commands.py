"""Each command on HDFS, checked against the same command on local files."""

import io
from collections import defaultdict

import polars as pl
from polars.testing import assert_frame_equal
from typer.testing import CliRunner

from orework.cli import app
from tests.cluster.folders import USER
from tests.cluster.miners import INPUTS

_ORDERS = INPUTS["baskets"]
_LISTS = _ORDERS.group_by("order", maintain_order=True).agg(pl.col("product").str.join(" "))
FILES = {
    "orders.csv": _ORDERS.write_csv(),
    "calls.csv": INPUTS["communities"].write_csv(),
    "customers.csv": INPUTS["segments"].write_csv(),
    "baskets.txt": "\n".join(_LISTS["product"]),
    "ratings.txt": _ORDERS.unique(maintain_order=True)[:60]
    .with_columns(rating=pl.col("order") % 5 + 1)
    .write_csv(include_header=False),
}

_ROLES = "--target left --undesired yes --desired no --stable region --flexible plan,support"
# `@` is the folder of the inputs.
COMMANDS = {
    "itemsets": "itemsets @/orders.csv --basket order --item product --min-count 4 -o @/out/a.csv",
    "rules": "rules @/orders.csv --basket order --item product --min-count 4 -o @/out/a.parquet",
    "recommend": "recommend @/orders.csv --user order --item product -n 3 -o @/out/a.parquet",
    "communities": "communities @/calls.csv --source caller --target called --epsilon 0.6 --mu 3"
    " -o @/out/a.jsonl",
    "segments": "segments @/customers.csv --id id --columns spend,plan --k 3 -o @/out/a.parquet",
    "actions": f"actions @/customers.csv {_ROLES} --min-count 5 -o @/out/a.parquet",
    "apriori": "hadoop apriori @/baskets.txt @/out/pass 3 0.1",
    "itemcf": "hadoop itemcf @/ratings.txt @/out/1 @/out/2 @/out/3 @/out/4 @/out/5",
    "adjacency": "hadoop adjacency @/calls.csv @/out/lists",
    "pscan": "hadoop pscan @/calls.csv @/out/found --epsilon 0.6",
    "actionrules": f"hadoop actionrules @/customers.csv @/out --splits 2 {_ROLES} --min-count 5"
    " --min-confidence 0.3",
}
_READERS = {"csv": pl.read_csv, "parquet": pl.read_parquet, "jsonl": pl.read_ndjson}


def run(command, folder, status=0):
    done = CliRunner().invoke(app, command.replace("@", str(folder)).split())
    assert done.exit_code == status, done.output
    return done


def check_on_hdfs(name, folder, local, options=""):
    folder.put(FILES)
    for file, content in FILES.items():
        (local / file).write_text(content)
    run(COMMANDS[name], local)
    run(f"{COMMANDS[name]} {options}", folder)

    paths = sorted(path for path in local.glob("out/**/*") if path.is_file())
    expected = _outputs({str(path.relative_to(local)): path.read_bytes() for path in paths})
    found = _outputs(folder.files())
    assert found.keys() == expected.keys() != set()
    for output, table in expected.items():
        assert len(table)
        assert_frame_equal(found[output], table, rel_tol=1e-6)
    assert {entry.owner for entry in folder.entries().values()} == {USER}
    assert not folder.hidden()


def _outputs(files):
    """Each output as a table, whether it is one file or a folder of parts."""
    parts = defaultdict(list)
    for path, content in files.items():
        if path.startswith("out/") and content:
            read = _READERS.get(path.rpartition(".")[2], _read_lines)
            if len(table := read(io.BytesIO(content))):
                parts[path.partition("/part-")[0]].append(table)
    return {name: pl.concat(tables, how="vertical_relaxed") for name, tables in parts.items()}


def _read_lines(file):
    """The lines, with any last field that is a float apart, as sums of those may differ."""
    lines = pl.DataFrame({"line": file.read().decode().splitlines()})
    number = r"\t(\d+\.\d+)$"
    return lines.select(
        pl.col("line").str.replace(number, ""),
        number=pl.col("line").str.extract(number).cast(pl.Float64),
    )
