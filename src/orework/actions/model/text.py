"""Turns encoded rules into text, and into lists of the user's own attributes and values."""

import numpy as np
import polars as pl
import pyarrow as pa

from orework.actions.dataset.attributes import Attributes
from orework.actions.kernels.pairs import OPEN, Atoms
from orework.actions.model import sets
from orework.kernels.arrays import Csr

CONDITIONS = pl.List(pl.Struct(dict.fromkeys(["attribute", "value"], pl.String)))
CHANGES = pl.List(pl.Struct(dict.fromkeys(["attribute", "before", "after"], pl.String)))

_CONDITION = pl.format("{} = {}", "attribute", pl.col("value").fill_null(""))
_CHANGE = pl.format("{}: {} -> {}", "attribute", pl.col("before").fill_null("*"), "after")


class RuleText:
    """The words for some rules, given as their atoms."""

    def __init__(self, rules: Csr, atoms: Atoms, attributes: Attributes) -> None:
        is_used = np.zeros(len(atoms.after), np.bool_)
        is_used[rules.values] = True
        before, after = atoms.before[is_used], atoms.after[is_used]
        rules = Csr(rules.offsets, (np.cumsum(is_used, dtype=np.uint32) - 1).take(rules.values))
        self._changes = sets.where(rules, before != after)
        self._conditions = sets.where(rules, before == after)
        items = attributes.items
        self._tests = items[after]
        # The last item is a missing cell, whose value is null.
        befores = items["value"][np.where(before == OPEN, len(items) - 1, before)]
        names, afters = self._tests.get_columns()
        self._change_fields = pl.DataFrame([names, befores.alias("before"), afters.alias("after")])

    def actions(self) -> pl.Series:
        """Each rule's changes, as in "plan: basic -> plus; support: no -> yes"."""
        return _join(self._changes, self._change_fields, _CHANGE, "", "; ")

    def sentences(self) -> pl.Series:
        """Each rule in full, as in "plan: basic -> plus if region = north"."""
        return self.actions() + condition_texts(self._conditions, self._tests)

    def conditions(self) -> pl.Series:
        return to_lists(self._conditions, self._tests)

    def changes(self) -> pl.Series:
        return to_lists(self._changes, self._change_fields)


def condition_texts(terms: Csr, items: pl.DataFrame) -> pl.Series:
    """For each term " if a = 1 and b = 2", or nothing if it is empty."""
    return _join(terms, items, _CONDITION, " if ", " and ")


def to_lists(members: Csr, fields: pl.DataFrame) -> pl.Series:
    """For each set, a list with the row of `fields` for each of its members."""
    structs = fields[members.values].to_struct().to_arrow(compat_level=pl.CompatLevel.newest())
    return pl.Series(pa.LargeListArray.from_arrays(pl.Series(members.offsets).to_arrow(), structs))


def _join(
    members: Csr, fields: pl.DataFrame, text: pl.Expr, opening: str, separator: str
) -> pl.Series:
    """The texts of each set's members as one. Laid end to end, they only need new offsets."""
    texts = fields.select(text).to_series()
    pieces = (pl.Series([separator]) + texts).append(pl.Series([opening]) + texts).to_arrow()
    chosen = members.values.copy()
    chosen[members.offsets[:-1][sets.sizes(members) > 0]] += len(texts)
    # By way of Polars, because PyArrow imports pandas when it meets a NumPy array.
    _, ends, letters = pieces.take(pl.Series(chosen).to_arrow()).buffers()
    offsets = pa.py_buffer(np.frombuffer(ends, np.int64)[members.offsets])
    return pl.Series(pa.LargeStringArray.from_buffers(members.row_count, offsets, letters))
