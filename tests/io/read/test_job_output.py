"""What Hadoop's jobs and tools leave in a folder."""

import os
import zlib
from pathlib import Path

import pytest

from orework.errors import InputError, OutputError
from orework.io import write
from orework.io.files import find_files
from orework.io.filesystems import locations
from orework.io.filesystems.hdfs.settings import client_settings
from orework.io.sniff.file_formats import sniff_format


def test_a_copy_in_progress_is_skipped_and_deflate_is_read(tmp_path):
    (tmp_path / "part-r-00000.deflate").write_bytes(zlib.compress(b"tea jam\n" * 99))
    (tmp_path / "more.txt._COPYING_").write_text("half a li")
    [file] = find_files(str(tmp_path))[1]
    with file.open_text(None) as stream:
        assert stream.read(9999) == b"tea jam\n" * 99


def test_hadoops_own_snappy_is_refused(tmp_path):
    (tmp_path / "part-r-00000.snappy").write_bytes(b"\0\0\0\4\0\0\0\6\4\x0ctea\n")
    with pytest.raises(InputError, match="hadoop fs -text"):
        sniff_format(find_files(str(tmp_path))[1][0], {})


def test_a_file_that_an_executor_lacks_is_explained(tmp_path):
    (tmp_path / "baskets.txt").write_text("tea\n")
    [file] = find_files(str(tmp_path))[1]
    (tmp_path / "baskets.txt").unlink()
    with pytest.raises(InputError, match="storage that all machines share"):
        sniff_format(file, {})


@pytest.mark.parametrize("url", ["hdfs:///shop/out.csv", os.fspath(Path("hdfs:///shop/out.csv"))])
@pytest.mark.parametrize(
    ("is_installed", "advice"), [(True, "Set HADOOP_CONF_DIR"), (False, r'install "\.\[hdfs\]"')]
)
def test_hdfs_says_what_it_lacks(monkeypatch, url, is_installed, advice):
    monkeypatch.delenv("HADOOP_CONF_DIR", raising=False)
    monkeypatch.delenv("HADOOP_HOME", raising=False)
    if not is_installed:
        monkeypatch.setattr(locations, "find_spec", lambda name: None)
    with pytest.raises(InputError, match=advice):
        find_files(url)
    with pytest.raises(OutputError, match=advice):
        write.check_target(url, [], overwrite=False)


def test_only_the_settings_that_locate_hdfs_are_passed_on(tmp_path, monkeypatch):
    written = {"head": "main", "fs.default.name": "hdfs://${head}:9000", "fs.s3a.secret.key": "x"}
    properties = "".join(
        f"<property><name>{name}</name><value> {value} </value></property>"
        for name, value in written.items()
    )
    (tmp_path / "core-site.xml").write_text(f"<configuration>{properties}</configuration>")
    monkeypatch.setenv("HADOOP_CONF_DIR", str(tmp_path))
    assert client_settings() == {"fs.defaultFS": "hdfs://main:9000"}
