"""Segments that were found, and segments that were predicted."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from os import PathLike
from threading import Lock
from typing import TYPE_CHECKING, Self, Unpack

import numpy as np
import polars as pl

from orework import checks
from orework.engine import EngineChoice
from orework.engine.run import Run
from orework.errors import InputError, ParameterError
from orework.io import write
from orework.io.params import Reading
from orework.io.read import Column, Data, Role, Source, open_source
from orework.plain_text import counted
from orework.public import public
from orework.results.models import Contents, Model, SavedModel
from orework.results.result import Result
from orework.segments.dataset import ids
from orework.segments.dataset.customers import read_encoded
from orework.segments.dataset.ids import ID
from orework.segments.dataset.rows import Rows
from orework.segments.model import storing
from orework.segments.model.partition import Partition
from orework.segments.params import Names, PredictParams, ProfileParams
from orework.segments.result import exports, profiles
from orework.segments.result.descriptions import describe
from orework.segments.result.profiles import KEY, SEGMENT, Profile, Subject
from orework.tables import display, steps
from orework.tables.steps import Tables

if TYPE_CHECKING:
    from orework.reports.story import Story

_SHOWN = 20
# Not an attribute, so that a result can be pickled.
_adding_profile = Lock()


class Predictions(Result):
    """New customers: `id`, `segment`, `distance`, and the segment's `description` and profile."""

    @property
    def headline(self) -> str:
        return f"The segments of {counted(len(self), 'customer')}."

    def preview(self, rows: int = 10) -> pl.DataFrame:
        return super().preview(rows)["id", "segment", "distance", "description"]

    def _story(self, *, show_customers: bool = False) -> "Story":
        from orework.segments.charts import stories

        return stories.of_predictions(self, show_customers)


