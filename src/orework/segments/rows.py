"""A block of encoded customers, and what can be asked of it about a set of centres."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeVar

import numpy as np
import polars as pl

from orework import memory
from orework.engine import Threads
from orework.kernels.arrays import Array, Codes, Floats, Ints, writable
from orework.segments.features import Category, Encoding, as_numbers
from orework.segments.kernels import nearest, tracking
from orework.segments.kernels.nearest import GROUP, Targets
from orework.segments.kernels.tiles import TILE, Tiles, add_rows, fill_numbers
from orework.segments.kernels.tracking import Scratch, Track
from orework.tables.sources.columns import cells_of

Task = TypeVar("Task")

_NONE = np.empty(0)
_ENCODED_AT_ONCE = 1 << 17
# In processor cycles: the size of a task, and the least work that is worth starting threads for.
_TASK_COST = 10_000_000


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
    def merge(cls, parts: Sequence["Totals | Track"]) -> "Totals":
        sums, sizes = parts[0].sums.copy(), parts[0].sizes.copy()
        for part in parts[1:]:
            sums += part.sums
            sizes += part.sizes
        return cls(sums, sizes)


class Picked(NamedTuple):
    """Some rows, one after the other, on their way to another block."""

    numbers: Array
    codes: Codes

    @classmethod
    def merge(cls, parts: Sequence["Picked"]) -> "Picked":
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    def at(self, rows: Ints | slice) -> "Picked":
        return Picked(self.numbers[rows], self.codes[rows])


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
        self._tracker: _Tracker | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        return Rows, (self.tiles, self.count, self.encoding, self.threads, self.weights)

    @classmethod
    def encode(cls, table: pl.DataFrame, encoding: Encoding, threads: Threads) -> "Rows":
        """Encode a table that has the encoding's columns, by name."""
        tiles = _new_tiles(len(table), encoding)
        numbers = [cells_of(table, number.name) for number in encoding.numbers]
        coders = [
            _level_coder(cells_of(table, category.name), category, start)
            for category, start in zip(encoding.categories, encoding.level_starts, strict=False)
        ]

        def fill(start: int) -> None:
            rows = slice(start, start + _ENCODED_AT_ONCE)
            part = _tiles_of(tiles, rows)
            for column, number in enumerate(encoding.numbers):
                values = writable(as_numbers(numbers[column][rows], log=number.log))
                scaling = number.center, number.factor, number.limit or np.inf
                fill_numbers(values, *scaling, column, part.numbers)
            for column, coder in enumerate(coders):
                _put(coder(rows), part.codes[:, column])

        threads.map(fill, range(0, len(table), _ENCODED_AT_ONCE))
        return cls(tiles, len(table), encoding, threads)

    @classmethod
    def of(
        cls, picked: Picked, encoding: Encoding, threads: Threads, weights: Floats = _NONE
    ) -> "Rows":
        """A block of rows that were picked from others."""
        tiles = _new_tiles(len(picked.numbers), encoding)
        for source, target in zip(picked, tiles, strict=True):
            _put(source, target.transpose(0, 2, 1))
        return cls(tiles, len(picked.numbers), encoding, threads, weights)

    def pick(self, rows: Ints) -> Picked:
        tile, place = np.divmod(rows, TILE)
        return Picked(self.tiles.numbers[tile, :, place], self.tiles.codes[tile, :, place])

    def points(self, rows: Ints) -> Floats:
        """These rows as points, which can be centres."""
        numbers, codes = self.pick(rows)
        points = np.zeros((len(rows), len(self.encoding.stretch)))
        points[:, : numbers.shape[1]] = numbers
        np.put_along_axis(points, codes + numbers.shape[1], 1, axis=1)
        return points

    def mean(self, rows: Ints) -> Floats:
        """The point at the centre of one or more rows."""
        sums = np.zeros((1, len(self.encoding.stretch) + 1))
        add_rows(self.tiles, rows, sums)
        return sums[0, :-1] / len(rows)

    def distinct(self, limit: int) -> pl.DataFrame:
        """A table with a row for each distinct point, or for `limit` of them."""
        has_weight = self.encoding.stretch[len(self.encoding.numbers) :] > 0
        found = pl.DataFrame()
        for count in (min(4 * limit, self.count), self.count):
            numbers, codes = self.pick(np.arange(count))
            cells = np.hstack([numbers, (codes + 1.0) * has_weight[codes]])
            if len(found := pl.DataFrame(cells, orient="row").unique()) >= limit:
                break
        return found.head(limit)

    def nearest(self, centers: Floats, *, with_second: bool = False) -> Nearest:
        """Compare every row with every centre."""
        targets = self.aim(centers, self.new_targets(len(centers)))
        found = Nearest(
            memory.empty(self.count, np.uint32),
            memory.empty(self.count, np.float64),
            memory.empty(self.count, np.float64) if with_second else _NONE,
        )

        def scan(rows: slice) -> None:
            scratch = np.empty((3, TILE), self.encoding.dtype)
            outputs = found.labels[rows], found.best[rows], found.second[rows]
            nearest.find_nearest(_tiles_of(self.tiles, rows), targets, scratch, *outputs)

        self.run(scan, self.tasks(len(centers)))
        return found

    def totals(self, centers: Floats) -> Totals:
        """Sum the rows by nearest centre. It is quick if the last call had similar centres."""
        if self._tracker is None or len(self._tracker.centers) != len(centers):
            self._tracker = _Tracker(self, centers)
        return self._tracker.move_to(centers, self)

    def new_targets(self, k: int) -> Targets:
        groups, encoding = -(-k // GROUP), self.encoding
        return Targets(
            np.full((groups, GROUP * len(encoding.numbers)), np.inf, encoding.dtype),
            np.full((groups * GROUP, encoding.level_starts[-1]), np.inf, encoding.dtype),
        )

    def aim(self, centers: Floats, targets: Targets) -> Targets:
        level_weights = self.encoding.stretch[len(self.encoding.numbers) :]
        nearest.aim(centers, level_weights, self.encoding.level_starts, targets)
        return targets

    def costs(self, k: int) -> tuple[float, float]:
        """About how many cycles it takes to copy a row, and to compare it with `k` centres."""
        numbers, categories = self.tiles.numbers, self.tiles.codes.shape[1]
        of_numbers = (numbers.shape[1] + 3) * numbers.itemsize / 128
        return 5 * (numbers.shape[1] + categories + 2), (k + GROUP // 2) * (
            of_numbers + categories
        ) + 4

    def tasks(self, k: int) -> list[slice]:
        """Runs of whole tiles. They do not depend on the threads, so neither does any sum."""
        # Each task has sums of its own, which must stay small beside its rows.
        least = 8 * k * len(self.encoding.stretch) // len(self.encoding.columns)
        size = -(-int(max(_TASK_COST / sum(self.costs(k)), least)) // TILE) * TILE
        return [
            slice(start, min(start + size, self.count)) for start in range(0, self.count or 1, size)
        ]

    def run(self, function: Callable[[Task], None], tasks: Sequence[Task]) -> None:
        if len(tasks) == 1:
            function(tasks[0])
        else:
            self.threads.map(function, tasks)


class _Tracker:
    """What a block remembers of the last centres. Spark drops it between rounds, at no harm."""

    def __init__(self, rows: Rows, centers: Floats) -> None:
        k = len(centers)
        self.centers, self.targets = centers, rows.new_targets(k)
        self.drift = 0.0
        copying, scanning = rows.costs(k)
        self.crowd = max(int(TILE * scanning / (copying + scanning)), 1)
        self.tasks = [
            _with_scratch(_new_track(rows, part, k), rows.encoding) for part in rows.tasks(k)
        ]

    def move_to(self, centers: Floats, rows: Rows) -> Totals:
        self.drift += tracking.drift_of(self.centers, centers, rows.encoding.stretch)
        self.centers = centers.copy()
        shared = rows.aim(centers, self.targets), self.drift, self.crowd
        rows.run(lambda task: tracking.follow(task[0], *shared, task[1]), self.tasks)
        return Totals.merge([track for track, _ in self.tasks])


def _new_track(rows: Rows, part: slice, k: int) -> Track:
    count = part.stop - part.start
    labels, deadlines = memory.empty(count, np.uint32), memory.empty(count, np.float64)
    labels.fill(k)
    deadlines.fill(0)
    sums, sizes = np.zeros((k, len(rows.encoding.stretch) + 1)), np.zeros(k, np.int64)
    return Track(_tiles_of(rows.tiles, part), rows.weights[part], labels, deadlines, sums, sizes)


def _with_scratch(track: Track, encoding: Encoding) -> tuple[Track, Scratch]:
    weights, labels = np.empty(TILE if len(track.weights) else 0), np.empty(TILE, np.uint32)
    queue = Track(_new_tiles(1, encoding), weights, labels, np.empty(TILE), track.sums, track.sizes)
    homes, found = np.empty(TILE, np.int64), np.empty((3, TILE), encoding.dtype)
    return track, Scratch(queue, homes, np.empty_like(labels), found)


def _new_tiles(count: int, encoding: Encoding) -> Tiles:
    def new(columns: int, dtype: type[np.generic]) -> Array:
        length = -(-count // TILE)
        array = memory.empty(length * columns * TILE, dtype).reshape(length, columns, TILE)
        array[-1:] = 0
        return array

    return Tiles(
        new(len(encoding.numbers), encoding.dtype), new(len(encoding.categories), np.uint32)
    )


def _tiles_of(tiles: Tiles, rows: slice) -> Tiles:
    part = slice(rows.start // TILE, -(-rows.stop // TILE))
    return Tiles(tiles.numbers[part], tiles.codes[part])


def _put(values: Array, tiled: Array) -> None:
    """Set `tiled[r // TILE, r % TILE]` to `values[r]`."""
    whole, rest = divmod(len(values), TILE)
    tiled[:whole] = values[: whole * TILE].reshape(tiled[:whole].shape)
    tiled[whole:, :rest] = values[whole * TILE :]


def _level_coder(cells: pl.Series, category: Category, start: int) -> Callable[[slice], Codes]:
    """A function that gives the level codes of some rows of a column."""
    if not isinstance(cells.dtype, pl.Enum):
        cells = cells.cast(pl.Enum(cells.drop_nulls().unique()))
    assert isinstance(cells.dtype, pl.Enum)
    blank = len(category.levels) - (category.levels[-1] is None)
    table = np.append(category.places(cells.dtype.categories), np.uint32(blank)) + start
    physical = cells.to_physical()
    return lambda rows: table.take(physical[rows].fill_null(len(table) - 1).to_numpy())
