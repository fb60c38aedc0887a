"""On YARN, with executors in processes of their own."""

import gc
import threading
import uuid
from contextlib import contextmanager

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import orework as ow
from orework.engine import choose_engine
from orework.engine.run import Run
from orework.errors import EngineError
from orework.io.write import write_job_folders
from tests.cluster.commands import COMMANDS, FILES, check_on_hdfs
from tests.cluster.daemons import EXECUTOR
from tests.cluster.miners import INPUTS, MINERS, assert_as_local, baskets
from tests.cluster.processes import descendants, listening_addresses, wait_until


@contextmanager
def partitions(session, count):
    session.conf.set("spark.orework.partitions", count)
    try:
        yield
    finally:
        session.conf.unset("spark.orework.partitions")


def with_gaps(session, table, count):
    """The rows in their order, in `count` partitions of which every second one is empty."""
    slot = pl.int_range(pl.len()) * ((count + 1) // 2) // pl.len() * 2
    rows = table.with_columns(_row=pl.int_range(pl.len()), _slot=slot.cast(pl.Int32))
    frame = session.createDataFrame(rows.rows(), rows.columns)
    spread = frame.repartitionById(count, frame["_slot"].cast("int"))
    return spread.sortWithinPartitions("_row").drop("_row", "_slot")


def mine(session, name, count, group=None):
    """Check a miner's answer. Returns how many of Spark's jobs it took."""
    group = group or uuid.uuid4().hex
    session.sparkContext.setJobGroup(group, name)
    with partitions(session, count):
        table = MINERS[name](with_gaps(session, INPUTS[name], count), session).table
    assert_as_local(name, table)
    return jobs_in(session, group)


def jobs_in(session, group):
    return len(session.sparkContext.statusTracker().getJobIdsForGroup(group))


def cached(session):
    gc.collect()
    return set(session.sparkContext._jsc.getPersistentRDDs().keys())


@pytest.fixture(autouse=True)
def nothing_stays_cached(yarn):
    """By the end of each test its results have been dropped."""
    before = cached(yarn)
    yield
    wait_until(lambda: cached(yarn) <= before, seconds=10)


def wait_for_both_executors(session):
    tracker = session.sparkContext._jsc.sc().statusTracker()
    wait_until(lambda: len(tracker.getExecutorInfos()) == 3)  # The driver counts as one.


@pytest.fixture(scope="module")
def job_counts():
    """How many jobs each miner takes on three partitions, if nothing goes wrong."""
    return {}


def test_the_daemons_and_executors_listen_on_loopback_only(yarn, cluster, open_ports):
    assert yarn.sparkContext.master == "yarn"
    executors = descendants(EXECUTOR)
    assert len(executors) == 2
    assert all(listening_addresses([process]) for process in [*executors, *cluster.processes()])
    assert all(address.is_loopback for address, _ in listening_addresses(descendants()))


def test_executors_get_the_package_though_they_have_no_home(yarn):
    def look(_):
        import os

        import orework

        return orework.__file__, os.environ["HOME"]

    [(package, home)] = choose_engine(yarn).spread([0]).map(look).collect()
    assert ".zip/orework/" in package
    assert home == "/dev/null"


@pytest.mark.parametrize("name", COMMANDS)
def test_each_command_gives_what_it_gives_locally(name, yarn, folder, tmp_path):
    check_on_hdfs(name, folder, tmp_path, "--master yarn")
    assert any(path.endswith("/_SUCCESS") for path in folder.files())


def test_a_model_is_saved_and_served_on_the_cluster(yarn, folder):
    columns = {"user": "order", "item": "product"}
    ow.fit_recommender(INPUTS["recommender"], **columns, engine=yarn).save(f"{folder}/model")
    for engine in (yarn, "local"):
        model = ow.load(f"{folder}/model", engine=engine)
        assert_as_local("recommender", model.recommend(n=3).table)


@pytest.mark.parametrize("name", MINERS)
@pytest.mark.parametrize("count", [1, 3, 64])
def test_partitions_change_nothing(yarn, name, count, job_counts):
    job_counts[name, count] = mine(yarn, name, count)


@pytest.mark.parametrize("name", MINERS)
def test_killing_an_executor_changes_nothing(yarn, name, job_counts):
    jobs = job_counts.get((name, 3)) or mine(yarn, name, 3)
    wait_for_both_executors(yarn)
    group, victim, killed_at = uuid.uuid4().hex, descendants(EXECUTOR)[0], []

    def kill_half_way():
        wait_until(lambda: jobs_in(yarn, group) > jobs // 2)
        victim.kill()
        killed_at.append(jobs_in(yarn, group))

    threading.Thread(target=kill_half_way, daemon=True).start()
    jobs_with_loss = mine(yarn, name, 3, group)
    assert jobs // 2 < killed_at[0] < jobs_with_loss


def test_a_task_that_dies_as_it_writes_and_runs_again_leaves_one_part(yarn, folder):
    class Fatal(pl.Series):
        def to_frame(self):
            import os

            from pyspark import TaskContext

            if TaskContext.get().attemptNumber() == 0:
                os._exit(1)  # Its file is open by now.
            return super().to_frame()

    folder.put({"out/part-r-00000": "old\n", "out/part-r-00001": "old\n"})
    engine = choose_engine(yarn)
    write_job_folders(
        {f"{folder}/out": engine.spread([["new"]]).map(Fatal)}, Run(engine), overwrite=True
    )
    assert folder.files() == {"out/_SUCCESS": b"", "out/part-r-00000": b"new\n"}


def test_a_failed_job_leaves_the_old_folders_and_names_a_missing_package(yarn, folder):
    def fail(lines):
        import a_package_that_nobody_has  # noqa: F401

    before = folder.put({"one/part-r-00000": b"old", "two/part-r-00000": b"old"})
    engine = choose_engine(yarn)
    lines = engine.spread([pl.Series(["new"])])
    folders = {f"{folder}/one": lines, f"{folder}/two": lines.map(fail)}
    with pytest.raises(EngineError, match=r"executors' Python .* 'a_package_that_nobody_has'"):
        write_job_folders(folders, Run(engine), overwrite=True)
    assert folder.files() == before
    assert not folder.hidden()


def test_work_goes_on_when_the_active_namenode_dies(yarn, cluster, folder):
    folder.put(FILES)
    engines = {"local": "local", "yarn": yarn}
    found = {name: baskets(f"{folder}/orders.csv", engine) for name, engine in engines.items()}
    # The writes begin while no NameNode is active.
    cluster.kill_active_namenode()
    takeover = threading.Thread(target=cluster.activate, args=["second"])
    takeover.start()
    for name, rules in found.items():
        rules.write(f"{folder}/{name}.parquet")
    takeover.join()

    files = folder.files()
    parts = [content for path, content in files.items() if path.startswith("yarn.parquet/part")]
    assert_frame_equal(pl.read_parquet(parts), pl.read_parquet(files["local.parquet"]))
    assert len(baskets(f"{folder}/orders.csv", yarn)) == len(found["local"]) > 0
