"""Detects the columns in which pandas and R save the labels of a table's rows."""

import re
from itertools import takewhile
from typing import TYPE_CHECKING

from orework.io.columns import cells_of
from orework.io.sniff.headers import are_rising, counts_up

if TYPE_CHECKING:
    from orework.io.read import Source

# What a blank name turns into when the table is read and saved again.
_NAME = re.compile(r"Unnamed: 0(\.\d+)?|__index_level_0__|level_0|\.\.\.1|_c0")
# Where the second column has no name either, the first is no index but data.
_SECOND_UNNAMED = {"Unnamed: 1", "...2", "_c1", "column_2"}


def saved_index(source: "Source") -> list[str]:
    """The first columns, if they have no name, as also a margin has none, or that of an index."""
    spec = source.spec
    columns = spec.columns if spec else source.columns

    def is_index(name: str) -> bool:
        if spec and spec.has_header and name == "column_1":
            return True
        if name not in ("index", "X") or len(columns) < 3 or source.type_of(name).is_nested():
            return _NAME.fullmatch(name) is not None
        # These are also names of data, so the cells must bear them out.
        labels = list(map(str, cells_of(source.head([name]), name)))
        return len(labels) > 2 and (are_rising if name == "index" else counts_up)(labels)

    return list(takewhile(is_index, columns[:-1])) if _SECOND_UNNAMED.isdisjoint(columns) else []
