"""A table format's folder gives the table's rows, or is refused by name."""

import datetime as dt
import json
import struct
import uuid
import zlib

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from deltalake import DeltaTable, write_deltalake

import orework as ow

DAY = dt.date(2024, 2, 1)


def rows(location, **options):
    return sorted(ow.extract(location, **options).table.rows())


def test_only_live_rows_are_read_with_the_tables_types(tmp_path, engine):
    def write(ids, **options):
        more = {"note": ["new"] * len(ids)} if "schema_mode" in options else {}
        table = {"id": ids, "shop": ["a b/100%25"] * len(ids), "day": [DAY] * len(ids), **more}
        write_deltalake(tmp_path, pa.table(table), partition_by=["shop", "day"], **options)

    write(list(range(10)))
    write([11, 12, 13], mode="overwrite")
    DeltaTable(tmp_path).delete("id = 12")
    write([14], mode="append", schema_mode="merge")
    assert rows(tmp_path, engine=engine) == [
        (number, "a b/100%25", DAY, note) for number, note in [(11, None), (13, None), (14, "new")]
    ]


def test_it_feeds_a_miner_and_is_never_written_over(tmp_path):
    write_deltalake(tmp_path, pa.table({"basket": [1, 1, 2], "item": ["jam", "tea", "tea"]}))
    found = ow.frequent_itemsets(tmp_path, basket="basket", item="item", min_count=2)
    assert found.table.rows() == [(["tea"], 2, 1.0)]
    with pytest.raises(ow.OutputError, match="would change the input"):
        found.write(tmp_path / "out.parquet")
    DeltaTable(tmp_path).delete()
    assert ow.extract(tmp_path).table.shape == (0, 2)


def write_deletion_vector(folder, deleted):
    """A Roaring bitmap of one array container, framed as the Delta protocol lays down."""
    head = struct.pack("<IQIIIHHI", 1681511377, 1, 0, 12346, 1, 0, len(deleted) - 1, 16)
    data = head + struct.pack(f"<{len(deleted)}H", *deleted)
    framed = b"\1" + struct.pack(">I", len(data)) + data + struct.pack(">I", zlib.crc32(data))
    (folder / f"deletion_vector_{uuid.UUID(int=0)}.bin").write_bytes(framed)
    place = {"storageType": "u", "pathOrInlineDv": "0" * 20, "offset": 1}
    return place | {"sizeInBytes": len(data), "cardinality": len(deleted)}


def test_deletion_vectors_and_mapped_columns_are_followed(tmp_path, engine):
    """Databricks writes these by default, and the library cannot, so the log is written here."""

    def column(number, name):
        mapping = {"id": number, "physicalName": f"col-{number}"}
        metadata = {f"delta.columnMapping.{key}": value for key, value in mapping.items()}
        return {"name": name, "type": "long", "nullable": True, "metadata": metadata}

    pq.write_table(pa.table({"col-1": range(12)}), path := tmp_path / "a.parquet", row_group_size=2)
    features = ["columnMapping", "deletionVectors"]
    protocol = {"minReaderVersion": 3, "minWriterVersion": 7}
    protocol |= {"readerFeatures": features, "writerFeatures": features}
    schema = {"type": "struct", "fields": [column(1, "id"), column(2, "shop")]}
    settings = {"delta.columnMapping.mode": "name", "delta.columnMapping.maxColumnId": "2"}
    table = {"id": str(uuid.UUID(int=1)), "format": {"provider": "parquet", "options": {}}}
    table |= {"schemaString": json.dumps(schema), "partitionColumns": ["shop"]}
    add = {"path": path.name, "size": path.stat().st_size, "partitionValues": {"col-2": "7"}}
    add |= {"modificationTime": 0, "dataChange": True, "stats": '{"numRecords": 12}'}
    add |= {"deletionVector": write_deletion_vector(tmp_path, [0, 5, 8])}
    log = [{"protocol": protocol}, {"metaData": table | {"configuration": settings}}, {"add": add}]
    (tmp_path / "_delta_log").mkdir()
    (tmp_path / f"_delta_log/{0:020}.json").write_text("\n".join(map(json.dumps, log)))
    assert rows(tmp_path, engine=engine) == [(id, 7) for id in (1, 2, 3, 4, 6, 7, 9, 10, 11)]


@pytest.mark.parametrize("given", ["", "orders/data/day=1", "orders/data/*/*.parquet", "orders"])
@pytest.mark.parametrize(
    ("marker", "name"),
    [
        ("_delta_log/0.crc", "Delta"),
        (".hoodie/hoodie.properties", "Hudi"),
        ("metadata/v1.metadata.json", "Iceberg"),
        ("_spark_metadata/0", "Spark stream"),
    ],
)
def test_a_tables_files_are_never_taken_for_the_table(tmp_path, given, marker, name):
    for path in (tmp_path / "orders" / marker, tmp_path / "orders/data/day=1/part.parquet"):
        path.parent.mkdir(parents=True)
        pl.DataFrame({"id": [1]}).write_parquet(path)
    with pytest.raises(ow.InputError, match=f"is (an? |the output of a ){name}"):
        ow.extract(tmp_path / given)
