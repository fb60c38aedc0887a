"""Tables as lines of text: CSV, TSV and JSON Lines."""

import json
from collections.abc import Sequence
from io import BytesIO
from typing import Any, BinaryIO

import polars as pl

from orework.io.formulas import defuse, needs_defusing

# Text is made a slice at a time, which bounds its memory and lets Ctrl-C through.
_SLICE_ROWS = 250_000
_NOT_FINITE = {"inf": '"Infinity"', "-inf": '"-Infinity"', "NaN": '"NaN"'}


def write_csv(table: pl.DataFrame, file: BinaryIO, separator: str = ",") -> None:
    """Write a header and the rows, with each list as a JSON array and no text as a formula."""
    names = pl.Series(table.columns, dtype=pl.String).to_frame().select(defuse(pl.first()))
    header = pl.DataFrame(schema=names.to_series().to_list())
    file.write(header.write_csv(separator=separator).encode())
    columns = [
        defuse(flat.cast(pl.String)) if _may_hold_formula(column) else flat
        for column, flat in zip(table, flat_columns(table.schema), strict=True)
    ]
    write_rows(table, columns, file, separator=separator)


def _may_hold_formula(column: pl.Series) -> bool:
    if not isinstance(column.dtype, pl.Enum):
        return column.dtype in (pl.String, pl.Categorical)
    # Its few distinct texts settle it for all of its rows.
    texts = column.dtype.categories.to_frame()
    return bool(texts.select(needs_defusing(pl.first()).any()).item())


def write_json_lines(table: pl.DataFrame, file: BinaryIO) -> None:
    """Write one JSON object for each row."""
    pieces = []
    for index, (name, dtype) in enumerate(table.schema.items()):
        key = ("," if index else "{") + json.dumps(name, ensure_ascii=False) + ":"
        pieces += [pl.lit(key), _json(pl.nth(index), dtype)]
    write_rows(table, [pl.concat_str(*pieces, pl.lit("}"))], file, quote_style="never")


def write_lines(lines: pl.Series, file: BinaryIO) -> None:
    """Write each text as it is, on a line of its own."""
    write_rows(lines.to_frame(), [pl.all()], file, quote_style="never")


def flat_columns(schema: pl.Schema) -> list[pl.Expr]:
    """Every column, with lists and other nested cells as JSON text."""
    columns = []
    # By position, because Polars reads a name such as `*` or `^total$` as a pattern.
    for index, (name, dtype) in enumerate(schema.items()):
        column = pl.nth(index)
        if dtype.is_nested():
            column = pl.when(column.is_not_null()).then(_json(column, dtype)).alias(name)
        columns.append(column)
    return columns


def _json(value: pl.Expr, dtype: Any) -> pl.Expr:
    """Each value as JSON text.

    JSON has no infinity, and Polars would write null. The string "Infinity" is what Spark writes,
    and Python, Java and JavaScript all convert it to the number.
    """
    if dtype.is_float():
        text = value.cast(pl.String).replace(_NOT_FINITE)
    elif dtype.is_integer():
        text = value.cast(pl.String)
    elif isinstance(dtype, pl.List) and dtype.inner.is_float():
        text = "[" + value.list.eval(_json(pl.element(), dtype.inner)).list.join(",") + "]"
    else:
        wrapped = pl.struct(value.cast(without_enums(dtype)).alias("v")).struct.json_encode()
        text = wrapped.str.strip_prefix('{"v":').str.strip_suffix("}")
    return text.fill_null("null")


def without_enums(dtype: Any) -> Any:
    """The type with String for dictionary-encoded text. In JSON, Polars 1 would write its codes."""
    if isinstance(dtype, pl.List):
        return pl.List(without_enums(dtype.inner))
    if isinstance(dtype, pl.Struct):
        return pl.Struct({field.name: without_enums(field.dtype) for field in dtype.fields})
    return pl.String() if isinstance(dtype, pl.Enum | pl.Categorical) else dtype


def write_rows(
    table: pl.DataFrame, columns: Sequence[pl.Expr], file: BinaryIO, **options: Any
) -> None:
    """Write `columns` of each row, with no header and with Polars' CSV `options`."""
    for rows in table.iter_slices(_SLICE_ROWS):
        # Python writes the bytes, because Polars would hide which error the file raised.
        text = BytesIO()
        rows.lazy().select(columns).sink_csv(text, include_header=False, **options)
        file.write(text.getbuffer())
