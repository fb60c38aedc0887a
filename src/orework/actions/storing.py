"""A book of rules as the contents of a saved model, and back."""

from dataclasses import asdict

import numpy as np
import polars as pl

from orework.actions import sets
from orework.actions.attributes import Attribute, Attributes
from orework.actions.changes import list_atoms
from orework.actions.measures import COUNTS
from orework.actions.plan import Book
from orework.actions.ruleset import RuleSet
from orework.kernels.arrays import Csr
from orework.tables import lists
from orework.tables.models import Contents, SavedModel


def to_contents(book: Book) -> Contents:
    """All that `from_saved` needs."""
    terms, figures = book.rules.compact()
    values = {
        "attributes": [asdict(attribute) for attribute in book.attributes.members],
        "rows": book.row_count,
        "value": book.value,
    }
    items = lists.from_arrays(*terms).to_frame("items")
    return Contents(values, {"terms": items, "rules": figures})


def from_saved(saved: SavedModel) -> Book:
    """The book, once it is clear that no kernel can stray on it."""
    values = saved.values
    members = [Attribute(**fields) for fields in values["attributes"]]
    saved.require(len(members) > 1 and all(map(_is_sound, members)), "an attribute is malformed")
    saved.require(members[-1].kind == "outcome", "it has no target")
    attributes = Attributes(members)
    rules = RuleSet(lists.to_csr(saved.table("terms")["items"]), saved.table("rules"))
    saved.require(_are_terms(rules.terms, attributes), "a term is malformed")
    whole = rules.figures.select("before", "after", *COUNTS)
    are_whole = set(whole.dtypes) == {pl.Int64} and not any(whole.null_count().row(0))
    saved.require(are_whole, "a count is not a whole number")
    pairs = np.array(rules.pairs)
    saved.require(((pairs >= 0) & (pairs < rules.terms.row_count)).all(), "a term is missing")
    saved.require(_are_rules(rules, attributes), "a rule's terms do not fit each other")
    return Book(rules, attributes, list_atoms(attributes), int(values["rows"]), values["value"])


def _is_sound(attribute: Attribute) -> bool:
    size = len(attribute.values)
    points = {"text": 0, "outcome": 0, "numbers": size, "ranges": size - 1}[attribute.kind]
    return len(attribute.points) == points and (attribute.kind != "outcome" or size == 3)


def _are_terms(terms: Csr, attributes: Attributes) -> bool:
    """Whether each has items, that are values of attributes in their order."""
    if not (sets.sizes(terms) > 0).all() or (terms.values >= attributes.firsts[-2]).any():
        return False
    rises = np.diff(attributes.of_item[terms.values].astype(np.int64), prepend=-1) > 0
    rises[terms.offsets[:-1]] = True
    return bool(rises.all() and not np.isin(terms.values, attributes.firsts - 1).any())


def _are_rules(rules: RuleSet, attributes: Attributes) -> bool:
    """Whether the two terms of each rule have the same stable tests."""
    stable = sets.where(rules.terms, ~attributes.is_flexible)
    before, after = (sets.take(stable, index) for index in rules.pairs)
    return np.array_equal(before.offsets, after.offsets) and np.array_equal(
        before.values, after.values
    )
