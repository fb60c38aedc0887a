"""Output appears whole or not at all, and never at the cost of anything else."""

import os
import subprocess
import sys
from itertools import count
from pathlib import Path

import fsspec
import polars as pl
import pytest
import xlsxwriter
from polars.testing import assert_frame_equal

from orework.engine import choose_engine
from orework.engine.local import LocalBlocks
from orework.engine.run import Run
from orework.errors import InputError, OutputError
from orework.io.write import check_job_folders, check_target, write_job_folders
from orework.io.write.place import Place
from orework.io.write.staging import staged
from orework.results.result import Result

TABLE = pl.DataFrame({"item": ["jam", "tea", "oats"]})
CSV = "item\njam\ntea\noats\n"
LOCAL = choose_engine("local")


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def memory():
    files = fsspec.filesystem("memory")
    yield files
    files.rm("/shop", recursive=True)


def result(engine=LOCAL, inputs=()):
    blocks = engine.spread([TABLE[:1], TABLE[1:]])
    return Result(blocks, TABLE.schema, 3, Run(engine, inputs=list(inputs)))


def lines(*blocks, engine=LOCAL):
    return engine.spread([pl.Series(block, dtype=pl.String) for block in blocks])


def make(files):
    for name, content in files.items():
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_text(content)
    return files


def files_here():
    assert not list(Path().rglob(".orework-*"))
    return {path.as_posix(): path.read_text() for path in Path().rglob("*") if path.is_file()}


def test_a_file_is_replaced_through_its_link_and_stays_private():
    make({"private.csv": "old"})
    Path("private.csv").chmod(0o600)
    Path("link.csv").symlink_to("private.csv")
    result().write("link.csv")
    assert files_here() == {"private.csv": CSV, "link.csv": CSV}
    assert Path("private.csv").stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize("name", ["new/folder/out.csv", "sales[1]*.csv", "a::b.csv"])
def test_a_name_is_taken_as_it_is(name):
    result().write(name)
    assert files_here() == {name: CSV}


@pytest.mark.parametrize(
    ("path", "message"),
    [
        ("out.txt", "one of .csv, .tsv"),
        ("file/out.csv", "Not a directory"),
        ("pipe.csv", "not a regular file"),
        ("nowhere://me:top secret@place/out.csv?key=secret", "Protocol not known"),
    ],
)
def test_a_place_that_cannot_work_is_refused_early(path, message):
    make({"file": ""})
    os.mkfifo("pipe.csv")
    with pytest.raises(OutputError, match=message) as caught:
        check_target(path, [], overwrite=True)
    assert "secret" not in str(caught.value)


@pytest.mark.parametrize(
    ("source", "output"),
    [
        ("data/in.csv", "data/../data/in.csv"),
        ("data/in.csv", "link.csv"),
        ("data", "data/new.csv"),
        ("data/*.csv", "data/in.csv"),
        ("job.csv/part-00000.csv", "job.csv"),
    ],
)
def test_an_input_is_never_written_over(source, output):
    make({"data/in.csv": "in", "job.csv/part-00000.csv": "in"})
    Path("link.csv").symlink_to("data/in.csv")
    with pytest.raises(OutputError, match="would change the input"):
        result(inputs=[source]).write(output, overwrite=True)
    assert set(files_here().values()) == {"in"}


def test_output_may_lie_beside_the_inputs():
    result(inputs=["out", "out.csv.gz", "*.tsv", "-", "memory://out.csv"]).write("out.csv")
    assert files_here() == {"out.csv": CSV}


def test_a_jobs_folder_needs_overwrite():
    before = make({"out.csv/part-00000-a1.csv": "old", "out.csv/_SUCCESS": ""})
    with pytest.raises(OutputError, match="overwrite=True"):
        result().write("out.csv")
    assert files_here() == before
    result().write("out.csv", overwrite=True)
    assert files_here() == {"out.csv": CSV}


@pytest.mark.parametrize("name", ["notes.txt", "part-list.csv", ".env"])
def test_any_other_folder_is_never_replaced(name):
    before = make({f"out.csv/{name}": "mine", "out.csv/_SUCCESS": ""})
    with pytest.raises(OutputError, match="never replaced"):
        result().write("out.csv", overwrite=True)
    assert files_here() == before


@pytest.mark.parametrize("sheets", [["Budget"], ["orework", "Notes"]])
def test_a_workbook_with_other_sheets_needs_overwrite(sheets):
    with xlsxwriter.Workbook("out.xlsx") as workbook:
        for name in sheets:
            workbook.add_worksheet(name)
    with pytest.raises(OutputError, match="other sheets"):
        result().write("out.xlsx")
    result().write("out.xlsx", overwrite=True)
    result().write("out.xlsx")
    assert_frame_equal(pl.read_excel("out.xlsx"), TABLE)


def write_past_a_size_limit(name):
    """Write in a process whose files cannot grow beyond 50 kB, as on a disk that fills up."""
    script = f"""if True:
        import resource, polars as pl
        from orework.io import write
        table = pl.select(number=pl.int_range(20_000).hash())
        resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, 50_000))
        write.write_file(table, write.check_target({name!r}, [], overwrite=True))
    """
    return subprocess.run([sys.executable, "-B", "-c", script], capture_output=True, text=True)


@pytest.mark.parametrize("name", ["out.csv", "out.parquet", "out.xlsx"])
def test_a_full_disk_leaves_the_old_file(name):
    before = make({name: "old"})
    assert f"OutputError: Cannot write '{name}'" in write_past_a_size_limit(name).stderr
    assert files_here() == before


