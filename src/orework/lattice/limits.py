"""What stops a search: the cap on its results, and for the top N a threshold that rises."""

from dataclasses import dataclass
from threading import Lock

import numpy as np

from orework import memory
from orework.checks import DEFAULT_MAX_RESULTS
from orework.errors import LimitError
from orework.kernels.arrays import Ints
from orework.lattice.estimation import Probe, exceeds_limits
from orework.lattice.pace import Pace

_BUDGET_FOR_TOP = 10_000_000
_GROWTH_BETWEEN_PROBINGS = 4
# To ask the system for its free memory takes as long as a thousand visits.
_BYTES_BETWEEN_LOOKS = 16 << 20


@dataclass(frozen=True)
class Cap:
    """The most results that a search may give, and the words for when it would give more.

    Attributes:
        results: The value of `max_results`.
        noun: What the results are called.
        advice: The settings that would give fewer, as the start of a sentence.
    """

    results: int
    noun: str
    advice: str

    def check(self, results: int) -> None:
        """Stop if this many results are too many."""
        if results > self.results:
            raise self.error(f"The search would give more than {self.results:,} {self.noun}")

    def check_visits(self, visits: int, budget: int = 2 * DEFAULT_MAX_RESULTS) -> None:
        """Stop a search that finds little but has no end in sight."""
        if visits > (most := self.most_visits(budget)):
            raise self.error(f"The search for {self.noun} would try more than {most:,} sets")

    def most_visits(self, budget: int) -> int:
        """A raised `max_results` raises the budget of visited nodes too."""
        return budget + 2 * self.results * (self.results > DEFAULT_MAX_RESULTS)

    def error(self, cause: str) -> LimitError:
        """The error for a limit that a higher `max_results` lifts."""
        return LimitError(f"{cause}.\n{self.advice}; or raise max_results.")

    def check_memory(self, size: int) -> None:
        """Stop unless this many more bytes are free."""
        memory.require(size, f"The {self.noun}", f"{self.advice}.")


class Monitor:
    """Adds up what the threads of one search report, and holds them to the cap.

    With `top`, `min_count` rises to the count of the top-th result so far. Nothing below it can be
    among the top, so a thread that has not yet seen a rise only does needless work.
    `floors` has a threshold for each root, where groups of rows have their own.
    """

    def __init__(
        self,
        cap: Cap,
        pace: Pace,
        min_count: int,
        top: int | None,
        item_counts: Ints,
        floors: Ints | None = None,
    ) -> None:
        # The top few should come quickly. Any search may take a few passes over its rows.
        self._budget = int(item_counts.sum())
        self._budget += 2 * DEFAULT_MAX_RESULTS if top is None else _BUDGET_FOR_TOP + 20 * top
        self.min_count = min_count
        self.top = top
        self.pace = pace
        self._cap = cap
        self._floors = floors
        self._lock = Lock()
        self._sets = self._visits = self._bytes = self._next_look = 0
        self._next_probing = pace.visits_before_probing
        self._best = Histogram.of_nothing()

    def min_count_at(self, root: int) -> int:
        """The least count in the branch of this root."""
        return self.min_count if self._floors is None else int(self._floors[root])

    def note(self, sets: int, visits: int, size: int) -> None:
        """Count sets found, nodes visited and bytes held."""
        with self._lock:
            self._sets, self._visits = self._sets + sets, self._visits + visits
            self._bytes += size
            if self.top is None:
                self._cap.check(self._sets)
            self._cap.check_visits(self._visits, self._budget)
            # Writing the sets out will take at least as much again.
            if self._bytes >= self._next_look:
                self._cap.check_memory(self._bytes)
                self._next_look = self._bytes + _BYTES_BETWEEN_LOOKS

    def look_ahead(self, probe: Probe) -> None:
        """Now and then, stop a search that is sure to pass a limit, long before it does."""
        with self._lock:
            # A probe knows only one threshold.
            has_one = self.top is None and self._floors is None
            if not has_one or self._visits < self._next_probing:
                return
            effort = self._visits // self.pace.visits_per_probed_visit
            self._next_probing = self._visits * _GROWTH_BETWEEN_PROBINGS
        sets, visits = self._cap.results, self._cap.most_visits(self._budget)
        finds_more, visits_more = exceeds_limits(probe, sets, visits, effort)
        self._cap.check(sets + finds_more)
        self._cap.check_visits(visits + visits_more, self._budget)

    def raise_threshold(self, found: "Histogram") -> None:
        """Take the counts of new results into account."""
        assert self.top is not None
        with self._lock:
            self._best = Histogram.merge([self._best, found]).top(self.top)
            if self._best.total >= self.top:
                self.min_count = max(self.min_count, int(self._best.counts[-1]))


@dataclass(frozen=True)
class Histogram:
    """How many sets have each count."""

    counts: Ints
    sets: Ints

    @classmethod
    def of_nothing(cls) -> "Histogram":
        return cls(np.zeros(0, np.int64), np.zeros(0, np.int64))

    @classmethod
    def merge(cls, parts: list["Histogram"]) -> "Histogram":
        """One histogram of all, by falling count."""
        counts, place = np.unique(
            np.concatenate([part.counts for part in parts]), return_inverse=True
        )
        sets = np.zeros(len(counts), np.int64)
        np.add.at(sets, place, np.concatenate([part.sets for part in parts]))
        return cls(counts[::-1], sets[::-1])

    @property
    def total(self) -> int:
        return int(self.sets.sum())

    def top(self, sets: int) -> "Histogram":
        """The head of a merged histogram: the first `sets` sets, and those tied with them."""
        length = int(np.searchsorted(np.cumsum(self.sets), sets)) + 1
        return Histogram(self.counts[:length], self.sets[:length])
