"""Reads a table that is an adjacency matrix. A cell is an edge's weight, and 0 or blank is none."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from orework.errors import InputError
from orework.io.columns import Column, Role, listed
from orework.io.read import Source, clean_ids
from orework.io.sniff.graph_matrices import MatrixSpec
from orework.tables import steps
from orework.tables.steps import Tables

_OTHER_FORMS = (
    'If each row is an edge, pass layout="edges". For customers against products, write a row for'
    " each purchase, and pass basket= and item=."
)


def read_matrix(source: Source, spec: MatrixSpec) -> tuple[Tables, int]:
    """A `source`, `target` and `weight` for each cell and each vertex, and the vertices' number."""
    if source.spec:
        source = source.reopen({"layout": "matrix", "header": spec.has_column_names})
    names = source.columns[spec.index_columns + spec.has_row_names :]
    columns = {str(place): Column(name, Role.NUMBER) for place, name in enumerate(names)}
    is_negative = pl.any_horizontal(pl.col(list(columns)) < 0)
    if spec.has_row_names:
        columns["name"] = Column(source.columns[spec.index_columns], Role.ID)
    rows = source.read(
        columns, refuse={" has a negative weight.\nSet it to 0 for no edge.": is_negative}
    )
    source.run.summary.settings["layout"] = source.run.summary.reading["layout"] = "matrix"
    if (length := source.run.summary.rows_kept) != len(names):
        raise InputError(
            f"{source.name} has {length:,} rows and {len(names):,} columns of numbers, but an"
            f" adjacency matrix is square.\n{_OTHER_FORMS}"
        )
    sources, targets = _ids(source, spec, names, rows)

    def edges(table: pl.DataFrame) -> pl.DataFrame:
        cells, own = (
            table.drop("row", "name", strict=False).fill_null(0).to_numpy(),
            sources.gather(table["row"]),
        )
        starts, ends = np.nonzero(cells)
        found = {
            "source": own.gather(starts),
            "target": targets.gather(ends),
            "weight": cells[starts, ends],
        }
        loops = {
            "source": own,
            "target": own,
            "weight": np.full(len(own), cells.max(initial=0) or 1.0),
        }
        return pl.concat([pl.DataFrame(found), pl.DataFrame(loops)])

    return steps.number_rows(rows, "row").map(edges).persist(), len(names)


def _ids(
    source: Source, spec: MatrixSpec, names: Sequence[str], rows: Tables
) -> tuple[pl.Series, pl.Series]:
    """The vertices of the rows and of the columns. Without names they count from 0."""
    places = pl.int_range(len(names), eager=True)
    if not spec.has_row_names and (
        not spec.has_column_names or list(names) == places.cast(pl.String).to_list()
    ):
        return places, places
    columns = clean_ids(names, ignore_case=bool(source.reading.get("ignore_case")))
    if not spec.has_row_names:
        return columns, columns
    own = steps.concat(rows.map(lambda table: table.select("name")).collect())["name"]
    if not spec.has_column_names:
        return own, own
    if missing := columns.filter(~columns.is_in(own.cast(pl.String).implode())).to_list():
        raise InputError(
            f"{source.name} has a column but no row for {listed(missing)}, so it is no adjacency"
            f" matrix.\n{_OTHER_FORMS}"
        )
    return own, columns.cast(own.dtype)
