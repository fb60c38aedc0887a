"""A command that is stopped, or runs out of disk, while it writes leaves the old output."""

import os
import signal
import subprocess
import sys

import pytest

from tests.io.write.mishaps import BASKETS, OUTPUTS, old_output, write_with

STATUS = {"SIGINT": 130, "SIGTERM": 143, "SIGKILL": -signal.SIGKILL, "full disk": 2}


@pytest.mark.parametrize("kind", OUTPUTS)
@pytest.mark.parametrize("mishap", STATUS)
def test_the_old_output_is_intact(tmp_path, mishap, kind):
    source, folder = tmp_path / "baskets.txt", tmp_path / "output"
    source.write_text(BASKETS)
    for name, content in old_output(kind).items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)

    done = write_with(mishap, kind, source, folder)

    assert done.returncode == STATUS[mishap], done.stderr
    assert "Traceback" not in done.stderr
    if mishap == "full disk":
        assert "Cannot write" in done.stderr
        assert "File too large" in " ".join(done.stderr.split())
    files = {str(path.relative_to(folder)): path for path in folder.rglob("*") if path.is_file()}
    visible = {name: path.read_bytes() for name, path in files.items() if name[0] != "."}
    assert visible == old_output(kind)
    assert any(folder.glob(".*")) == (mishap == "SIGKILL")


def test_unbuffered_standard_output_that_fills_the_disk_is_an_error(tmp_path):
    (source := tmp_path / "in.csv").write_text("id,name\n" + "1,tea\n" * 100)
    script = """if True:
        import resource
        from orework.cli import main
        resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))
        main()
    """
    with (tmp_path / "out.csv").open("w") as output:
        done = subprocess.run(
            [sys.executable, "-B", "-c", script, "extract", source, "-q"],
            stdout=output,
            stderr=subprocess.PIPE,
            env=os.environ | {"PYTHONUNBUFFERED": "1"},
        )
    assert done.returncode == 2
    assert b"Cannot write standard output: File too large" in done.stderr
