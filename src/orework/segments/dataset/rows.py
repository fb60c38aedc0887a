"""A block of encoded customers, and what can be asked of it about a set of centres."""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeVar

import numpy as np
import polars as pl

from orework import memory
from orework.engine import Threads
from orework.kernels.arrays import Array, Codes, Floats, Ints
from orework.segments.dataset import grouped
from orework.segments.dataset.encoding import Encoding
from orework.segments.dataset.tiling import encode_tiles, new_tiles, tiles_of
from orework.segments.kernels import hamerly, nearest
from orework.segments.kernels.assignment import Assignment
from orework.segments.kernels.hamerly import Scratch
from orework.segments.kernels.nearest import GROUP, PackedCenters
from orework.segments.kernels.tiles import TILE, Tiles, add_rows

Task = TypeVar("Task")
Outcome = TypeVar("Outcome")

_NONE = np.empty(0)
# In processor cycles: the size of a task, and the least work that is worth starting threads for.
_TASK_COST = 10_000_000
_LONGER_WITH_GROUPS = 4


class Nearest(NamedTuple):
    """Each row's nearest centre, and its squared distance from that and from the next."""

    labels: Codes
    best: Floats
    second: Floats


class Totals(NamedTuple):
    """For each centre, the weighted sum of its rows with their weight last, and their number."""

    sums: Floats
    sizes: Ints

    @classmethod
    def merge(cls, parts: Sequence["Totals | Assignment"]) -> "Totals":
        sums, sizes = parts[0].sums.copy(), parts[0].sizes.copy()
        for part in parts[1:]:
            sums += part.sums
            sizes += part.sizes
        return cls(sums, sizes)


class RowBatch(NamedTuple):
    """Some rows, one after the other, on their way to another block."""

    numbers: Array
    codes: Array

    @classmethod
    def merge(cls, parts: Sequence["RowBatch"]) -> "RowBatch":
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    def at(self, rows: Ints) -> "RowBatch":
        return RowBatch(self.numbers.take(rows, axis=0), self.codes.take(rows, axis=0))


