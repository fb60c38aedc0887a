"""What the codes in baskets stand for.

In plain baskets a code is an item. Otherwise each group has codes of its own for its items, and
others again for the items of later orders. Groups then share no code, so one search mines them all.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain

import numpy as np
import polars as pl

from orework.baskets.dataset.groups import split_periods
from orework.baskets.dataset.items import Items
from orework.baskets.params import ItemNames
from orework.engine import Threads
from orework.errors import ParameterError
from orework.io.columns import listed
from orework.kernels.arrays import Array, Codes, Flags, Ints
from orework.orders.catalogue import as_text
from orework.tables import lists
from orework.tables.ids import UNKNOWN, Vocabulary, map_lists


@dataclass(frozen=True)
class Codebook:
    """The items, the groups if there are any, and the meaning of each code.

    Attributes:
        items: The items.
        groups: The ids of the groups, in order.
        keys: For each code, ascending, `(2 * group + is_later) * len(items) + item`. None if the
            codes are those of the items.
        are_groups_customers: Whether each group is one customer, whom a report must not name.
    """

    items: Items
    groups: pl.Series | None = None
    keys: Ints | None = None
    are_groups_customers: bool = False

    def __len__(self) -> int:
        return len(self.items if self.keys is None else self.keys)

    @property
    def group_count(self) -> int:
        """The number of groups. Baskets that are not divided make one."""
        return 1 if self.groups is None else len(self.groups)

    @cached_property
    def group_of(self) -> Codes:
        """The group of each code."""
        return (self._all_keys // (2 * len(self.items))).astype(np.uint32)

    @cached_property
    def slot_of(self) -> Codes:
        """What is left of each code's key without its group: the item, and whether it is later."""
        return (self._all_keys % (2 * len(self.items))).astype(np.uint32)

    @cached_property
    def item_of(self) -> Array:
        """The item of each code."""
        return (self.slot_of % len(self.items)).astype(self.items.vocabulary.code_type)

    @cached_property
    def is_later(self) -> Flags:
        """Whether each code stands for an item of a later order."""
        return self.slot_of >= len(self.items)

    def named(self, option: str, names: ItemNames, *, must_exist: bool) -> Flags:
        """For each code, whether the option names its item."""
        return np.isin(self.item_of, self.items.find(option, names, must_exist=must_exist))

    def find_groups(self, names: ItemNames, *, are_periods: bool = False) -> Codes:
        """The groups that the option `group` names, whatever their case.

        If they `are_periods` of the values of a column, a value or a period names all that have it.
        """
        if self.groups is None:
            raise ParameterError("These rules have no groups.\nMine them with by= or every=.")
        spellings = [
            self.groups.cast(pl.String),
            *(split_periods(self.groups) if are_periods else ()),
        ]
        is_named = np.zeros(self.group_count, np.bool_)
        for name in as_text("group", names).fill_null(""):
            exact = (texts == name for texts in spellings)
            loose = (texts.str.to_lowercase() == name.lower() for texts in spellings)
            if (matches := next((x for x in chain(exact, loose) if x.any()), None)) is None:
                groups = listed(spellings[0].to_list())
                raise ParameterError(f"There is no group {name!r}.\nThe groups are {groups}.")
            is_named |= matches.fill_null(False).to_numpy()
        return np.flatnonzero(is_named).astype(np.uint32)

    def with_group(self, table: pl.DataFrame, column: str) -> pl.DataFrame:
        """If there are groups, add the code of each row's `group`, told from a list of codes."""
        if self.groups is None:
            return table
        offsets, codes = lists.flatten(table[column])
        return table.with_columns(group=self.group_of[codes.to_numpy()[offsets[:-1]]])

    def as_items(
        self, table: pl.DataFrame, columns: Mapping[str, str], threads: Threads
    ) -> pl.DataFrame:
        """Turn these lists of codes into lists of the items' codes, and `group` into ids."""
        if self.keys is None:
            return table
        sets = [map_lists(table[name], self.item_of, threads).alias(name) for name in columns]
        groups = [] if self.groups is None else [self.groups[table["group"]].alias("group")]
        return table.with_columns(*sets, *groups)

    def decode(
        self, table: pl.DataFrame, columns: Mapping[str, str], threads: Threads
    ) -> pl.DataFrame:
        """Like `Items.decode`, for lists of this book's codes."""
        return self.items.decode(self.as_items(table, columns, threads), columns, threads)

    def shown(self, table: pl.DataFrame, columns: Mapping[str, str]) -> pl.DataFrame:
        """Like `Items.shown`, for lists of this book's codes."""
        return self.items.shown(self.as_items(table, columns, Threads(1)), list(columns))

    def schema(self, columns: Mapping[str, str]) -> dict[str, pl.DataType]:
        """The columns that `decode` makes."""
        group = {} if self.groups is None else {"group": self.groups.dtype}
        return group | self.items.schema(columns)

    def anonymous(self) -> "Codebook":
        """The same book, with numbers for groups that are customers."""
        if not self.are_groups_customers:
            return self
        numbers = pl.int_range(1, self.group_count + 1, eager=True).cast(pl.String)
        return replace(self, groups="Customer " + numbers)

    def codes_in(self, other: "Codebook") -> Codes:
        """Each code as another book has it, or `len(other)`. One without groups serves for all."""
        items = other.items.vocabulary.encode(self.items.vocabulary.ids)[self.item_of]
        groups = self.groups_in(other)[self.group_of].astype(np.int64)
        keys = (2 * groups + self.is_later) * len(other.items) + items
        codes = Vocabulary(pl.Series(other._all_keys)).encode(pl.Series(keys))
        return np.where((items == UNKNOWN) | (codes == UNKNOWN), np.uint32(len(other)), codes)

    def groups_in(self, other: "Codebook") -> Codes:
        """Each group as another book has it, or `other.group_count`."""
        if self.groups is None or other.groups is None:
            return np.zeros(self.group_count, np.uint32)
        codes: Codes = np.minimum(Vocabulary(other.groups).encode(self.groups), other.group_count)
        return codes

    @property
    def _all_keys(self) -> Ints:
        return np.arange(len(self.items)) if self.keys is None else self.keys
