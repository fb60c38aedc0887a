"""Charts on two axes: points and curves."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple, Self, TypeAlias

import numpy as np

from orework.reports.colors import BLUE, INK, ORANGE, WHITE

if TYPE_CHECKING:
    from orework.reports.canvas import Canvas


Spelling: TypeAlias = Callable[[float], str]


class Scale(NamedTuple):
    """An axis: its title, its ends, and how its ticks are spelled, if it has any."""

    title: str
    low: float
    high: float
    spell: Spelling | None
    is_log: bool = False
    is_whole: bool = False

    @classmethod
    def around(cls, title: str, values: Any, spell: Spelling | None, *, log: bool = False) -> Self:
        """An axis that holds these values, with a margin. `log` allows a logarithmic one."""
        low, high = float(np.asarray(values).min()), float(np.asarray(values).max())
        if log and high > 5 * low:
            factor = (high / low) ** 0.05
            return cls(title, low / factor, high * factor, spell, is_log=True)
        margin = 0.05 * (high - low or abs(high) or 1)
        return cls(title, low - margin, high + margin, spell)


class Series(NamedTuple):
    """Points of one kind. With a name, they are in the legend."""

    x: Any
    y: Any
    color: str = BLUE
    name: str = ""


class Pin(NamedTuple):
    """A numbered point."""

    x: float
    y: float
    text: str
    color: str


@dataclass(frozen=True)
class Scatter:
    """Clouds of points, the later on top, and a few pins among them."""

    x: Scale
    y: Scale
    clouds: Sequence[Series]
    pins: Sequence[Pin] = ()

    def draw(self, canvas: "Canvas") -> None:
        if named := [(cloud.name, cloud.color, "o") for cloud in self.clouds if cloud.name]:
            canvas.legend(named)
        axes = canvas.axes(self.x, self.y, 260 if canvas.is_narrow else 340)
        is_crowded = sum(len(cloud.x) for cloud in self.clouds) > 300
        size = (5.5 if is_crowded else 8) * (0.75 if canvas.is_narrow else 1)
        for cloud in self.clouds:
            axes.plot(cloud.x, cloud.y, "o", color=cloud.color, ms=size, mew=0, alpha=0.8)
        for pin in self.pins:
            [(x, y)] = canvas.pixels(axes, [pin[:2]])
            canvas.badge(x, y, pin.text, pin.color)


@dataclass(frozen=True)
class Curves:
    """One or two lines over the settings that were tried, and a rule at the one in force."""

    x: Scale
    y: Scale
    lines: Sequence[Series]
    chosen: float

    def draw(self, canvas: "Canvas") -> None:
        marks = list(zip(self.lines, [(BLUE, "o"), (ORANGE, "D")], strict=False))
        if len(marks) > 1:
            canvas.legend((line.name, *mark) for line, mark in marks)
        axes = canvas.axes(self.x, self.y, 200 if len(marks) > 1 else 150)
        axes.axvline(self.chosen, color=INK, linewidth=1.2, linestyle=(0, (4, 3)))
        for line, (color, shape) in marks:
            size = 7 if shape == "o" else 5.5
            axes.plot(line.x, line.y, marker=shape, color=color, lw=2, ms=size, mec=WHITE)