class Rows:
    """Points in tiles. No method changes what a later call returns."""

    def __init__(
        self,
        tiles: Tiles,
        count: int,
        encoding: Encoding,
        threads: Threads,
        weights: Floats = _NONE,
    ) -> None:
        self.tiles, self.count, self.weights = tiles, count, weights
        self.encoding, self.threads = encoding, threads
        self._state: HamerlyState | grouped.YinyangState | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        return Rows, (self.tiles, self.count, self.encoding, self.threads, self.weights)

    @classmethod
    def encode(cls, table: pl.DataFrame, encoding: Encoding, threads: Threads) -> "Rows":
        """Encode a table that has the encoding's columns, by name."""
        return cls(encode_tiles(table, encoding, threads), len(table), encoding, threads)

    @classmethod
    def of(
        cls, batch: RowBatch, encoding: Encoding, threads: Threads, weights: Floats = _NONE
    ) -> "Rows":
        """A block of rows that were picked from others."""
        tiles = new_tiles(len(batch.numbers), encoding)
        for source, target in zip(batch, tiles, strict=True):
            _put(source, target.transpose(0, 2, 1))
        return cls(tiles, len(batch.numbers), encoding, threads, weights)

    def pick(self, rows: Ints) -> RowBatch:
        tile, place = np.divmod(rows, TILE)
        return RowBatch(self.tiles.numbers[tile, :, place], self.tiles.codes[tile, :, place])

    def part(self, start: int, stop: int) -> "Rows":
        """The rows from one that starts a tile, without a copy, for one thread to work on."""
        tiles = tiles_of(self.tiles, slice(start, stop))
        return Rows(tiles, stop - start, self.encoding, Threads(1), self.weights[start:stop])

    def with_threads(self, threads: Threads) -> "Rows":
        return Rows(self.tiles, self.count, self.encoding, threads, self.weights)

    def points(self, rows: Ints) -> Floats:
        """These rows as points, which can be centres."""
        numbers, codes = self.pick(rows)
        points = np.zeros((len(rows), len(self.encoding.metric)))
        points[:, : numbers.shape[1]] = numbers
        points[:, numbers.shape[1] :][np.arange(len(rows))[:, np.newaxis], codes] = 1
        return points

    def sum(self, rows: Ints) -> Floats:
        """The sum of these rows' points, and then their number."""
        sums = np.zeros((1, len(self.encoding.metric) + 1))
        add_rows(self.tiles, rows, sums)
        total: Floats = sums[0]
        return total

    def distinct(self, limit: int) -> pl.DataFrame:
        """A table with a row for each distinct point, or for `limit` of them."""
        has_weight = self.encoding.level_weights > 0
        found = pl.DataFrame()
        for count in (min(4 * limit, self.count), self.count):
            numbers, codes = self.pick(np.arange(count))
            cells = np.hstack([numbers, (codes + 1.0) * has_weight[codes]])
            if len(found := pl.DataFrame(cells, orient="row").unique()) >= limit:
                break
        return found.head(limit)

    def nearest(self, centers: Floats, *, with_second: bool = False) -> Nearest:
        """Compare every row with every centre."""
        k = len(centers)
        packed = self.pack_centers(centers, self.new_packed(k))
        found = Nearest(
            memory.empty(self.count, np.uint32),
            memory.empty(self.count, np.float64),
            memory.empty(self.count, np.float64) if with_second else _NONE,
        )

        def scan(rows: slice) -> None:
            scratch = _new_found(self.encoding)
            outputs = found.labels[rows], found.best[rows], found.second[rows]
            nearest.find_nearest(tiles_of(self.tiles, rows), packed, scratch, *outputs)

        self.run(scan, self.tasks(k))
        return found

    def totals(self, centers: Floats) -> Totals:
        """Sum the rows by nearest centre. It is quick if the last call had similar centres."""
        k, state = len(centers), self._state
        if state is None or len(state.centers) != k:
            if grouped.suits(self.tiles, k):
                parts = self.tasks(k, _LONGER_WITH_GROUPS)
                state = grouped.YinyangState(
                    _new_assignments(self, parts, k), centers, self.threads
                )
            else:
                state = HamerlyState(self, k)
                state.restart(centers, self)
            self._state = state
        if isinstance(state, HamerlyState):
            return state.move_to(centers, self)
        return Totals.merge(state.move_to(centers, self.threads))

    def finish(self, centers: Floats) -> tuple[Codes, Floats]:
        """Each row's nearest centre and squared distance. What `totals` remembered is let go."""
        state = self._state if isinstance(self._state, grouped.YinyangState) else None
        self._state = None
        if state is not None and len(state.centers) == len(centers):
            return state.nearest(centers, self.threads)
        return self.nearest(centers)[:2]

    def new_packed(self, k: int) -> PackedCenters:
        groups, encoding = -(-k // GROUP), self.encoding
        return PackedCenters(
            np.full((groups, GROUP * len(encoding.numbers)), np.inf, encoding.dtype),
            np.full((groups * GROUP, encoding.level_starts[-1]), np.inf, encoding.dtype),
        )

    def pack_centers(self, centers: Floats, packed: PackedCenters) -> PackedCenters:
        nearest.pack_centers(
            centers, self.encoding.level_weights, self.encoding.level_starts, packed
        )
        return packed

    def costs(self, k: int) -> tuple[float, float]:
        """About how many cycles it takes to copy a row, and to compare it with `k` centres."""
        numbers, categories = self.tiles.numbers, self.tiles.codes.shape[1]
        of_numbers = (numbers.shape[1] + 3) * numbers.itemsize / 128
        return 5 * (numbers.shape[1] + categories + 2), (k + GROUP // 2) * (
            of_numbers + categories
        ) + 4

    def tasks(self, k: int, times: int = 1) -> list[slice]:
        """Runs of whole tiles. They do not depend on the threads, so neither does any sum."""
        # Each task has sums of its own, which must stay small beside its rows.
        least = 8 * times * k * len(self.encoding.metric) // len(self.encoding.columns)
        parts = math.ceil(self.count / max(_TASK_COST / sum(self.costs(k)), least))
        # Equal runs, and an even number of them, leave no thread idle at the end of a step.
        parts = parts + parts % 2 if parts > 1 else 1
        size = max(math.ceil(self.count / parts / TILE), 1) * TILE
        return [
            slice(start, min(start + size, self.count)) for start in range(0, self.count or 1, size)
        ]

    def run(self, function: Callable[[Task], Outcome], tasks: Sequence[Task]) -> list[Outcome]:
        return [function(tasks[0])] if len(tasks) == 1 else self.threads.map(function, tasks)


class HamerlyState:
    """What a block remembers of the last centres. Spark drops it between rounds, at no harm.

    It has sums for up to `most` centres, and must be given the first ones by `restart`.
    """

    def __init__(self, rows: Rows, most: int) -> None:
        copying, scanning = rows.costs(most)
        self.scan_from = max(int(TILE * scanning / (copying + scanning)), 1)
        self.drifts = np.zeros((1, most + 1), rows.encoding.dtype)
        assignments = _new_assignments(rows, rows.tasks(most), most)
        self.tasks = [(each, _new_scratch(rows.encoding)) for each in assignments]

    def restart(self, centers: Floats, rows: Rows) -> None:
        """Put every label in doubt. The sums stay, so a row that keeps its label costs less."""
        self.centers, self.packed = centers.copy(), rows.new_packed(len(centers))
        rows.run(lambda task: task[0].bounds.fill(0), self.tasks)

    def move_to(self, centers: Floats, rows: Rows) -> Totals:
        hamerly.measure_drifts(self.centers, centers, rows.encoding.metric, self.drifts)
        shared = rows.pack_centers(centers, self.packed), self.drifts, self.scan_from
        rows.run(lambda task: hamerly.reassign(task[0], task[1], *shared), self.tasks)
        return Totals.merge([assignment for assignment, _ in self.tasks])


def _new_assignments(rows: Rows, parts: Sequence[slice], k: int) -> list[Assignment]:
    """They share two arrays, whose memory can later serve the last pass."""
    length = len(rows.tiles.numbers) * TILE
    labels, bounds = memory.empty(length, np.uint32), memory.empty(length, rows.encoding.dtype)
    labels[rows.count :] = 0

    def new(part: slice) -> Assignment:
        labels[part] = k
        tiles, count = tiles_of(rows.tiles, part), part.stop - part.start
        filled = slice(part.start, part.start + len(tiles.numbers) * TILE)
        sums, sizes = np.zeros((k, len(rows.encoding.metric) + 1)), np.zeros(k, np.int64)
        return Assignment(
            tiles, count, rows.weights[part], labels[filled], bounds[filled], sums, sizes
        )

    return rows.run(new, parts)


def _new_scratch(encoding: Encoding) -> Scratch:
    return Scratch(new_tiles(1, encoding), np.empty(TILE, np.int64), _new_found(encoding))


def _new_found(encoding: Encoding) -> Array:
    return memory.empty(3 * TILE, encoding.dtype).reshape(3, TILE)


def _put(values: Array, tiled: Array) -> None:
    """Set `tiled[r // TILE, r % TILE]` to `values[r]`."""
    whole, rest = divmod(len(values), TILE)
    tiled[:whole] = values[: whole * TILE].reshape(tiled[:whole].shape)
    tiled[whole:, :rest] = values[whole * TILE :]
