"""Finds the frequent terms of each class with the lattice search, and LERS's rules among them."""

from dataclasses import replace
from fractions import Fraction

import numpy as np
import polars as pl

from orework.actions.kernels.pairs import Terms
from orework.actions.model import sets
from orework.actions.params import ThresholdParams
from orework.engine import Engine, Threads
from orework.kernels.arrays import Codes, Csr, Ints
from orework.lattice import search
from orework.lattice.bitmaps import Bitmaps
from orework.lattice.kernels.families import Sizes
from orework.lattice.limits import Cap
from orework.lattice.problem import ANY_SIZE, Problem
from orework.lattice.threshold import Threshold, choose_min_count
from orework.lattice.trie import find_redundant
from orework.params import LimitParams
from orework.tables import lists

# Terms are only a step on the way, so a low `max_results` does not limit them.
_RESULTS_PER_TERM = 5
# At a chosen threshold, about so many terms of the rarer class, and at most so many of both.
_RARE_TERMS = 10_000
_ALL_TERMS = 300_000


def term_problem(data: Bitmaps, classes: Codes, min_count: int, params: ThresholdParams) -> Problem:
    """The search for terms with `min_count` rows of one of the classes."""
    is_class = np.zeros(len(data.item_counts), np.bool_)
    is_class[classes] = True
    results = max(params.max_results, LimitParams.max_results) // _RESULTS_PER_TERM
    cap = replace(cap_of(params), results=results, noun="combinations of values")
    return Problem(
        "rules", min_count, Sizes(1, params.max_size or ANY_SIZE), cap, consequents=is_class
    )


def cap_of(params: ThresholdParams) -> Cap:
    """The limit on the number of rules."""
    advice = "Raise min_support or min_confidence, set max_size, or use fewer columns"
    return Cap(params.max_results, "rules", advice)


def threshold_of(params: ThresholdParams) -> Threshold:
    """The least support, if one was given."""
    return Threshold(Fraction(params.min_support) if params.min_support else None, params.min_count)


def choose_for_pairs(data: Bitmaps, problem: Problem, method: str, engine: Engine) -> int:
    """A count that leaves the rarer class many terms, and the commoner not too many."""
    classes = data.classes[:2]
    rarer = classes[np.argmin(data.item_counts[classes])]
    # The other methods need pure terms, which are few and small, so they go as low as they can.
    if method == "aar":
        alone = replace(problem, consequents=np.arange(len(data.item_counts)) == rarer)
        problem = replace(problem, min_count=choose_min_count(data, alone, engine, _RARE_TERMS))
    return min(choose_min_count(data, problem, engine, _ALL_TERMS), int(data.item_counts[rarer]))


def find_terms(data: Bitmaps, problem: Problem, engine: Engine) -> Terms:
    """The terms, on the driver. `desired` is left as the rows of all other classes."""
    table = pl.concat(search.find(data, problem, engine).tables.collect())
    hits, cover = (table[name].to_numpy(writable=True) for name in ("count", "cover"))
    classes = table["consequent"].to_numpy().astype(np.uint32)
    return Terms(lists.to_csr(table["items"]), classes, hits, cover, cover - hits)


def minimal(items: Csr, chosen: Ints, threads: Threads) -> Ints:
    """Those of the chosen terms that hold no other of them."""
    is_redundant = find_redundant(sets.take(items, chosen), np.zeros(len(chosen)), threads)
    return chosen[~is_redundant]


def lers_rules(terms: Terms, threads: Threads) -> Ints:
    """The terms that LERS reaches: all but the pure ones that hold a smaller pure one."""
    is_rule = terms.hits < terms.cover
    is_rule[minimal(terms.sets, np.flatnonzero(~is_rule), threads)] = True
    return np.flatnonzero(is_rule)
