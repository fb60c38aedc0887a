"""Who moved from which segment to which, between two dates."""

from typing import TYPE_CHECKING

import polars as pl

from orework.engine.run import Run
from orework.errors import InputError, ParameterError
from orework.plain_text import counted
from orework.results.result import Result
from orework.segments.model import matching
from orework.segments.result.predictions import Origin
from orework.tables import display, steps
from orework.tables.ids import all_whole, order_keys
from orework.tables.steps import Tables

if TYPE_CHECKING:
    from orework.reports.story import Story

_BYTES_PER_ROW = 32
_STATUSES = ("stayed", "moved", "new", "gone")


class Moves(Result):
    """Each customer's segment then and now, in the order of their ids.

    `.table` has `id`, `from_segment`, `to_segment` and `status`, which is `stayed`, `moved`, `new`
    or `gone`. Segments of order lines also have `from_name` and `to_name`. Each side keeps its own
    numbers, and `status` allows for a refit that swapped them.

    Attributes:
        counts: The same columns without `id`, and the number of `customers` and their `share` of
            the earlier segment. The largest moves come first.
        counterparts: For each earlier segment that still exists, its number now.
    """

    def __init__(self, tables: Tables, counterparts: dict[int, int], run: Run) -> None:
        def add_up(parts: list[pl.DataFrame]) -> pl.DataFrame:
            return steps.concat(parts).group_by(pl.exclude("customers")).agg(pl.sum("customers"))

        def count(table: pl.DataFrame) -> pl.DataFrame:
            return table.group_by(pl.exclude("id")).agg(customers=pl.len().cast(pl.Int64))

        counts, customers = tables.map(count).reduce(add_up), pl.col("customers")
        self.counterparts = counterparts
        self.counts = counts.with_columns(
            share=customers / customers.sum().over("from_segment")
        ).sort(pl.col("status") != "moved", -customers, "from_segment", "to_segment")
        super().__init__(tables, steps.schema_of(tables), int(counts["customers"].sum()), run)
        self._totals = {x: int(counts.filter(status=x)["customers"].sum()) for x in _STATUSES}
        run.summary.counts |= self._totals

    @property
    def headline(self) -> str:
        stayed, moved, new, gone = self._totals.values()
        text = f"{moved:,} of {counted(stayed + moved, 'customer')} moved to another segment"
        others = {"new": new, "gone": gone}
        more = [
            f"{count:,} {'is' if count == 1 else 'are'} {x}" for x, count in others.items() if count
        ]
        return f"{text}. Besides them, {' and '.join(more)}." if more else f"{text}."

    def preview(self, rows: int = 10) -> pl.DataFrame:
        """The largest moves, with the segments by name if they have one."""
        sides = {
            side: f"{side}_{'name' if f'{side}_name' in self.counts else 'segment'}"
            for side in ("from", "to")
        }
        return self.counts.head(rows).select(
            **sides, **{x: x for x in ("status", "customers", "share")}
        )

    def __repr__(self) -> str:
        return display.as_text(self.headline, self.preview(), len(self.counts))

    def _story(self, *, show_customers: bool = False) -> "Story":
        from orework.segments.charts import moves

        return moves.of_moves(self)


def find_moves(
    earlier: Tables, then: Origin, later: Tables, now: Origin, size: int, run: Run
) -> Moves:
    """Join two tables of `id` and `segment`, which have about `size` rows together."""
    if then.id is None or now.id is None:
        raise ParameterError(
            "Row numbers do not follow a customer over time.\nFind both segments with id=."
        )
    pairs = _counterparts(then, now)
    if swapped := [f"{old} is now {new}" for old, new in pairs.items() if old != new]:
        run.summary.notes.append(
            f"The refit changed the numbers: {', '.join(swapped)}. To keep them, pass like=."
        )
    is_same_type = steps.schema_of(earlier)["id"] == steps.schema_of(later)["id"]
    key = pl.col("id") if is_same_type else pl.col("id").cast(pl.String)
    sides = (
        earlier.map(lambda table: table.select(key, from_segment="segment")),
        later.map(lambda table: table.select(key, to_segment="segment")),
    )
    shards, names = (
        run.engine.shard_count(_BYTES_PER_ROW * size),
        {"from": then.names, "to": now.names},
    )
    joined = (
        steps.cogroup(*sides, "id", shards).map(lambda pair: _joined(*pair, pairs, names)).persist()
    )
    as_numbers = joined.map(lambda table: all_whole(table["id"])).reduce(all)
    found = Moves(steps.sort(joined, order_keys("id", as_numbers), shards).persist(), pairs, run)
    if not found.counts["status"].is_in(["stayed", "moved"]).any():
        raise InputError("No customer is in both results.\nCheck that their ids are of one kind.")
    return found


def _counterparts(then: Origin, now: Origin) -> dict[int, int]:
    """By the centres, and not by the members, whose moves would pass for a swap of numbers."""
    later = now.partition
    found = matching.counterparts(
        matching.gaps_to(later.points[later.order], later.encoding, then.partition)
    )
    return dict(
        sorted((old, new) for new, old in enumerate(found.tolist()) if old != matching.NONE)
    )


def _joined(
    earlier: pl.DataFrame,
    later: pl.DataFrame,
    pairs: dict[int, int],
    names: dict[str, list[str] | None],
) -> pl.DataFrame:
    table = earlier.join(later, "id", "full", coalesce=True)
    old, new = pl.col("from_segment"), pl.col("to_segment")
    status = (
        pl.when(old.is_null()).then(pl.lit("new"))
        .when(new.is_null()).then(pl.lit("gone"))
        .when(old.replace_strict(pairs, default=matching.NONE) == new).then(pl.lit("stayed"))
        .otherwise(pl.lit("moved"))
    )  # fmt: skip
    called = (
        pl.Series(f"{side}_name", own).gather(table[f"{side}_segment"])
        for side, own in names.items()
        if own
    )
    return table.with_columns(status=status).with_columns(called)
