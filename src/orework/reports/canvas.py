"""A Matplotlib figure that is measured in pixels from its top left corner, and ends as SVG."""

import io
import re
import warnings
from collections.abc import Iterable, Sequence
from typing import Any

import matplotlib.style
import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Circle, FancyArrowPatch, Rectangle
from matplotlib.text import Text
from matplotlib.ticker import MaxNLocator
from matplotlib.transforms import Affine2D

from orework.kernels.arrays import Floats
from orework.reports import lettering
from orework.reports.colors import FAINT, GREY, INK, MUTED, WHITE, ink_on
from orework.reports.plots import Scale
from orework.reports.story import Chart

_STYLE = {
    # Text stays text, so the browser shapes every script, and a dollar sign is no formula.
    "svg.fonttype": "none",
    "text.parse_math": False,
    "font.family": lettering.MEASURED_FONT,
    "path.snap": False,
}
# The page has the font and the line joins, and ids of groups would repeat from chart to chart.
_NEEDLESS = re.compile(
    r"""(?<=<g) id="\w+"|<defs>\s*<style.*?</defs>|<metadata>.*?</metadata>""", re.DOTALL
)
_FONT = re.compile(r"""(<text style="[^"]*?)font-family: [^;"]*;? ?""")
_WIDEST_PHONE = 480
_BADGE_RADIUS = 10


