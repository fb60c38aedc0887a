"""Turns lists of the codes of items into their ids and labels."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import polars as pl

from orework.engine import Threads
from orework.errors import ParameterError
from orework.io.columns import find_column
from orework.kernels.arrays import Array, Codes
from orework.orders.catalogue import Catalogue
from orework.tables.ids import UNKNOWN, Vocabulary, encode_ids, map_lists

_BLANK = "(blank)"


@dataclass(frozen=True)
class Items(Catalogue):
    """A catalogue whose items stand in lists.

    Attributes:
        members: If the items are categories, the `id` of each product and its category's `code`.
        blank: The code of the category of products that have none. No result holds it.
    """

    members: pl.DataFrame | None = None
    blank: int | None = None

    @classmethod
    def of(cls, catalogue: Catalogue) -> "Items":
        """The same items."""
        return cls(catalogue.vocabulary, catalogue.labels, catalogue.attributes)

    def at_level(self, level: str) -> tuple["Items", Codes]:
        """The values of a column of the table of labels as items, and each item's code there."""
        if not self.attributes:
            raise ParameterError(
                "level= names a column of a table of products.\n"
                "Pass that with labels=. If the input itself has the column, name it with item=."
            )
        name = find_column(level, list(self.attributes), "The table of labels")
        codes, vocabulary = encode_ids(self.attributes[name].fill_null(_BLANK), Threads(1))
        members = pl.DataFrame({"id": self.vocabulary.ids, "code": codes})
        return Items(vocabulary, members=members, blank=vocabulary.ids.index_of(_BLANK)), codes

    def encode(self, ids: pl.Series, *, ignore_case: bool = False) -> Codes:
        """The code of each id, or `UNKNOWN`. With `ignore_case`, the ids are in lower case."""
        codes = _encode(self.vocabulary.ids, ids, ignore_case)
        if self.members is not None:
            rows = _encode(self.members["id"], ids, ignore_case)
            codes[rows != UNKNOWN] = self.members["code"].to_numpy()[rows[rows != UNKNOWN]]
        return codes

    def decode(
        self, table: pl.DataFrame, columns: Mapping[str, str], threads: Threads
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

    def schema(self, columns: Mapping[str, str]) -> dict[str, pl.DataType]:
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


def _encode(known: pl.Series, ids: pl.Series, ignore_case: bool) -> Codes:
    if ignore_case and known.dtype == pl.String:
        # Of items that differ only by case, the first stands for all.
        lower = known.str.to_lowercase()
        known = lower.zip_with(lower.is_first_distinct(), lower.clear(1))
    return Vocabulary(known).encode(ids)
