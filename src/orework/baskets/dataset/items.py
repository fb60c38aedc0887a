"""Turns lists of the codes of items into their ids and labels."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
import polars as pl

from orework.engine import Threads
from orework.kernels.arrays import Array, Codes, Flags
from orework.orders.catalogue import Catalogue, Ids
from orework.tables.ids import Vocabulary, encode_ids, map_lists


class Items(Catalogue):
    """A catalogue whose items stand in lists."""

    def encode(self, ids: pl.Series, *, ignore_case: bool) -> Codes:
        """The code of each id, or `UNKNOWN`. With `ignore_case`, the ids are in lower case."""
        known = self.vocabulary.ids
        if not ignore_case or known.dtype != pl.String:
            return self.vocabulary.encode(ids)
        # Of items that differ only by case, the first stands for all.
        lower = known.str.to_lowercase()
        return Vocabulary(lower.zip_with(lower.is_first_distinct(), lower.clear(1))).encode(ids)

    def named(self, option: str, names: Ids, *, must_exist: bool) -> Flags:
        """For each item, whether the option names it."""
        return np.isin(np.arange(len(self)), self.find(option, names, must_exist=must_exist))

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
                label_codes, names = self._encoded_labels
                labels = names.decode_lists(map_lists(column, label_codes, threads), threads)
                decoded.append(labels.alias(columns[column.name]))
        return pl.DataFrame(decoded)

    def schema(self, columns: dict[str, str]) -> dict[str, pl.DataType]:
        """The columns that `decode` makes."""
        schema: dict[str, pl.DataType] = {}
        for name, label_name in columns.items():
            schema[name] = pl.List(self.vocabulary.dtype)
            if self.labels is not None:
                schema[label_name] = pl.List(self._encoded_labels[1].dtype)
        return schema

    def shown(self, table: pl.DataFrame, columns: Sequence[str]) -> pl.DataFrame:
        """Turn a few lists of codes into what people read: labels, or else ids."""
        names = self.vocabulary.ids if self.labels is None else self.labels
        name = pl.element().replace_strict(pl.int_range(len(self), eager=True), names)
        return table.with_columns(pl.col(columns).list.eval(name))

    @cached_property
    def _encoded_labels(self) -> tuple[Array, Vocabulary]:
        assert self.labels is not None
        codes, names = encode_ids(self.labels, Threads(1))
        return codes.astype(names.code_type), names
