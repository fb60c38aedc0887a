"""Every type of Spark's arrives, whatever the session's time zone, and can be sent back."""

import datetime as dt
from decimal import Decimal

import pytest

import orework as ow

INSTANT = dt.datetime(2024, 2, 1, 9, tzinfo=dt.UTC)
STAMP = "TIMESTAMP '2024-02-01 10:00:00+01:00'"
TIMES = {
    STAMP: INSTANT,
    f"array({STAMP})": [INSTANT],
    f"named_struct('at', {STAMP})": {"at": INSTANT},
    "TIMESTAMP_NTZ '9999-12-31 10:00:00'": dt.datetime(9999, 12, 31, 10),
    "DATE '2024-02-01'": dt.date(2024, 2, 1),
}
OTHERS = {
    "1Y": 1,
    "2S": 2,
    "3": 3,
    "4L": 4,
    "0.5F": 0.5,
    "0.1D": 0.1,
    "1.50BD": Decimal("1.50"),
    "true": True,
    "'é'": "é",
    "CAST('a' AS VARCHAR(3))": "a",
    "X'ff'": b"\xff",
    "NULL": None,
    "INTERVAL 30 HOURS": dt.timedelta(hours=30),
    "INTERVAL 14 MONTHS": "INTERVAL '14' MONTH",
    "array(array(1), array())": [[1], []],
}
FROM_SPARK_4 = {
    "make_interval(0, 1, 0, 2)": "1 months 2 days",
    """parse_json('{"a":1}')""": '{"a":1}',
    "'a' COLLATE UTF8_LCASE": "a",
}


@pytest.fixture
def in_zone(spark):
    yield lambda zone: spark.conf.set("spark.sql.session.timeZone", zone)
    spark.conf.unset("spark.sql.session.timeZone")


def select(spark, columns):
    return spark.range(0, 1, 1, 1).selectExpr(
        *(f"{sql} AS c{at}" for at, sql in enumerate(columns))
    )


@pytest.mark.parametrize("zone", ["Etc/UTC", "Europe/Berlin", "GMT+8", "PST"])
def test_times_arrive_in_utc(spark, in_zone, zone):
    in_zone(zone)
    found = ow.extract(select(spark, TIMES))
    assert found.table.rows() == [tuple(TIMES.values())]
    assert found.to_spark().where(f"c0 = {STAMP} AND c1[0] = c0 AND c2.at = c0").count() == 1


def test_all_other_types(spark):
    expected = OTHERS | (FROM_SPARK_4 if spark.version >= "4" else {})
    found = ow.extract(select(spark, [*expected, f"map('at', {STAMP})"]))
    *values, mapping = found.table.row(0)
    assert values == list(expected.values())
    assert mapping in ({"at": INSTANT}, [{"key": "at", "value": INSTANT}])
    assert found.to_spark().count() == 1


def test_sparks_own_parquet_keeps_far_timestamps(spark, in_zone, tmp_path):
    in_zone("UTC")
    far = "TIMESTAMP '9999-12-31'"
    select(spark, [far, f"array({far})"]).write.parquet(str(tmp_path / "out"))
    end = dt.datetime(9999, 12, 31)
    assert ow.extract(tmp_path / "out").table.rows() == [(end, [end])]


@pytest.mark.parametrize(
    ("settings", "slots"),
    [
        ({"dynamicAllocation.enabled": "false"}, 0),
        ({"dynamicAllocation.maxExecutors": "10", "executor.cores": "4"}, 40),
        ({"dynamicAllocation.maxExecutors": "2147483647", "sql.shuffle.partitions": "auto"}, 200),
        ({"sql.shuffle.partitions": "64"}, 64),
    ],
)
def test_dynamic_allocation_counts_the_executors_to_come(settings, slots):
    from orework.engine.spark.engine import dynamic_slots

    settings = {"dynamicAllocation.enabled": "true"} | settings
    assert dynamic_slots({f"spark.{name}": each for name, each in settings.items()}.get) == slots
