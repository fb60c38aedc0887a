"""The atoms that rules are made of, and which changes the user allows, at what cost."""

import math
from collections.abc import Mapping
from itertools import combinations
from typing import Any

import numpy as np

from orework import checks
from orework.actions.dataset.attributes import Attribute, Attributes
from orework.actions.kernels.pairs import OPEN, Atoms
from orework.actions.params import Costs, Limits, SearchParams
from orework.errors import InputError, ParameterError
from orework.io.columns import find_column
from orework.kernels.arrays import Flags, Floats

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
            # A matrix of atoms by their two values, and a last row of open changes.
            before, after = np.append(items, OPEN).repeat(size), np.tile(items, size + 1)
            rows[items] += np.arange(size) * size
            opens[items] = start + size * size + np.arange(size)
        befores.append(before)
        afters.append(after)
        start += len(after)
    before, after = np.concatenate(befores), np.concatenate(afters)
    return Atoms(attributes.of_item, rows, opens, before, after, np.zeros(start))


def price_atoms(attributes: Attributes, params: SearchParams) -> Atoms:
    """The atoms with their costs, which are infinite for those that no rule may hold."""
    atoms = list_atoms(attributes)
    flexible = {each.name: each for each in attributes.members if each.is_flexible}
    allowed, forbidden = (
        _match(option, getattr(params, option) or {}, flexible) for option in ("allow", "forbid")
    )
    prices, keep = _price(params.costs or {}, flexible), params.keep and params.method == "aar"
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
    """For each column that is named, the matrix of the changes that are."""
    found: dict[str, Flags] = {}
    for key, given in limits.items():
        columns = _columns(option, str(key), flexible)
        if key != _ANY:
            found.setdefault(columns[0].name, _no_changes(columns[0]))
        for change in [None] if given is None else checks.as_list(given):
            for attribute, matrix in _matrices(option, change, columns):
                found[attribute.name] = found.get(attribute.name, False) | matrix
    return found


def _price(costs: Costs, flexible: Mapping[str, Attribute]) -> dict[str, Floats]:
    """For each column that is named, the cost of each change. The narrowest key wins."""
    priced = []
    for key, given in costs.items():
        column, change = _split_key(str(key), flexible)
        columns = _columns("costs", column, flexible)
        for each, cost in given.items() if isinstance(given, Mapping) else [(change, given)]:
            if math.isinf(amount := checks.number("costs", cost)):
                raise ParameterError(f"The cost of {key!r} is infinite.\nUse forbid= for that.")
            for attribute, matrix in _matrices("costs", each, columns):
                priced.append((column != _ANY, -int(matrix.sum()), attribute.name, matrix, amount))
    prices: dict[str, Floats] = {}
    for *_, name, matrix, amount in sorted(priced, key=lambda entry: entry[:2]):
        prices.setdefault(name, np.zeros(matrix.shape))[matrix] = amount
    return prices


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


def _matrices(option: str, change: Any, columns: list[Attribute]) -> list[tuple[Attribute, Flags]]:
    """The change's matrix in each of the columns that it fits. It must fit one."""
    matrices, errors = [], []
    for attribute in columns:
        try:
            matrices.append((attribute, _matrix(option, change, attribute)))
        except ParameterError as error:
            errors.append(error)
    if not matrices and len(errors) == 1:
        raise errors[0]
    if not matrices:
        raise ParameterError(
            f"{option}= names {change!r}, which fits no flexible column.\n"
            "Name a column, to see its values."
        )
    return matrices


def _matrix(option: str, change: Any, attribute: Attribute) -> Flags:
    """Which changes, from a row's value to a column's, a user's words stand for."""
    matrix = _no_changes(attribute)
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
        matrix[before, after] = True
    return matrix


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
