"""Each rule's adjusted effect, from all rows and the regressions of a sample."""

import math
from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from threading import Lock

import numpy as np
import polars as pl

from orework import memory, progress
from orework.actions.algorithm.adjustment.bases import Sample
from orework.actions.algorithm.adjustment.regression import Regression
from orework.actions.algorithm.adjustment.selection import Selection
from orework.actions.dataset.attributes import Attributes
from orework.actions.dataset.cells import Block
from orework.actions.dataset.rows import Rows, sample_rows
from orework.actions.kernels.pairs import OPEN, Atoms
from orework.actions.kernels.strata import (
    SUMS,
    Actions,
    Estimates,
    Scratch,
    Tile,
    estimate,
    sum_strata,
)
from orework.actions.model import sets
from orework.actions.model.design import Factor, build_design, size_of
from orework.actions.model.rules import RuleSet
from orework.engine import Blocks, Engine, Threads
from orework.kernels.arrays import Codes, Csr, Floats, Ints
from orework.lattice.kernels.columns import set_column_bits
from orework.lattice.trie import first_equals

# A rule has an adjusted effect only if this share of its before-rows has comparable after-rows.
LEAST_OVERLAP = 0.5

_LEAST_SAMPLE, _MOST_SAMPLE = 50_000, 1_000_000
_FEATURES_PER_NUMBER = 30
_ROWS_PER_TILE = 1 << 16
_RULES_PER_CALL, _RULES_PER_ROUND = 512, 1 << 16


def draw_sample(blocks: Blocks[Block], attributes: Attributes, row_count: int) -> Sample:
    """Enough rows that the regressions' errors add little to those of the effects.

    The effects are doubly robust, so only the product of the two regressions' errors counts. For p
    features it is about sqrt(p) / sample, against a standard error of 1 / sqrt(rows).
    """
    members = attributes.members
    features = sum(_FEATURES_PER_NUMBER if each.grid else each.code_count for each in members)
    size = min(max(6 * math.sqrt(features * row_count), _LEAST_SAMPLE), _MOST_SAMPLE)
    return Sample(sample_rows(blocks, members, max(int(row_count / size), 1)), members)


