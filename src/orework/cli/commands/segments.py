"""`orework segments`"""

import sys
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import PurePosixPath
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

import orework
from orework.cli import terminal
from orework.cli.flags import Flags, Given
from orework.cli.job import GraphJob, ModelJob
from orework.errors import InputError, ParameterError
from orework.orders.params import OrderParams
from orework.params import NAMES, Kind, Params, option
from orework.segments.params import ColumnParams, DayParams, FitParams, ProfileParams

if TYPE_CHECKING:
    from orework import Segments
    from orework.recipes.recipe import Recipe
    from orework.results.result import Result

_output = partial(Option, rich_help_panel="Output")
_SHOWN = 30


@dataclass(frozen=True, kw_only=True)
class ProfiledTables(Params):
    """The calls of `Segments.profile` that the command makes."""

    profile: list[str] | None = option(
        None, NAMES, "The customers' columns to sum up.", panel="Profile"
    )
    related: list[str] | None = option(
        None,
        Kind("TABLE", gather=lambda name, words: words),
        "A table to sum up, such as quotes; repeat for more.",
        panel="Profile",
    )


@dataclass(frozen=True, kw_only=True)
class SegmentsJob(GraphJob, ModelJob):
    """A job whose customers may come from a recipe, and which has more kinds of output."""

    data: Annotated[
        str,
        Argument(
            metavar="INPUT",
            help="A file, folder, pattern or URL, or - for standard input. A recipe needs none.",
            show_default=False,
        ),
    ] = ""
    recipe: Annotated[
        str | None,
        Option(metavar="FILE", help="A TOML file of sources, joins, settings and outputs."),
    ] = None
    dump: Annotated[
        str | None, _output(metavar="FILE", help="Save each segment's centre and profile as text.")
    ] = None
    files: Annotated[
        str | None,
        _output(metavar="DIR", help="Save members, centres and profiles, also for each segment."),
    ] = None
    moves: Annotated[
        str | None, _output(metavar="FILE", help="With --like, save who moved to which segment.")
    ] = None

    def find_segments(self, data: str, **options: Any) -> "Segments":
        """The segments of the input, or of the recipe with the input as its customers' source."""
        if self.recipe is None:
            return orework.find_segments(data, **options)
        return orework.run_recipe(self.recipe, data or None, overwrite=self.overwrite, **options)

    @cached_property
    def _plan(self) -> "Recipe | None":
        from orework.recipes.recipe import Recipe

        return None if self.recipe is None else Recipe.of(self.recipe, self.data or None)

    @property
    def _inputs(self) -> list[str]:
        return self._plan.paths if self._plan else super()._inputs

    def _check_outputs(self) -> None:
        from orework.io import write
        from orework.segments.result.exports import check_folder

        if not self.data and self.recipe is None:
            raise ParameterError("There is no input.\nName a file, or pass --recipe FILE.")
        super()._check_outputs()
        if self.moves is not None:
            write.check_target(self.moves, self._inputs, self.overwrite)
        if self.dump is not None:
            write.check_file(self.dump, self._inputs)
        if self.files is not None:
            check_folder(self.files, self._inputs, self.overwrite)

    @property
    def _outputs(self) -> list[str | None]:
        of_recipe = self._plan.outputs.values() if self._plan else ()
        return [*super()._outputs, self.dump, self.files, self.moves, *of_recipe]

    def _save(self, result: "Result") -> None:
        assert isinstance(result, orework.Segments)
        if self.moves is not None and result._moves is not None:
            result._moves.write(self.moves, overwrite=self.overwrite)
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
            for text in _remarks(result):
                terminal.say(f"\n{text}", stderr=not is_for_person)
            advice = "To save each customer's segment, pass -o FILE." * is_for_person
            if remark := f"{extent(min(_SHOWN, result.k), result.k)} {advice}".strip():
                console.print("", remark, sep="\n", style="dim")
        if self.output is None and not is_for_person:
            terminal.stream_rows(result)


def _remarks(found: "Segments") -> Iterator[str]:
    """What the table of segments has no room for."""
    from orework.plain_text import one_line

    if "products" in (table := found.segments.head(_SHOWN)) and len(found.products):
        rows = table["segment", "products"].rows()
        lines = (f"  {at}: {'; '.join(map(one_line, names[:3])) or 'none'}" for at, names in rows)
        yield "\n".join(["The products that set each apart:", *lines])
    if found.k > 1:
        yield found.verdict
    if found._moves is not None:
        yield found._moves.headline


def segments(
    *,
    options: Annotated[Given, Flags(ColumnParams, FitParams, OrderParams, DayParams)],
    tables: Annotated[Given, Flags(ProfiledTables)],
    keys: Annotated[Given, Flags(ProfileParams, only=["on", "key"])],
    job: SegmentsJob,
) -> None:
    """Divide customers into segments of those who are alike.

    The input has a row for each customer. With --customer and --time, it has order lines.

    Example:
        orework segments orders.csv --customer buyer --time date --quantity units --price price
    """
    if keys and "related" not in tables:
        raise ParameterError("--on and --key are for a related table.\nName it with --related.")
    if job.moves is not None and "like" not in options:
        raise ParameterError(
            "--moves compares with earlier segments.\nName their model with --like."
        )

    def find_and_profile(data: str, **shared: Any) -> "Segments":
        from orework import memory

        found = job.find_segments(data, **options, **shared)
        memory.release()
        if "like" in options:
            earlier: Any = orework.load(options["like"], engine=shared["engine"])
            if job.moves is not None or (found._id and earlier._id):
                with suppress(*[] if job.moves else [InputError]):  # They may share no customer.
                    found._moves = found.moves(earlier)
        _add_profiles(found, ProfiledTables(**tables), keys)
        return found

    found = job.mine(find_and_profile)
    job.report(found, found.scores)


def _add_profiles(found: "Segments", tables: ProfiledTables, keys: Given) -> None:
    from orework.io.columns import name_columns

    if tables.profile:
        found.profile(columns=tables.profile)
    related = tables.related or []
    # Under one prefix, the figures of a later table would replace those of an earlier.
    names = name_columns(PurePosixPath(table).name.partition(".")[0] for table in related)
    for table, name in zip(related, names, strict=True):
        profile = found.profile(table, **keys, prefix=f"{name}.")
        found.summary.notes.append(f"{name}: {profile.headline}")
