"""Charts with a labelled row for each thing: bars, intervals and heat maps."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

from orework.reports import colors, words
from orework.reports.colors import BLUE, FAINT, GREY, MUTED, ORANGE

if TYPE_CHECKING:
    from orework.reports.canvas import Canvas

_LABEL_SHARE = 0.46
_MOST_LINES = 4


class Bar(NamedTuple):
    """A value and the text at its end, with perhaps an `other` value to compare it with."""

    label: str
    value: float
    text: str
    color: str = BLUE
    other: float = 0
    other_text: str = ""


@dataclass(frozen=True)
class Bars:
    """Bars from zero. With a `legend` for the values and the others, each row has two."""

    bars: Sequence[Bar]
    legend: tuple[str, str] | None = None

    def draw(self, canvas: "Canvas") -> None:
        if self.legend:
            canvas.legend([(self.legend[0], BLUE, "s"), (self.legend[1], GREY, "s")])
        labels = [bar.label for bar in self.bars]
        left = _label_width(canvas, labels)
        texts = [text for bar in self.bars for text in (bar.text, bar.other_text)]
        room = canvas.width - left - max(map(canvas.measure, texts)) - 8
        ends = [0, *(end for bar in self.bars for end in (bar.value, bar.other))]
        unit = room / (max(ends) - min(ends) or 1)
        zero = left - min(ends) * unit

        def draw_bar(y: float, height: int, value: float, color: str, text: str, ink: str) -> None:
            length = math.copysign(max(abs(value) * unit, 1.5 * bool(value)), value)
            canvas.box(zero, y - height / 2, length, height, color)
            canvas.text(zero + max(length, 0) + 6, y, text, color=ink)

        height = 32 if self.legend else 16
        for bar, y in zip(self.bars, _rows(canvas, labels, left, height), strict=True):
            draw_bar(y + 8 - height / 2, 16, bar.value, bar.color, bar.text, colors.INK)
            if self.legend:
                draw_bar(y + 9, 10, bar.other, GREY, bar.other_text, MUTED)


class Estimate(NamedTuple):
    """A share, and the ends of its interval."""

    value: float
    low: float
    high: float


@dataclass(frozen=True)
class Intervals:
    """Two estimates in each row, on one scale of percentages. One that is None is left out."""

    rows: Sequence[tuple[str, Estimate | None, Estimate | None]]
    legend: tuple[str, str]

    def draw(self, canvas: "Canvas") -> None:
        marks = [(ORANGE, "D", 7.5, -8), (BLUE, "o", 10, 8)]
        canvas.legend((text, *mark[:2]) for text, mark in zip(self.legend, marks, strict=True))
        labels = [row[0] for row in self.rows]
        left = _label_width(canvas, labels)
        ends = [end for row in self.rows for each in row[1:] if each for end in each]
        low, high = min([0, *ends]), max([0.01, *ends])
        unit = (canvas.width - left - canvas.measure("-0.055%") - 16) / (high - low)

        def place(share: float) -> float:
            return left + 6 + (share - low) * unit

        for row, middle in zip(self.rows, _rows(canvas, labels, left, 36), strict=True):
            canvas.box(left, middle - 18, canvas.width - left, 36, colors.tint(FAINT, 0.45))
            canvas.lines([(place(0), middle - 18), (place(0), middle + 18)], GREY)
            for estimate, (color, shape, size, offset) in zip(row[1:], marks, strict=True):
                if estimate:
                    x, start, end, y = *map(place, estimate), middle + offset
                    canvas.lines([(start, y), (end, y)], color, 2.5)
                    canvas.dots(x, y, color, size, shape)
                    canvas.text(max(end, x + 4) + 5, y, words.percent(estimate.value))
        canvas.text(place(0), canvas.top + 2, "0", color=MUTED, ha="center")
        canvas.top += 12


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
        labels = [label for label, _ in self.rows]
        left = min(_label_width(canvas, labels), 0.34 * canvas.width)
        step = (canvas.width - left) / len(self.groups)
        for place, group in enumerate(self.groups):
            x = left + (place + 0.5) * step
            canvas.badge(x, canvas.top + 12, str(group), colors.of_group(group))
        canvas.top += 30
        for (_, cells), y in zip(self.rows, _rows(canvas, labels, left, 26, 2), strict=True):
            for place, (text, heat) in enumerate(cells):
                color = colors.tint(BLUE if heat > 0 else ORANGE, min(abs(heat), 1))
                color = color if abs(heat) > 0.06 else colors.tint(FAINT, 0.45)
                canvas.box(left + place * step + 1, y - 13, step - 2, 26, color)
                size = min(canvas.size, canvas.size * (step - 2) / (canvas.measure(text) or 1))
                if size < 10:
                    text, size = "+" if heat > 0.06 else "\N{MINUS SIGN}" * (heat < -0.06), 12
                x = left + (place + 0.5) * step
                canvas.text(x, y, text, ha="center", color=colors.ink_on(color), size=size)


def _label_width(canvas: "Canvas", labels: Sequence[str]) -> float:
    """The room for labels beside their rows, or none if they go above them."""
    needed = max(map(canvas.measure, labels)) + 13
    if canvas.is_narrow:
        return needed if needed < 0.36 * canvas.width else 0
    return min(needed, _LABEL_SHARE * canvas.width)


def _rows(
    canvas: "Canvas", labels: Sequence[str], left: float, height: float, gap: float = 12
) -> Iterator[float]:
    """Write each label, and give the middle of its row."""
    for label in labels:
        lines = canvas.wrap(label, left - 12 if left else canvas.width, _MOST_LINES)
        text = len(lines) * canvas.leading
        if left:
            taken = max(height, text)
            canvas.text(left - 12, canvas.top + taken / 2, lines, ha="right")
            yield canvas.top + taken / 2
        else:
            taken = text + height + 7
            canvas.text(0, canvas.top + text / 2, lines)
            yield canvas.top + text + 3 + height / 2
        canvas.top += taken + gap
