"""Adjusts mined rules, names the leaks, and keeps the rules whose effect is significant."""

from collections.abc import Collection
from functools import partial

import numpy as np
import polars as pl

from orework.actions.algorithm.adjustment.bases import Sample
from orework.actions.algorithm.adjustment.effects import adjust, draw_sample
from orework.actions.algorithm.adjustment.leaks import find_leaks
from orework.actions.algorithm.adjustment.risk import fit_risk
from orework.actions.algorithm.adjustment.selection import Selection
from orework.actions.dataset.cells import Block
from orework.actions.model import measures, sets
from orework.actions.model.risk import DeferredRisk
from orework.actions.model.rules import RuleModel
from orework.actions.model.text import RuleText
from orework.engine import Blocks, Engine
from orework.engine.run import Run
from orework.kernels.arrays import Flags
from orework.summary import Summary


def with_adjustment(
    model: RuleModel, blocks: Blocks[Block], trusted: Collection[str], run: Run
) -> RuleModel:
    """The model with its leaks, the adjusted effects on the rows that it came from, and risk."""
    sample, members = (
        draw_sample(blocks, model.attributes, model.row_count),
        model.attributes.members,
    )
    leaks = [column for column in find_leaks(sample) if members[column].name not in trusted]
    for name in (members[column].name for column in leaks):
        run.summary.notes.append(
            f"{name!r} all but decides the outcome by itself, so it is likely a leak: recorded"
            " after the outcome, or because of it. It is not held equal, and its rules are not"
            f" advised. If it is no leak, pass trust={[name]!r}."
        )
    return readjusted(model._replace(leaks=leaks), blocks, sample, run.engine)


def readjusted(
    model: RuleModel, blocks: Blocks[Block], sample: Sample, engine: Engine
) -> RuleModel:
    """The model with the adjusted effects and the risk of these rows."""
    columns = [at for at in range(len(sample.attributes) - 1) if at not in model.leaks]
    selection = Selection(sample, columns, model.row_count)
    rules = adjust(model.rules, model.atoms, blocks, selection, engine)
    return model._replace(rules=rules, risk=DeferredRisk(partial(fit_risk, sample, columns)))


def keep_significant(model: RuleModel, tried: int, summary: Summary) -> RuleModel:
    """The rules whose adjusted effect is above zero, at 5% for all that were tried together.

    A useless change would pass together with any useful one. So a change that was measured in
    rules of its own must have passed in one of those.
    """
    rules, atoms, critical = model.rules, model.atoms, measures.critical_g(tried)
    if not len(rules.metrics):
        return model
    g = rules.metrics["g"].to_numpy()
    changes = sets.where(rules.atoms(atoms), atoms.before != atoms.after)
    is_single, first = sets.sizes(changes) == 1, changes.values[changes.offsets[:-1]]
    is_useless = np.zeros(len(atoms.after), np.bool_)
    is_useless[first[is_single & ~np.isnan(g)]] = True
    is_useless[first[is_single & (g >= critical)]] = False
    is_kept = (g >= critical) & (sets.totals(changes, is_useless) == 0)
    is_overall = sets.sizes(rules.terms, rules.pairs.after) == 1
    _note_confounded(model, is_overall & is_useless[first], critical, summary)
    return model._replace(rules=rules.where(is_kept))


def _note_confounded(
    model: RuleModel, is_dropped: Flags, critical: float, summary: Summary
) -> None:
    """Name the change that would have looked best without the adjustment, if it was dropped."""
    dropped = model.rules.where(is_dropped).measured(model.row_count, None)
    dropped = dropped.where(measures.g_statistics(dropped.metrics) >= critical)
    metrics = dropped.metrics.filter(
        pl.col("adjusted_high") < pl.col("effect"), pl.col("adjusted_low") <= 0
    )
    if len(metrics):
        best = dropped._replace(
            metrics=metrics.top_k(1, by=pl.col("effect") * pl.col("before_cover"))
        )
        [rule] = RuleText(best.atoms(model.atoms), model.atoms, model.attributes).sentences()
        raw, adjusted = (100 * best.metrics[name].item() for name in ("effect", "adjusted_effect"))
        summary.notes.append(
            f"{rule!r} seems to add {raw:.0f} points, but adds {round(adjusted)} among rows that"
            " are alike in the other columns, so it was left out."
        )
