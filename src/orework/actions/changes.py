"""The atoms that rules are made of, and which changes the user allows, at what cost."""

import math
from collections.abc import Iterable, Iterator, Mapping
from itertools import combinations
from typing import Any, TypeAlias

import numpy as np

from orework import checks
from orework.actions.attributes import Attribute, Attributes
from orework.actions.kernels.pairs import OPEN, Atoms
from orework.errors import InputError, ParameterError
from orework.io.columns import find_column
from orework.kernels.arrays import Flags, Floats

# For each flexible column, or "*" for all, one change or a list of them.
Limits: TypeAlias = Mapping[str, Any]
# From "column" or "column:change" to a cost, or from a column to the costs of its changes.
Costs: TypeAlias = Mapping[str, float | Mapping[Any, float]]

_MOST_FLEXIBLE_VALUES = 1000
_ANY = "*"
_ARROW = "->"


def list_atoms(attributes: Attributes) -> Atoms:
    """Every condition and change that the attributes have room for, at no cost."""
    rows, opens = np.zeros((2, attributes.item_count), np.int64)
    befores, afters, start = [], [], 0
    for attribute, first in zip(attributes.members, attributes.firsts.tolist(), strict=False):
        size = len(attribute.values)
        items = np.arange(first, first + size)
        before = after = items
        rows[items] = start - first
        if attribute.is_flexible:
            if size > _MOST_FLEXIBLE_VALUES:
                raise InputError(
                    f"Column {attribute.name!r} has {size:,} values, and a flexible one may have"
                    f" {_MOST_FLEXIBLE_VALUES:,}.\nGroup its values, or move it to stable=."
                )
            # A square of atoms by their two values, and a last row of open changes.
            before, after = np.append(items, OPEN).repeat(size), np.tile(items, size + 1)
            rows[items] += np.arange(size) * size
            opens[items] = start + size * size + np.arange(size)
        befores.append(before)
        afters.append(after)
        start += len(after)
    before, after = np.concatenate(befores), np.concatenate(afters)
    return Atoms(attributes.of_item, rows, opens, before, after, np.zeros(start))


def price_atoms(
    attributes: Attributes, allow: Limits, forbid: Limits, costs: Costs, *, keep: bool
) -> Atoms:
    """The atoms with their costs, which are infinite for those that no rule may hold."""
    atoms = list_atoms(attributes)
    flexible = {each.name: each for each in attributes.members if each.is_flexible}
    allowed, forbidden = _match("allow", allow, flexible), _match("forbid", forbid, flexible)
    prices = _price(costs, flexible)
    for attribute, first in zip(attributes.members, attributes.firsts.tolist(), strict=False):
        name, size = attribute.name, len(attribute.values)
        if not attribute.is_flexible or not size:
            continue
        start = atoms.rows[first] + first
        own = atoms.costs[start : start + size * (size + 1)].reshape(size + 1, size)
        own[:size] = prices.get(name, 0)
        if name in allowed:
            own[:size][~allowed[name]] = np.inf
        if name in forbidden:
            own[:size][forbidden[name]] = np.inf
        np.fill_diagonal(own[:size], 0)
        # An open change may start from any value, so it counts as the worst of them.
        own[size] = own[:size].max(axis=0)
        np.fill_diagonal(own[:size], 0 if keep else np.inf)
    return atoms


def _match(option: str, limits: Limits, flexible: Mapping[str, Attribute]) -> dict[str, Flags]:
    """For each column that is named, the square of the changes that are."""
    found: dict[str, Flags] = {}
    for key, given in _entries(option, limits):
        is_many = isinstance(given, Iterable) and not isinstance(given, str)
        columns = _columns(option, key, flexible)
        if key != _ANY:
            found.setdefault(columns[0].name, _no_changes(columns[0]))
        for change in given if is_many else [given]:
            for attribute, square in _squares(option, change, columns):
                found[attribute.name] = found.get(attribute.name, False) | square
    return found


