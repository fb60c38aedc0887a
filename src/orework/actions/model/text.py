"""Turns encoded rules into text, and into lists of the user's own attributes and values."""

import numpy as np
import polars as pl
import pyarrow as pa

from orework import memory
from orework.actions.dataset.attributes import Attributes
from orework.actions.kernels.pairs import OPEN, Atoms
from orework.actions.kernels.sets import divide_sets
from orework.actions.model import sets
from orework.kernels.arrays import Csr, Ints
from orework.kernels.encoding import count_codes

CONDITIONS = pl.List(pl.Struct(dict.fromkeys(["attribute", "value"], pl.String)))
CHANGES = pl.List(pl.Struct(dict.fromkeys(["attribute", "before", "after"], pl.String)))

_CONDITION = pl.format("{} = {}", "attribute", pl.col("value").fill_null(""))
_CHANGE = pl.format("{}: {} -> {}", "attribute", pl.col("before").fill_null("*"), "after")


class RuleText:
    """The words for some rules, given as their atoms."""

    def __init__(self, rules: Csr, atoms: Atoms, attributes: Attributes) -> None:
        counts = np.zeros(len(atoms.after), np.int64)
        count_codes(rules.values, counts)
        before, after = atoms.before[counts > 0], atoms.after[counts > 0]
        codes, self._is_change = np.cumsum(counts > 0, dtype=np.uint32) - 1, before != after
        self._parts = Csr(rules.offsets, rules.values.copy())
        rooms = [
            Csr(np.zeros_like(rules.offsets), memory.empty(len(rules.values) + 1, np.uint32))
            for _ in range(2)
        ]
        divide_sets(self._parts, codes, self._is_change, *rooms)
        self._changes, self._conditions = (Csr(at, values[: at[-1]]) for at, values in rooms)
        items = attributes.items
        self._tests = items[after]
        # The last item is a missing cell, whose value is null.
        befores = items["value"][np.where(before == OPEN, len(items) - 1, before)]
        names, afters = self._tests.get_columns()
        self._change_fields = pl.DataFrame([names, befores.alias("before"), afters.alias("after")])

    def actions(self) -> pl.Series:
        """Each rule's changes, as in "plan: basic -> plus; support: no -> yes"."""
        texts = self._change_fields.select(_CHANGE).to_series()
        return _join(self._changes, "; " + texts, texts, _firsts(self._changes))

    def sentences(self) -> pl.Series:
        """Each rule in full, as in "plan: basic -> plus if region = north"."""
        fields = self._change_fields.with_columns(value="after", is_change=self._is_change)
        texts = fields.select(
            pl.when("is_change").then(one + _CHANGE).otherwise(other + _CONDITION).alias(other)
            for one, other in [("; ", " and "), ("", " if ")]
        )
        starts, (changes, _), (conditions, _) = self._parts.offsets, self._changes, self._conditions
        has_conditions = conditions[1:] > conditions[:-1]
        firsts = np.append(starts[:-1], (changes[1:] + conditions[:-1])[has_conditions])
        return _join(self._parts, texts[" and "], texts[" if "], firsts)

    def conditions(self) -> pl.Series:
        return to_lists(self._conditions, self._tests)

    def changes(self) -> pl.Series:
        return to_lists(self._changes, self._change_fields)


def condition_texts(terms: Csr, items: pl.DataFrame) -> pl.Series:
    """For each term " if a = 1 and b = 2", or nothing if it is empty."""
    texts = items.select(_CONDITION).to_series()
    return _join(terms, " and " + texts, " if " + texts, _firsts(terms))


def to_lists(members: Csr, fields: pl.DataFrame) -> pl.Series:
    """For each set, a list with the row of `fields` for each of its members."""
    structs = fields[members.values].to_struct().to_arrow(compat_level=pl.CompatLevel.newest())
    return pl.Series(pa.LargeListArray.from_arrays(pl.Series(members.offsets).to_arrow(), structs))


def _firsts(members: Csr) -> Ints:
    return members.offsets[:-1][sets.sizes(members) > 0]


def _join(members: Csr, texts: pl.Series, openings: pl.Series, firsts: Ints) -> pl.Series:
    """The texts of each set's members as one. Those at the places `firsts` take their opening.

    Laid end to end, the texts only need new offsets.
    """
    pieces, chosen = pl.concat([texts, openings]).to_arrow(), members.values.copy()
    chosen[firsts] += len(texts)
    # By way of Polars, because PyArrow imports pandas when it meets a NumPy array.
    _, ends, letters = pieces.take(pl.Series(chosen).to_arrow()).buffers()
    offsets = pa.py_buffer(np.frombuffer(ends, np.int64)[members.offsets])
    return pl.Series(pa.LargeStringArray.from_buffers(members.row_count, offsets, letters))
