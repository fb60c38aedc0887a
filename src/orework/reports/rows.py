"""Charts with a labelled row for each thing: bars and heat maps."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

from orework.reports import colors
from orework.reports.colors import BLUE, GREY, INK, ORANGE, PAPER

if TYPE_CHECKING:
    from orework.reports.canvas import Canvas

_MOST_LINES = 4
_BADGE_ROOM = 28
# A cell with less heat is drawn as average, and text that must be smaller gives way to a sign.
_LEAST_HEAT, _LEAST_SIZE = 0.06, 10


class Label(NamedTuple):
    """A row's text, behind the number that stands for it elsewhere on the page, if there is one."""

    text: str
    badge: str = ""
    color: str = BLUE


class Bar(NamedTuple):
    """A value, the text at its end, and perhaps the ends of its interval."""

    value: float
    text: str
    color: str = BLUE
    interval: tuple[float, float] | None = None

    @property
    def ends(self) -> tuple[float, ...]:
        return 0, self.value, *(self.interval or ())


@dataclass(frozen=True)
class Bars:
    """Bars from zero, on one scale.

    Attributes:
        rows: Each label with its bar, or with several to compare.
        legend: The names of a row's bars, if it has several.
        whole: What the values are parts of. It is drawn behind them.
    """

    rows: Sequence[tuple[Label, *tuple[Bar, ...]]]
    legend: Sequence[str] = ()
    whole: float = 0

    def draw(self, canvas: "Canvas") -> None:
        labels, first = [row[0] for row in self.rows], self.rows[0][1:]
        if self.legend:
            canvas.legend((x, bar.color, "s") for x, bar in zip(self.legend, first, strict=True))
        bars = [bar for row in self.rows for bar in row[1:]]
        ends = [self.whole, *(end for bar in bars for end in bar.ends)]
        left = _label_width(canvas, labels, 0.48)
        room = canvas.width - left - max(canvas.measure(bar.text) for bar in bars) - 8
        unit = room / (max(ends) - min(ends) or 1)
        zero, step = left - min(ends) * unit, 20 if len(first) == 1 else 17
        rows = _rows(canvas, labels, left, step * len(first), 8 if len(first) == 1 else 14)
        for row, middle in zip(self.rows, rows, strict=True):
            for place, bar in enumerate(row[1:]):
                y = middle + step * (place - (len(first) - 1) / 2)
                if self.whole:
                    canvas.box(zero, y - step / 2 + 1.5, self.whole * unit, step - 3, PAPER)
                _draw_bar(canvas, bar, zero, unit, y, step - 3)


def _draw_bar(canvas: "Canvas", bar: Bar, zero: float, unit: float, y: float, height: int) -> None:
    length = math.copysign(max(abs(bar.value) * unit, 1.5 if bar.value else 0), bar.value)
    canvas.box(zero, y - height / 2, length, height, bar.color)
    if bar.interval:
        low, high = (zero + end * unit for end in bar.interval)
        caps = [[(x, y - 4), (x, y + 4)] for x in (low, high)]
        canvas.lines([[(low, y), (high, y)], *caps], INK, 1.3)
    canvas.text(zero + max(bar.ends) * unit + 6, y, bar.text)


def against(value: float, text: str, interval: tuple[float, float] | None = None) -> Bar:
    """The bar that another is compared with."""
    return Bar(value, text, GREY, interval)


class Cell(NamedTuple):
    """A heat map's text, and how far above or below the usual it is, from -1 to 1."""

    text: str
    heat: float


@dataclass(frozen=True)
class HeatMap:
    """A row of cells for each label, under the numbers of some groups."""

    groups: Sequence[int]
    rows: Sequence[tuple[str, Sequence[Cell]]]

    def draw(self, canvas: "Canvas") -> None:
        canvas.legend([("Above average", BLUE, "s"), ("Below average", ORANGE, "s")])
        labels = [Label(text) for text, _ in self.rows]
        left = _label_width(canvas, labels, 0.3, needed=46 * len(self.groups))
        step = (canvas.width - left) / len(self.groups)
        for place, group in enumerate(self.groups):
            x = left + (place + 0.5) * step
            canvas.badge(x, canvas.top + 12, str(group), colors.of_group(group))
        canvas.top += 30
        for (_, cells), y in zip(self.rows, _rows(canvas, labels, left, 26, 2), strict=True):
            for place, cell in enumerate(cells):
                _draw_cell(canvas, cell, left + (place + 0.5) * step, y, step - 2)


def _draw_cell(canvas: "Canvas", cell: Cell, x: float, y: float, width: float) -> None:
    text, heat = cell
    color, sign = PAPER, ""
    if abs(heat) >= _LEAST_HEAT:
        full, sign = (BLUE, "+") if heat > 0 else (ORANGE, "\N{MINUS SIGN}")
        color = colors.tint(full, min(abs(heat), 1))
    size = canvas.size * min(1, (width + 1) / (canvas.measure(text) or 1))
    if size < _LEAST_SIZE:
        text, size = sign, canvas.size
    canvas.box(x - width / 2, y - 13, width, 26, color)
    canvas.text(x, y, text, ha="center", color=colors.ink_on(color), size=size)


def _label_width(
    canvas: "Canvas", labels: Sequence[Label], share: float, needed: float = 210
) -> float:
    """The room for labels beside their rows. On a phone, none unless they leave what is needed."""
    widest = max(canvas.measure(x.text) + (_BADGE_ROOM if x.badge else 0) for x in labels) + 13
    if canvas.is_narrow:
        return widest if widest + needed <= canvas.width else 0
    return min(widest, share * canvas.width)


def _rows(
    canvas: "Canvas", labels: Sequence[Label], left: float, height: float, gap: float
) -> Iterator[float]:
    """Write each label, beside its row or else above it, and give the middle of the row."""
    for text, badge, color in labels:
        indent = _BADGE_ROOM if badge else 0
        lines = canvas.wrap(text, (left - 12 if left else canvas.width) - indent, _MOST_LINES)
        written = max(len(lines) * canvas.leading, 24 if badge else 0)
        taken = max(height, written + 4) if left else written + height + 7
        middle = canvas.top + (taken if left else written) / 2
        canvas.text(indent, middle, lines)
        if badge:
            canvas.badge(12, middle, badge, color)
        yield middle if left else canvas.top + written + 2 + height / 2
        canvas.top += taken + gap
