"""Each rule's adjusted effect, from all rows and the regressions of a sample."""

import math
from functools import cached_property

import numpy as np
import polars as pl

from orework import memory
from orework.actions.algorithm.adjustment.bases import Sample
from orework.actions.algorithm.adjustment.regression import Regression
from orework.actions.algorithm.adjustment.selection import Selection
from orework.actions.algorithm.adjustment.strata import Estimator
from orework.actions.dataset.attributes import Attributes
from orework.actions.dataset.cells import Block
from orework.actions.dataset.rows import sample_rows
from orework.actions.kernels.pairs import Atoms
from orework.actions.kernels.pooling import Estimates
from orework.actions.kernels.strata import Actions, Rules
from orework.actions.model import sets
from orework.actions.model.rules import RuleModel, RuleSet, encode_actions
from orework.engine import Blocks, Engine
from orework.engine.blas import one_blas_thread
from orework.kernels.arrays import Csr, Floats
from orework.kernels.encoding import count_codes

# A rule has an adjusted effect only if this share of its before-rows has comparable after-rows.
LEAST_OVERLAP = 0.5

_LEAST_SAMPLE, _MOST_SAMPLE = 50_000, 1_000_000
_FEATURES_PER_NUMBER = 30
_RULES_PER_ROUND = 1 << 16


def draw_sample(blocks: Blocks[Block], attributes: Attributes, row_count: int) -> Sample:
    """Enough rows that the regressions' errors add little to those of the effects.

    The effects are doubly robust, so only the product of the two regressions' errors counts. For p
    features it is about sqrt(p) / sample, against a standard error of 1 / sqrt(rows).
    """
    members = attributes.members
    features = sum(_FEATURES_PER_NUMBER if each.grid else each.code_count for each in members)
    size = min(max(6 * math.sqrt(features * row_count), _LEAST_SAMPLE), _MOST_SAMPLE)
    return Sample(sample_rows(blocks, members, max(int(row_count / size), 1)), members)


class Adjuster:
    """Measures a model's rules on some rows, with regressions that are fitted once."""

    def __init__(
        self, model: RuleModel, blocks: Blocks[Block], sample: Sample, engine: Engine
    ) -> None:
        self._model, self._blocks, self._engine = model, blocks, engine
        self._selection = Selection(sample, sample.columns_but(model.leaks), model.row_count)

    @cached_property
    def _regression(self) -> Regression:
        return self._selection.fit(self._engine.threads)

    def measure(self, rules: RuleSet, *, with_test: bool = False) -> RuleSet:
        """The rules with their `Estimates`, null where the rows cannot give them. `g` is a test."""
        atoms, leaks = self._model.atoms, self._model.leaks
        parts = rules.atoms(atoms)
        if leaks:
            is_leak = np.isin(atoms.attribute_of[atoms.after], leaks)
            chosen = np.flatnonzero(sets.totals(parts, is_leak) == 0)
            found = np.full((len(Estimates._fields), parts.row_count), np.nan)
            found[:, chosen] = self._estimate(sets.take(parts, chosen), with_test)
        else:
            found = self._estimate(parts, with_test)
        estimates = Estimates(*found)
        factors = np.where(estimates.overlap >= LEAST_OVERLAP, 1, np.nan)
        columns = [
            pl.Series(name, each if name == "overlap" else each * factors, nan_to_null=True)
            for name, each in estimates._asdict().items()
            if with_test or name != "g"
        ]
        return rules._replace(metrics=rules.metrics.with_columns(columns))

    def _estimate(self, rules: Csr, with_test: bool) -> Floats:
        if not rules.row_count:
            return np.empty((len(Estimates._fields), 0))
        with one_blas_thread():
            estimator = self._new_estimator(rules, with_test)
        sample, (atoms, action_of, order) = self._selection.sample, estimator.rules
        if sample.size == self._model.row_count:
            return estimator.on_rows(sample.rows, self._engine.threads)
        # The sample settles the strata, so that they are the same in every block.
        firsts = order[np.flatnonzero(np.diff(action_of[order], prepend=-1))]
        estimator.take(firsts).on_rows(sample.rows, self._engine.threads)
        found = np.full((len(Estimates._fields), atoms.row_count), np.nan)
        merge = 2 * len(sample.weights) < sample.size
        for batch in np.array_split(order, len(order) // _RULES_PER_ROUND + 1):
            found[:, batch] = estimator.take(batch).on_blocks(
                self._blocks, self._engine, merge=merge
            )
        return found

    def _new_estimator(self, rules: Csr, with_test: bool) -> Estimator:
        """The estimator for rules that are given as their atoms."""
        atoms, attributes, fit = self._model.atoms, self._model.attributes, self._regression
        action_of, changes = encode_actions(rules, atoms)
        order = np.sort(action_of << 32 | np.arange(len(action_of))) & 0xFFFF_FFFF
        actions = _new_actions(changes, atoms, attributes, self._selection, fit)
        counts = np.zeros(len(atoms.after), np.int64)
        count_codes(rules.values, counts)
        is_tested = np.isin(np.arange(attributes.item_count), actions.items[:, counts > 0])
        # Items that no rule tests share the first bitset.
        places = (np.cumsum(is_tested) * is_tested).astype(np.uint32)
        ordered = Rules(rules, action_of, order)
        return Estimator(ordered, actions, list(fit.factors), attributes, places, with_test)


def _inflation(selection: Selection, regression: Regression) -> float:
    """How much smaller the residuals' variance is for the regression's having seen their rows."""
    fitted = regression.degrees_of_freedom
    fitted += sum(np.count_nonzero(selection.sample.counts[at]) for at in selection.absorbed())
    # The changed column is among the features, but its coefficient is not in the residuals.
    return 1 / (1 - min(max(fitted - 1, 0) / selection.row_count, 0.9))


def _new_actions(
    changes: Csr, atoms: Atoms, attributes: Attributes, selection: Selection, fit: Regression
) -> Actions:
    """The regression's first factors are the values of the flexible columns."""
    flexible = selection.flexible
    features, count = np.zeros((attributes.item_count, 3), np.int64), len(flexible)
    for column, first, last in zip(flexible, fit.firsts, fit.firsts[1:], strict=False):
        own = attributes.of_item == column
        features[own, 0], features[own, 1:] = np.arange(first, last), (first, last)
    targets = np.hstack([fit.indicators(fit.firsts[count]), fit.covariances([fit.desired])])

    # A later factor that reads a changed column would let the change explain itself away.
    reads = fit.reads.copy()
    reads[:, :count] = False
    changed = atoms.attribute_of[atoms.after[changes.values]]
    dropped = np.bitwise_or.reduceat(np.packbits(reads, axis=1)[changed], changes.offsets[:-1])
    keys = np.ascontiguousarray(dropped).view(f"S{dropped.shape[1]}").ravel()
    _, firsts, variants = np.unique(keys, return_index=True, return_inverse=True)
    memory.require(
        2 * len(firsts) * targets.nbytes, "The adjustment", "Use fewer flexible columns."
    )
    masks = np.unpackbits(dropped[firsts], axis=1, count=reads.shape[1]).astype(np.bool_)
    coefficients = np.array(fit.solve([(targets, mask) for mask in masks]), np.float32)
    items, centres = np.array([atoms.before, atoms.after]), np.full(changes.row_count, np.nan)
    return Actions(
        changes, items, features, coefficients, variants, centres, _inflation(selection, fit)
    )