def test_spark_writes_a_folder_of_parts_but_one_workbook(spark_engine):
    make({"out.csv": "old"})
    result(spark_engine).write("out.csv")
    assert files_here() == {
        "out.csv/part-00000.csv": "item\njam\n",
        "out.csv/part-00001.csv": "item\ntea\noats\n",
        "out.csv/_SUCCESS": "",
    }
    result(spark_engine).write("out.xlsx")
    assert_frame_equal(pl.read_excel("out.xlsx"), TABLE)


def test_job_folders_have_a_part_for_each_block(engine):
    make({"pass1/part-r-00007": "old"})
    folders = {"pass1": lines(['["a", b]\t4', "c"], [], engine=engine)}
    write_job_folders(folders, Run(engine), overwrite=True)
    assert files_here() == {
        "pass1/part-r-00000": '["a", b]\t4\nc\n',
        "pass1/part-r-00001": "",
        "pass1/_SUCCESS": "",
    }


def test_a_task_that_runs_twice_leaves_one_part():
    class Retried(LocalBlocks):
        def map(self, function):
            super().map(function)
            return super().map(function)

    write_job_folders({"out": Retried([pl.Series(["a"])])}, Run(LOCAL), overwrite=False)
    assert files_here() == {"out/part-r-00000": "a\n", "out/_SUCCESS": ""}


def test_a_failed_task_leaves_the_old_folder(spark_engine):
    def fail(block):
        raise InputError("No good.")

    before = make({"pass1/part-r-00000": "old"})
    blocks = lines(["a"], engine=spark_engine)
    with pytest.raises(InputError, match="No good"):
        write_job_folders(
            {"pass1": blocks, "pass2": blocks.map(fail)}, Run(spark_engine), overwrite=True
        )
    assert files_here() == before


def test_a_job_never_replaces_a_file():
    make({"pass2": "mine"})
    with pytest.raises(OutputError, match="'pass2' is a file"):
        check_job_folders(["pass1", "pass2"], [], overwrite=True)


def around_each_rename(monkeypatch, before, after):
    for name in ("move_to", "swap_with"):
        rename = getattr(Place, name)

        def watched(place, other, rename=rename):
            before()
            answer = rename(place, other)
            after()
            return answer

        monkeypatch.setattr(Place, name, watched)


@pytest.mark.parametrize("can_swap", [True, False])
def test_ctrl_c_at_any_rename_leaves_all_old_folders(monkeypatch, can_swap):
    if not can_swap:
        monkeypatch.setattr(Place, "swap_with", lambda *_: False)
    before = make({"pass1/part-r-00000": "one", "pass3/part-r-00000": "three"})
    folders = dict.fromkeys(["pass1", "pass2", "pass3"], lines(["new"]))

    def interrupt():
        if next(countdown) == 0:
            raise KeyboardInterrupt

    around_each_rename(monkeypatch, interrupt, interrupt)
    for moment in count():
        countdown = count(moment, -1)
        try:
            write_job_folders(folders, Run(LOCAL), overwrite=True)
            break
        except KeyboardInterrupt:
            assert files_here() == before
    assert moment >= 12
    assert set(files_here().values()) == {"new\n", ""}


@pytest.mark.skipif(sys.platform != "linux", reason="Elsewhere it takes two renames")
def test_a_folder_is_there_whole_at_every_moment(monkeypatch):
    make({"out/part-r-00000": "old\n", "out/part-r-00001": "old\n"})
    seen = set()

    def look():
        seen.add("".join(part.read_text() for part in Path("out").glob("part-*")))

    around_each_rename(monkeypatch, look, look)
    write_job_folders({"out": lines(["new"], ["new"], ["new"])}, Run(LOCAL), overwrite=True)
    assert seen == {"old\n" * 2, "new\n" * 3}


def test_the_loser_of_a_race_leaves_the_winners_folder(monkeypatch):
    move_to = Place.move_to

    def overtaken(place, other):
        if other.path.endswith("/out"):
            make({"out/part-r-00000": "theirs"})
        move_to(place, other)

    monkeypatch.setattr(Place, "move_to", overtaken)
    with pytest.raises(OutputError, match="Cannot write 'out'"):
        write_job_folders({"out": lines(["ours"])}, Run(LOCAL), overwrite=False)
    assert files_here() == {"out/part-r-00000": "theirs"}


def test_a_url_is_written_like_a_path(memory):
    for _ in range(2):
        result().write("memory://shop/out.csv")
        result().write("memory://shop/out.parquet")
        write_job_folders({"memory://shop/job": lines(["a"])}, Run(LOCAL), overwrite=True)
    assert_frame_equal(pl.read_parquet(memory.cat("/shop/out.parquet")), TABLE)
    assert memory.cat("/shop/out.csv").decode() == CSV
    assert memory.find("/shop/job") == ["/shop/job/_SUCCESS", "/shop/job/part-r-00000"]
    assert len(memory.ls("/shop")) == 3
    with pytest.raises(OutputError, match="would change the input"):
        result(inputs=["memory://shop/out.csv"]).write("memory://shop/out.csv")


@pytest.mark.parametrize(("mode", "open_to"), [(0o600, 0o700), (0o640, 0o750), (0o644, 0o755)])
def test_a_draft_is_as_private_as_what_it_will_replace(tmp_path, mode, open_to):
    (target := tmp_path / "out.csv").touch()
    target.chmod(mode)
    (usual := tmp_path / "usual").mkdir()
    with staged([Place.of(target)]) as [stage]:
        Path(stage.draft.path).touch()
        found = Path(stage.draft.path).parent.stat().st_mode
        assert found & 0o777 == usual.stat().st_mode & open_to
