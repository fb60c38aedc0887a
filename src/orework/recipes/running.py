"""`run_recipe`."""

from collections.abc import Mapping

from orework.engine import EngineChoice
from orework.engine.run import Run
from orework.io.parts import Spread
from orework.io.read import Data, Source, open_source
from orework.recipes.joining import build_customers, read_lines
from orework.recipes.outputs import check_outputs, write_outputs
from orework.recipes.recipe import ProfileStep, Recipe, RecipeChoice
from orework.results.result import Result
from orework.segments.api import Segments, find_segments
from orework.summary import Summary

__all__ = ["run_recipe"]


def run_recipe(
    recipe: RecipeChoice,
    data: "Data | None" = None,
    *,
    overwrite: bool = False,
    engine: EngineChoice = None,
    threads: int | None = None,
    **options: object,
) -> Segments:
    """Join a recipe's sources into one customer table, segment and profile it, and write it out.

    Args:
        recipe: The path of a TOML file, or its tables as a dict, whose sources may be any input.
        data: An input to take the place of the customers' source.
        overwrite: Also replace the folders of an earlier run.
        engine: `"local"`, `"spark"` or a SparkSession. A Spark DataFrame as `data` implies Spark.
        threads: The threads for kernels and for split reads.
        **options: Options of `find_segments`, which take the place of the recipe's. Those for
            reading apply to the customers' source.

    Examples:
        >>> lines = {"id": ["ann", "ann", "bob", "cy"], "price": [1, 2, 4, 90]}
        >>> recipe = {
        ...     "sources": {"lines": {"data": lines}},
        ...     "customers": {"source": "lines", "id": "id", "roll_up": {"paid": {"sum": "price"}}},
        ... }
        >>> run_recipe(recipe, k=2).centers.rows()
        [(0, 3.5), (1, 90.0)]
    """
    plan = Recipe.of(recipe, data, **options)
    check_outputs(plan.outputs, plan.paths, overwrite)
    run = Run.start(plan.sources[plan.customers.source].data, engine, threads)
    run.inputs += plan.paths
    with run.summary.phase("open"):
        sources = _open_sources(plan, run)
    found, table = _segment(plan, sources, run)
    with found.summary.phase("profile"):
        for step in plan.profiles:
            _profile(found, step, plan, sources)
    write_outputs(plan.outputs, found, table, overwrite)
    return found


def _segment(plan: Recipe, sources: Mapping[str, Source], run: Run) -> tuple[Segments, Result]:
    """The segments, and the customer table that they were found in."""
    head = plan.customers
    if head.orders and not plan.joins:
        with run.summary.phase("read"), plan.sources[head.source].in_messages():
            orders = read_lines(head, sources[head.source])
        found = find_segments(orders, as_of=head.orders["as_of"], **plan.settings)
        return found, found
    with run.summary.phase("join"):
        customers, id_name = build_customers(plan, sources, run)
    found = find_segments(customers, id=id_name, engine=run.engine, **plan.settings)
    _put_before(found.summary, run.summary)
    return found, Result(customers.tables, customers.schema, len(found), run)


def _open_sources(plan: Recipe, run: Run) -> dict[str, Source]:
    """All are opened first, so that a mistake in the last is found before any work is done."""
    sources = {}
    for name, each in plan.sources.items():
        with each.in_messages():
            sources[name] = open_source(each.data, run, each.options)
            for step in plan.profiles:
                for column in step.options.get("columns", []) if step.source == name else []:
                    sources[name].resolve(column)
    return sources


def _profile(
    found: Segments, step: ProfileStep, plan: Recipe, sources: Mapping[str, Source]
) -> None:
    if step.source is None:
        found.profile(**step.options)
        return
    given, source = plan.sources[step.source], sources[step.source]
    # A database's rows are at hand already, and a second query might see other ones.
    data = source.origin if isinstance(source.origin, Spread) else given.data
    with given.in_messages():
        profile = found.profile(data, **step.options, **source.reading)
    found.summary.notes.append(f"{step.source}: {profile.headline}")


def _put_before(summary: Summary, earlier: Summary) -> None:
    """Make the account of the segments that of the whole recipe."""
    summary.rows_read = earlier.rows_read
    summary.left_out = earlier.left_out | summary.left_out
    summary.counts |= earlier.counts
    summary.notes[:0] = earlier.notes
    summary.seconds = earlier.seconds | summary.seconds
