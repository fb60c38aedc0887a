"""The `weights=` option: a weight for a column, or for one level of a category."""

import math
from collections.abc import Callable, Iterator, Mapping
from typing import TypeAlias

from orework import checks
from orework.errors import OreworkError, ParameterError
from orework.segments.params import WeightOptions

# For each column, the weight of each level that has one, and under None its own.
Weights: TypeAlias = Mapping[str, Mapping[str | None, float]]


def parse_weights(given: WeightOptions | None, resolve: Callable[[str], str]) -> Weights:
    """Understand `{"turnover": 2, "trade:Carpenter": 5}` and `{"trade": {"Carpenter": 5}}`."""
    if not isinstance(given, Mapping | None):
        raise ParameterError(f'weights is a mapping such as {{"turnover": 2}}, but got {given!r}.')
    weights: dict[str, dict[str | None, float]] = {}
    for key, value in (given or {}).items():
        for column, level, weight in _entries(str(key), value, resolve):
            if not math.isfinite(number := checks.number(f"The weight of {key!r}", weight)):
                raise ParameterError(f"The weight of {key!r} is a finite number, but got {weight}.")
            weights.setdefault(column, {})[level] = number
    return weights


def _entries(
    key: str, value: object, resolve: Callable[[str], str]
) -> Iterator[tuple[str, str | None, object]]:
    if isinstance(value, Mapping):
        yield from ((resolve(key), str(level), weight) for level, weight in value.items())
        return
    # A column's name and a level may hold colons themselves. The longest name that fits wins.
    name = key
    while True:
        try:
            column = resolve(name)
            break
        except OreworkError:
            if ":" not in name:
                raise
            name = name.rpartition(":")[0]
    yield column, (None if name == key else key[len(name) + 1 :]), value
