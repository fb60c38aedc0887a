"""Charts of things that are linked: small families with names, and whole networks."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import polars as pl

from orework.kernels.arrays import Flags, Floats, Ints
from orework.reports import colors, layout
from orework.reports.colors import GREY, INK, MUTED, PAPER

if TYPE_CHECKING:
    from orework.reports.canvas import Canvas

FAMILY_SIZE = 6

# For each number of members, where they sit: half on each side, so that names point outwards.
_SEATS: dict[int, list[tuple[float, float]]] = {
    1: [(1, 0)],
    2: [(-1, 0), (1, 0)],
    3: [(-0.8, -0.5), (1, 0), (-0.8, 0.5)],
    4: [(-0.9, -0.6), (0.9, -0.6), (0.9, 0.6), (-0.9, 0.6)],
    5: [(-0.6, -1), (0.9, -0.6), (0.9, 0.6), (-0.6, 1), (-1, 0)],
    6: [(-0.6, -1), (0.6, -1), (1, 0), (0.6, 1), (-0.6, 1), (-1, 0)],
}
_ROLES = {"hub": ("Hub", INK, "D"), "outlier": ("Outlier", MUTED, "x")}
_MOST_BADGES = 24


class Family(NamedTuple):
    """Up to `FAMILY_SIZE` names, and the strength, up to 1, of each arrow between their places."""

    title: str
    names: Sequence[str]
    arrows: Mapping[tuple[int, int], float]


@dataclass(frozen=True)
class Families:
    """A small graph for each family, side by side where there is room."""

    families: Sequence[Family]

    def draw(self, canvas: "Canvas") -> None:
        across = 1 if canvas.is_narrow or len(self.families) == 1 else 2
        width = (canvas.width - 12 * (across - 1)) / across
        for first in range(0, len(self.families), across):
            row = self.families[first : first + across]
            reach = max(abs(y) for family in row for _, y in _SEATS[len(family.names)])
            height = 104 + 108 * reach
            for place in range(len(row)):
                self._panel(canvas, first + place, place * (width + 12), width, height)
            canvas.top += height + 12

    def _panel(self, canvas: "Canvas", at: int, left: float, width: float, height: float) -> None:
        (title, names, arrows), color, top = self.families[at], colors.of_group(at), canvas.top
        canvas.box(left, top, width, height, PAPER)
        canvas.badge(left + 20, top + 20, str(at + 1), color)
        canvas.text(left + 38, top + 20, canvas.wrap(title, width - 44, 1), color=MUTED)
        middle = np.array([left + width / 2, top + 16 + height / 2])
        reach = np.clip(width / 2 - max(map(canvas.measure, names)) - 20, 40, 72)
        seats = middle + np.array(_SEATS[len(names)]) * [reach, 54]
        for (start, end), strength in arrows.items():
            canvas.arrow(seats[start], seats[end], MUTED, 0.5 + 1.5 * strength**2)
        canvas.dots(*seats.T, color, 15)  # type: ignore[call-arg]
        for name, (x, y) in zip(names, seats, strict=True):
            side = np.sign(x - middle[0])
            lines = canvas.wrap(name, width / 2 - abs(x - middle[0]) - 16, 3)
            canvas.text(x + 12 * side, y, lines, ha="left" if side > 0 else "right")


@dataclass(frozen=True)
class Network:
    """Communities as discs, with the hubs and outliers between them.

    Attributes:
        nodes: Each one's `community` or null, its `role`, and the `size` that it stands for. If any
            stands for several, each is drawn as its community's disc.
        edges: The rows of `nodes` at the `source` and the `target`, and a `weight`.
    """

    nodes: pl.DataFrame
    edges: pl.DataFrame

    def draw(self, canvas: "Canvas") -> None:
        roles = [mark for role, mark in _ROLES.items() if role in self.nodes["role"]]
        canvas.legend(
            [
                ("Community, with its size" if self._is_summary else "Member", colors.BLUE, "o"),
                *roles,
            ]
        )
        height = min(380 if canvas.is_narrow else 460, 140 + 24 * len(self.nodes))
        box = complex(canvas.width, height)
        sizes = np.bincount(self._discs, self.nodes["size"].to_numpy())
        is_community = np.bincount(self._discs, self.nodes["community"].is_not_null()) > 0
        radii = layout.radii(sizes, box, np.where(is_community, 13, 4))
        centers = layout.pack(self._sketch, self._discs, radii, box) + 1j * canvas.top
        places = layout.seat(self._sketch, self._discs, centers, radii)
        points = np.column_stack([places.real, places.imag])
        self._draw_edges(canvas, points)
        dot = float(np.clip((radii / np.sqrt(sizes)).min(), 4, 12))
        for disc in np.flatnonzero(is_community).tolist():
            self._draw_community(canvas, disc, centers[disc], radii[disc], points, dot)
        for role, (_, color, shape) in _ROLES.items():
            x, y = points[(self.nodes["role"] == role).to_numpy()].T
            canvas.dots(x, y, color, 8 if self._is_summary else max(0.8 * dot, 4.5), shape)
        canvas.top += height

    def _draw_community(
        self, canvas: "Canvas", disc: int, center: complex, radius: float, xy: Floats, dot: float
    ) -> None:
        members = np.flatnonzero(self._discs == disc)
        number = self.nodes["community"][int(members[0])]
        color, x, y = colors.of_group(number), center.real, center.imag
        if self._is_summary:
            canvas.disc(x, y, radius, colors.tint(color, 0.3), layer=3)
            size = f"{self.nodes['size'][int(members[0])]:,}"
            if has_room := radius > max(27, 0.75 * canvas.measure(size)):
                canvas.text(x, y + 13, size, ha="center")
            canvas.badge(x, y - 7 if has_room else y, str(number), color)
            return
        canvas.disc(x, y, radius, colors.tint(color, 0.15))
        canvas.dots(xy[members, 0], xy[members, 1], color, dot)
        if number < _MOST_BADGES:
            canvas.badge(x - 0.78 * radius, y - 0.78 * radius, str(number), color)

    def _draw_edges(self, canvas: "Canvas", points: Floats) -> None:
        ends, weights = points[self.edges["source", "target"].to_numpy()], self.edges["weight"]
        if not self._is_summary:
            # The more lines of a kind, the fainter each.
            for lines in (ends[self._is_inside], ends[~self._is_inside]):
                canvas.lines(
                    lines, MUTED, 0.7, float(np.clip(5 / np.sqrt(len(lines) + 1), 0.15, 0.6))
                )
            return
        heaviest = weights.to_numpy().max(initial=1)
        for pair, weight in zip(ends, weights, strict=True):
            canvas.lines(pair, GREY, 0.8 + 7 * weight / heaviest)

    @cached_property
    def _is_summary(self) -> bool:
        return bool((self.nodes["size"] > 1).any())

    @cached_property
    def _discs(self) -> Ints:
        """Each node's disc: that of its community, or else one of its own."""
        own = pl.col("community").max().fill_null(0) + 1 + pl.int_range(pl.len())
        discs = self.nodes.select(pl.col("community").fill_null(own).rank("dense") - 1)
        return discs.to_series().to_numpy().astype(np.int64)

    @cached_property
    def _is_inside(self) -> Flags:
        """Whether each edge stays within one disc."""
        ends = self._discs[self.edges["source", "target"].to_numpy()]
        return np.asarray(ends[:, 0] == ends[:, 1])

    @cached_property
    def _sketch(self) -> layout.Points:
        pairs = self.edges["source", "target"].to_numpy()
        weights = self.edges["weight"].to_numpy().astype(float)
        if self._is_summary:
            weights = np.sqrt(weights / weights.max(initial=1))
        else:
            weights *= np.where(self._is_inside, 1, 0.3)
        return layout.sketch(len(self.nodes), pairs, weights)
