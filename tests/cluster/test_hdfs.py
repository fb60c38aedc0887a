"""The local engine reads and writes HDFS."""

import gzip
import io
import os
import signal
import socket
import subprocess
import sys
import time
import zipfile
from pathlib import Path

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import orework as ow
from orework.errors import InputError, OutputError
from orework.io.write.place import Place
from tests.cluster.commands import COMMANDS, FILES, check_on_hdfs, run
from tests.cluster.daemons import SERVICE
from tests.cluster.miners import INPUTS, assert_as_local, baskets
from tests.cluster.processes import LOOPBACK
from tests.io.write.mishaps import BASKETS, OUTPUTS, old_output, write_with

ORDERS = INPUTS["baskets"]


@pytest.fixture(scope="module")
def rules():
    return baskets(ORDERS, "local")


def order_count(source):
    found = ow.frequent_itemsets(source, basket="order", item="product", min_count=1)
    return found.table["count"].item()


@pytest.mark.parametrize("name", COMMANDS)
def test_each_command_gives_what_it_gives_on_local_files(name, folder, tmp_path):
    check_on_hdfs(name, folder, tmp_path)


def test_it_needs_no_java(folder):
    folder.put(FILES)
    environment = {name: value for name, value in os.environ.items() if name != "JAVA_HOME"}
    command = [
        sys.executable,
        "-m",
        "orework",
        *COMMANDS["itemsets"].replace("@", str(folder)).split(),
    ]
    subprocess.run(command, env=environment | {"PATH": ""}, check=True)
    assert folder.files()["out/a.csv"].startswith(b"items,count,support\n")


def test_a_file_can_be_named_in_every_way_that_hadoop_takes(cluster, folder, monkeypatch):
    folder.put({"a #1?;b=c.csv": "order,product\n1,tea\n2,tea\n"})
    path = f"{folder.path}/a #1?;b=c.csv"
    by_address = f"hdfs://{cluster.rpc[cluster.active]}{path}"
    for url in (f"hdfs://{path}", f"hdfs://{SERVICE}{path}", Path(f"hdfs://{path}"), by_address):
        assert order_count(url) == 2
    monkeypatch.delenv("HADOOP_CONF_DIR")
    assert order_count(by_address) == 2


@pytest.mark.parametrize(
    ("pattern", "orders"),
    [("", 4), ("/", 4), ("/*", 4), ("/day=?/part-*", 3), ("/day={1,10}", 3), ("/*/*0[1-9]", 1)],
)
def test_folders_and_patterns_find_the_parts(folder, pattern, orders):
    names = ["day=1/part-00000", "day=1/part-00001", "day=2/part-00000", "day=10/part-00000"]
    names += ["_temporary/part-00001", "day=2/part-00001._COPYING_", ".staging/part-00000"]
    folder.put({name: f"order,product\n{at},tea\n" for at, name in enumerate(names)})
    folder.put({"day=1/_SUCCESS": ""})
    assert order_count(f"{folder}{pattern}") == orders


def zipped(file):
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr("orders.csv", ORDERS.write_csv())


@pytest.mark.parametrize(
    "write",
    [
        ORDERS.write_parquet,
        ORDERS.write_ipc,
        ORDERS.write_ndjson,
        ORDERS.write_excel,
        ORDERS.to_pandas().to_orc,
        lambda file: file.write(gzip.compress(ORDERS.write_csv().encode())),
        zipped,
    ],
)
def test_each_format_is_read(folder, tmp_path, write):
    write(content := io.BytesIO())
    folder.put({"orders": content.getvalue()})
    (tmp_path / "orders").write_bytes(content.getvalue())
    assert_as_local("baskets", baskets(f"{folder}/orders", "local").table, tmp_path / "orders")


def test_a_file_of_several_blocks_is_read_in_pieces(folder, local_engine):
    folder.put({"orders.csv": pl.select(order=pl.int_range(300_000), product=7).write_csv()})
    assert folder.entries()["orders.csv"].length > 2 << 20
    columns = {"basket": "order", "item": "product"}
    found = ow.frequent_itemsets(f"{folder}/orders.csv", **columns, top=1, engine=local_engine)
    assert found.table["count"].item() == 300_000


def test_each_format_is_written(folder, rules, tmp_path):
    for name in ("a #1.csv", "a.tsv", "a.jsonl", "a.parquet", "a.xlsx"):
        rules.write(f"{folder}/{name}")
        rules.write(tmp_path / name)
    files = folder.files()
    assert_frame_equal(pl.read_excel(files.pop("a.xlsx")), pl.read_excel(tmp_path / "a.xlsx"))
    assert len(files) == 4
    assert files == {name: (tmp_path / name).read_bytes() for name in files}


