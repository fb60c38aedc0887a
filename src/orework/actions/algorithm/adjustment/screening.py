"""Score tests of candidate features: would they explain residuals, and so move an effect?"""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from orework import memory
from orework.actions.algorithm.adjustment.bases import Sample
from orework.actions.kernels.design import Singles, sum_by_cell
from orework.actions.model.design import Basis
from orework.engine import Threads
from orework.kernels.arrays import Flags, Floats, Ints, Shorts, offsets_of

OUTCOME = -2

# As a normal deviate. Thousands of candidates are tested.
_SIGNIFICANT = 4.5
# A feature is left out if it could move an effect by less than this many standard errors.
_NEGLIGIBLE_BIAS = 0.2
# One that explains this share of a flexible column's residual is needed to judge overlap.
_DECISIVE = 0.1
_WINDOWS, _STEPS_AT_ONCE = 24, 4
_ROWS_PER_TASK = 4_000_000


@dataclass(frozen=True)
class Residuals:
    """The residuals of the outcome, and then of any values of flexible columns.

    Attributes:
        sample: Their rows.
        row_count: The rows that the effects will be measured on.
        amounts: For each row, its weight, and then its weighted residuals, each of variance 1.
        columns: The column of each residual, or `OUTCOME`.
    """

    sample: Sample
    row_count: int
    amounts: Singles
    columns: Ints

    def product_gains(self, bases: Sequence[Basis], triples: Ints, threads: Threads) -> Floats:
        """For each product of up to three bases, padded with -1, its gain for each residual."""
        codes, sizes = self._encode(bases)
        read = np.array([*(basis.column for basis in bases), -1])[triples]
        is_own = (read[:, :, None] == self.columns).any(axis=1)

        def test(part: slice) -> Floats:
            sums, starts = self._cross_tables(codes, sizes, triples[part])
            deviates = sums[:, 1:] / np.sqrt(np.maximum(sums[:, :1], 1))
            cells = np.add.reduceat(sums[:, 0] > 0, starts, dtype=np.int64)
            return self._gains(deviates, starts, cells - 1, is_own[part])

        most = _ROWS_PER_TASK // codes.shape[1] + 1
        parts = threads.slices(len(triples), least=most // 32 + 1, most=most)
        return np.vstack(threads.map(test, parts))

    def steps(self, column: int, within: Sequence[Basis]) -> list[int]:
        """The codes of a column of numbers at which a residual jumps, in the cells of others."""
        count = self.sample.attributes[column].code_count
        bases = [Basis(column, count, np.arange(count, dtype=np.uint16)), *within]
        triple = np.array([[*range(len(bases)), -1, -1][:3]])
        sums, _ = self._cross_tables(*self._encode(bases), triple)
        window = count // _WINDOWS + 1
        deviates, freedom = _contrasts(sums.reshape(count, -1, sums.shape[1])[:-1], window)
        is_own = np.isin(self.columns, [basis.column for basis in bases])[None]
        starts = np.arange(len(deviates)) * deviates.shape[1]
        gains = self._gains(deviates.reshape(-1, is_own.size), starts, freedom, is_own).max(axis=1)
        found: list[int] = []
        while len(found) < _STEPS_AT_ONCE and gains[best := int(gains.argmax())] > 0:
            found.append(best + 1)
            gains[max(best - 2 * window + 1, 0) : best + 2 * window - 1] = 0
        return found

    def _gains(self, deviates: Floats, starts: Ints, freedom: Ints, is_own: Flags) -> Floats:
        """For each candidate and residual, how far chi-square exceeds chance, or 0 if unworthy.

        Args:
            deviates: Each residual's normal deviate in each cell.
            starts: Each candidate's first cell.
            freedom: Its degrees of freedom.
            is_own: Whether it reads a residual's own column, and so cannot explain it.
        """
        squares, degrees = np.add.reduceat(deviates**2, starts), np.maximum(freedom, 1)[:, None]
        spread = 2 / (9 * degrees)  # Wilson and Hilferty's approximation.
        is_worthy = ~is_own & (squares > degrees * (1 - spread + _SIGNIFICANT * spread**0.5) ** 3)
        if len(self.columns) > 1 and is_worthy.any():
            # A feature shifts an effect by the product of its deviates, summed over its cells.
            # Those may cancel over the table, and yet bias a rule that holds for only some cells.
            products = deviates[:, :1] * deviates[:, 1:]
            net = np.add.reduceat(products, starts) ** 2
            shifts = np.maximum(net, np.add.reduceat(products**2, starts))
            least = (_NEGLIGIBLE_BIAS * self.sample.size) ** 2 / self.row_count
            # A change may follow the outcome's pattern too weakly to show on its own.
            critical = NormalDist().inv_cdf(0.01 / products.shape[1]) ** 2
            is_linked = ~is_own[:, 1:] & (is_worthy[:, 1:] | (net > critical * squares[:, :1]))
            is_needed = is_linked & (
                (shifts > least) | (squares[:, 1:] > _DECISIVE * self.sample.size)
            )
            # If it matters enough to the outcome, a link that the sample cannot show will do.
            is_great = squares[:, 0] > 4 * least
            is_worthy &= np.column_stack([is_needed.any(axis=1) | is_great, is_needed])
        # Of two candidates that explain as much, the one with fewer cells wins.
        return np.where(is_worthy, np.maximum(squares - 2 * degrees, 1), 0)

    def _encode(self, bases: Sequence[Basis]) -> tuple[Shorts, Ints]:
        """Each basis's feature for each row, and last a column of one value. Also their sizes."""
        codes = np.zeros((len(bases) + 1, len(self.amounts)), np.uint16)
        for at, basis in enumerate(bases):
            codes[at] = basis.features.take(self.sample.rows.codes[basis.column])
        return codes, np.array([*(basis.size for basis in bases), 1])

    def _cross_tables(self, codes: Shorts, sizes: Ints, triples: Ints) -> tuple[Floats, Ints]:
        """The weight and the residuals in each cell, and where each triple's cells start."""
        starts = offsets_of(sizes[triples].prod(axis=1))
        sums = memory.full((starts[-1], self.amounts.shape[1]), 0, np.float32)
        sum_by_cell(codes, sizes, triples, self.amounts, sums)
        return sums[:, : 1 + len(self.columns)].astype(np.float64), starts[:-1]


def _contrasts(sums: Floats, window: int) -> tuple[Floats, Ints]:
    """At each edge between bins, how the rows just above differ from those just below, by cell.

    Returns normal deviates, and the number of cells that have rows on both sides.
    """
    totals = np.concatenate([np.zeros_like(sums[:1]), sums.cumsum(axis=0)])
    edges = np.arange(1, len(sums))
    below = totals[edges] - totals[np.maximum(edges - window, 0)]
    above = totals[np.minimum(edges + window, len(sums))] - totals[edges]
    left, right = below[:, :, :1], above[:, :, :1]
    contrasts = above[:, :, 1:] * left - below[:, :, 1:] * right
    deviates = contrasts / np.sqrt(np.maximum(left * right * (left + right), 1))
    return deviates, np.count_nonzero(left * right, axis=(1, 2))
