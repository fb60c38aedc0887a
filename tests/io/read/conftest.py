from typing import NamedTuple

import polars as pl
import pytest

from orework.engine.run import Run
from orework.io.read import Column, Role, open_source
from orework.summary import Summary


class Outcome(NamedTuple):
    table: pl.DataFrame
    summary: Summary
    blocks: int


def read_on(engine, data, roles=None, **reading):
    """Read the columns in `roles`, or else every column as text."""
    run = Run(engine)
    source = open_source(data, run, reading)
    roles = roles or {
        name: Role.IDS if dtype == pl.List else Role.TEXT for name, dtype in source.schema.items()
    }
    blocks = source.read({name: Column(name, role) for name, role in roles.items()}).collect()
    assert all(block.schema == blocks[0].schema for block in blocks)
    return Outcome(pl.concat(blocks), run.summary, len(blocks))


@pytest.fixture(scope="session")
def read(local_engine):
    return lambda data, roles=None, **reading: read_on(local_engine, data, roles, **reading)


@pytest.fixture(scope="session")
def read_on_spark(spark_engine):
    return lambda data, roles=None, **reading: read_on(spark_engine, data, roles, **reading)


@pytest.fixture
def save(tmp_path):
    def save_file(content, name="input.csv"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save_file
