"""The MR-Random Forest jobs: folders with lines of `rule<TAB>support<TAB>confidence<TAB>votes`."""

from dataclasses import replace
from os import PathLike, fspath
from typing import Any

import polars as pl

from orework import checks
from orework.actions.algorithm.classification import vote_on_classes
from orework.actions.algorithm.search import find_rules
from orework.actions.api import ActionRules, ClassificationRules
from orework.actions.dataset.table import read_decision_table
from orework.actions.params import ActionColumnParams, RuleParams, SearchParams
from orework.engine import EngineChoice
from orework.engine.run import Run
from orework.io import write
from orework.io.read import Data, open_source
from orework.params import options_of

_ESCAPES = {"\\": r"\\", "\t": r"\t", "\n": r"\n", "\r": r"\r"}


def run_actionrules(
    data: Data,
    output: str | PathLike[str],
    *,
    splits: int,
    overwrite: bool = False,
    engine: EngineChoice = None,
    threads: int | None = None,
    **options: Any,
) -> ActionRules:
    """Vote as the paper does, and write the folders `lers`, `aras` and `aar` under `output`.

    The splits are consecutive runs of rows, their mean support is held against the threshold as it
    is, and nothing is recounted. Returns the rules of `aar`.

    Args:
        data: A row for each case.
        output: The folder for the three folders.
        splits: The number of splits.
        overwrite: Replace the folders of an earlier run.
        engine: Where the work runs.
        threads: The threads for kernels.
        **options: The columns, thresholds and limits of `action_rules`, and how to read the file.
    """
    columns = ActionColumnParams.of(options)
    given = {name: options.pop(name) for name in options_of(RuleParams) if name in options}
    reading = {name: options[name] for name in options.keys() - options_of(ActionColumnParams)}
    vote = checks.whole_number("splits", splits)
    params = SearchParams(**given, vote=vote, recount=False, shuffle=False, vote_support="literal")
    folders = [f"{fspath(output).rstrip('/')}/{name}" for name in ("lers", "aras", "aar")]

    run = Run.start(data, engine, threads)
    with run.summary.phase("read"):
        dataset = read_decision_table(open_source(data, run, reading), columns)
        write.check_job_folders(folders, run.inputs, overwrite)
    outcomes = dataset.with_outcome(columns.undesired, columns.desired)
    model = find_rules(outcomes, params, run)
    aar = ActionRules(model, run)

    # If a threshold was chosen, the other two use it too. Their notes would only repeat these.
    min_count, aside = model.min_count, Run(run.engine)
    params = replace(params, method="aras", min_support=None, min_count=min_count)
    with run.summary.phase("search"):
        aras = ActionRules(find_rules(outcomes, params, aside), aside)
        classified = vote_on_classes(dataset, params, min_count, run.engine)
        lers = ClassificationRules(classified, dataset.attributes, aside)
    del run.summary.counts["rules"], run.summary.settings["method"]
    run.summary.counts |= {"lers": len(lers), "aras": len(aras), "aar": len(aar)}
    lines = [found._tables.map(_lines) for found in (lers, aras, aar)]
    write.write_job_folders(dict(zip(folders, lines, strict=True)), run, overwrite=overwrite)
    return aar


def _lines(rules: pl.DataFrame) -> pl.Series:
    cells = pl.col("rule").str.replace_many(_ESCAPES), "count", "confidence", "votes"
    return rules.select(pl.concat_str(cells, separator="\t")).to_series()
