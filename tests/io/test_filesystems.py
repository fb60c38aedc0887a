"""How paths, URLs and Hadoop's settings are understood. tests/services has the real servers."""

from pathlib import Path

import pytest

import orework as ow
from orework.io.filesystems.hdfs.settings import client_settings

XI = 'xmlns:xi="http://www.w3.org/2001/XInclude"'


@pytest.mark.parametrize(
    ("output", "message"),
    [("dbfs:/mnt/x.parquet", "/dbfs/mnt/x.parquet"), (Path("nowhere://a/x.csv"), "not known")],
)
def test_a_url_with_one_slash_never_lands_on_the_disk(tmp_path, monkeypatch, output, message):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(ow.OutputError, match=message):
        ow.extract({"n": [1]}).write(output)
    assert not list(tmp_path.iterdir())


def test_a_file_url_is_unquoted_and_a_path_is_not(tmp_path):
    path = tmp_path / "my shop" / "100%25.csv"
    ow.extract({"count": [1]}).write(path.as_uri())
    assert path.read_text() == "count\n1\n"
    assert len(ow.extract(path.as_uri())) == len(ow.extract(path)) == 1


def test_hadoops_settings_follow_xinclude(tmp_path, monkeypatch):
    def write(name, body):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(f"<configuration {XI}>{body}</configuration>")

    def setting(name, value):
        return f"<property><name>{name}</name><value>{value}</value></property>"

    monkeypatch.setenv("HADOOP_CONF_DIR", str(tmp_path))
    fallback = f"<xi:fallback>{setting('dfs.client.a', 1)}</xi:fallback>"
    write("core-site.xml", setting("fs.defaultFS", "old") + '<xi:include href="more/a.xml"/>')
    write("more/a.xml", f'<xi:include href="b.xml"/><xi:include href="no">{fallback}</xi:include>')
    write("more/b.xml", setting("fs.defaultFS", "hdfs://shop"))
    assert client_settings() == {"fs.defaultFS": "hdfs://shop", "dfs.client.a": "1"}
    write("more/b.xml", '<xi:include href="../core-site.xml"/>')
    with pytest.raises(OSError, match="includes it in turn"):
        client_settings()
