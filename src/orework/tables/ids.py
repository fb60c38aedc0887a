"""Turns the user's ids into dense integer codes, and back.

Codes follow the order of the ids, so a tie that goes to the smaller code goes to the smaller id.
Ids that are all whole numbers order as numbers, also when they are text.
"""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
import polars as pl

from orework import memory
from orework.engine import Threads
from orework.kernels import coding
from orework.kernels.arrays import Array, Codes, Ints, writable
from orework.tables import lists

UNKNOWN = np.uint32(0xFFFF_FFFF)


class Vocabulary:
    """Distinct ids in their order. An id's code is its position."""

    def __init__(self, ids: pl.Series) -> None:
        self.ids = ids

    @classmethod
    def of(cls, ids: pl.Series) -> "Vocabulary":
        """The vocabulary of ids in any order, with repeats."""
        distinct = _plain(ids.unique())
        return cls(distinct.to_frame("id").sort(order_keys("id", all_whole(distinct)))["id"])

    @classmethod
    def merge(cls, parts: Sequence["Vocabulary"]) -> "Vocabulary":
        """The vocabulary of all ids in `parts`."""
        return parts[0] if len(parts) == 1 else cls.of(pl.concat(part.ids for part in parts))

    def __len__(self) -> int:
        return len(self.ids)

    def __reduce__(self) -> tuple[type["Vocabulary"], tuple[pl.Series]]:
        return Vocabulary, (self.ids,)

    @cached_property
    def dtype(self) -> pl.DataType:
        """The type of decoded ids. Text is an Enum, so that many rows share each string."""
        return pl.Enum(self.ids) if self.ids.dtype == pl.String else self.ids.dtype

    @property
    def code_type(self) -> np.dtype[np.unsignedinteger]:
        """The narrowest type that holds every code: the one that Polars uses for an Enum."""
        return np.min_scalar_type(len(self))

    def encode(self, ids: pl.Series) -> Codes:
        """The code of each id, or `UNKNOWN`. The number 1 and the text "1" are the same id."""
        known = self.ids
        if ids.dtype != known.dtype:
            ids, known = ids.cast(pl.String), known.cast(pl.String)
        index = known.to_frame("id").with_row_index("code")
        codes = ids.to_frame("id").join(index, on="id", how="left", maintain_order="left")["code"]
        return codes.fill_null(int(UNKNOWN)).to_numpy(writable=True)

    def decode(self, codes: pl.Series) -> pl.Series:
        """The id for each code."""
        return codes.cat.to(self.dtype) if self.dtype == pl.Enum else self.ids.gather(codes)

    def decode_lists(self, code_lists: pl.Series, threads: Threads) -> pl.Series:
        """The ids for each list of codes."""
        if self.dtype.is_integer() and self.dtype != pl.Int128:
            return map_lists(code_lists, self.ids.to_numpy(writable=True), threads)
        to_id = (
            pl.element().cat.to(self.dtype)
            if self.dtype == pl.Enum
            else pl.element().replace_strict(pl.int_range(len(self), eager=True), self.ids)
        )
        parts = threads.slices(len(code_lists), least=20_000, most=2_000_000)
        return pl.concat(threads.map(lambda part: code_lists[part].list.eval(to_id), parts))


class Coded(NamedTuple):
    """A column of ids as codes."""

    codes: Codes
    vocabulary: Vocabulary


def code_ids(ids: pl.Series, threads: Threads) -> Coded:
    """Code a column of ids that has no nulls."""
    if isinstance(ids.dtype, pl.Enum | pl.Categorical):
        physical = code_ids(ids.to_physical(), threads)
        return _in_order(physical.codes, physical.vocabulary.ids.cat.to(ids.dtype), threads)
    if len(ids) and ids.dtype.is_integer() and ids.dtype not in (pl.UInt64, pl.Int128):
        values = writable(ids.cast(pl.Int64).to_numpy())
        bounds = threads.map(lambda part: coding.extremes(values[part]), _parts(values, threads))
        least, greatest = min(low for low, _ in bounds), max(high for _, high in bounds)
        if greatest - least < 4 * len(values) + 65_536:
            return _code_by_table(values, least, greatest, ids.dtype, threads)
    return _code_by_hash(ids, threads)


def look_up(keys: Array, table: Array, threads: Threads, least: int = 0) -> Array:
    """`table[keys - least]`, for keys that are known to be in range."""
    out = memory.empty(len(keys), table.dtype)
    threads.map(
        lambda part: coding.look_up(keys[part], least, table, out[part]), _parts(keys, threads)
    )
    return out


def map_lists(code_lists: pl.Series, table: Array, threads: Threads) -> pl.Series:
    """Replace each code in a list column with `table[code]`."""
    offsets, codes = lists.flatten(code_lists)
    return lists.from_arrays(offsets, look_up(writable(codes.to_numpy()), table, threads))


def all_whole(ids: pl.Series) -> bool:
    """Whether these are text ids that all spell whole numbers."""
    return ids.dtype == pl.String and not ids.cast(pl.Int128, strict=False).has_nulls()


def order_keys(column: str, as_numbers: bool) -> list[pl.Expr]:
    """What to sort ids by. `as_numbers` is `all_whole` of all of them."""
    return [pl.col(column).cast(pl.Int128), pl.col(column)] if as_numbers else [pl.col(column)]


def _code_by_table(
    values: Ints, least: int, greatest: int, dtype: pl.DataType, threads: Threads
) -> Coded:
    present = np.zeros(greatest - least + 1, np.bool_)
    threads.map(
        lambda part: coding.mark_present(values[part], least, present), _parts(values, threads)
    )
    places = np.flatnonzero(present)
    table = np.empty(len(present), np.uint32)
    table[places] = np.arange(len(places), dtype=np.uint32)
    vocabulary = Vocabulary(pl.Series("id", places + least).cast(dtype))
    return Coded(look_up(values, table, threads, least), vocabulary)


def _code_by_hash(ids: pl.Series, threads: Threads) -> Coded:
    codes = memory.empty(len(ids), np.uint32)

    def code_part(part: slice) -> pl.Series:
        values = ids[part].rechunk().to_arrow(compat_level=pl.CompatLevel.newest())
        encoded = values.dictionary_encode()
        codes[part] = encoded.indices.to_numpy()
        return pl.Series(encoded.dictionary)

    parts = _parts(codes, threads)
    distinct = threads.map(code_part, parts)
    vocabulary = Vocabulary.of(pl.concat(distinct))

    def recode_part(index: int) -> None:
        part = codes[parts[index]]
        coding.look_up(part, 0, vocabulary.encode(distinct[index]), part)

    threads.map(recode_part, range(len(parts)))
    return Coded(codes, vocabulary)


def _in_order(codes: Codes, distinct: pl.Series, threads: Threads) -> Coded:
    vocabulary = Vocabulary.of(distinct)
    return Coded(look_up(codes, vocabulary.encode(distinct), threads), vocabulary)


def _plain(ids: pl.Series) -> pl.Series:
    return ids.cast(pl.String) if isinstance(ids.dtype, pl.Enum | pl.Categorical) else ids


def _parts(values: Array, threads: Threads) -> list[slice]:
    return threads.slices(len(values), least=200_000, most=8_000_000)
