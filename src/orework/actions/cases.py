"""Reads a decision table: which columns, their values, and the rows as bitsets."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import polars as pl

from orework.actions import survey
from orework.actions.attributes import Attribute, Attributes
from orework.actions.cells import Block, sharing
from orework.actions.reading import read_telling
from orework.checks import as_list
from orework.engine import Blocks, Threads
from orework.engine.run import Run
from orework.errors import InputError, ParameterError
from orework.io.read import Data, Source, open_source
from orework.kernels.arrays import Codes, Flags, Ints
from orework.lattice import bitmaps
from orework.lattice.bitmaps import Bitmaps
from orework.lattice.database import ranks_of

Names: TypeAlias = str | Iterable[str]
Bins: TypeAlias = Mapping[str, float | Iterable[float]]


class Choice(NamedTuple):
    """The columns as the user named them. `stable=None` is every column that has no other use."""

    target: str
    stable: Names | None
    flexible: Names
    categorical: Names
    bins: Bins | None


@dataclass(frozen=True)
class Cases:
    """The rows that have a decision.

    Attributes:
        blocks: Their cells.
        attributes: The stable attributes, the flexible ones, and the target.
        most_rows: For each item, a number that its rows do not exceed. Exact for the target's.
        row_count: The number of rows.
    """

    blocks: Blocks[Block]
    attributes: Attributes
    most_rows: Ints
    row_count: int

    def with_outcome(self, undesired: object, desired: object) -> "Cases":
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


def read_cases(data: Data, choice: Choice, run: Run, reading: Mapping[str, Any]) -> Cases:
    """Read the chosen columns, and settle which values each has."""
    source = open_source(data, run, reading)
    names, flexible = _resolve(source, choice)
    categorical = _among(source, "categorical", as_list(choice.categorical), names)
    edges = _edges(source, choice.bins or {}, names[:-1], categorical)
    blocks = read_telling(source, names, numbers=edges, texts=[*categorical, names[-1]])
    blocks = blocks.map(Block.with_decisions).persist()

    def merge(parts: list[list[survey.Survey]]) -> list[survey.Survey]:
        return list(map(survey.merge, names, zip(*parts, strict=True)))

    threads = run.engine.threads
    surveys = blocks.map(
        lambda block: sharing(threads, block.row_count).map(survey.survey, block.columns)
    ).reduce(merge)
    assert isinstance(surveys[-1], Counter)
    row_count = surveys[-1].total()
    note_decisions(run, names[-1], row_count)
    members, most_rows = [], []
    for name, found in zip(names, surveys, strict=True):
        if isinstance(found, Counter):
            attribute, counts = survey.describe_text(name, found, may_be_id=name not in categorical)
        else:
            attribute = survey.describe_numbers(name, found, edges.get(name))
            counts = np.full(len(attribute.values), row_count)
        members.append(replace(attribute, is_flexible=name in flexible))
        most_rows += [counts, np.zeros(1, np.int64)]
    _note_ranges(run, [each for each in members if each.name not in edges])
    return Cases(blocks, Attributes(members), np.concatenate(most_rows), row_count)


def note_decisions(run: Run, target: str, row_count: int) -> None:
    """Count the rows that were read but have no decision. Some must be left."""
    if not row_count:
        raise InputError(f"Column {target!r} is blank in every row.\nName another target.")
    summary = run.summary
    summary.leave_out({f"missing {target}": summary.rows_kept - row_count})
    summary.counts["rows"] = row_count


def _resolve(source: Source, choice: Choice) -> tuple[list[str], list[str]]:
    """The columns in the order of the attributes, and those that are flexible."""
    target = source.resolve(choice.target)
    flexible = list(dict.fromkeys(map(source.resolve, as_list(choice.flexible))))
    if choice.stable is None:
        stable = [name for name in source.columns if name != target and name not in flexible]
    else:
        stable = list(dict.fromkeys(map(source.resolve, as_list(choice.stable))))
    for name in stable:
        if name in flexible:
            raise ParameterError(
                f"Column {name!r} is named in both stable= and flexible=.\n"
                "Keep it in flexible= if it can be changed, or else in stable=."
            )
    if target in stable or target in flexible:
        raise ParameterError(
            f"Column {target!r} is the target, so it cannot be an attribute too.\nLeave it out."
        )
    if not stable and not flexible:
        raise ParameterError(f"There is no column to test beside the target, {target!r}.")
    return [*stable, *flexible, target], flexible


def _among(source: Source, option: str, given: Iterable[str], names: Sequence[str]) -> list[str]:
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
    if not isinstance(bins, Mapping):
        raise ParameterError(f"bins is a mapping from columns to their edges, but got {bins!r}.")
    edges = {}
    for name, given in zip(_among(source, "bins", bins, names), bins.values(), strict=True):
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
