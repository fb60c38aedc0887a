"""What a search is asked, and what it answers."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from orework.kernels.arrays import Array, Codes, Flags, Ints
from orework.lattice.bitmaps import Bitmaps
from orework.lattice.database import Transactions
from orework.lattice.kernels import state
from orework.lattice.kernels.families import Families, Sizes
from orework.lattice.limits import Cap
from orework.lattice.pace import USUAL_PACE, Pace

Searchable = Transactions | Bitmaps
Target = Literal["all", "closed", "maximal", "rules"]

ANY_SIZE = 1 << 32

_TARGETS = {
    "all": state.ALL,
    "closed": state.CLOSED,
    "maximal": state.MAXIMAL,
    "rules": state.RULES,
}


class Groups(NamedTuple):
    """Groups of rows that share no item, so that one search mines each at its own threshold.

    Attributes:
        of_code: The group of each item.
        min_counts: The least count in each group.
    """

    of_code: Codes
    min_counts: Ints


@dataclass(frozen=True)
class Problem:
    """What to search for.

    Attributes:
        target: Which sets to report, or rules with one consequent.
        min_count: The least count of a set or a rule.
        sizes: The sizes of the sets, or of the antecedents.
        cap: When to give up.
        min_confidence: The least confidence of a rule.
        min_lift: Skip rules that are clearly below this lift. Those within rounding are kept.
        consequents: For each code, whether a rule may conclude it. All may by default.
            With `Bitmaps` only a class may.
        stops_when_certain: With `Bitmaps`, leave out most rules that extend a certain one.
        antecedents: With `Transactions`, for each code, whether an antecedent may hold it.
        groups: With `Transactions`, thresholds that replace `min_count`. None is below it.
        pace: How the work is cut up.
    """

    target: Target
    min_count: int
    sizes: Sizes
    cap: Cap
    min_confidence: float = 0.0
    consequents: Flags | None = None
    stops_when_certain: bool = False
    min_lift: float = 0.0
    antecedents: Flags | None = None
    groups: Groups | None = None
    pace: Pace = USUAL_PACE

    def ranked(self, item_counts: Ints) -> tuple[Codes, Ints]:
        """The frequent items by falling count within each group, and the threshold of each.

        A set is extended only by earlier items, so those that no antecedent may hold come last.
        """
        least = np.full(len(item_counts), self.min_count)
        keys: list[Array] = [-item_counts]
        if self.groups is not None:
            least = self.groups.min_counts[self.groups.of_code]
            keys += [self.groups.of_code, -least]
        if self.antecedents is not None:
            keys.append(~self.antecedents)
        frequent = np.flatnonzero(item_counts >= least)
        codes = frequent[np.lexsort([key[frequent] for key in keys])]
        return codes.astype(np.uint32), least[codes]

    def to_query(self, codes: Codes, data: Searchable) -> state.Query:
        """The problem for the kernels, which rank the items as `codes` lists them."""
        for_lift = data.item_counts * (self.min_lift * (1 - 1e-12) / max(data.row_count, 1))
        everything = np.ones(len(data.item_counts), np.bool_)
        return state.Query(
            target=_TARGETS[self.target],
            min_count=self.min_count,
            confidences=np.maximum(for_lift, self.min_confidence),
            sizes=self.sizes,
            codes=codes,
            consequents=everything if self.consequents is None else self.consequents,
            stops_when_certain=self.stops_when_certain,
        )


class Outcome(NamedTuple):
    """What the branches of consecutive roots hold: the first root's rank, and the sets."""

    root: int
    chunks: list[Families]
    sets: int
