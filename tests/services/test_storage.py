"""S3, FTP and HTTP."""

import datetime as dt
import io
import traceback

import deltalake
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from s3fs import S3FileSystem

import orework as ow
from orework.engine import choose_engine
from orework.engine.run import Run
from orework.io.filesystems.locations import locate, path_on
from orework.io.write import write_job_folders
from tests.services.storage import CSV, Bucket, ftp_server, web_server

LOCAL = choose_engine("local")
OLD_JOB = {f"job[1]/part-r-0000{at}": b"old\n" for at in range(3)} | {"job[1]/_SUCCESS": b""}


@pytest.fixture
def bucket(s3):
    return Bucket(s3)


def write_job(url):
    lines = LOCAL.spread([pl.Series(["a"]), pl.Series(["b"])])
    write_job_folders({f"{url}/job[1]": lines}, Run(LOCAL), overwrite=True)


def before_each_request(monkeypatch, listener):
    call = S3FileSystem._call_s3

    async def watched(self, method, *arguments, **options):
        listener(method, options.get("Key", ""))
        return await call(self, method, *arguments, **options)

    monkeypatch.setattr(S3FileSystem, "_call_s3", watched)


@pytest.mark.parametrize("name", ["rules[12].csv", "rules?.csv", "*/rules*.csv"])
def test_a_key_is_no_pattern(bucket, name):
    others = bucket.put({"rules1.csv": b"one", "rules2.csv": b"two", "a/rules1.csv": b"three"})
    for number in (1, 2):
        ow.extract({"n": [number]}).write(f"{bucket.url}/{name}")
    assert bucket.objects() == others | {name: b"n\n2\n"}


def test_a_second_read_sees_new_files(bucket):
    for count in (1, 2):
        bucket.put({f"orders/{count}.csv": CSV})
        assert len(ow.extract(f"{bucket.url}/orders")) == 3 * count


def test_a_folder_is_marked_last_and_no_part_goes_before_its_replacement(bucket, monkeypatch):
    bucket.put(OLD_JOB | {"job1/part-r-00000": b"other"})
    changes = []
    before_each_request(monkeypatch, lambda *request: changes.append(request))
    write_job(bucket.url)
    changes = [
        (method.split("_")[0], key.removeprefix("job[1]/"))
        for method, key in changes
        if key.startswith("job[1]/") and method.startswith(("copy", "delete", "put"))
    ]
    assert changes[0] == ("delete", "_SUCCESS")
    assert sorted(changes[1:3]) == [("copy", "part-r-00000"), ("copy", "part-r-00001")]
    assert changes[3:] == [("delete", "part-r-00002"), ("copy", "_SUCCESS")]
    assert bucket.objects() == {
        "job1/part-r-00000": b"other",
        "job[1]/_SUCCESS": b"",
        "job[1]/part-r-00000": b"a\n",
        "job[1]/part-r-00001": b"b\n",
    }


@pytest.mark.parametrize("key", ["part-r-00001", "_SUCCESS"])
def test_a_failed_commit_brings_back_the_old_folder(bucket, monkeypatch, key):
    bucket.put(OLD_JOB)
    failures = [PermissionError("Access Denied")]

    def fail_once(method, asked):
        if (method, asked) == ("copy_object", f"job[1]/{key}") and failures:
            raise failures.pop()

    before_each_request(monkeypatch, fail_once)
    with pytest.raises(ow.OutputError, match="Access Denied"):
        write_job(bucket.url)
    assert bucket.objects() == OLD_JOB


def test_a_mistyped_bucket_is_not_created(s3):
    with pytest.raises(ow.OutputError, match="bucket does not exist"):
        write_job("s3://mistyped")
    assert "mistyped" not in [each["Name"] for each in s3.list_buckets()["Buckets"]]


def test_a_clients_own_error_is_reworded(s3):
    with pytest.raises(ow.OutputError, match="Invalid bucket name"):
        ow.extract({"n": [1]}).write("s3://no bucket/out.csv")
    with pytest.raises(ow.InputError):
        ow.extract("s3://no bucket/in.csv")


def test_a_model_is_saved_and_loaded(bucket):
    bucket.put({"orders.csv": CSV})
    rules = ow.association_rules(
        f"{bucket.url}/orders.csv", basket="basket", item="item", min_count=1
    )
    for _ in range(2):
        rules.save(f"{bucket.url}/model", overwrite=True)
    assert ow.load(f"{bucket.url}/model").table.equals(rules.table)
    with pytest.raises(ow.OutputError, match="would change the input"):
        rules.write(f"{bucket.url}/orders.csv")


def test_a_delta_table_goes_in_and_parts_come_out(bucket, engine):
    url = f"{bucket.url}/orders"
    for rows in ([1, 2, 3], [4, 5]):
        options = {"mode": "overwrite", "storage_options": {"allow_http": "true"}}
        deltalake.write_deltalake(url, pa.table({"n": rows}), **options)
    bucket.put({"copy.parquet": b"old"})
    ow.extract(url, engine=engine).write(f"{bucket.url}/copy.parquet")
    assert ow.extract(f"{bucket.url}/copy.parquet").table["n"].to_list() == [4, 5]
    assert ("copy.parquet/_SUCCESS" in bucket.objects()) == engine.distributed
    assert not any(key.startswith(".orework") for key in bucket.objects())


def test_an_int96_timestamp_keeps_its_year(bucket):
    end = dt.datetime(9999, 12, 31)
    options = {"use_deprecated_int96_timestamps": True, "store_schema": False}
    pq.write_table(pa.table({"until": [end]}), content := io.BytesIO(), **options)
    bucket.put({"in.parquet": content.getvalue()})
    assert ow.extract(f"{bucket.url}/in.parquet").table.rows() == [(end,)]


def test_one_ftp_host_is_read_and_written(tmp_path):
    (tmp_path / "in.csv").write_bytes(CSV)
    with ftp_server(tmp_path) as url:
        rows = ow.extract(f"{url}/in.csv")
        for _ in range(2):
            rows.write(f"{url}/new[1]/out.csv")
            write_job(url)
        with pytest.raises(ow.OutputError, match="would change the input") as caught:
            rows.write(f"{url}/in.csv")
        assert "hunter2" not in str(caught.value)
        assert path_on(locate(url)[0], "ftp://127.0.0.1:1/in.csv") is None
    assert (tmp_path / "new[1]/out.csv").read_bytes() == CSV
    assert (tmp_path / "job[1]/part-r-00001").read_text() == "b\n"
    assert not list(tmp_path.rglob(".orework*"))


def test_a_signed_url_is_read():
    with web_server() as url:
        assert len(ow.extract(f"{url}/200.csv?signature=hunter2")) == 3


@pytest.mark.parametrize(("name", "status"), [("403", 403), ("404", 404), ("flaky", 503)])
def test_an_http_error_gives_its_status_and_no_secret(name, status):
    with web_server() as url, pytest.raises(ow.InputError, match=f"answered {status}") as caught:
        ow.extract(f"{url}/{name}.csv?signature=hunter2")
    assert "hunter2" not in "".join(traceback.format_exception(caught.value.with_traceback(None)))
