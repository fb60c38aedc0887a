"""Adjusts mined rules, names the leaks, and keeps the rules whose effect is significant."""

from collections.abc import Collection
from functools import partial

import numpy as np
import polars as pl

from orework.actions.algorithm.adjustment.effects import Adjuster, draw_sample
from orework.actions.algorithm.adjustment.leaks import find_leaks
from orework.actions.algorithm.adjustment.risk import fit_risk
from orework.actions.dataset.cells import Block
from orework.actions.model import measures, sets
from orework.actions.model.risk import DeferredRisk
from orework.actions.model.rules import RuleModel, RuleSet
from orework.actions.model.text import RuleText
from orework.engine import Blocks
from orework.engine.run import Run
from orework.summary import Summary

# A useless change should be reported in at most 5% of tables. Chance gets only a part of that,
# because an adjustment can leave a small bias.
_ALPHA = 0.01


def with_adjustment(
    model: RuleModel, blocks: Blocks[Block], trusted: Collection[str], tried: int, run: Run
) -> RuleModel:
    """The model with its leaks, risk and adjusted effects, from the rows that it was mined from.

    Unless it has confidences, only the significant rules are kept, out of so many that were tried.
    """
    sample = draw_sample(blocks, model.attributes, model.row_count)
    leaks = [at for at in find_leaks(sample) if sample.attributes[at].name not in trusted]
    for name in (sample.attributes[at].name for at in leaks):
        run.summary.notes.append(
            f"{name!r} all but decides the outcome by itself, so it is likely a leak: recorded"
            " after the outcome, or because of it. It is not held equal, and its rules are not"
            f" advised. If it is no leak, pass trust={[name]!r}."
        )
    risk = DeferredRisk(partial(fit_risk, sample, sample.columns_but(leaks)))
    model = model._replace(leaks=leaks, risk=risk)
    adjuster = Adjuster(model, blocks, sample, run.engine)
    if model.has_confidences:
        return model._replace(rules=adjuster.measure(model.rules))
    critical = measures.critical_g(tried, _ALPHA)
    return model._replace(rules=_significant(model, adjuster, critical, run.summary))


def _significant(
    model: RuleModel, adjuster: Adjuster, critical: float, summary: Summary
) -> RuleSet:
    """The rules whose adjusted effect has the critical G statistic.

    A useless change would pass together with any useful one. So a change that was measured in
    rules of its own must have passed in one of those. That also spares measuring most rules.
    """
    rules, atoms = model.rules, model.atoms
    changes = sets.where(rules.atoms(atoms), atoms.before != atoms.after)
    is_single = sets.sizes(changes) == 1
    singles, own = (
        adjuster.measure(rules.where(is_single), with_test=True),
        changes.values[changes.offsets[:-1][is_single]],
    )
    g, is_useless = singles.metrics["g"].to_numpy(), np.zeros(len(atoms.after), np.bool_)
    is_useless[own[~np.isnan(g)]] = True
    is_useless[own[g >= critical]] = False
    _note_confounded(model._replace(rules=singles.where(is_useless[own])), critical, summary)
    joint = adjuster.measure(
        rules.where(~is_single & (sets.totals(changes, is_useless) == 0)), with_test=True
    )
    metrics = pl.concat([singles.metrics, joint.metrics], rechunk=True)
    return RuleSet(rules.terms, metrics.filter(pl.col("g") >= critical))


def _note_confounded(dropped: RuleModel, critical: float, summary: Summary) -> None:
    """Name the dropped change that would have looked best without the adjustment."""
    rules, effect = dropped.rules, pl.col("effect")
    is_unconditional = sets.sizes(rules.terms, rules.pairs.after) == 1
    rules = rules.where(is_unconditional & (measures.g_statistics(rules.metrics) >= critical))
    metrics = rules.measured(dropped.row_count, None).metrics
    metrics = metrics.filter(pl.col("adjusted_high") < effect, pl.col("adjusted_low") <= 0)
    if len(metrics):
        best = RuleSet(rules.terms, metrics.top_k(1, by=effect * pl.col("before_cover")))
        [text] = RuleText(best.atoms(dropped.atoms), dropped.atoms, dropped.attributes).sentences()
        raw, adjusted = (100 * best.metrics[name].item() for name in ("effect", "adjusted_effect"))
        summary.notes.append(
            f"{text!r} seems to add {raw:.0f} points, but adds {round(adjusted)} among rows that"
            " are alike in the other columns, so it was left out."
        )