@dataclass(frozen=True)
class _Estimator:
    """Rules in the order of their actions, and all that it takes to sum their rows anywhere."""

    action_of: Ints
    conditions: Csr
    actions: Actions
    factors: list[Factor]
    attributes: Attributes
    places: Codes
    inflation: float

    def tile(self, rows: Rows) -> Tile:
        """The rows' features, and a bitset for each item that a rule tests."""
        width = -(-len(rows.weights) // 64)
        bitsets = np.zeros((int(self.places.max()) + 1, width), np.int64)
        for attribute, first, codes in zip(
            self.attributes.members[:-1], self.attributes.firsts, rows.codes, strict=False
        ):
            places = self.places[first + attribute.places_of_codes].astype(np.int64)
            if places.any():
                set_column_bits(codes, places * width, bitsets.ravel())
        design = build_design(self.factors, rows.codes, len(rows.weights))
        return Tile(
            design, rows.weights, (rows.codes[-1] == 1).view(np.uint8), bitsets, self.places
        )

    def summer(self, tile: Tile) -> Callable[[slice], Ints]:
        """For one thread, a function from some rules to their sums. Each call reuses the array."""
        rows, width = len(tile.weights), tile.bitsets.shape[1]
        scratch = Scratch(
            np.empty((sum(map(size_of, self.factors)), 2), np.float32),
            np.empty((2, width), np.int64),
            np.empty((2, width), np.int64),
            memory.empty(rows, np.float32),
            memory.empty(rows, np.uint8),
            memory.empty(rows * SUMS[-1], np.int64).reshape(rows, SUMS[-1]),
        )
        out = memory.empty(_RULES_PER_CALL * math.prod(SUMS), np.int64).reshape(-1, *SUMS)

        def sum_rules(part: slice) -> Ints:
            offsets, items = self.conditions
            conditions = Csr(offsets[part.start : part.stop + 1], items)
            sum_strata(self.action_of[part], conditions, self.actions, tile, scratch, out)
            return out[: part.stop - part.start]

        return sum_rules

    def pool(self, sums: Ints) -> Floats:
        """A row for each of the `Estimates`."""
        out = np.empty((len(Estimates._fields), len(sums)))
        estimate(sums, self.inflation, Estimates(*out))
        return out

    def take(self, rules: Ints) -> "_Estimator":
        return replace(
            self, action_of=self.action_of[rules], conditions=sets.take(self.conditions, rules)
        )

    def on_rows(self, rows: Rows, threads: Threads) -> Floats:
        """The estimates from rows that are all here. This also settles the actions' centres."""
        tile = self.tile(rows)

        def new_worker() -> Callable[[slice], Floats]:
            sum_rules = self.summer(tile)
            return lambda part: self.pool(sum_rules(part))

        parts = threads.slices(len(self.action_of), least=64, most=_RULES_PER_CALL)
        return np.hstack(threads.map_with(new_worker, parts))

    def on_blocks(self, blocks: Blocks[Block], engine: Engine, *, merge: bool) -> Floats:
        """The estimates from all blocks. Each shard pools the sums of a share of the rules."""
        threads, shards = (
            engine.threads,
            engine.shard_count(len(self.action_of) * 8 * math.prod(SUMS)),
        )
        shares = blocks.shuffle(
            shards, lambda block: np.array_split(self._sum_block(block, threads, merge), shards)
        )
        return np.hstack(shares.map(lambda parts: self.pool(np.sum(parts, axis=0))).collect())

    def _sum_block(self, block: Block, threads: Threads, merge: bool) -> Ints:
        members, count, lock = self.attributes.members, len(self.action_of), Lock()
        totals = np.zeros((count, *SUMS), np.int64)

        def add_tile(run: slice) -> None:
            rows = Rows.of(block.take(run), members)
            sum_rules = self.summer(self.tile(rows.merged(members) if merge else rows))
            for part in Threads(1).slices(count, least=1, most=_RULES_PER_CALL):
                progress.stop_if_cancelled()
                sums = sum_rules(part)
                with lock:
                    totals[part] += sums

        # Merged rows are few, and the more so the more of them are merged at once.
        most = _ROWS_PER_TILE * (8 if merge else 1)
        threads.map(add_tile, threads.slices(block.row_count, least=_ROWS_PER_TILE // 4, most=most))
        return totals


def adjust(
    rules: RuleSet,
    atoms: Atoms,
    blocks: Blocks[Block],
    selection: Selection,
    engine: Engine,
) -> RuleSet:
    """The rules with their `Estimates`, which are null where the data cannot give them."""
    sample, threads = selection.sample, engine.threads
    regression = selection.fit(threads) if selection.flexible else None
    parts = rules.atoms(atoms)
    is_left_out = ~np.isin(atoms.attribute_of[atoms.after], selection.columns)
    chosen = np.arange(parts.row_count)
    if is_left_out.any() and len(chosen):
        chosen = np.flatnonzero(sets.totals(parts, is_left_out) == 0)
        parts = sets.take(parts, chosen)
    found = np.full((len(Estimates._fields), len(rules.metrics)), np.nan)
    if regression and len(chosen):
        estimator, order = _new_estimator(parts, atoms, selection, regression)
        if sample.size == selection.row_count:
            found[:, chosen[order]] = estimator.on_rows(sample.rows, threads)
        else:
            firsts = np.flatnonzero(np.diff(estimator.action_of, prepend=-1))
            estimator.take(firsts).on_rows(sample.rows, threads)
            merge = 2 * len(sample.weights) < sample.size
            for batch in np.array_split(np.arange(len(order)), len(order) // _RULES_PER_ROUND + 1):
                estimates = estimator.take(batch).on_blocks(blocks, engine, merge=merge)
                found[:, chosen[order[batch]]] = estimates
    has_effect = Estimates(*found).overlap >= LEAST_OVERLAP
    columns = [
        pl.Series(name, np.where(has_effect | (name == "overlap"), each, np.nan), nan_to_null=True)
        for name, each in zip(Estimates._fields, found, strict=True)
    ]
    return rules._replace(metrics=rules.metrics.with_columns(columns))


def _new_estimator(
    rules: Csr, atoms: Atoms, selection: Selection, regression: Regression
) -> tuple[_Estimator, Ints]:
    """The estimator for rules that are given as their atoms, and the order that it has them in."""
    sample, attributes = selection.sample, Attributes(selection.sample.attributes)
    is_change = atoms.before != atoms.after
    changes, (offsets, conditions) = sets.where(rules, is_change), sets.where(rules, ~is_change)
    same = first_equals(changes)
    order, is_first = np.argsort(same), same == np.arange(len(same))
    changes = sets.take(changes, np.flatnonzero(is_first))
    actions = _new_actions(changes, atoms, attributes, selection.flexible, regression)

    is_tested = np.zeros(attributes.item_count, np.bool_)
    used = np.flatnonzero(np.bincount(rules.values))
    is_tested[atoms.after[used]] = is_tested[atoms.before[used][atoms.before[used] != OPEN]] = True
    # Items that no rule tests share the first bitset.
    places = (np.cumsum(is_tested) * is_tested).astype(np.uint32)

    fitted = np.einsum("ij,ij", regression.precision, regression.covariance[:, :-4])
    fitted += sum(np.count_nonzero(sample.counts[column]) for column in selection.absorbed())
    # The changed column is among the features, but only its mean is taken from a side's rows.
    taken = min(max(fitted - 1, 0) / selection.row_count, 0.9)
    tests = sets.take(Csr(offsets, atoms.after.astype(np.uint32)[conditions]), order)
    action_of = (np.cumsum(is_first) - 1)[same[order]]
    factors = list(regression.factors)
    return _Estimator(
        action_of, tests, actions, factors, attributes, places, 1 / (1 - taken)
    ), order


def _new_actions(
    changes: Csr, atoms: Atoms, attributes: Attributes, flexible: Collection[int], fit: Regression
) -> Actions:
    """The regression's first factors are the values of the flexible columns."""
    features, count = np.zeros((attributes.item_count, 3), np.int64), len(flexible)
    for column, first, last in zip(flexible, fit.firsts, fit.firsts[1:], strict=False):
        own = attributes.of_item == column
        features[own, 0], features[own, 1:] = np.arange(first, last), (first, last)
    outcome = fit.precision @ fit.covariance[:, fit.desired]
    solved = np.column_stack([fit.precision[:, : fit.firsts[count]], outcome])

    # A later factor that reads a changed column would let the change explain itself away.
    reads = np.array([fit.reading(column) for column in range(len(attributes.members))])
    reads[:, :count] = False
    changed = atoms.attribute_of[atoms.after[changes.values]]
    dropped = np.bitwise_or.reduceat(np.packbits(reads, axis=1)[changed], changes.offsets[:-1])
    keys = np.ascontiguousarray(dropped).view(f"S{dropped.shape[1]}").ravel()
    _, firsts, variants = np.unique(keys, return_index=True, return_inverse=True)
    memory.require(len(firsts) * solved.nbytes, "The adjustment", "Use fewer flexible columns.")
    masks = np.unpackbits(dropped[firsts], axis=1, count=reads.shape[1]).astype(np.bool_)
    coefficients = np.array([fit.without(fit.features_of(mask), solved).T for mask in masks])
    items, centres = np.array([atoms.before, atoms.after]), np.full(changes.row_count, np.nan)
    return Actions(changes, items, features, coefficients, variants, centres)
