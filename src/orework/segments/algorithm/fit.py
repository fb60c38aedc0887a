"""Fits k-means: finds the start that the options ask for, and takes Lloyd's steps from it."""

from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
import polars as pl

from orework.engine import Blocks
from orework.engine.run import Run
from orework.errors import ParameterError
from orework.io.read import Column, Data, Role, open_source
from orework.kernels.arrays import Floats
from orework.segments.algorithm import lloyd
from orework.segments.algorithm.assignment import Assigned, assign_all
from orework.segments.algorithm.breathing import MOMENTUM, search
from orework.segments.algorithm.canopy import Thresholds, find_canopies
from orework.segments.algorithm.choosing import choose_k
from orework.segments.algorithm.coreset import draw_sample
from orework.segments.algorithm.subspace import Subspace
from orework.segments.dataset.encoding import Encoding
from orework.segments.dataset.points import Dataset
from orework.segments.dataset.rows import HamerlyState, Rows
from orework.segments.model.partition import Partition, center_name
from orework.segments.params import FitParams
from orework.tables import steps

_SAMPLE_ROWS, _SAMPLE_ROWS_A_SEGMENT = 10_000, 200


class Fit(NamedTuple):
    """The segments, the centre of each customer, and the scores of each k."""

    partition: Partition
    assigned: Blocks[Assigned]
    scores: pl.DataFrame | None


def fit(dataset: Dataset, params: FitParams, earlier: Partition | None, run: Run) -> Fit:
    """Find the start, take Lloyd's steps from it, and assign the rows."""
    encoding, blocks, summary = dataset.encoding, dataset.blocks, run.summary
    if earlier is not None and params.method == "auto":
        params = replace(params, k=params.k or earlier.k)
    rows, scores = blocks.map(lambda block: block.rows), None
    convergence = lloyd.Convergence.of(params.max_iter, params.tol, encoding)
    take_steps = partial(lloyd.converge_on, rows, encoding=encoding)
    lloyd.require_distinct(params.k or 1, dataset.size, noun="")
    summary.settings["init"] = params.method
    with summary.phase("start"):
        if params.t1 and params.t2:
            centers = find_canopies(
                rows, Thresholds(params.t1, params.t2), encoding, run.engine.threads
            )
            summary.settings |= {"t1": params.t1, "t2": params.t2}
            if len(centers) == 1:
                summary.notes.append("There is only one canopy. For more, lower t1= and t2=.")
        elif params.method == "given":
            centers = _given_centers(params.init, params.k, encoding, run)
        else:
            size = max(_SAMPLE_ROWS, _SAMPLE_ROWS_A_SEGMENT * (params.k or params.max_k))
            sample = draw_sample(
                blocks, size / dataset.size, params.seed, encoding, run.engine.threads
            )
            centers, scores = _search(sample, dataset, params, earlier, run)
            convergence = convergence._replace(momentum=MOMENTUM)
            if size >= dataset.size:  # These are all the rows, so more steps cost next to nothing.
                convergence = convergence._replace(least_move=0.0)
                take_steps = partial(
                    lloyd.converge_here, sample, HamerlyState(sample, len(centers))
                )
    lloyd.require_distinct(len(centers), dataset.size, noun="")
    with summary.phase("steps"):
        centers, summary.counts["steps"], is_settled = take_steps(centers, convergence)
    if params.max_iter and not is_settled:
        summary.notes.append(
            f"The centres were still moving after max_iter={params.max_iter} steps."
        )
    summary.settings["k"] = len(centers)
    if earlier is not None and len(centers) < earlier.k:
        summary.notes.append(f"Only the earlier numbers below {len(centers)} can be kept.")
    with summary.phase("finish"):
        return Fit(*assign_all(blocks, centers, encoding, earlier), scores)


def _search(
    sample: Rows, dataset: Dataset, params: FitParams, earlier: Partition | None, run: Run
) -> tuple[Floats, pl.DataFrame | None]:
    run.summary.settings["seed"] = params.seed
    if params.k is not None:
        start = earlier.points_in(dataset.encoding) if earlier else None
        return search(
            sample, params.k, params.seed, start, Subspace.of(sample, params.k)
        ).centers, None
    centers, scores, reason = choose_k(sample, params.max_k, params.seed, dataset)
    run.summary.notes.append(
        f"The number of segments was chosen as {len(centers)}: {reason}. To set it, pass k=."
    )
    return centers, scores


def _given_centers(data: Data, k: int | None, encoding: Encoding, run: Run) -> Floats:
    """The points of a table of centres in the columns' own units."""
    names = [center_name(column.name) for column in encoding.columns]
    if isinstance(data, np.ndarray) and data.ndim == 2 and data.shape[1] == len(names):
        data = pl.DataFrame(data, names, orient="row")
    # A run of its own, as these rows are no customers. They are few, so they pick their engine.
    own = Run.start(data, None, 1)
    own.inputs = run.inputs
    source = open_source(data, own, {})
    columns = {}
    for column, name in zip(encoding.columns, names, strict=True):
        role = column.role
        if role is Role.FLAG and source.schema[source.resolve(column.name)] != pl.Boolean:
            role = Role.NUMBER  # The centre of a flag is a share.
        columns[column.name] = Column(name if name in source.columns else column.name, role)
    table = steps.concat(source.read(columns).collect())
    if k not in (None, len(table)):
        raise ParameterError(f"init= has {len(table):,} centres, but k={k}.\nLeave out k=.")
    return Rows.encode(table, encoding, own.engine.threads).points(np.arange(len(table)))
