"""Automatic scaling: compresses long tails with a logarithm, and winsorises stray values.

K-means squares distances, so a few large values would get segments of their own and leave all other
customers in one. A column with neither fault is scaled exactly as `scale="standard"` does it.
"""

from dataclasses import replace

import numpy as np

from orework.io.columns import listed
from orework.kernels.arrays import Floats
from orework.segments.dataset.encoding import Encoding, Number, signed_log
from orework.segments.dataset.statistics import Moments

# Fewer values have no shape to go by.
_FEWEST_VALUES = 20
# The core of a column lacks this share at each end. A larger group is never taken for strays.
_OUTER_SHARE = 0.02
_LONG_TAIL_SKEWNESS = 1.0


def adjusted(
    number: Number, sample: Floats, moments: Moments, root: float, is_long: bool | None
) -> Number:
    """The column with its tail compressed and its strays clipped, if it has either.

    Args:
        number: The column under standard scaling.
        sample: Its sorted values, or a sample of them.
        moments: The statistics of all its values.
        root: The square root of its weight.
        is_long: Whether it has a long tail, if that is settled already.
    """
    if len(sample) < _FEWEST_VALUES or moments.least == moments.greatest:
        return number
    ends = np.array([moments.least, moments.greatest])
    low, high = _core(sample)
    if low == high:
        return _as_rare_flag(number, sample, ends, low, root)
    unit = None
    if number.kind == "number" and not number.log and is_long is not False:
        unit = _log_unit(sample) if is_long else _long_tail_unit(sample)
    if unit:
        sample, ends = signed_log(sample, unit), signed_log(ends, unit)
    clip = _without_strays(sample, ends)
    if unit is None and clip is None:
        return number
    values = sample.clip(*clip) if clip else sample
    center, spread = float(values.mean()), float(values.std())
    return replace(
        number, center=center, factor=root / spread, spread=spread, tail_unit=unit, clip=clip
    )


def notes_on(encoding: Encoding) -> list[str]:
    """What automatic scaling did."""
    changes = {
        "Long tails are compressed with a logarithm": [
            x.name for x in encoding.numbers if x.tail_unit
        ],
        "Stray values count as the nearest usual one": [x.name for x in encoding.numbers if x.clip],
    }
    notes = [f"{change} in {listed(names)}." for change, names in changes.items() if names]
    return [" ".join([*notes, 'For plain scaling, pass scale="standard".'])] if notes else []


def _core(sample: Floats) -> tuple[float, float]:
    # Even a short column may have two or three strays.
    outer = max(int(len(sample) * _OUTER_SHARE), min(len(sample) // _FEWEST_VALUES, 3))
    return float(sample[outer]), float(sample[-1 - outer])


def _without_strays(sample: Floats, ends: Floats) -> tuple[float, float] | None:
    """The range of the usual values, if some lie farther from the core than the core is wide."""
    low, high = _core(sample)
    fences = 2 * low - high, 2 * high - low
    usual = sample[sample.searchsorted(fences[0]) : sample.searchsorted(fences[1], "right")]
    least = ends[0] if ends[0] >= fences[0] else usual[0]
    greatest = ends[1] if ends[1] <= fences[1] else usual[-1]
    return None if least == ends[0] and greatest == ends[1] else (float(least), float(greatest))


def _long_tail_unit(sample: Floats) -> float | None:
    """The unit of the logarithm, if the column is skewed and that takes most of the skew away.

    It does not where the skew comes from a separate group, which a logarithm would only blur.
    """
    values = sample.clip(*(_without_strays(sample, sample[[0, -1]]) or (None, None)))
    if not (skew := abs(_skewness(values))) > _LONG_TAIL_SKEWNESS:
        return None
    unit = _log_unit(sample)
    return unit if abs(_skewness(signed_log(values, unit))) < skew / 2 else None


def _log_unit(sample: Floats) -> float:
    """Where the logarithm turns linear. It comes from the values, so their currency is no matter.

    That is a tenth of the median size, but for counts 1, and with both signs the shorter side.
    """
    low, high = _core(sample)
    sizes = np.abs(sample[sample != 0])
    return float(max(np.median(sizes) / 10, sizes.min(), min(-low, high)))


def _skewness(values: Floats) -> float:
    deviations = (values - values.mean()) / (values[-1] - values[0])
    squares = deviations * deviations
    return float((squares * deviations).mean() / squares.mean() ** 1.5)


def _as_rare_flag(
    number: Number, sample: Floats, ends: Floats, usual: float, root: float
) -> Number:
    """Nearly all values are equal. The others count as a rare flag does, which is not stretched."""
    others = sample[sample != usual]
    gap = float(np.median(np.abs((others if len(others) else ends[ends != usual]) - usual)))
    clip = usual - gap, usual + gap
    spread = float(sample.clip(*clip).std())
    return replace(
        number,
        center=float(sample.clip(*clip).mean()),
        factor=2 * root / gap,
        spread=spread,
        clip=clip,
    )
