"""The items of a run or a model: their ids, their labels, and how options name them."""

import warnings
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Self, TypeAlias

import numpy as np
import polars as pl

from orework import checks
from orework.errors import ParameterError
from orework.io.columns import listed
from orework.io.read import clean_ids
from orework.kernels.arrays import Array, Codes, Flags
from orework.tables.ids import UNKNOWN, Vocabulary, decoded

Ids: TypeAlias = str | int | Iterable[object]

# Python compares a misspelt name with one text after another: those nearest to it in length.
_MOST_COMPARED = 5000


def as_text(option: str, ids: Ids, *, ignore_case: bool = False) -> pl.Series:
    """An option's ids, cleaned as the input's are."""
    values = checks.as_list(ids)
    if values and not checks.is_single(values[0]):
        kind = type(values[0]).__name__
        raise ParameterError(f"{option} is an id or a list of ids, but holds a {kind}.")
    return clean_ids(values, ignore_case=ignore_case)


def count_labels(lines: pl.DataFrame, dictionary: pl.Series | None = None) -> pl.DataFrame | None:
    """The number of `lines` with each `item` and `label`, or None if they have no labels."""
    if "label" not in lines:
        return None
    counts = lines.group_by("item", "label").len("lines").cast({"lines": pl.Int64})
    counts = counts.with_columns(decoded(counts["item"], dictionary))
    return counts.with_columns(pl.col(pl.Categorical, pl.Enum).cast(pl.String))


def add_labels(parts: Sequence[pl.DataFrame | None]) -> pl.DataFrame | None:
    """The sum of several blocks' `count_labels`."""
    counts = [part for part in parts if part is not None]
    return pl.concat(counts).group_by("item", "label").sum() if counts else None


@dataclass(frozen=True)
class Catalogue:
    """A vocabulary of items, with a label for each if any were given.

    `attributes` has the columns of a table of labels, such as a category, with a row for each code.
    """

    vocabulary: Vocabulary
    labels: pl.Series | None = None
    attributes: Mapping[str, pl.Series] = field(default_factory=dict)

    @classmethod
    def labelled(cls, vocabulary: Vocabulary, counts: pl.DataFrame | None) -> Self:
        """Give each item its commonest label, the first in sort order on a tie, or else its id."""
        if counts is None:
            return cls(vocabulary)
        ranked = counts.drop_nulls().sort("lines", "label", descending=[True, False])
        best = ranked.unique("item", keep="first")
        best = best.with_columns(code=pl.Series(vocabulary.encode(best["item"]))).sort("code")
        codes = best["code"].to_numpy()  # Polars 1 scatters text only in order.
        labels, is_known = vocabulary.ids.cast(pl.String).clone(), codes != UNKNOWN
        return cls(vocabulary, labels.scatter(codes[is_known], best["label"].filter(is_known)))

    @classmethod
    def from_table(cls, table: pl.DataFrame) -> Self:
        """The items that `to_table` gave."""
        return cls(Vocabulary(table["id"]), table.get_column("label", default=None))

    def to_table(self) -> pl.DataFrame:
        """A row for each code, with its `id` and, if there are labels, its `label`."""
        table = self.vocabulary.ids.to_frame("id")
        return table if self.labels is None else table.with_columns(label=self.labels)

    def only(self, is_kept: Flags) -> Self:
        """Some of the items, in the same order."""
        labels = None if self.labels is None else self.labels.filter(is_kept)
        attributes = {name: cells.filter(is_kept) for name, cells in self.attributes.items()}
        return type(self)(Vocabulary(self.vocabulary.ids.filter(is_kept)), labels, attributes)

    def __len__(self) -> int:
        return len(self.vocabulary)

    def columns(self, codes: Array, name: str = "item", label: str = "label") -> list[pl.Series]:
        """A column of these items' ids and, if there are labels, one of those."""
        ids, *labels = self.gather(pl.Series(codes.astype(np.uint32, copy=False)))
        return [ids.alias(name), *(column.alias(label) for column in labels)]

    def gather(self, codes: pl.Series) -> list[pl.Series]:
        """The same, named `item` and `label`."""
        return [column[codes] for column in self._columns]

    def find(self, option: str, names: Ids, *, must_exist: bool = False) -> Codes:
        """The items that an option names: by id, or else by id or label whatever the case."""
        wanted = as_text(option, names).fill_null("").unique(maintain_order=True)
        codes = self.vocabulary.encode(wanted)
        if not (codes == UNKNOWN).any():
            return codes
        found = pl.DataFrame({"name": wanted, "exact": codes, "key": wanted.str.to_lowercase()})
        found = found.join(self._spellings, on="key", how="left", maintain_order="left_right")
        exact = pl.col("exact")
        found = found.with_columns(code=pl.when(exact != UNKNOWN).then(exact).otherwise("code"))
        if missing := found.filter(pl.col("code").is_null())["name"].to_list():
            message = f"{option}= names {listed(missing)}, but no item is called so."
            if must_exist:
                raise ParameterError(message + self._closest_to(missing[0]))
            warnings.warn(message + self._closest_to(missing[0]), stacklevel=5)
        return found["code"].drop_nulls().unique(maintain_order=True).to_numpy().astype(np.uint32)

    def _closest_to(self, name: str) -> str:
        from difflib import get_close_matches

        text = pl.col("text")
        gap = (text.str.len_chars().cast(pl.Int64) - len(name)).abs()
        near = self._spellings.select(text.unique()).bottom_k(_MOST_COMPARED, by=[gap, text])
        close = get_close_matches(name, near["text"].to_list())
        return f"\nThe closest: {listed(close)}." if close else ""

    @cached_property
    def _columns(self) -> list[pl.Series]:
        ids = self.vocabulary.ids.rechunk().alias("item")
        return [ids] if self.labels is None else [ids, self.labels.alias("label")]

    @cached_property
    def _spellings(self) -> pl.DataFrame:
        """Each id and label as `text`, and in lower case as `key`, with its item's `code`."""
        texts = (column.cast(pl.String).to_frame("text") for column in self._columns)
        numbered = pl.concat(table.with_row_index("code") for table in texts)
        return numbered.with_columns(key=pl.col("text").str.to_lowercase())
