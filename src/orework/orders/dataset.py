"""Encoded order lines, and the part of them that a miner can use."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import polars as pl

from orework.engine import EngineChoice, moved
from orework.engine.forks import ForkAware
from orework.engine.run import Run
from orework.errors import InputError, ParameterError
from orework.io.columns import find_column
from orework.io.parse.cleaning import clean_id_column
from orework.kernels.arrays import writable
from orework.orders.catalogue import Catalogue, Ids
from orework.orders.params import OrderParams
from orework.plain_text import counted
from orework.summary import Summary
from orework.tables import steps
from orework.tables.ids import look_up
from orework.tables.steps import Tables

_OPTIONS = {"basket": "basket= (or customer= with time=)", "amount": "price= or amount="}


class Lines(NamedTuple):
    """Some order lines, and the catalogue of just the items that they hold."""

    tables: Tables
    catalogue: Catalogue


@dataclass(frozen=True, repr=False, eq=False)
class Orders(ForkAware):
    """Order lines that `read_orders` has read and encoded. No call changes them.

    Attributes:
        tables: Persisted blocks of all lines in the input's order, with a column for each role
            that is known: `item` as a UInt32 code, `basket` and `customer` as clean ids, `time`,
            `quantity`, `amount` and `is_return`. Any but the last may be null. Baskets and
            customers are as many as the rows, so they have no vocabulary on the driver: each
            miner groups them in its shards.
        catalogue: The items that the codes stand for, with their labels.
        roles: For each role, what messages call its column.
        kept: For each of the input's columns that is still at hand, its name in `tables`.
        run: The reading of the lines.
        params: The options that named the columns, for a model to read new lines by.
        ignore_case: Whether the ids were put in lower case.
        basket_ids: If `basket` was read as codes, the id of each.
    """

    tables: Tables
    catalogue: Catalogue
    roles: Mapping[str, str]
    kept: Mapping[str, str]
    run: Run
    params: OrderParams = OrderParams()
    ignore_case: bool = False
    basket_ids: pl.Series | None = None

    @property
    def summary(self) -> Summary:
        """What was read, what was left out and why, and the time taken."""
        return self.run.summary

    def for_call(
        self, given: Mapping[str, object], engine: EngineChoice, threads: int | None
    ) -> "Orders":
        """The same lines with a run of their own, for a call to go on from.

        Args:
            given: The call's options for columns and for reading, which must all be None.
            engine: The call's engine. By default the one that read the lines.
            threads: The call's threads.
        """
        for name in (name for name, value in given.items() if value is not None):
            raise ParameterError(
                f"These order lines are read already, so {name}= does not apply.\n"
                "Pass it to read_orders."
            )
        run = self.run.branch()
        run.engine = run.follow_up(None, engine, threads).engine
        run.summary.settings["engine"] = run.engine.name
        return replace(self, tables=moved(self.tables, self.run.engine, run.engine), run=run)

    def require(self, roles: Sequence[str], purpose: str) -> None:
        """Raise a `ParameterError` unless the lines have these roles, which `purpose` needs."""
        if missing := self.options_for(roles):
            raise ParameterError(f"For {purpose}, the order lines need {missing}.")

    def options_for(self, roles: Sequence[str]) -> str:
        """The options that would give the lines these roles, or nothing if they have them all."""
        missing = (role for role in roles if role not in self.roles)
        return " and ".join(_OPTIONS.get(role, f"{role}=") for role in missing)

    def without(self, items: Ids) -> "Orders":
        """The same lines but those of some items, such as postage and fees, by id or label."""
        self.require(["item"], "exclude=")
        is_theirs = pl.col("item").is_in(self.catalogue.find("exclude", items).tolist())
        tables = self.tables.map(lambda table: table.remove(is_theirs)).persist()
        run = self.run.branch()
        run.summary.leave_out({"excluded items": len(self) - steps.count_rows(tables)})
        return replace(self, tables=tables, run=run)

    def with_column(self, column: str, role: str) -> "Orders":
        """The same lines, with one of the input's columns cleaned as the ids of a new role."""
        name = find_column(column, list(self.kept), "The table of order lines")
        key, threads = self.kept[name], self.run.engine.threads

        def add(table: pl.DataFrame) -> pl.DataFrame:
            ids = clean_id_column(table[key], threads, lower=False)
            return table.with_columns(ids.alias(role))

        roles = {**self.roles, role: name}
        return replace(self, tables=self.tables.map(add).persist(), roles=roles)

    def select(
        self, required: Sequence[str], optional: Sequence[str] = (), *, returns: bool = False
    ) -> Lines:
        """The lines that a miner can use. The rest are counted in the summary, by their reasons.

        Args:
            required: The roles that must be filled.
            optional: More columns to keep, where the lines have them.
            returns: Whether to keep returns, and the column `is_return`.
        """
        faults = {f"blank {self.roles[role]}": pl.col(role).is_null() for role in required}
        faults |= {} if returns else {"returns": pl.col("is_return")}
        columns = [*required, *(role for role in optional if role in self.roles)]
        columns += ["is_return"] * returns
        parts = self.tables.map(lambda table: _without(table, faults, columns))
        counts = np.sum(parts.map(lambda part: part[1]).collect(), axis=0).tolist()
        self.summary.leave_out(dict(sorted(zip(faults, counts, strict=True))))
        if not self.summary.rows_kept:
            reasons = ", ".join(f"{rows:,} ({why})" for why, rows in self.summary.left_out.items())
            raise InputError(f"The order lines have no rows left to use.\nLeft out: {reasons}.")
        lines = Lines(parts.map(lambda part: part[0]), self.catalogue)
        return self._compacted(lines) if "item" in required and self.summary.left_out else lines

    def _compacted(self, lines: Lines) -> Lines:
        """Drop the items that no line holds any more, so that codes stay dense."""
        width, threads = len(lines.catalogue), self.run.engine.threads
        is_held = lines.tables.map(lambda table: _held(table, width)).reduce(np.logical_or.reduce)
        if is_held.all():
            return lines
        codes = (np.cumsum(is_held) - 1).astype(np.uint32)

        def recode(table: pl.DataFrame) -> pl.DataFrame:
            items = look_up(writable(table["item"].to_numpy()), codes, threads)
            return table.with_columns(item=pl.Series(items))

        return Lines(lines.tables.map(recode), lines.catalogue.only(is_held))

    def __len__(self) -> int:
        return self.summary.rows_kept

    def __repr__(self) -> str:
        roles = ", ".join(f"{role} from {name!r}" for role, name in self.roles.items())
        return f"{counted(len(self), 'order line')}, with {roles}."


def _without(
    table: pl.DataFrame, faults: Mapping[str, pl.Expr], columns: Sequence[str]
) -> tuple[pl.DataFrame, list[int]]:
    """These columns of the sound rows, and how many rows each fault is the first to rule out."""
    is_out, counts = pl.repeat(False, len(table), eager=True), []
    for marks in table.select(each.alias(why) for why, each in faults.items()):
        counts.append(int((marks & ~is_out).sum()))
        is_out |= marks
    return table[list(columns)].filter(~is_out) if any(counts) else table[list(columns)], counts


def _held(table: pl.DataFrame, width: int) -> np.ndarray:
    is_held = np.zeros(width, np.bool_)
    is_held[table["item"].to_numpy()] = True
    return is_held
