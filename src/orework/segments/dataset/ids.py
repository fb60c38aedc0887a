"""Checks that a column identifies the customers: no blanks, and no repeats."""

from collections.abc import Mapping, Sequence
from contextlib import suppress

import numpy as np
import polars as pl

from orework.engine import Engine, Threads
from orework.errors import InputError
from orework.io.columns import cells_of, shown
from orework.io.parse.cleaning import clean_id_column
from orework.io.parts import CellError
from orework.io.read import Source
from orework.kernels.arrays import Array, Floats
from orework.tables import steps
from orework.tables.steps import Tables

# The names of the ids and the segments in blocks. They are padded, unlike those in any header.
ID, SEGMENT = " id", " segment"
BLANKS = "some cells are blank or no ids"

_HASHED_AT_ONCE = 1 << 18


def find_again(name: str | None, source: Source) -> str | None:
    """The column of another table that is called as the id was, if it has one."""
    with suppress(InputError):
        return name and source.resolve(name)
    return None


def hash_fractions(ids: pl.Series, seed: int) -> Floats:
    """A number in [0, 1] for each id. The number 1 and the text "1" get the same."""
    if ids.dtype.is_integer():
        hashes = ids.cast(pl.Int64, wrap_numerical=True).hash(seed)
    else:
        texts = ids.cast(pl.String)
        whole = texts.cast(pl.Int64, strict=False)
        hashes = texts.hash(seed)
        if whole.count():
            hashes = whole.hash(seed).zip_with(whole.is_not_null(), hashes)
    draws: Floats = hashes.to_numpy() * 2.0**-64
    return draws


def with_ids(tables: Tables, name: str) -> Tables:
    """Add `ID`, from a column in which `find_faults` found none."""
    return tables.map(lambda table: table.with_columns(_as_ids(cells_of(table, name)).alias(ID)))


def type_of_ids(schema: pl.Schema, name: str | None) -> pl.DataType:
    """The type of `ID` in tables that were read with this schema, and whose id has this name."""
    if ID in schema or name is None:
        return schema.get(ID, pl.Int64())
    return _as_ids(pl.Series(dtype=schema[name])).dtype


def _as_ids(cells: pl.Series) -> pl.Series:
    """A column that was read for its values as ids, all of them blank if it cannot be ids."""
    plain = cells.cast(pl.String) if isinstance(cells.dtype, pl.Enum) else cells
    try:
        return clean_id_column(plain, Threads(1), lower=False)
    except CellError:
        return pl.repeat(None, len(cells), dtype=pl.Int64, eager=True).alias(cells.name)


def find_faults(
    tables: Tables, names: Sequence[str], rows: int, engine: Engine
) -> Mapping[str, str]:
    """For each of these columns that cannot identify a customer, the reason. One shuffle."""
    shards, threads = engine.shard_count(16 * rows * len(names)), engine.threads

    def split(table: pl.DataFrame) -> list[tuple[pl.DataFrame, ...]]:
        columns = (_as_ids(cells_of(table, name)).to_frame("id") for name in names)
        return list(
            zip(*(steps.split_by_hash(ids, ["id"], shards) for ids in columns), strict=True)
        )

    def faults_of(pieces: list[tuple[pl.DataFrame, ...]]) -> dict[str, str]:
        faults = (
            _fault(steps.concat(tables)["id"], threads) for tables in zip(*pieces, strict=True)
        )
        return {name: fault for name, fault in zip(names, faults, strict=True) if fault}

    def merge(parts: list[dict[str, str]]) -> dict[str, str]:
        return dict(sorted((pair for part in parts for pair in part.items()), reverse=True))

    return tables.shuffle(shards, split).map(faults_of).reduce(merge) if names else {}


def require_unique(tables: Tables, name: str, rows: int, engine: Engine) -> None:
    """Refuse ids, which the user calls `name`, if one stands for two rows."""
    if fault := find_faults(tables, [ID], rows, engine).get(ID):
        raise repeat_error(name, fault)


def repeat_error(name: str, fault: str) -> InputError:
    """The error for a column of customers' ids in which `find_faults` found a repeat."""
    return InputError(
        f"In column {shown(name)}, {fault}, but each customer needs one row.\n"
        "Remove the repeats, or choose another id=. For order lines, pass customer= and time=."
    )


def _fault(ids: pl.Series, threads: Threads) -> str | None:
    if ids.has_nulls():
        return BLANKS
    if ids.dtype.is_integer() and (ids[1:] > ids[:-1]).all():
        return None
    parts = [ids[part] for part in threads.slices(len(ids), least=50_000, most=_HASHED_AT_ONCE)]
    if not len(shared := _shared_hashes(parts, threads)):
        return None
    hashes = pl.Series(shared).implode()
    suspects = pl.concat(threads.map(lambda part: part.filter(part.hash().is_in(hashes)), parts))
    repeated = suspects.filter(suspects.is_duplicated()).cast(pl.String).min()
    return None if repeated is None else f"the id {shown(repeated)} is repeated"


def _shared_hashes(parts: list[pl.Series], threads: Threads) -> Array:
    """The hashes that two ids have. Each range of hashes is sorted apart from the others."""
    boundaries = np.arange(1, len(parts), dtype=np.uint64) * np.uint64((2**64 - 1) // len(parts))

    def by_range(ids: pl.Series) -> list[Array]:
        hashes = np.sort(ids.hash().to_numpy())
        return np.split(hashes, hashes.searchsorted(boundaries))

    def repeats(pieces: tuple[Array, ...]) -> Array:
        hashes = np.sort(np.concatenate(pieces))
        return hashes[1:].compress(hashes[1:] == hashes[:-1])

    ranges = list(zip(*threads.map(by_range, parts), strict=True))
    return np.concatenate(threads.map(repeats, ranges))