class Canvas:
    """What charts draw on.

    Attributes:
        width: In pixels.
        top: How far down the drawing has come. In the end this is the height.
        size: The size of labels.
    """

    def __init__(self, width: int) -> None:
        self.width, self.top = width, 2.0
        self.is_narrow = width <= _WIDEST_PHONE
        self.size = 12 if self.is_narrow else 13
        self.leading = self.size + 4
        self._figure = Figure(dpi=72)
        self._from_top = Affine2D()  # It is set once the height is known.
        self._badges: list[complex] = []

    def measure(self, text: str) -> float:
        return lettering.width_of(text, self.size)

    def wrap(self, text: str, width: float, most: int) -> list[str]:
        return lettering.wrap(text, width, self.size, most)

    def text(self, x: float, y: float, lines: str | Sequence[str], **style: Any) -> None:
        """Write one line or several, centred on the height y."""
        lines = [lines] if isinstance(lines, str) else lines
        style = {"size": self.size, "color": INK, "zorder": 6, **style}
        baseline = y - (len(lines) - 1) * self.leading / 2 + 0.35 * style["size"]
        for place, line in enumerate(lines):
            self._add(Text(x, baseline + place * self.leading, line, **style))

    def box(self, x: float, y: float, width: float, height: float, color: str) -> None:
        self._add(Rectangle((x, y), width, height, color=color, linewidth=0))

    def disc(self, x: float, y: float, radius: float, color: str, layer: int = 1) -> None:
        self._add(Circle((x, y), radius, color=color, linewidth=0, zorder=layer))

    def lines(self, ends: Any, color: str, width: float = 1, alpha: float = 1) -> None:
        """Draw straight lines, each given as two points."""
        pairs = np.asarray(ends, float).reshape(-1, 2, 2).round(1)
        x, y = np.insert(pairs, 2, np.nan, axis=1).reshape(-1, 2).T
        self._add(Line2D(x, y, color=color, lw=width, alpha=alpha, solid_capstyle="butt"))

    def arrow(self, start: Any, end: Any, color: str, width: float) -> None:
        """Point from one dot to another, stopping short of both."""
        head = "-|>,head_length=6,head_width=2.6"
        style: dict[str, Any] = {"color": color, "lw": width, "shrinkA": 9, "shrinkB": 9}
        self._add(FancyArrowPatch(start, end, arrowstyle=head, **style))

    def dots(self, x: Any, y: Any, color: str, size: float, shape: str = "o") -> None:
        rim = {"mec": color, "mew": 1.5} if shape == "x" else {"mec": WHITE, "mew": 0.7}
        x, y = np.atleast_1d(x, y)
        self._add(Line2D(x, y, marker=shape, ls="", color=color, ms=size, zorder=3, **rim))  # type: ignore[arg-type]

    def badge(self, x: float, y: float, text: str, color: str) -> None:
        """Number a point. Where an earlier badge is in the way, a line leads to a free place."""
        turns = np.arange(600)
        places = complex(x, y) + 6 * np.sqrt(turns) * np.exp(2.4j * turns)
        room = _BADGE_RADIUS + 2
        gaps = np.abs(places[:, None] - self._badges).min(axis=1, initial=np.inf)
        is_inside = (np.abs(places.real - self.width / 2) <= self.width / 2 - room) & (
            places.imag >= room
        )
        free = complex(places[np.argmax(is_inside & (gaps >= 2 * room))])
        self._badges.append(free)
        if free != complex(x, y):
            self.lines([(x, y), (free.real, free.imag)], color)
            self.dots(x, y, color, 6)
        self.disc(free.real, free.imag, _BADGE_RADIUS + 1.5, WHITE, layer=4)
        self.disc(free.real, free.imag, _BADGE_RADIUS, color, layer=5)
        self.text(
            free.real, free.imag, text, ha="center", color=ink_on(color), size=11, weight="bold"
        )

    def legend(self, entries: Iterable[tuple[str, str, str]]) -> None:
        """Explain the marks, each given as its text, colour and shape."""
        x, y = 0.0, self.top + self.leading / 2
        for text, color, shape in entries:
            [line] = self.wrap(text, self.width - 18, 1)
            if x and x + 18 + self.measure(line) > self.width:
                x, y = 0, y + self.leading + 3
            self.dots(x + 6, y, color, 10 if shape in "os" else 7.5, shape)
            self.text(x + 17, y, line, color=MUTED)
            x += 28 + self.measure(line)
        self.top = y + self.leading + 4

    def axes(self, x: Scale, y: Scale, height: float) -> Axes:
        """Axes that take the rest of the canvas, with both titles written level."""
        self.text(0, self.top + 8, self.wrap(y.title, self.width, 1), color=MUTED)
        across, up = _ticks(x, self.width // 60), _ticks(y, int(height // 36))
        left = max((self.measure(text) + 10 for text in up.values()), default=1)
        width, bottom = self.width - left - (20 if across else 1), self.top + 30 + height
        self.top = bottom + (48 if across else 26)
        title = self.wrap(x.title, self.width, 1)
        self.text(self.width, self.top - 10, title, color=MUTED, ha="right")
        box = left / self.width, 1 - bottom / self.top, width / self.width, height / self.top
        axes = self._figure.add_axes(box, xscale="log" if x.is_log else "linear")
        axes.set(xlim=(x.low, x.high), ylim=(y.low, y.high), axisbelow=True)
        axes.minorticks_off()
        axes.set_xticks(list(across), across.values())
        axes.set_yticks(list(up), up.values())
        axes.tick_params(length=0, pad=7, labelsize=self.size, labelcolor=MUTED)
        axes.grid(color=FAINT, linewidth=1)
        axes.spines[["top", "right", "left"]].set(color=FAINT, visible=not across)
        axes.spines["bottom"].set_color(GREY if across else FAINT)
        return axes

    def pixels(self, axes: Axes, points: Any) -> Floats:
        """Where some points of the axes lie on the canvas."""
        x, y = (axes.transData + self._figure.transFigure.inverted()).transform(points).T
        return np.column_stack([x * self.width, (1 - y) * self.top])

    def to_svg(self) -> str:
        self._figure.set_size_inches(self.width / 72, self.top / 72)
        self._from_top.clear().scale(1, -1).translate(0, self.top)
        file = io.StringIO()
        self._figure.savefig(file, format="svg", transparent=True)
        text = file.getvalue()
        return _FONT.sub(r"\1", _NEEDLESS.sub("", text[text.index("<svg") :]))

    def _add(self, artist: Artist) -> None:
        artist.set_transform(self._from_top)
        self._figure.add_artist(artist)


def to_svg(chart: Chart, width: int) -> str:
    """A chart as an element of a page. The user's own settings are neither used nor changed."""
    # The salt makes ids repeatable, and keeps a hidden drawing's apart from those of a shown one.
    style = _STYLE | {"svg.hashsalt": str(width)}
    with matplotlib.style.context(style, after_reset=True), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        canvas = Canvas(width)
        chart.draw(canvas)
        return canvas.to_svg()


def _ticks(scale: Scale, most: int) -> dict[float, str]:
    """The places of an axis's ticks, with their texts."""
    if (spell := scale.spell) is None:
        return {}
    ticks = {value: text for value in _round_values(scale, most) if (text := spell(value))}
    # Ticks that are finer than their spelling would read the same.
    return ticks if len(set(ticks.values())) == len(ticks) or most == 1 else _ticks(scale, most - 1)


def _round_values(scale: Scale, most: int) -> list[float]:
    def within(values: Iterable[float]) -> list[float]:
        return [value for value in values if scale.low <= round(value, 12) <= scale.high]

    if scale.is_log:
        powers = 10.0 ** np.arange(np.floor(np.log10(scale.low)), np.log10(scale.high) + 1)
        fine, coarse = within(np.outer(powers, [1, 2, 5]).ravel()), within(powers)
        return fine if len(fine) <= most + 1 else coarse[:: len(coarse) // (most + 1) + 1]
    locator = MaxNLocator(most, steps=[1, 2, 5, 10], integer=scale.is_whole, min_n_ticks=1)
    return within(locator.tick_values(scale.low, scale.high))
