"""The items of a run: their ids, their labels, and how options name them."""

import warnings
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from functools import cached_property
from typing import TypeAlias

import numpy as np
import polars as pl

from orework.engine import Threads
from orework.errors import ParameterError
from orework.kernels.arrays import Array, Codes, Flags
from orework.tables.ids import Vocabulary, code_ids, map_lists
from orework.tables.sources import clean_ids

ItemNames: TypeAlias = str | int | Iterable[str | int]


@dataclass(frozen=True)
class Items:
    """A vocabulary of items, with a label for each if the input had any."""

    vocabulary: Vocabulary
    labels: pl.Series | None = None

    @classmethod
    def from_table(cls, table: pl.DataFrame) -> "Items":
        """The items that `to_table` gave."""
        return cls(Vocabulary(table["id"]), table.get_column("label", default=None))

    def to_table(self) -> pl.DataFrame:
        """A row for each code, with its `id` and, if there are labels, its `label`."""
        table = self.vocabulary.ids.to_frame("id")
        return table if self.labels is None else table.with_columns(label=self.labels)

    def __len__(self) -> int:
        return len(self.vocabulary)

    def encode(self, ids: pl.Series, *, ignore_case: bool) -> Codes:
        """The code of each id, or `UNKNOWN`. With `ignore_case`, the ids are in lower case."""
        known = self.vocabulary.ids
        if not ignore_case or known.dtype != pl.String:
            return self.vocabulary.encode(ids)
        # Of items that differ only by case, the first stands for all.
        lower = known.str.to_lowercase()
        return Vocabulary(lower.zip_with(lower.is_first_distinct(), lower.clear(1))).encode(ids)

    def named(self, option: str, names: ItemNames, *, must_exist: bool) -> Flags:
        """Which items an option names: by id, or else by id or label whatever the case."""
        wanted = [names] if isinstance(names, str) or not isinstance(names, Iterable) else names
        ids = self.vocabulary.ids.cast(pl.String)
        spellings = [ids] if self.labels is None else [ids, self.labels]
        is_named = np.zeros(len(self), np.bool_)
        for name in clean_ids(pl.Series([str(name) for name in wanted], dtype=pl.String)):
            matches = [ids == name]
            matches += [column.str.to_lowercase() == (name or "").lower() for column in spellings]
            if (match := next((match for match in matches if match.any()), None)) is not None:
                is_named |= match.to_numpy()
                continue
            close = get_close_matches(name or "", pl.concat(spellings).unique().sort().to_list())
            message = f"{option}= names {name!r}, which is in no basket."
            message += f"\nThe closest items are {', '.join(map(repr, close))}." if close else ""
            if must_exist:
                raise ParameterError(message)
            warnings.warn(message, stacklevel=4)
        return is_named

    def decode(
        self, table: pl.DataFrame, columns: dict[str, str], threads: Threads
    ) -> pl.DataFrame:
        """Turn lists of codes into lists of ids.

        Args:
            table: A table with columns of lists of codes.
            columns: For each of those, the name of the column of labels that goes beside it.
            threads: The threads to use.
        """
        decoded: list[pl.Series] = []
        for column in table:
            if column.name not in columns:
                decoded.append(column)
                continue
            decoded.append(self.vocabulary.decode_lists(column, threads).alias(column.name))
            if self.labels is not None:
                label_codes, names = self._coded_labels
                labels = names.decode_lists(map_lists(column, label_codes, threads), threads)
                decoded.append(labels.alias(columns[column.name]))
        return pl.DataFrame(decoded)

    def schema(self, columns: dict[str, str]) -> dict[str, pl.DataType]:
        """The columns that `decode` makes."""
        schema: dict[str, pl.DataType] = {}
        for name, label_name in columns.items():
            schema[name] = pl.List(self.vocabulary.dtype)
            if self.labels is not None:
                schema[label_name] = pl.List(self._coded_labels[1].dtype)
        return schema

    def shown(self, table: pl.DataFrame, columns: Sequence[str]) -> pl.DataFrame:
        """Turn a few lists of codes into what people read: labels, or else ids."""
        names = self.vocabulary.ids if self.labels is None else self.labels
        name = pl.element().replace_strict(pl.int_range(len(self), eager=True), names)
        return table.with_columns(pl.col(columns).list.eval(name))

    @cached_property
    def _coded_labels(self) -> tuple[Array, Vocabulary]:
        assert self.labels is not None
        codes, names = code_ids(self.labels, Threads(1))
        return codes.astype(names.code_type), names
