"""Counts mined rules on other rows."""

import numpy as np
import polars as pl

from orework.actions.algorithm.adjustment.effects import Adjuster, draw_sample
from orework.actions.dataset.cells import Block
from orework.actions.dataset.reading import read_as
from orework.actions.dataset.table import note_decisions, places_of, to_bitmaps, to_bitsets
from orework.actions.model.rules import RuleModel, RuleSet
from orework.errors import InputError
from orework.io.read import Source


def recount_on(model: RuleModel, source: Source) -> RuleModel:
    """The same rules with the metrics of these rows, their `mined_effect`, and `confirmed`."""
    run = source.run
    attributes, rules, threads = model.attributes, model.rules.compact(), run.engine.threads
    target = attributes.target
    with run.summary.phase("read"):
        blocks = read_as(source, attributes.wanted).map(Block.with_decisions).persist()
        places = places_of(attributes, np.bincount(rules.terms.values) > 0)
        bitsets = blocks.map(lambda block: to_bitsets(block, attributes, places, threads))
        rows = to_bitmaps(bitsets, attributes, places)
    note_decisions(run, target.name, rows.row_count)
    if not rows.item_counts[attributes.classes[:2]].any():
        raise InputError(
            f"Column {target.name!r} has neither {target.values[0]!r} nor {target.values[1]!r}.\n"
            "Spell the outcomes as they were when the rules were mined."
        )
    with run.summary.phase("count"):
        model = model._replace(rules=rules.recounted(rows, threads), row_count=rows.row_count)
    if rules.is_adjusted:
        with run.summary.phase("adjust"):
            sample = draw_sample(blocks, attributes, rows.row_count)
            adjusted = Adjuster(model, blocks, sample, run.engine).measure(model.rules)
            model = model._replace(rules=adjusted)
    terms, metrics = model.rules.measured(rows.row_count, model.value)
    effect, low, _ = rules.deciding
    mined = {f"mined_{name}": rules.metrics[name] for name in dict.fromkeys(["effect", effect])}
    metrics = metrics.with_columns(**mined, confirmed=(pl.col(low) > 0).fill_null(False))
    return model._replace(rules=RuleSet(terms, metrics))