def _price(costs: Costs, flexible: Mapping[str, Attribute]) -> dict[str, Floats]:
    """For each column that is named, the cost of each change. The narrowest key wins."""
    priced = []
    for key, given in _entries("costs", costs):
        column, change = _split_key(key, flexible)
        columns = _columns("costs", column, flexible)
        for each, cost in given.items() if isinstance(given, Mapping) else [(change, given)]:
            if math.isinf(amount := checks.number("costs", cost)):
                raise ParameterError(f"The cost of {key!r} is infinite.\nUse forbid= for that.")
            for attribute, square in _squares("costs", each, columns):
                priced.append((column != _ANY, -int(square.sum()), attribute.name, square, amount))
    prices: dict[str, Floats] = {}
    for *_, name, square, amount in sorted(priced, key=lambda entry: entry[:2]):
        prices.setdefault(name, np.zeros(square.shape))[square] = amount
    return prices


def _entries(option: str, given: Mapping[str, Any]) -> Iterator[tuple[str, Any]]:
    if not isinstance(given, Mapping):
        raise ParameterError(f"{option} is a mapping whose keys are columns, but got {given!r}.")
    return ((str(key), value) for key, value in given.items())


def _split_key(key: str, flexible: Mapping[str, Attribute]) -> tuple[str, str]:
    """The column and the change in a key such as "plan:basic -> plus". A name may hold a colon."""
    for name in sorted(flexible, key=len, reverse=True):
        if key == name or key.startswith(f"{name}:"):
            return name, key[len(name) + 1 :] or _ANY
    column, _, change = key.partition(":")
    return column, change or _ANY


def _columns(option: str, key: str, flexible: Mapping[str, Attribute]) -> list[Attribute]:
    if key == _ANY:
        return list(flexible.values())
    try:
        return [flexible[find_column(key, list(flexible), "flexible=")]]
    except InputError as error:
        closest = str(error).splitlines()[-1]
        message = f"{option}= names {key!r}, which is not a flexible column.\n{closest}"
        raise ParameterError(message) from None


def _squares(option: str, change: Any, columns: list[Attribute]) -> list[tuple[Attribute, Flags]]:
    """The change's square in each of the columns that it fits. It must fit one."""
    squares, errors = [], []
    for attribute in columns:
        try:
            squares.append((attribute, _square(option, change, attribute)))
        except ParameterError as error:
            errors.append(error)
    if not squares and len(errors) == 1:
        raise errors[0]
    if not squares:
        raise ParameterError(
            f"{option}= names {change!r}, which fits no flexible column.\n"
            "Name a column, to see its values."
        )
    return squares


def _square(option: str, change: Any, attribute: Attribute) -> Flags:
    """Which changes, from a row's value to a column's, a user's words stand for."""
    square = _no_changes(attribute)
    if isinstance(change, tuple):
        steps = list(change)
    elif isinstance(change, str) and attribute.find(change) is None:
        if (direction := change.strip().lower()) in ("up", "down"):
            return _direction(option, direction, attribute)
        steps = change.split(_ARROW)
    else:
        steps = [change]
    places = [
        slice(None)
        if str(step).strip() == _ANY and attribute.find(step) is None
        else attribute.require(option, step)
        for step in steps
    ]
    for before, after in combinations([slice(None), *places] if len(places) == 1 else places, 2):
        square[before, after] = True
    return square


def _direction(option: str, direction: str, attribute: Attribute) -> Flags:
    if not attribute.holds_numbers:
        chain = f" {_ARROW} ".join(attribute.values[:3])
        raise ParameterError(
            f"{option}= names {direction!r}, but the values of {attribute.name!r} have no order.\n"
            f"Spell it out, as in {chain!r}."
        )
    downward = np.tri(len(attribute.values), k=-1, dtype=np.bool_)
    return downward if direction == "down" else downward.T


def _no_changes(attribute: Attribute) -> Flags:
    return np.zeros((len(attribute.values),) * 2, np.bool_)