class Segments(Result, Model):
    """Customers in segments, which are numbered from 0 by falling size.

    `.table` has `id`, `segment` and `distance` (from the segment's centre), in input order.

    Attributes:
        scores: If k was chosen, the `inertia`, `explained` share and `silhouette` of each `k`.
    """

    KIND = "segments"
    has_graph = True

    def __init__(
        self,
        partition: Partition,
        members: Tables,
        id_column: tuple[str | None, pl.DataType],
        scores: pl.DataFrame | None,
        source: Source | None,
        run: Run,
    ) -> None:
        self._id, id_type = id_column
        schema = pl.Schema({"id": id_type, "segment": pl.Int64(), "distance": pl.Float64()})
        super().__init__(members, schema, int(partition.sizes.sum()), run)
        self.scores, self._partition, self._source = scores, partition, source
        self._profiled = pl.DataFrame({"segment": range(self.k)})

    @property
    def k(self) -> int:
        """The number of segments."""
        return len(self._partition.points)

    @property
    def inertia(self) -> float:
        """The sum of the squared distances."""
        return float(self._partition.errors.sum())

    @cached_property
    def centers(self) -> pl.DataFrame:
        """`segment` and the columns in their own units. A category shows its commonest level."""
        return self._partition.centers()

    @cached_property
    def shares(self) -> pl.DataFrame:
        """The centres' categories in full: `segment`, `column`, `level` and `share`."""
        return self._partition.shares()

    @property
    def segments(self) -> pl.DataFrame:
        """`segment`, `size`, `share`, `radius`, `description`, and all that was profiled so far."""
        return pl.concat([self._overview, self._profiled[:, 1:]], how="horizontal_extend")

    @cached_property
    def _overview(self) -> pl.DataFrame:
        partition = self._partition
        sizes, errors = partition.sizes[partition.order], partition.errors[partition.order]
        figures = {"size": sizes, "share": sizes / len(self), "radius": np.sqrt(errors / sizes)}
        return pl.DataFrame(
            {"segment": range(self.k), **figures, "description": describe(partition)}
        )

    @property
    def headline(self) -> str:
        return f"{counted(len(self), 'customer')} in {counted(self.k, 'segment')}."

    def preview(self, rows: int = 10) -> pl.DataFrame:
        """The largest segments."""
        return self._overview["segment", "size", "share", "description"].head(rows)

    def preview_profile(self, rows: int = 10) -> pl.DataFrame:
        """The means and the commonest texts of all that was profiled. Empty if nothing was."""
        shown = profiles.main_figures(self._profiled.head(rows), ["segment"])
        return shown if shown.width > 1 else shown.clear()

    def __repr__(self) -> str:
        return display.as_text(self.headline, self.preview(_SHOWN), self.k)

    @public(ProfileParams)
    def profile(
        self,
        data: "Data | None" = None,
        *,
        columns: Names = None,
        on: str | None = None,
        key: str | None = None,
        categories: Names = None,
        prefix: str = "",
        **reading: Unpack[Reading],
    ) -> Profile:
        """Sum up columns of the customer table, or of a related table, for each segment.

        The figures also join `.segments`, and are saved with the model and given by `predict`.

        Args:
            data: A related table, such as quotes. Leave it out for the customer table.

        Examples:
            >>> from orework import find_segments
            >>> found = find_segments({"id": [1, 2, 3], "claims": [0, 1, 9]}, k=2)
            >>> quotes = {"id": [1, 1, 2], "premium": [100, 200, 600]}
            >>> found.profile(quotes).table["segment", "customers", "premium_mean"].rows()
            [(0, 2, 300.0), (1, 0, None)]
        """
        run = Run.start(data, self._run.engine, None)
        wanted = checks.as_list(columns), checks.as_list(categories)
        with run.summary.phase("profile"):
            if data is None:
                if on or key or any(value is not None for value in reading.values()):
                    raise ParameterError(
                        "on=, key= and the options for reading need a related table."
                    )
                subject = Subject.of(self._customers(run), *wanted, self._id)
                tables = self._assigned(subject.columns, run)
            else:
                subject, tables = self._related(open_source(data, run, reading), wanted, on, key)
            profile = profiles.summarise(tables, subject, self.k, prefix, run)
        if data is None and not profile.table["rows"].equals(self._overview["size"]):
            raise InputError(
                "The customer table has changed since it was segmented.\nSegment it again."
            )
        self._run.inputs += run.inputs
        run.inputs = self._run.inputs
        with _adding_profile:
            figures = profile.table.get_columns()[len(profiles.HEAD) :]
            self._profiled = self._profiled.with_columns(figures)
        return profile

    def _related(
        self, source: Source, wanted: tuple[list[str], list[str]], on: str | None, key: str | None
    ) -> tuple[Subject, Tables]:
        run = source.run
        if key is not None and key != self._id:
            # Its own run, as the customers' rows are not among those that the profile reads.
            members = self._assigned({KEY: Column(key, Role.ID)}, Run(run.engine))
        elif self._id is None:
            raise ParameterError("The customers have no id.\nName the column to match with key=.")
        else:
            members = self._tables.map(
                lambda table: table["id", "segment"].rename({"id": KEY, "segment": SEGMENT})
            )
        on = source.resolve(on or key or self._id)
        subject = Subject.of(source, *wanted, on)
        related = source.read({KEY: Column(on, Role.ID), **subject.columns})
        is_shared = key not in (None, self._id)
        return subject, profiles.attach(related, members, run.engine, is_key_shared=is_shared)

    def _customers(self, run: Run) -> Source:
        if self._source is None:
            raise ParameterError(
                "A saved model does not hold the customer table.\nPass it as a related table."
            )
        return replace(self._source, run=run)

    def _assigned(self, columns: Mapping[str, Column], run: Run) -> Tables:
        """Columns of the customer table, read again, with `SEGMENT`.

        Rows find their segment by their values, so the source need not keep its order.
        """
        partition, threads = self._partition, run.engine.threads

        def assign(table: pl.DataFrame) -> pl.DataFrame:
            labels = (
                Rows.encode(table, partition.encoding, threads).nearest(partition.points).labels
            )
            return table.select(*columns, pl.Series(SEGMENT, partition.numbers.take(labels)))

        key = {ID: Column(self._id, Role.ID)} if self._id else {}  # A blank leaves its row out.
        tables = read_encoded(self._customers(run), partition.encoding, {**columns, **key})
        return tables.map(assign)

    @public(PredictParams)
    def predict(
        self,
        data: Data,
        *,
        id: str | None = None,
        engine: EngineChoice = None,
        threads: int | None = None,
        **reading: Unpack[Reading],
    ) -> Predictions:
        """The segment of each new customer, with that segment's description and profile.

        Args:
            data: Customers with the columns that the segments were found from.

        Examples:
            >>> from orework import find_segments
            >>> found = find_segments({"spend": [1, 2, 3, 50, 60]}, k=2)
            >>> found.predict({"spend": [70]}).table["segment", "description"].rows()
            [(1, 'high spend (55)')]
        """
        run = self._run.follow_up(data, engine, threads)
        partition, workers = self._partition, run.engine.threads
        with run.summary.phase("read"):
            source = open_source(data, run, reading)
            id = id or ids.find_again(self._id, source)
            tables = read_encoded(
                source, partition.encoding, {ID: Column(id, Role.ID)} if id else {}
            )
            count = run.summary.rows_kept
            if id:
                ids.require_unique(tables, id, count, run.engine)
            else:
                tables = steps.number_rows(tables, ID)
        about = self.segments.get_columns()[4:]

        def assign(table: pl.DataFrame) -> pl.DataFrame:
            members = partition.assign(table[ID], Rows.encode(table, partition.encoding, workers))
            rows = members["segment"].cast(pl.get_index_type())
            return members.hstack(workers.map(lambda cells: cells.gather(rows), about))

        with run.summary.phase("predict"):
            predicted = tables.map(assign).persist()
            return Predictions(predicted, steps.schema_of(predicted), count, run)

    apply = predict

    def dump(self, path: str | PathLike[str] | None = None, *, members: int | None = 10) -> str:
        """A text on every segment: its size, centre, profile and members.

        Args:
            path: A file to save it in too.
            members: How many of each segment's members to list, the nearest first. None for all.
        """
        if members is None:
            listed = self.table.sort("distance", "id")
        else:
            count = checks.whole_number("members", members, least=0)
            listed = exports.nearest_members(self._tables, count)
        text = exports.dump_text(self._partition, self.segments, listed)
        if path is not None:
            write.write_text(text, write.check_file(path, self._run.inputs))
        return text

    def write_files(self, folder: str | PathLike[str], *, overwrite: bool = False) -> None:
        """Write CSV files of all members, centres and segments, and two for each segment.

        Args:
            folder: Its path or URL. It appears whole or not at all.
            overwrite: Replace a folder that was written this way before.
        """
        with self.summary.phase("write"):
            place = exports.check_folder(folder, self._run.inputs, overwrite)
            exports.write_folder(self._tables, self.centers, self.segments, place)

    def _story(self, *, show_customers: bool = False) -> "Story":
        from orework.segments.charts import stories

        return stories.of_segments(self)

    def _graph(self) -> tuple[pl.DataFrame, pl.DataFrame]:
        return exports.stars(self.table, self._overview)

    def _contents(self) -> Contents:
        values = {"id": self._id, **storing.encoding_values(self._partition.encoding)}
        tables: dict[str, pl.DataFrame | Tables] = {
            "centers": storing.centers_table(self._partition),
            "profile": self._profiled,
            "members": self._tables,
            "ids": self._schema.to_frame(),
        }
        return Contents(values, tables | ({} if self.scores is None else {"scores": self.scores}))

    @classmethod
    def _restore(cls, saved: SavedModel, run: Run) -> Self:
        partition = storing.restore_partition(saved)
        members, id_type = storing.restore_members(saved, len(partition.points), run.engine)
        id_column = saved.value("id", str | None), id_type
        scores = saved.table("scores") if "scores" in saved.manifest["tables"] else None
        segments = cls(partition, members, id_column, scores, None, run)
        segments._profiled = storing.restore_profile(saved, segments.k)
        return segments
