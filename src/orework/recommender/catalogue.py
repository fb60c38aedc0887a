"""The items that a model knows: their ids and labels, and how options name them."""

import warnings
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeAlias, cast

import numpy as np
import polars as pl

from orework.errors import ParameterError
from orework.kernels.arrays import Array, Codes
from orework.tables.ids import UNKNOWN, Vocabulary
from orework.tables.sources import clean_ids
from orework.tables.sources.columns import listed

Ids: TypeAlias = str | int | Iterable[Any]


def is_cell(value: object) -> bool:
    """Whether this is one value, such as an id, and not several."""
    return isinstance(value, str) or not isinstance(value, Iterable)


def as_list(ids: Ids) -> list[Any]:
    """One id or many, as a list."""
    if isinstance(ids, list):
        return ids
    if getattr(ids, "ndim", None) == 2:
        # A pandas table would give the names of its columns.
        raise ParameterError("A table is no list of ids.\nPass one of its columns.")
    return [ids] if is_cell(ids) else list(cast(Iterable[Any], ids))


def as_text(option: str, ids: Ids, *, ignore_case: bool = False) -> pl.Series:
    """An option's ids, cleaned as the input's are."""
    values = as_list(ids)
    if values and not is_cell(values[0]):
        kind = type(values[0]).__name__
        raise ParameterError(f"{option} is an id or a list of ids, but holds a {kind}.")
    return clean_ids(values, ignore_case=ignore_case)


@dataclass(frozen=True)
class Catalogue:
    """A vocabulary of items, with a label for each if any were given."""

    vocabulary: Vocabulary
    labels: pl.Series | None = None

    @classmethod
    def labelled(cls, vocabulary: Vocabulary, lines: pl.DataFrame) -> "Catalogue":
        """Give each `item` the `label` with the most `lines`, or its id if it has none."""
        ranked = lines.drop_nulls().sort("lines", "label", descending=[True, False])
        best = ranked.unique("item", keep="first")
        codes = vocabulary.encode(best["item"])
        labels, is_known = vocabulary.ids.cast(pl.String).clone(), codes != UNKNOWN
        return cls(vocabulary, labels.scatter(codes[is_known], best["label"].filter(is_known)))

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
        wanted = as_text(option, names).drop_nulls().unique(maintain_order=True)
        codes = self.vocabulary.encode(wanted)
        if not (codes == UNKNOWN).any():
            return codes
        found = pl.DataFrame({"name": wanted, "exact": codes, "key": wanted.str.to_lowercase()})
        found = found.join(self._spellings, on="key", how="left", maintain_order="left_right")
        exact = pl.col("exact")
        found = found.with_columns(code=pl.when(exact != UNKNOWN).then(exact).otherwise("code"))
        if missing := found.filter(pl.col("code").is_null())["name"].to_list():
            message = f"{option}= names {listed(missing)}, which the model does not know."
            if must_exist:
                raise ParameterError(message)
            warnings.warn(message, stacklevel=4)
        return found["code"].drop_nulls().unique(maintain_order=True).to_numpy().astype(np.uint32)

    @cached_property
    def _columns(self) -> list[pl.Series]:
        ids = self.vocabulary.ids.rechunk().alias("item")
        return [ids] if self.labels is None else [ids, self.labels.alias("label")]

    @cached_property
    def _spellings(self) -> pl.DataFrame:
        ids = self.vocabulary.ids.cast(pl.String)
        return pl.concat(
            texts.str.to_lowercase().to_frame("key").with_row_index("code")
            for texts in ([ids] if self.labels is None else [ids, self.labels])
        )
