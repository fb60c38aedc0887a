"""Dictionary encoding: turns the user's ids into dense integer codes, and back.

Codes follow the order of the ids, so a tie that goes to the smaller code goes to the smaller id.
Ids that are all whole numbers order as numbers, also when they are text.
"""

from collections.abc import Callable, Sequence, Sized
from functools import cached_property
from typing import NamedTuple

import numpy as np
import polars as pl

from orework import memory
from orework.engine import Threads
from orework.kernels import encoding, texts
from orework.kernels.arrays import Array, Codes, Ints, writable
from orework.tables import lists
from orework.tables.categories import as_categories
from orework.tables.views import ViewChunk, gathered, view_chunks

UNKNOWN = np.uint32(0xFFFF_FFFF)


class Vocabulary:
    """Distinct ids in their order. An id's code is its position."""

    def __init__(self, ids: pl.Series) -> None:
        self.ids = ids

    @classmethod
    def of(cls, ids: pl.Series) -> "Vocabulary":
        """The vocabulary of ids in any order, with repeats."""
        distinct = without_dictionary(ids.unique())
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
        return as_categories(codes, self.dtype) if self.dtype == pl.Enum else self.ids.gather(codes)

    def decode_lists(self, code_lists: pl.Series, threads: Threads) -> pl.Series:
        """The ids for each list of codes."""
        if self.dtype.is_integer() and self.dtype != pl.Int128:
            return map_lists(code_lists, self.ids.to_numpy(writable=True), threads)
        to_id = (
            as_categories(pl.element(), self.dtype)
            if self.dtype == pl.Enum
            else pl.element().replace_strict(pl.int_range(len(self), eager=True), self.ids)
        )
        parts = threads.slices(len(code_lists), least=20_000, most=2_000_000)
        return pl.concat(threads.map(lambda part: code_lists[part].list.eval(to_id), parts))


class Encoded(NamedTuple):
    """A column of ids as codes."""

    codes: Codes
    vocabulary: Vocabulary


def encode_ids(ids: pl.Series, threads: Threads, dictionary: pl.Series | None = None) -> Encoded:
    """Dictionary-encode a column that has no nulls: of ids, or of places in a `dictionary`."""
    if dictionary is not None:
        return _encode_places(ids, dictionary.gather, threads)
    if isinstance(dtype := ids.dtype, pl.Enum | pl.Categorical):
        physical = ids.to_physical()
        return _encode_places(
            physical, lambda used: as_categories(used.cast(physical.dtype), dtype), threads
        )
    if len(ids) and ids.dtype.is_integer() and ids.dtype != pl.Int128:
        return _encode_integers(ids, threads)
    if len(ids) and ids.dtype == pl.String:
        return _encode_texts(ids, threads)
    if ids.dtype.is_temporal():
        codes, numbers = encode_ids(ids.to_physical(), threads)
        return Encoded(codes, Vocabulary(numbers.ids.cast(ids.dtype)))
    vocabulary = Vocabulary.of(ids)
    return Encoded(vocabulary.encode(ids), vocabulary)


def look_up(keys: Array, table: Array, threads: Threads, least: int = 0) -> Array:
    """`table[keys - least]`, for keys that are known to be in range."""
    out = memory.empty(len(keys), table.dtype)
    threads.map(
        lambda part: encoding.look_up(keys[part], least, table, out[part]), _parts(keys, threads)
    )
    return out


def decoded(cells: pl.Series, dictionary: pl.Series | None) -> pl.Series:
    """The ids of a column that may have been read as places in a dictionary."""
    return cells if dictionary is None else dictionary.gather(cells).alias(cells.name)


def with_nulls(codes: Codes, like: pl.Series) -> pl.Series:
    """The codes of a column's ids, with a null wherever it has one."""
    if len(codes) == len(like):
        return pl.Series(codes)
    blank = pl.repeat(None, len(like), dtype=pl.UInt32, eager=True)
    return blank.scatter(like.is_not_null().arg_true(), pl.Series(codes))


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


class _Words(NamedTuple):
    """Some rows of a column, and a 64-bit word for each."""

    rows: slice
    values: Ints


def _encode_integers(ids: pl.Series, threads: Threads) -> Encoded:
    wide = pl.UInt64 if ids.dtype == pl.UInt64 else pl.Int64
    # A part that is a whole stretch of Int64 is not copied.
    parts = threads.map(
        lambda rows: _Words(rows, writable(ids[rows].cast(wide).to_numpy()).view(np.int64)),
        _parts(ids, threads),
    )
    bounds = threads.map(lambda part: encoding.extremes(part.values), parts)
    least, greatest = min(low for low, _ in bounds), max(high for _, high in bounds)
    codes = memory.empty(len(ids), np.uint32)
    if greatest - least < 4 * len(ids) + 65_536 and (wide == pl.Int64 or least >= 0):
        distinct = _encode_by_table(parts, least, greatest, codes, threads)
    else:
        slots, distinct, size = _fill_hash_table(parts, codes, threads)
        distinct = distinct.view(np.uint64 if wide == pl.UInt64 else np.int64)
        order = np.argsort(distinct)
        _number_slots(codes, slots[order], size, threads)
        distinct = distinct[order]
    return Encoded(codes, Vocabulary(pl.Series("id", distinct).cast(ids.dtype)))


