"""What every miner returns: rows that may be spread over a cluster, and an account of the run."""

from functools import cached_property
from os import PathLike
from typing import TYPE_CHECKING, ClassVar

import polars as pl

from orework import memory
from orework.engine import Blocks
from orework.engine.forks import ForkAware
from orework.engine.run import Run
from orework.errors import LimitError
from orework.plain_text import counted
from orework.results import frames
from orework.summary import Summary
from orework.tables import display

if TYPE_CHECKING:
    import pandas as pd
    from pyspark.sql import DataFrame

    from orework.reports.story import Story

MAX_COLLECTED_ROWS = 10_000_000


class Result(ForkAware):
    """The rows that a call found. A miner's subclass overrides `headline` and `preview`.

    One that can be written as GraphML also sets `has_graph` and overrides `_graph`.

    Args:
        tables: The rows, in order. Each use reads them again, so persist them if they are costly.
        schema: The columns of every block.
        rows: The number of rows in all blocks together.
        run: The call that found them.
    """

    has_graph: ClassVar[bool] = False

    def __init__(
        self, tables: Blocks[pl.DataFrame], schema: pl.Schema, rows: int, run: Run
    ) -> None:
        self._tables = tables
        self._schema = schema
        self._rows = rows
        self._run = run

    @cached_property
    def table(self) -> pl.DataFrame:
        """All rows, as a Polars table. From Spark, at most 10 million are brought to the driver."""
        return self._collect(self._tables)

    def _collect(self, tables: Blocks[pl.DataFrame]) -> pl.DataFrame:
        """The rows of the result, in this or another form, on the driver."""
        advice = "Save it with .write(path), or in Python use .to_spark()."
        self._require_room(len(self), "The result has {:,} rows", advice)
        return pl.concat(tables.collect(), rechunk=False)

    def _require_room(self, rows: int, finding: str, advice: str) -> None:
        """Refuse to bring too many rows to the driver. `finding` has a field for their number."""
        if self._run.engine.distributed and rows > MAX_COLLECTED_ROWS:
            raise LimitError(
                f"{finding.format(rows)}, and at most {MAX_COLLECTED_ROWS:,} are brought to Spark's"
                f" driver.\n{advice}"
            )

    @property
    def summary(self) -> Summary:
        """What was read, what was left out and why, the settings used and the time taken."""
        return self._run.summary

    @property
    def headline(self) -> str:
        """One sentence on the finding, or on what to try when there is none."""
        return f"{counted(len(self), 'row')}."

    def preview(self, rows: int = 10) -> pl.DataFrame:
        """The best rows, with the columns that are worth showing."""
        return pl.concat(self._tables.map(lambda table: table.head(rows)).collect()).head(rows)

    def _readable(self) -> pl.DataFrame:
        """All rows for a person to read in a workbook: the best first, and items by their names."""
        return self.table

    def _story(self, *, show_customers: bool = False) -> "Story":
        """What a report shows of the result. It names no customer unless `show_customers`."""
        from orework.results.stories import plain_story

        return plain_story(self, show_customers=show_customers)

    def _graph(self) -> tuple[pl.DataFrame, pl.DataFrame]:
        """The nodes (id, attributes) and the edges (both ends' ids, attributes), on the driver."""
        raise NotImplementedError

    def to_pandas(self) -> "pd.DataFrame":
        """All rows, as a pandas table that merges with the input and that `to_sql` can store.

        A list becomes text such as `tea + jam`. Ids from a text file become whole numbers where
        `pandas.read_csv` would have read them so.
        """
        return frames.flattened(frames.with_numbers(self.table, self._run.id_forms)).to_pandas()

    def to_spark(self) -> "DataFrame":
        """All rows, as a Spark DataFrame. Those found on Spark stay on the executors."""
        return self._run.engine.to_spark(self._tables, self._schema)

    def write(
        self,
        path: str | PathLike[str],
        *,
        overwrite: bool = False,
        table: str | None = None,
        password_env: str | None = None,
    ) -> None:
        """Save all rows. The output appears whole or not at all, and replaces an earlier file.

        On Spark the executors write `path` as a folder of parts, except for a workbook or a graph.

        Args:
            path: A path or URL that ends in .csv, .tsv, .parquet, .jsonl or .xlsx, or in
                .graphml if the result is a graph. With `table`, the URL of a SQL database.
            overwrite: Also replace a job's folder, a workbook with other sheets, or a table.
            table: The database table to write, in one transaction. Lists become JSON text.
            password_env: The environment variable that holds the database's password.
        """
        from orework.io import write

        with memory.guarded(), self.summary.phase("write"):
            if sql := write.check_table(path, table, self._run.inputs, overwrite, password_env):
                sql.write(self._tables.stream(), self._schema)
                return
            target = write.check_target(path, self._run.inputs, overwrite, has_graph=self.has_graph)
            target.format.check_length(len(self))
            if target.format is write.GRAPHML:
                write.write_file(write.GraphTables(*self._graph()), target)
            elif self._run.engine.distributed and target.format.has_parts:
                write.write_parts(self._tables, target)
            elif target.format.has_parts:
                write.write_file(self.table, target)
            else:
                write.write_file(frames.flattened(self._readable()), target)

    def __len__(self) -> int:
        return self._rows

    def __repr__(self) -> str:
        return display.as_text(self.headline, self.preview(), len(self))

    def _repr_html_(self) -> str:
        from orework.reports.page import as_output

        return as_output(self._story(show_customers=True))
