"""What a search covers: the items that it sees, and the least count of a result in each group."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import TypeVar

import numpy as np

from orework.baskets.dataset.blocks import BasketBlock
from orework.baskets.dataset.encoding import Baskets
from orework.baskets.params import SearchParams
from orework.engine.run import Run
from orework.errors import LimitError
from orework.kernels.arrays import Csr, Ints, offsets_of, ranges
from orework.lattice.database import Transactions
from orework.lattice.kernels.families import Sizes
from orework.lattice.problem import Groups, Problem
from orework.lattice.threshold import FLOOD_FACTOR, READABLE_RESULTS, Threshold, choose_min_count

Outcome = TypeVar("Outcome")

# Unless the user says so, no rule and no small group's itemset rests on fewer baskets.
FEWEST_BASKETS = 5


def searched(baskets: Baskets, params: SearchParams) -> Transactions:
    """The same number of baskets, in which a search will not see the excluded items."""
    data, codebook = baskets.transactions, baskets.codebook
    if params.exclude is None and codebook.items.blank is None:
        return data
    is_hidden = codebook.item_of == codebook.items.blank
    if params.exclude is not None:
        is_hidden |= codebook.named("exclude", params.exclude, must_exist=False)
    return data._replace(item_counts=np.where(is_hidden, 0, data.item_counts))


def given_counts(baskets: Baskets, params: SearchParams) -> Ints | None:
    """The least count in each group by `min_support` and `min_count`, if either is given."""
    if baskets.codebook.groups is None:
        Threshold.from_options(params.min_support, params.min_count, "baskets")  # type: ignore[arg-type]
    if params.min_support is None and params.min_count is None:
        return None
    numerator, denominator = (params.min_support or 0).as_integer_ratio()
    # Python's integers round up exactly, however many digits the share has.
    counts: Ints = (-(-baskets.group_sizes.astype(object) * numerator // denominator)).astype(
        np.int64
    )
    return counts.clip(params.min_count or 1)


def chosen_counts(baskets: Baskets, data: Transactions, problem: Problem, run: Run) -> Ints:
    """The least count in each group that gives a readable number of results."""
    with run.summary.phase("choose support"):
        if baskets.codebook.groups is None:
            return np.array([choose_min_count(data, problem, run.engine)])
        counts = np.full(baskets.codebook.group_count, FEWEST_BASKETS)
        for group, codes, own in each_group(baskets, data):
            masks = {name: getattr(problem, name) for name in ("antecedents", "consequents")}
            masks = {name: mask[codes] for name, mask in masks.items() if mask is not None}
            narrowed = replace(problem, min_count=FEWEST_BASKETS, **masks)
            counts[group] = choose_min_count(own, narrowed, run.engine)
        return counts


def at_counts(problem: Problem, counts: Ints, baskets: Baskets) -> Problem:
    """The problem with this least count in each group."""
    if baskets.codebook.groups is None:
        return replace(problem, min_count=int(counts[0]))
    advice = f"Add min_count, which keeps small groups out. {problem.cap.advice}"
    groups, cap = Groups(baskets.codebook.group_of, counts), replace(problem.cap, advice=advice)
    return replace(problem, min_count=int(counts.min()), groups=groups, cap=cap)


def note_counts(
    counts: Ints, baskets: Baskets, params: SearchParams, run: Run, *, is_chosen: bool
) -> None:
    """Put the threshold in the summary."""
    if baskets.codebook.groups is None:
        threshold = Threshold(params.min_support, None if is_chosen else int(counts[0]))  # type: ignore[arg-type]
        threshold.note(int(counts[0]), len(baskets), run.summary)
        return
    run.summary.settings["min_count"] = int(counts.min())
    if params.min_support is not None:
        run.summary.settings["min_support"] = float(params.min_support)
    if is_chosen:
        run.summary.notes.append(
            f"No threshold was given, so each group got its own min_count, up to {counts.max()}."
        )


def or_pairs(find: Callable[[Problem], Outcome], problem: Problem, run: Run) -> Outcome:
    """Search at a threshold that was chosen. No threshold can thin out one large bundle."""
    try:
        return find(problem)
    except LimitError:
        # A cap that even a readable number may pass is no sign of a bundle.
        if problem.cap.results < FLOOD_FACTOR * READABLE_RESULTS:
            raise
        least = problem.sizes.least
        most = max(least, 1 if problem.target == "rules" else 2)
        outcome = find(replace(problem, sizes=Sizes(least, most)))
    run.summary.settings["max_size"] = size = most + (problem.target == "rules")
    run.summary.notes.append(
        f"Many items always come together, so max_size={size} was chosen."
        ' Itemsets with kind="closed" show the whole bundle.'
    )
    return outcome


def each_group(baskets: Baskets, data: Transactions) -> Iterator[tuple[int, slice, Transactions]]:
    """Each group that has baskets, its codes, and its baskets with those codes counted from 0."""
    starts = offsets_of(np.bincount(baskets.codebook.group_of, minlength=len(baskets.group_sizes)))
    for group in np.flatnonzero(baskets.group_sizes).tolist():
        codes = slice(int(starts[group]), int(starts[group + 1]))
        rows = baskets.blocks.map(partial(_rows_of, group, codes.start))
        yield (
            group,
            codes,
            Transactions(rows, data.item_counts[codes], int(baskets.group_sizes[group])),
        )


def _rows_of(group: int, first_code: int, block: BasketBlock) -> Csr:
    (offsets, codes), own = block.rows, np.flatnonzero(block.groups == group)
    lengths = offsets[own + 1] - offsets[own]
    return Csr(offsets_of(lengths), codes[ranges(offsets[own], lengths)] - np.uint32(first_code))
