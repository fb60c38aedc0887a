"""`orework segments`"""

import sys
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import PurePosixPath
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

import orework
from orework.cli import terminal
from orework.cli.commands.recipe_job import RecipeJob
from orework.cli.job import GraphJob, ModelJob
from orework.cli.shared_options import list_option, pairs
from orework.errors import ParameterError

if TYPE_CHECKING:
    from orework import Segments
    from orework.results.result import Result


_distance = partial(Option, rich_help_panel="Distance")
_start = partial(Option, rich_help_panel="Start and steps")
_profile = partial(Option, rich_help_panel="Profile")
_output = partial(Option, rich_help_panel="Output")
_Names = list[str] | None
_SHOWN = 30


@dataclass(frozen=True)
class SegmentOptions:
    """Keyword arguments of `find_segments`. None leaves an option at its default."""

    id: Annotated[
        str | None, Option(metavar="COLUMN", help="The column that identifies a customer.")
    ] = None
    columns: Annotated[
        _Names, list_option("The columns to use. By default all but ids, constants and free text.")
    ] = None
    k: Annotated[
        int | None, Option("--k", "-k", metavar="N", help="The number of segments, or else chosen.")
    ] = None
    max_k: Annotated[
        int | None, Option(metavar="N", help="The most segments to choose. By default 10.")
    ] = None
    weights: Annotated[
        _Names,
        _distance("--weight", metavar="COLUMN[:LEVEL]=W", help="A weight; repeat for more."),
    ] = None
    scale: Annotated[
        str | None, _distance(metavar="NAME", help="standard (default), robust or none.")
    ] = None
    log: Annotated[_Names, list_option("Use the logarithm of these.", "Distance")] = None
    categories: Annotated[_Names, list_option("Numbers that are categories.", "Distance")] = None
    init: Annotated[
        str | None, _start(metavar="START", help="auto (default), canopy, or a file of centres.")
    ] = None
    t1: Annotated[float | None, _start(metavar="D", help="Join each canopy nearer than this.")] = (
        None
    )
    t2: Annotated[
        float | None, _start(metavar="D", help="Found a canopy if none is this near.")
    ] = None
    max_iter: Annotated[int | None, _start(metavar="N", help="The most steps. By default 300.")] = (
        None
    )
    tol: Annotated[
        float | None,
        _start(metavar="SHARE", help="Stop once centres move less. By default 0.0001."),
    ] = None
    seed: Annotated[int | None, _start(metavar="N", help="Decides the automatic start.")] = None

    def given(self) -> dict[str, Any]:
        """The options that were given, as the Python call takes them."""
        given = {name: value for name, value in asdict(self).items() if value is not None}
        if self.weights:
            given["weights"] = {
                name: _weight(name, text) for name, text in pairs("weights", self.weights).items()
            }
        return given


@dataclass(frozen=True)
class ProfileOptions:
    """What to profile."""

    profile: Annotated[_Names, list_option("The customers' columns to sum up.", "Profile")] = None
    related: Annotated[
        _Names,
        _profile(metavar="TABLE", help="A table to sum up, such as quotes; repeat for more."),
    ] = None
    on: Annotated[
        str | None, _profile(metavar="COLUMN", help="Its column that names the customer.")
    ] = None
    key: Annotated[
        str | None,
        _profile(metavar="COLUMN", help="The customers' column to match, if not the id."),
    ] = None

    def add_to(self, found: "Segments") -> None:
        from orework.io.columns import name_columns

        if self.profile:
            found.profile(columns=self.profile)
        tables = self.related or []
        # Under one prefix, the figures of a later table would replace those of an earlier.
        names = name_columns(PurePosixPath(table).name.partition(".")[0] for table in tables)
        for table, name in zip(tables, names, strict=True):
            profile = found.profile(table, on=self.on, key=self.key, prefix=f"{name}.")
            found.summary.notes.append(f"{name}: {profile.headline}")


@dataclass(frozen=True, kw_only=True)
class SegmentsJob(RecipeJob, GraphJob, ModelJob):
    """A job that can also write the segments as text, and as a folder of files."""

    dump: Annotated[
        str | None, _output(metavar="FILE", help="Save each segment's centre and profile as text.")
    ] = None
    files: Annotated[
        str | None,
        _output(metavar="DIR", help="Save members, centres and profiles, also for each segment."),
    ] = None

    def _check_outputs(self) -> None:
        from orework.io import write
        from orework.segments.exports import check_folder

        super()._check_outputs()
        if self.dump is not None:
            write.check_file(self.dump, self._inputs)
        if self.files is not None:
            check_folder(self.files, self._inputs, self.overwrite)

    @property
    def _outputs(self) -> list[str | None]:
        return [*super()._outputs, self.dump, self.files, *self._recipe_outputs]

    def _save(self, result: "Result") -> None:
        assert isinstance(result, orework.Segments)
        if self.dump is not None:
            result.dump(self.dump)
        if self.files is not None:
            result.write_files(self.files, overwrite=self.overwrite)
        super()._save(result)

    def _show(self, result: "Result") -> None:
        """The segments for a person, wherever their members go."""
        from orework.tables.display import extent, terminal_table

        assert isinstance(result, orework.Segments)
        is_for_person = self.output is None and sys.stdout.isatty()
        if is_for_person or not self.quiet:
            console = terminal.console(stderr=not is_for_person)
            terminal.show_headline(result, stderr=not is_for_person)
            for table in filter(len, [result.preview(_SHOWN), result.preview_profile(_SHOWN)]):
                console.print("", terminal_table(table))
            advice = "To save each customer's segment, pass -o FILE." * is_for_person
            if remark := f"{extent(min(_SHOWN, result.k), result.k)} {advice}".strip():
                console.print("", remark, sep="\n", style="dim")
        if self.output is None and not is_for_person:
            terminal.stream_rows(result)


def segments(*, options: SegmentOptions, profiles: ProfileOptions, job: SegmentsJob) -> None:
    """Divide customers into segments of those who are alike.

    Example:
        orework segments customers.csv --id customer --weight turnover=2 --files segments
    """
    if (profiles.on or profiles.key) and not profiles.related:
        raise ParameterError("--on and --key are for a related table.\nName it with --related.")

    def find_and_profile(data: str, **shared: Any) -> "Segments":
        found = job.find_segments(data, **options.given(), **shared)
        profiles.add_to(found)
        return found

    found = job.mine(find_and_profile)
    job.report(found, found.scores)


def _weight(name: str, text: str) -> float:
    try:
        return float(text)
    except ValueError:
        raise ParameterError(f"The weight of {name!r} is a number, but got {text!r}.") from None
