"""`Segments`: the result of `find_segments`, which is also its model."""

from collections.abc import Sequence
from os import PathLike
from threading import Lock
from typing import TYPE_CHECKING, Self, Unpack

import polars as pl

from orework import checks
from orework.engine import EngineChoice, moved
from orework.engine.run import Run
from orework.errors import ParameterError
from orework.io import write
from orework.io.params import Reading
from orework.io.read import Data, Source, open_source
from orework.kernels.arrays import Floats
from orework.orders.dataset import Orders
from orework.public import public
from orework.results.models import Contents, Model, SavedModel
from orework.segments.model import storing
from orework.segments.params import Day, Names, PredictParams, ProfileParams
from orework.segments.result import exports, profiles
from orework.segments.result.figures import SegmentFigures
from orework.segments.result.members import Averages
from orework.segments.result.moves import Moves, find_moves
from orework.segments.result.predictions import (
    Predictions,
    assign_new,
    distances_from_centers,
    with_segment_columns,
)
from orework.segments.result.profiles import Profile
from orework.segments.result.profiling import Profiler
from orework.segments.result.purchases import Purchases
from orework.tables.steps import Tables

if TYPE_CHECKING:
    from orework.reports.story import Story

# Not an attribute, so that a result can be pickled.
_adding_profile = Lock()


class Segments(SegmentFigures, Model):
    """Customers in segments, which are numbered from 0 by falling size.

    `.table` has `id`, `segment` and `distance` (from the segment's centre), in input order. From
    order lines it is in the order of the ids, and also has the segment's `name`, the customer's
    `recency`, `frequency`, `spend` and `tenure`, and `recency_score`, `frequency_score` and
    `spend_score`.

    Attributes:
        scores: If k was chosen, the `inertia`, `explained` share and `silhouette` of each `k`.
    """

    KIND = "segments"
    has_graph = True
    # The moves that its page shows too.
    _moves: Moves | None = None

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
        params = ProfileParams.of(locals())
        own_id = "customer" if self._purchases else self._id
        profiler = Profiler(self._origin, self._tables, self._source, own_id)
        with run.summary.phase("profile"):
            if data is not None:
                profile = profiler.of_related(open_source(data, run, reading), params)
            elif on or key or any(value is not None for value in reading.values()):
                raise ParameterError("on=, key= and the options for reading need a related table.")
            else:
                profile = profiler.of_customers(params, run)
        self._run.inputs += run.inputs
        run.inputs = self._run.inputs
        with _adding_profile:
            figures = profile.table.get_columns()[len(profiles.HEAD) :]
            self._profiled = self._profiled.with_columns(figures)
        return profile

    @public(PredictParams)
    def predict(
        self,
        data: "Data | Orders",
        *,
        id: str | None = None,
        customer: str | None = None,
        basket: str | Sequence[str] | None = None,
        time: str | None = None,
        quantity: str | None = None,
        price: str | None = None,
        amount: str | None = None,
        as_of: Day = None,
        engine: EngineChoice = None,
        threads: int | None = None,
        **reading: Unpack[Reading],
    ) -> Predictions:
        """The segment of each new customer, with that segment's description and profile.

        Args:
            data: Customers with the columns that the segments were found from, or order lines if
                they were found from such.

        Examples:
            >>> from orework import find_segments
            >>> found = find_segments({"spend": [1, 2, 3, 50, 60]}, k=2)
            >>> found.predict({"spend": [70]}).table["segment", "description"].rows()
            [(1, 'high spend (55)')]
        """
        params = PredictParams.of(locals())
        opened: Source | Orders
        if isinstance(data, Orders):
            opened = data.for_call({**params.present(), **reading, "as_of": None}, engine, threads)
            opened.run.inputs += self._run.inputs
        else:
            opened = open_source(data, self._run.follow_up(data, engine, threads), reading)
        run, rfm = opened.run, self._purchases.rfm if self._purchases else None
        with run.summary.phase("read"):
            members, origin = assign_new(opened, params, self._origin, rfm)
        about = [self._overview["description"], *self._profiled[:, 1:]]
        with run.summary.phase("predict"):
            return Predictions(with_segment_columns(members, about, run), origin, run)

    apply = predict

    def moves(self, earlier: "Segments | Predictions") -> Moves:
        """Who moved from which of the earlier segments to which of these.

        Args:
            earlier: The segments of the same customers at an earlier date: another fit, or what
                `predict` gave for that date. A fit is matched by its centres, whatever its numbers.

        Examples:
            >>> from orework import find_segments
            >>> then = find_segments({"id": [1, 2, 3], "spend": [1, 2, 50]}, k=2)
            >>> now = find_segments({"id": [1, 2, 3], "spend": [1, 60, 50]}, k=2)
            >>> now.moves(then).table["status"].to_list()
            ['stayed', 'moved', 'stayed']
        """
        if not isinstance(earlier, Segments | Predictions):
            raise ParameterError(
                f"moves takes earlier segments, but got a {type(earlier).__name__}.\n"
                "Pass what find_segments, predict or load returned."
            )
        run = self._run.follow_up(None, None, None)
        run.inputs += earlier._run.inputs
        run.summary.rows_read = size = len(earlier) + len(self)
        with run.summary.phase("compare"):
            before = moved(earlier._tables, earlier._run.engine, run.engine)
            return find_moves(before, earlier._origin, self._tables, self._origin, size, run)

    def _distances(self, data: pl.DataFrame) -> Floats:
        """For each row of a table, its distance from each segment's centre."""
        source = open_source(data, self._run.follow_up(data, None, None), {})
        return distances_from_centers(source, self._partition)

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
        about = self.segments.drop(self._stability.columns)
        text = exports.dump_text(self._partition.encoding, self._averages, about, listed)
        text += self.verdict and f"\n{self.verdict}\n"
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
        values: dict[str, object] = {"id": self._id}
        values |= storing.encoding_values(self._partition.encoding)
        tables: dict[str, pl.DataFrame | Tables] = {
            "centers": storing.centers_table(self._partition),
            "profile": self._profiled,
            "members": self._tables,
            "ids": self._schema.to_frame(),
        }
        optional = {"scores": self.scores, "stability": self._stability if self.verdict else None}
        if (averages := self._averages).is_plain:
            optional["averages"] = pl.DataFrame(
                {"means": averages.means, "typical": averages.typical}
            )
        if purchases := self._purchases:
            values["orders"] = purchases.rfm.to_values()
            optional |= {"purchases": purchases.figures, "products": purchases.products}
        return Contents(values, tables | {name: x for name, x in optional.items() if x is not None})

    @classmethod
    def _restore(cls, saved: SavedModel, run: Run) -> Self:
        partition = storing.restore_partition(saved)
        k, parts = partition.k, saved.manifest["tables"]
        members, schema = storing.restore_members(saved, k, run.engine)
        scores = saved.table("scores") if "scores" in parts else None
        purchases = Purchases.restore(saved, partition) if "purchases" in parts else None
        id_name = saved.value("id", str | None)
        segments = cls(partition, members, schema, id_name, scores, run, purchases=purchases)
        segments._profiled = storing.restore_profile(saved, k)
        if "averages" in parts:
            segments._averages = Averages(*storing.restore_averages(saved, partition))
        if "stability" in parts:
            types = {"stability": pl.Float64, "is_distinct": pl.Boolean}
            segments._stability = storing.restore_figures(saved, "stability", types, k)
        return segments
