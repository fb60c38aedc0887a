"""Says in a few words what sets each segment apart."""

import math
from collections.abc import Iterator
from datetime import datetime
from typing import NamedTuple

import numpy as np

from orework.kernels.arrays import Floats
from orework.segments.dataset.encoding import Category, Number
from orework.segments.model.partition import Partition

_MOST_TRAITS = 3
# In standard deviations, or for shares in Cohen's h, which is on the same scale.
_LEAST_EFFECT = 0.25


class _Trait(NamedTuple):
    effect: float
    column: Number | Category
    value: float
    level: str | None = None


def describe(partition: Partition) -> list[str]:
    """For each segment, the columns in which it differs most from all customers."""
    points, encoding = partition.points[partition.order], partition.encoding
    by_column = [
        _of_category(column, encoding.shares(points, column))
        if isinstance(column, Category)
        else _of_number(column, encoding.values(points, column))
        for column in encoding.columns
    ]
    descriptions = []
    for traits in zip(*by_column, strict=True):
        strongest = sorted(traits, key=lambda trait: -round(abs(trait.effect), 6))[:_MOST_TRAITS]
        words = [_words(trait) for trait in strongest if abs(trait.effect) >= _LEAST_EFFECT]
        descriptions.append(", ".join(words) or "close to the average")
    return descriptions


def spell(value: object) -> str:
    """A centre's value, as precisely as a reader needs it."""
    if isinstance(value, datetime):
        return value.date().isoformat()
    if not isinstance(value, float):
        return "(blank)" if value is None else str(value)
    if abs(value) >= 100:
        return f"{value:,.0f}" if abs(value) >= 10_000 else f"{value:.0f}"
    return f"{value:.3g}"


def _of_number(number: Number, values: Floats) -> Iterator[_Trait]:
    if number.is_binary:
        effects = effects_of_shares(values.clip(0, 1), np.array(number.center))
    else:
        effects = (values - number.center) / (number.spread or math.inf)
    for effect, value in zip(effects.tolist(), values.tolist(), strict=True):
        yield _Trait(effect, number, value)


def _of_category(category: Category, shares: Floats) -> Iterator[_Trait]:
    effects = effects_of_shares(shares, np.array(category.shares))
    # What a segment is says more than what it is not, and a level that few have says little.
    telling = np.where(effects > 0, effects * (shares >= 0.25), -effects / 2)
    for segment, level in enumerate(telling.round(9).argmax(axis=1).tolist()):
        effect = math.copysign(telling[segment, level], effects[segment, level])
        yield _Trait(effect, category, shares[segment, level], category.levels[level])


def effects_of_shares(shares: Floats, usual: Floats) -> Floats:
    """How far shares are from the usual, as Cohen's h."""
    effects: Floats = 2 * (np.arcsin(np.sqrt(shares)) - np.arcsin(np.sqrt(usual)))
    return effects


def _words(trait: _Trait) -> str:
    effect, column, value, level = trait
    if isinstance(column, Category):
        if not value:
            return f"{column.name} never {spell(level)}"
        return f"{column.name} {'' if effect > 0 else 'seldom '}{spell(level)} ({value:.0%})"
    if column.is_binary:
        often = "often" if effect > 0 else "seldom"
        return f"{often} {column.name} ({value:.0%})" if value > 1e-6 else f"no {column.name}"
    low, high = ("early", "late") if column.kind == "time" else ("low", "high")
    shown = spell(column.in_own_units(np.array([value]))[0])
    return f"{high if effect > 0 else low} {column.name} ({shown})"
