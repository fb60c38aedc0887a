"""Reads a decision table: which columns, their values, and the rows as bitsets."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from orework.actions.dataset import statistics
from orework.actions.dataset.attributes import Attribute, Attributes
from orework.actions.dataset.cells import Block, threads_for
from orework.actions.dataset.reading import read_inferring
from orework.actions.params import Bins, ColumnParams, Names
from orework.checks import as_list
from orework.engine import Blocks, Threads
from orework.engine.run import Run
from orework.errors import InputError, ParameterError
from orework.io.read import Source
from orework.kernels.arrays import Codes, Flags, Ints
from orework.lattice import bitmaps
from orework.lattice.bitmaps import Bitmaps
from orework.lattice.database import ranks_of


@dataclass(frozen=True)
class DecisionTable:
    """The rows that have a decision.

    Attributes:
        blocks: Their cells.
        attributes: The controls, the stable attributes, the flexible ones, and the target.
        most_rows: For each item, a number that its rows do not exceed. Exact for the target's,
            and 0 for a control's, so that no rule tests it.
        row_count: The number of rows.
    """

    blocks: Blocks[Block]
    attributes: Attributes
    most_rows: Ints
    row_count: int

    def with_outcome(self, undesired: object, desired: object) -> "DecisionTable":
        """The same rows in three classes: undesired, desired, and any other."""
        *tested, target = self.attributes.members
        outcome, first = target.as_outcome(undesired, desired), self.attributes.firsts[-2]
        counts = [self.most_rows[first + target.values.index(each)] for each in outcome.values[:2]]
        most_rows = np.append(self.most_rows[:first], [*counts, self.row_count - sum(counts), 0])
        return replace(self, attributes=Attributes([*tested, outcome]), most_rows=most_rows)

    def places(self, min_count: int) -> Codes:
        """The bitset for each item that can reach this count, and for each class."""
        return places_of(self.attributes, self.most_rows >= min_count)

    def bitmaps(self, min_count: int, threads: Threads) -> Bitmaps:
        """The rows, for a search at this count or above."""
        attributes, places = self.attributes, self.places(min_count)
        blocks = self.blocks.map(lambda block: to_bitsets(block, attributes, places, threads))
        return to_bitmaps(blocks, attributes, places)


def places_of(attributes: Attributes, is_wanted: Flags) -> Codes:
    """The bitset for each of these items, and for each class."""
    codes = np.union1d(np.flatnonzero(is_wanted), attributes.classes).astype(np.uint32)
    return ranks_of(codes, attributes.item_count)


def to_bitsets(block: Block, attributes: Attributes, places: Codes, threads: Threads) -> Ints:
    """One block of `Bitmaps`."""
    return bitmaps.from_columns(attributes.to_columns(block, threads), places, threads)


def to_bitmaps(blocks: Blocks[Ints], attributes: Attributes, places: Codes) -> Bitmaps:
    """The blocks that `to_bitsets` gave, with their items counted."""
    return Bitmaps.counted(blocks, places, attributes.classes, len(attributes.members))


def read_decision_table(
    source: Source, params: ColumnParams, control: Names | None = None
) -> DecisionTable:
    """Read the chosen columns, and settle which values each has."""
    run, (names, flexible) = source.run, _resolve(source, params)
    # A column that rules test is held equal anyway.
    controls = [name for name in _distinct(source, control) if name not in names[:-1]]
    _refuse_target(names[-1], controls)
    names = controls + names
    categorical = resolve_among(source, "categorical", as_list(params.categorical), names)
    edges = _edges(source, params.bins or {}, names[:-1], categorical)
    blocks = read_inferring(source, names, numbers=edges, texts=[*categorical, names[-1]])
    blocks = blocks.map(Block.with_decisions).persist()

    def merge(parts: list[list[statistics.Statistics]]) -> list[statistics.Statistics]:
        return list(map(statistics.merge, names, zip(*parts, strict=True)))

    threads = run.engine.threads
    columns = blocks.map(
        lambda block: threads_for(threads, block.row_count).map(statistics.summarize, block.columns)
    ).reduce(merge)
    assert isinstance(columns[-1], Counter)
    row_count = columns[-1].total()
    note_decisions(run, names[-1], row_count)
    members, most_rows = [], []
    for name, found in zip(names, columns, strict=True):
        if isinstance(found, Counter):
            attribute, counts = statistics.describe_text(
                name, found, may_be_id=name not in categorical
            )
        else:
            attribute = statistics.describe_numbers(name, found, edges.get(name))
            counts = np.full(len(attribute.values), row_count)
        members.append(replace(attribute, is_flexible=name in flexible))
        most_rows += [counts * (name not in controls), np.zeros(1, np.int64)]
    _note_ranges(run, [each for each in members if each.name not in (*edges, *controls)])
    return DecisionTable(blocks, Attributes(members), np.concatenate(most_rows), row_count)


def note_decisions(run: Run, target: str, row_count: int) -> None:
    """Count the rows that were read but have no decision. Some must be left."""
    if not row_count:
        raise InputError(f"Column {target!r} is blank in every row.\nName another target.")
    summary = run.summary
    summary.leave_out({f"missing {target}": summary.rows_kept - row_count})
    summary.counts["rows"] = row_count


def _resolve(source: Source, params: ColumnParams) -> tuple[list[str], list[str]]:
    """The columns in the order of the attributes, and those that are flexible."""
    target, given = source.resolve(params.target), params.present()
    stable = _distinct(source, given.get("stable", given.get("columns")))
    flexible = _distinct(source, given.get("flexible"))
    if not flexible and "columns" not in given:
        stable = [name for name in source.columns if name != target]
    for name in stable:
        if name in flexible:
            raise ParameterError(
                f"Column {name!r} is named in both stable= and flexible=.\n"
                "Keep it in flexible= if it can be changed, or else in stable=."
            )
    _refuse_target(target, stable + flexible)
    if not stable and not flexible:
        raise ParameterError(f"There is no column to test beside the target, {target!r}.")
    return [*stable, *flexible, target], flexible


def _distinct(source: Source, names: Names | None) -> list[str]:
    return list(dict.fromkeys(map(source.resolve, as_list(names))))


def _refuse_target(target: str, names: Sequence[str]) -> None:
    if target in names:
        raise ParameterError(
            f"Column {target!r} is the target, so it cannot be an attribute too.\nLeave it out."
        )


def resolve_among(
    source: Source, option: str, given: Iterable[str], names: Sequence[str]
) -> list[str]:
    """The columns that an option names, which must be among these."""
    resolved = [source.resolve(name) for name in given]
    for name in resolved:
        if name not in names:
            raise ParameterError(
                f"{option}= names column {name!r}, which is not an attribute.\n"
                "Add it to the attributes, or leave it out."
            )
    return resolved


def _edges(
    source: Source, bins: Bins, names: Sequence[str], categorical: Sequence[str]
) -> dict[str, list[float]]:
    edges = {}
    for name, given in zip(resolve_among(source, "bins", bins, names), bins.values(), strict=True):
        if name in categorical:
            raise ParameterError(f"Column {name!r} is in both bins= and categorical=.\nKeep one.")
        texts = pl.Series([str(edge).strip() for edge in as_list(given)], dtype=pl.String)
        points = texts.cast(pl.Float64, strict=False).to_numpy()
        if not len(points) or not np.isfinite(points).all() or (np.diff(points) <= 0).any():
            raise ParameterError(
                f"bins= takes edges that are ascending numbers, but got {given!r} for {name!r}."
            )
        edges[name] = points.tolist()
    return edges


def _note_ranges(run: Run, chosen: Sequence[Attribute]) -> None:
    for attribute in chosen:
        if attribute.kind == "ranges":
            run.summary.notes.append(
                f"{attribute.name!r} was cut into ranges: {', '.join(attribute.values)}."
                " To set the edges, pass bins=."
            )
