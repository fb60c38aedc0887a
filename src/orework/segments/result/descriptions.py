"""Says in a few words what sets each segment apart."""

import math
from collections.abc import Iterator
from datetime import datetime
from typing import NamedTuple

import numpy as np
import polars as pl

from orework.kernels.arrays import Floats
from orework.reports.words import listed
from orework.segments.algorithm.stability import STABLE
from orework.segments.dataset.encoding import Category, Number
from orework.segments.model.partition import Partition
from orework.segments.result.members import Averages

_MOST_TRAITS = 3
# In standard deviations, or for shares in Cohen's h, which is on the same scale.
_LEAST_EFFECT = 0.25


class _Trait(NamedTuple):
    effect: float
    column: Number | Category
    value: float
    level: str | None = None


def describe(partition: Partition, averages: Averages) -> list[str]:
    """For each segment, the columns in which it differs most from all customers."""
    points, encoding = partition.points[partition.order], partition.encoding
    typical = averages.typical[:-1]
    by_column = [
        _of_category(column, encoding.shares(typical, column))
        if isinstance(column, Category)
        else _of_number(
            column, encoding.values(points, column), typical[:, encoding.places[column.name]]
        )
        for column in encoding.columns
    ]
    descriptions = []
    for traits in zip(*by_column, strict=True):
        strongest = sorted(traits, key=lambda trait: -round(abs(trait.effect), 6))[:_MOST_TRAITS]
        words = [
            _words(trait, averages) for trait in strongest if abs(trait.effect) >= _LEAST_EFFECT
        ]
        descriptions.append(", ".join(words) or "close to the average")
    return descriptions


def spell(value: object) -> str:
    """A centre's value, as precisely as a reader needs it."""
    if isinstance(value, datetime):
        return value.date().isoformat()
    if isinstance(value, list):
        return ", ".join(map(spell, value))
    if not isinstance(value, float):
        return "(blank)" if value is None else str(value)
    if abs(value) >= 100:
        return f"{value:,.0f}" if abs(value) >= 10_000 else f"{value:.0f}"
    return f"{value:.3g}"


def _of_number(number: Number, centers: Floats, typical: Floats) -> Iterator[_Trait]:
    effects = effects_of_number(number, centers)
    for effect, value in zip(effects.tolist(), typical.tolist(), strict=True):
        yield _Trait(0.0 if math.isnan(value) else effect, number, value)


def effects_of_number(number: Number, centers: Floats) -> Floats:
    """How far the centres' values are from that of all customers, in standard deviations."""
    if number.is_binary:
        return effects_of_shares(centers.round(12).clip(0, 1), np.array(number.center))
    return (centers - number.center) / (number.spread or math.inf)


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


def _words(trait: _Trait, averages: Averages) -> str:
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
    kind = "median " if averages.is_median(column) else ""
    return f"{high if effect > 0 else low} {column.name} ({kind}{shown})"


def verdict(stability: pl.DataFrame) -> str:
    """Whether the segments are a finding or a convention, from their `Members.stability`."""
    distinct, scores = stability["is_distinct"].arg_true().to_list(), stability["stability"]
    if len(stability) == 1:
        return "One segment divides nobody."
    if len(distinct) == len(stability):
        return (
            "The segments are a finding: gaps lie between them, and each comes back when the"
            " customers are resampled."
        )
    if distinct:
        subject = "Segment {} stands" if len(distinct) == 1 else "Segments {} stand"
        apart = subject.format(listed(map(str, distinct)))
        return f"{apart} apart. The borders between the others are a convention, not a finding."
    steadiness = "Each does come back when the customers are resampled."
    if unstable := (scores < STABLE).sum():
        steadiness = f"Resampling the customers changes {unstable:,} of the {len(scores):,} much."
    return (
        "The segments are a convention, not a finding: no clear gaps lie between them, so other"
        f" borders would do as well. {steadiness}"
    )
