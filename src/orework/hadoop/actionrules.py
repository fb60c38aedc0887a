"""The MR-Random Forest jobs: folders with lines of `rule<TAB>support<TAB>confidence<TAB>votes`."""

import inspect
from dataclasses import replace
from os import PathLike, fspath
from typing import Any

import polars as pl

from orework import checks
from orework.actions.cases import Bins, Choice, Names, read_cases
from orework.actions.classification import ClassificationRules, vote_on_classes
from orework.actions.plan import find_rules
from orework.actions.request import Vote, check_flexible, check_request
from orework.actions.rules import ActionRules
from orework.engine import EngineChoice
from orework.engine.run import Run
from orework.io import write
from orework.io.read import Data
from orework.lattice.threshold import Threshold

_ESCAPES = {"\\": r"\\", "\t": r"\t", "\n": r"\n", "\r": r"\r"}


def run_actionrules(
    data: Data,
    output: str | PathLike[str],
    *,
    splits: int,
    target: str,
    undesired: object,
    desired: object,
    stable: Names = (),
    flexible: Names,
    bins: Bins | None = None,
    categorical: Names = (),
    overwrite: bool = False,
    engine: EngineChoice = None,
    threads: int | None = None,
    **more: Any,
) -> ActionRules:
    """Vote as the paper does, and write the folders `lers`, `aras` and `aar` under `output`.

    The splits are consecutive runs of rows, their mean support is held against the threshold as it
    is, and nothing is recounted. Returns the rules of `aar`.

    Args:
        data: A row for each case.
        output: The folder for the three folders.
        splits: The number of splits.
        target: The column of outcomes.
        undesired: The outcome to move away from.
        desired: The outcome to move to.
        stable: The columns that rules may test but not change.
        flexible: The columns that rules may change.
        bins: For a column of numbers, the edges of its ranges.
        categorical: Columns whose values are taken as they are.
        overwrite: Replace the folders of an earlier run.
        engine: Where the work runs.
        threads: The threads for kernels.
        **more: The thresholds and limits of `action_rules`, and how to read the file.
    """
    check_flexible(flexible)
    known = inspect.signature(check_request).parameters
    reading = {name: more.pop(name) for name in list(more) if name not in known}
    splits = checks.whole_number("splits", splits)
    vote = Vote(splits, recount=False, shuffle=False, is_literal=True, seed=0)
    request = check_request(**more, vote=vote)
    folders = [f"{fspath(output).rstrip('/')}/{name}" for name in ("lers", "aras", "aar")]

    run = Run.start(data, engine, threads)
    with run.summary.phase("read"):
        cases = read_cases(data, Choice(target, stable, flexible, categorical, bins), run, reading)
        write.check_job_folders(folders, run.inputs, overwrite)
    outcomes = cases.with_outcome(undesired, desired)
    aar = ActionRules(find_rules(outcomes, request, run), run)

    # If a threshold was chosen, the other two use it too. Their notes would only repeat these.
    min_count, aside = run.summary.settings["min_count"], Run(run.engine)
    request = replace(request, method="aras", threshold=Threshold(None, min_count))
    with run.summary.phase("search"):
        aras = ActionRules(find_rules(outcomes, request, aside), aside)
        classified = vote_on_classes(cases, request, vote, min_count, run.engine)
        lers = ClassificationRules(classified, cases.attributes, aside)
    del run.summary.counts["rules"], run.summary.settings["method"]
    run.summary.counts |= {"lers": len(lers), "aras": len(aras), "aar": len(aar)}
    lines = [found._tables.map(_lines) for found in (lers, aras, aar)]
    write.write_job_folders(dict(zip(folders, lines, strict=True)), run, overwrite=overwrite)
    return aar


def _lines(rules: pl.DataFrame) -> pl.Series:
    cells = pl.col("rule").str.replace_many(_ESCAPES), "count", "confidence", "votes"
    return rules.select(pl.concat_str(cells, separator="\t")).to_series()