def test_models_reports_and_exports_live_on_hdfs(folder):
    folder.put(FILES)
    command = f"{COMMANDS['segments']} --save @/model/ --summary @/run.json --files @/each"
    run(f"{command} --report @/page.html", folder)
    assert "exists already" in run(command, folder, status=2).output
    run(f"{command} --overwrite", folder)
    run("apply @/model @/customers.csv -o @/again.parquet", folder)
    files = folder.files()
    first, again = (pl.read_parquet(files[name]) for name in ("out/a.parquet", "again.parquet"))
    assert_frame_equal(again[first.columns], first)
    assert files["each/members.csv"].count(b"\n") == 301
    assert b"<svg" in files["page.html"]
    assert b'"engine": "local"' in files["run.json"]


def test_new_output_follows_the_umask_and_old_output_stays_private(folder, rules):
    folder.put({"private.csv": "old"})
    folder.client.set_permission(f"{folder.path}/private.csv", 0o600)
    rules.write(f"{folder}/private.csv")
    rules.write(f"{folder}/new/a.csv")
    modes = {name: entry.permission for name, entry in folder.entries().items()}
    assert modes == {"private.csv": 0o600, "new": 0o750, "new/a.csv": 0o640}


def test_a_file_is_replaced_in_one_rename(folder, rules, monkeypatch):
    folder.put({"a.csv": "old"})
    renamed, move_to = [], Place.move_to
    monkeypatch.setattr(Place, "move_to", lambda a, b: (renamed.append(b.path), move_to(a, b)))
    rules.write(f"{folder}/a.csv")
    assert renamed == [f"{folder.path}/a.csv"]
    assert folder.files()["a.csv"].startswith(b"antecedent,")


def test_an_input_is_not_written_over_under_another_name(folder):
    before = folder.put({"orders.csv": FILES["orders.csv"].encode()})
    with pytest.raises(OutputError, match="would change the input"):
        baskets(f"{folder}/orders.csv", "local").write(
            f"hdfs://{SERVICE}{folder.path}/./orders.csv"
        )
    assert folder.files() == before


def test_a_refusal_is_one_line_and_comes_before_the_work(folder):
    done = run("rules @/missing.csv -o hdfs:///new/rules.csv", folder, status=2)
    assert "Permission denied: user=ann" in " ".join(done.output.split())
    assert "org.apache" not in done.output
    with pytest.raises(InputError, match="was not found"):
        order_count(f"{folder}/missing.csv")


def test_a_folder_that_may_not_be_listed_is_not_skipped(folder):
    folder.put({f"{name}/part-00000": "order,product\n1,tea\n" for name in ("open", "shut")})
    folder.client.set_permission(f"{folder.path}/shut", 0)
    for source in (f"{folder}", f"{folder}/*", f"{folder}/*/part-*"):
        with pytest.raises(InputError, match="Permission denied"):
            order_count(source)


@pytest.mark.parametrize(
    ("mishap", "kind"), [("SIGKILL", "folders"), ("SIGINT", "file"), ("SIGTERM", "model")]
)
def test_a_stopped_write_leaves_the_old_output(folder, mishap, kind):
    before = folder.put(old_output(kind) | {"baskets.txt": BASKETS.encode()})
    done = write_with(mishap, kind, f"{folder}/baskets.txt", folder)
    assert done.returncode in (-signal.Signals[mishap], 128 + signal.Signals[mishap]), done.stderr
    assert {name: it for name, it in folder.files().items() if name[0] != "."} == before
    assert bool(folder.hidden()) == (mishap == "SIGKILL")


def test_a_full_quota_leaves_the_old_output(cluster, folder):
    before = {"baskets.txt": BASKETS.encode()}
    for kind in OUTPUTS:
        before |= old_output(kind)
    folder.put(before)
    cluster.set_quota(folder.path, 10_000)
    for command, options in OUTPUTS.values():
        arguments = " ".join([*command, "{}/baskets.txt", *options, "--overwrite"])
        assert "quota" in run(arguments.replace("{}", "@"), folder, status=2).output
    assert folder.files() == before
    assert not folder.hidden()


def test_a_namenode_that_is_down_is_reported_and_can_be_given_up_on():
    with socket.socket() as nobody:
        nobody.bind((LOOPBACK, 0))
        url = f"hdfs://{LOOPBACK}:{nobody.getsockname()[1]}/orders.csv"
        start = time.monotonic()
        with pytest.raises(InputError, match="Connection refused"):
            order_count(url)
        waited = time.monotonic() - start

        earlier = signal.signal(signal.SIGALRM, signal.default_int_handler)
        start = time.monotonic()
        signal.setitimer(signal.ITIMER_REAL, 0.1)
        try:
            with pytest.raises(KeyboardInterrupt):
                order_count(url)
        finally:
            signal.signal(signal.SIGALRM, earlier)
        assert time.monotonic() - start < waited / 2
