"""The options that say where k-means starts, and the way from each start to the final centres."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from orework import checks
from orework.engine import Blocks
from orework.engine.run import Run
from orework.errors import ParameterError
from orework.io.read import Column, Data, Role, open_source
from orework.kernels.arrays import Floats
from orework.segments import lloyd
from orework.segments.canopy import Thresholds, find_canopies
from orework.segments.choosing import choose_k
from orework.segments.features import Encoding
from orework.segments.partition import center_name
from orework.segments.rows import Rows, Tracker
from orework.segments.sampling import Customers, draw_sample
from orework.segments.search import MOMENTUM, search
from orework.tables import steps

_SAMPLE_ROWS, _SAMPLE_ROWS_A_SEGMENT = 10_000, 200


@dataclass(frozen=True)
class Start:
    """The checked options. With neither thresholds nor centres, the start is automatic."""

    k: int | None
    max_k: int
    thresholds: Thresholds | None
    centers: "Data | None"
    seed: int

    @classmethod
    def from_options(
        cls, init: Any, k: int | None, max_k: int, t1: float | None, t2: float | None, seed: int
    ) -> "Start":
        k = None if k is None else checks.whole_number("k", k)
        max_k = checks.whole_number("max_k", max_k, least=2)
        seed = checks.whole_number("seed", seed, least=0) % 2**64
        # A path has a dot or a slash, and a bare word is meant as a method.
        is_word = isinstance(init, str) and init.strip().replace("-", "").rstrip("+").isalpha()
        method = checks.one_of("init", init, ("auto", "canopy")) if is_word else "centers"
        if method == "canopy":
            return cls(k, max_k, _thresholds(t1, t2, k), None, seed)
        if t1 is not None or t2 is not None:
            raise ParameterError('t1= and t2= are for canopies.\nPass init="canopy" too.')
        return cls(k, max_k, None, init if method == "centers" else None, seed)

    @property
    def settings(self) -> Mapping[str, Any]:
        if self.thresholds:
            return {"init": "canopy", **self.thresholds._asdict()}
        return {"init": "auto", "seed": self.seed} if self.centers is None else {"init": "given"}


class Found(NamedTuple):
    """The final centres, and the score of each k if k was chosen."""

    centers: Floats
    scores: pl.DataFrame | None


def find_centers(
    blocks: Blocks[Customers],
    count: int,
    encoding: Encoding,
    start: Start,
    pace: lloyd.Pace,
    run: Run,
) -> Found:
    """Find the start, and take Lloyd's steps from it."""
    rows, scores, summary = blocks.map(lambda block: block.rows), None, run.summary
    lloyd.require_distinct(start.k or 1, count, noun="")
    take_steps = partial(lloyd.converge_on, rows, encoding=encoding)
    with summary.phase("start"):
        if start.thresholds:
            centers = find_canopies(rows, start.thresholds, encoding, run.engine)
            if len(centers) == 1:
                summary.notes.append("There is only one canopy. For more, lower t1= and t2=.")
        elif start.centers is not None:
            centers = _given_centers(start.centers, start.k, encoding, run)
        else:
            size = max(_SAMPLE_ROWS, _SAMPLE_ROWS_A_SEGMENT * (start.k or start.max_k))
            sample = draw_sample(blocks, size / count, start.seed, encoding, run.engine.threads)
            centers, scores = _search(sample, start, run)
            pace = pace._replace(momentum=MOMENTUM)
            if size >= count:  # These are all the rows, so further steps cost next to nothing.
                pace = pace._replace(least_move=0.0)
                take_steps = partial(lloyd.converge_here, sample, Tracker(sample, len(centers)))
    lloyd.require_distinct(len(centers), count, noun="")
    with summary.phase("steps"):
        centers, summary.counts["steps"], is_settled = take_steps(centers, pace)
    if pace.max_iter and not is_settled:
        summary.notes.append(f"The centres were still moving after max_iter={pace.max_iter} steps.")
    return Found(centers, scores)


def _search(sample: Rows, start: Start, run: Run) -> Found:
    if start.k is not None:
        return Found(search(sample, start.k, start.seed).centers, None)
    centers, scores, reason = choose_k(sample, start.max_k, start.seed)
    run.summary.notes.append(
        f"The number of segments was chosen as {len(centers)}: {reason}. To set it, pass k=."
    )
    return Found(centers, scores)


def _thresholds(t1: float | None, t2: float | None, k: int | None) -> Thresholds:
    if t1 is None or t2 is None:
        raise ParameterError('init="canopy" needs two distances.\nPass both t1= and t2=.')
    if k is not None:
        raise ParameterError("The canopies decide the number of segments.\nLeave out k=.")
    loose, tight = checks.number("t1", t1), checks.number("t2", t2)
    if not 0 < tight <= loose < math.inf:
        raise ParameterError(
            f"t2 is a distance above 0 and no larger than t1, but got t1={t1} and t2={t2}."
        )
    return Thresholds(loose, tight)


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
