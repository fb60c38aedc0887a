"""Lloyd's steps: move each centre to the mean of its rows, again and again."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from orework import progress
from orework.engine import Blocks
from orework.errors import ParameterError
from orework.kernels.arrays import Floats, Ints
from orework.plain_text import counted
from orework.segments.dataset.encoding import Encoding
from orework.segments.dataset.rows import HamerlyState, Rows, Totals
from orework.segments.kernels import hamerly
from orework.segments.kernels.hamerly import Trajectory, move_centers

# So many steps on the rows of one task still leave Ctrl-C its second.
_STEPS_A_CALL = 300


class Convergence(NamedTuple):
    """How to step, and when to stop.

    Attributes:
        max_iter: The most steps.
        least_move: Stop once the squared moves of a step add up to no more than this.
        momentum: A centre that keeps its direction overshoots by this share of its move. It gets
            through a long, flat valley in far fewer steps. With 0, the steps are plain Lloyd's.
    """

    max_iter: int
    least_move: float
    momentum: float = 0.0

    @classmethod
    def of(cls, max_iter: int, tol: float, encoding: Encoding) -> "Convergence":
        """As in scikit-learn, `tol` is a share of the mean variance of a coordinate."""
        flags = sum(len(category.levels) for category in encoding.categories)
        return cls(max_iter, tol * encoding.variance / (len(encoding.numbers) + flags))


class Converged(NamedTuple):
    centers: Floats
    steps: int
    is_settled: bool


class Outliers(NamedTuple):
    """The rows that are farthest from their centres, the farthest first."""

    distances: Floats
    labels: Ints
    points: Floats


def converge(
    totals_of: Callable[[Floats], Totals],
    centers: Floats,
    convergence: Convergence,
    encoding: Encoding,
) -> Converged:
    """Take Lloyd's steps. A centre that has no rows stays where it is."""
    means, centers = centers.copy(), centers.copy()
    for step in range(1, convergence.max_iter + 1):
        momentum = convergence.momentum if step > 1 else 0.0
        moved = move_centers(*totals_of(centers), encoding.metric, momentum, means, centers)
        if moved <= convergence.least_move:
            return Converged(means, step, is_settled=True)
    return Converged(means, convergence.max_iter, is_settled=False)


def converge_here(
    sample: Rows, state: HamerlyState, centers: Floats, convergence: Convergence
) -> Converged:
    """`converge` on rows that are at hand. If they are few, it is one call of a kernel."""
    encoding = sample.encoding
    state.restart(centers, sample)
    if len(state.tasks) > 1 or convergence.max_iter > _STEPS_A_CALL:
        return converge(lambda moved: state.move_to(moved, sample), centers, convergence, encoding)
    space = encoding.metric, encoding.level_starts
    trajectory = Trajectory(centers.copy(), centers.copy(), state.centers, *space)
    [(assignment, scratch)] = state.tasks
    ending = hamerly.converge(
        assignment, scratch, state.packed, state.drifts, state.scan_from, trajectory, *convergence
    )
    return Converged(trajectory.means, *ending)


def converge_on(
    blocks: Blocks[Rows], centers: Floats, convergence: Convergence, encoding: Encoding
) -> Converged:
    """Take Lloyd's steps on all rows, one round each. An empty centre takes the farthest row."""

    def totals_of(centers: Floats) -> Totals:
        sums, sizes = blocks.map(lambda rows: rows.totals(centers)).reduce(Totals.merge)
        if len(empty := np.flatnonzero(sizes == 0)):
            outliers = farthest_rows(blocks, centers, len(empty))
            moved = np.column_stack([outliers.points, np.ones(len(empty))])
            np.subtract.at(sums, outliers.labels, moved)
            np.subtract.at(sizes, outliers.labels, 1)
            sums[empty], sizes[empty] = moved, 1
        return Totals(sums, sizes)

    # The tasks of one step are no measure of the whole.
    with progress.reporting_to(_WithoutTasks(progress.listener())):
        return converge(totals_of, centers, convergence, encoding)


def farthest_rows(blocks: Blocks[Rows], centers: Floats, count: int) -> Outliers:
    """Rows to give to `count` empty centres. It is an error if some must always stay empty."""

    def of_block(rows: Rows) -> tuple[pl.DataFrame, Outliers]:
        labels, distances, _ = rows.nearest(centers)
        chosen = _greatest(distances, count)
        outliers = Outliers(distances[chosen], labels[chosen].astype(np.int64), rows.points(chosen))
        return rows.distinct(len(centers)), outliers

    def merge(parts: Sequence[tuple[pl.DataFrame, Outliers]]) -> tuple[pl.DataFrame, Outliers]:
        distinct, outliers = zip(*parts, strict=True)
        merged = Outliers(*map(np.concatenate, zip(*outliers, strict=True)))
        chosen = _greatest(merged.distances, count)
        kept = Outliers(merged.distances[chosen], merged.labels[chosen], merged.points[chosen])
        return pl.concat(distinct).unique().head(len(centers)), kept

    distinct, outliers = blocks.map(of_block).reduce(merge)
    require_distinct(len(centers), len(distinct))
    return outliers


def require_distinct(k: int, distinct: int, *, noun: str = "distinct ") -> None:
    """Refuse more segments than there are customers to tell apart."""
    if k > distinct:
        rows = counted(distinct, f"{noun}row")
        raise ParameterError(
            f"{k:,} segments were asked for, but the data has only {rows}.\n"
            f"Pass k={distinct} or less."
        )


def _greatest(values: Floats, count: int) -> Ints:
    """The places of the greatest values, in falling order. Ties go to the first."""
    floor = np.partition(values, -count)[-count] if len(values) > count else -np.inf
    places = np.flatnonzero(values >= floor)
    return places[np.argsort(-values[places], kind="stable")[:count]]


class _WithoutTasks(progress.Listener):
    def __init__(self, listener: progress.Listener) -> None:
        self._listener = listener

    def compiling(self) -> None:
        self._listener.compiling()