def _encode_by_table(
    parts: list[_Words], least: int, greatest: int, codes: Codes, threads: Threads
) -> Array:
    """Fill `codes`, and return the distinct values in order."""
    present = np.zeros(greatest - least + 1, np.bool_)
    threads.map(lambda part: encoding.mark_present(part.values, least, present), parts)
    places = np.flatnonzero(present)
    table = memory.empty(len(present), np.uint32)
    table[places] = np.arange(len(places), dtype=np.uint32)
    threads.map(lambda part: encoding.look_up(part.values, least, table, codes[part.rows]), parts)
    return places + least


def _encode_texts(ids: pl.Series, threads: Threads) -> Encoded:
    codes, parts = memory.empty(len(ids), np.uint32), view_chunks(ids)
    # A table that is no larger than it must be stays in the cache. One that is too small fills
    # early, so that little is done again.
    threads = Threads(min(threads.count, len(parts)))
    least = max(len(ids) // 32, min(2 * len(ids), 1 << 14), 4 * texts.BATCH * threads.count)
    size = 1 << (least - 1).bit_length()
    while not fill_text_table(parts, table := new_text_table(size, threads), codes, threads):
        size *= 4
    slots = np.flatnonzero(table.keys[::2] != texts.UNSET)
    # In a copy, sorting does not jump about the whole column.
    vocabulary, ordered = _in_order(gathered(ids, table.rows[slots]), slots)
    _number_slots(codes, ordered, size, threads)
    return Encoded(codes, vocabulary)


def _encode_places(
    places: pl.Series, ids_at: Callable[[pl.Series], pl.Series], threads: Threads
) -> Encoded:
    """Ids that are encoded already, but in another order and perhaps with gaps."""
    parts = threads.slices(len(places), least=200_000, most=1 << 18)

    def words(rows: slice) -> Ints:
        return writable(places[rows].cast(pl.Int64).to_numpy())

    present = np.zeros(int(places.max() or 0) + 1, np.bool_)  # type: ignore[arg-type]
    threads.map(lambda rows: encoding.mark_present(words(rows), 0, present), parts)
    used = np.flatnonzero(present)
    vocabulary, ordered = _in_order(without_dictionary(ids_at(pl.Series(used))), used)
    table, codes = memory.empty(len(present), np.uint32), memory.empty(len(places), np.uint32)
    table[ordered] = np.arange(len(ordered), dtype=np.uint32)
    threads.map(lambda rows: encoding.look_up(words(rows), 0, table, codes[rows]), parts)
    return Encoded(codes, vocabulary)


def _in_order(distinct: pl.Series, slots: Array) -> tuple[Vocabulary, Array]:
    """The vocabulary of distinct ids, and their slots in its order."""
    table = pl.DataFrame({"id": distinct, "slot": slots})
    # With a second key, Polars sorts text that has long common prefixes several times faster.
    table = table.sort(*order_keys("id", all_whole(distinct)), "slot")
    return Vocabulary(table["id"].rechunk()), table["slot"].to_numpy()


def new_text_table(size: int, threads: Threads) -> texts.SharedTable:
    """An empty hash table of so many slots."""
    keys = memory.empty(2 * size, np.uint64)
    threads.map(lambda part: keys[part].fill(texts.UNSET), _parts(keys, threads))
    return texts.SharedTable(keys, memory.empty(size, np.int64), np.zeros(1, np.int64))


def fill_text_table(
    parts: list[ViewChunk], table: texts.SharedTable, slots: Codes, threads: Threads
) -> bool:
    """Give equal strings one slot of the table. False if it is too small."""

    def fill(part: ViewChunk) -> bool:
        rows, views, buffers, _ = part
        return texts.find_string_slots(views, buffers, rows.start, table, slots[rows])

    return all(threads.map(fill, parts))


def _fill_hash_table(
    parts: list[_Words], slots: Codes, threads: Threads
) -> tuple[Ints, Array, int]:
    """Give equal values one slot. Returns the slots in use, their values, and the table's size."""
    # A table that is no larger than it must be stays in the cache.
    values = pl.concat(pl.Series(part.values) for part in parts)
    size = 1 << (2 * int(values.approx_n_unique()) + 64).bit_length()  # type: ignore[arg-type]
    while True:
        keys = memory.empty(size + 1, np.int64)
        keys.fill(encoding.VACANT)
        if _fill(keys, parts, slots, threads):
            break
        size *= 2
    used = np.flatnonzero(keys != encoding.VACANT)
    keys[size] = encoding.VACANT
    return used, keys[used], size + 1


def _fill(keys: Ints, parts: list[_Words], slots: Codes, threads: Threads) -> bool:
    return all(
        threads.map(lambda part: encoding.find_slots(part.values, keys, slots[part.rows]), parts)
    )


def _number_slots(codes: Codes, ordered: Array, size: int, threads: Threads) -> None:
    """Replace each slot in `codes` with its place in `ordered`."""
    table = memory.empty(size, np.uint32)
    table[ordered] = np.arange(len(ordered), dtype=np.uint32)
    threads.map(
        lambda part: encoding.look_up(codes[part], 0, table, codes[part]), _parts(codes, threads)
    )


def without_dictionary(ids: pl.Series) -> pl.Series:
    """The same ids, as plain text if they are held as categories."""
    return ids.cast(pl.String) if isinstance(ids.dtype, pl.Enum | pl.Categorical) else ids


def _parts(values: Sized, threads: Threads) -> list[slice]:
    return threads.slices(len(values), least=200_000, most=8_000_000)
