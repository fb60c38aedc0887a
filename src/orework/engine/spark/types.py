"""Maps column types between Spark, Arrow and Polars.

A Spark TIMESTAMP is an instant. It arrives in UTC whatever the session's time zone, which may have
a name that only Java knows, such as `GMT+8` or `PST`.
"""

from typing import Any

import polars as pl
import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import types as spark
from pyspark.sql.pandas.types import from_arrow_schema, to_arrow_type

from orework.engine.spark.failures import our_errors

_INSTANT = pa.timestamp("us", "UTC")
_PLAIN = (
    spark.BinaryType | spark.BooleanType | spark.DateType | spark.DayTimeIntervalType
    | spark.NullType | spark.NumericType | spark.StringType | spark.TimestampNTZType
)  # fmt: skip


def schema_of(frame: DataFrame) -> pl.Schema:
    """The types that a frame's columns arrive in."""
    with our_errors():
        return pl.DataFrame(portable(frame)[1].empty_table()).schema


def portable(frame: DataFrame) -> tuple[DataFrame, pa.Schema]:
    """The frame with text for the types that Polars lacks, such as VARIANT, and its Arrow types."""
    kinds = {field.name: _arrow_type(field.dataType) for field in frame.schema}
    if lacking := [name for name, kind in kinds.items() if kind is None]:
        frame = frame.withColumns({name: frame[name].cast("string") for name in lacking})
    return frame, pa.schema({name: kind or pa.string() for name, kind in kinds.items()})


def _arrow_type(kind: spark.DataType) -> pa.DataType | None:
    if isinstance(kind, spark.TimestampType):
        return _INSTANT
    if isinstance(kind, spark.ArrayType):
        element = _arrow_type(kind.elementType)
        return None if element is None else pa.list_(element)
    if isinstance(kind, spark.MapType):
        pair = [_arrow_type(kind.keyType), _arrow_type(kind.valueType)]
        return None if None in pair else pa.map_(*pair)
    if isinstance(kind, spark.StructType):
        fields = {field.name: _arrow_type(field.dataType) for field in kind}
        is_sound = fields and len(fields) == len(kind) and None not in fields.values()
        return pa.struct(fields.items()) if is_sound else None
    is_plain = isinstance(kind, _PLAIN) or type(kind).__name__ == "TimeType"
    return to_arrow_type(kind) if is_plain else None


def for_spark(schema: pl.Schema) -> tuple[pl.Schema, pa.Schema, spark.StructType]:
    """The nearest types that Spark has, as Polars, Arrow and Spark name them."""
    plain = pl.Schema({name: _nearest(dtype) for name, dtype in schema.items()})
    arrow = pa.schema(list(_narrowed(pa.struct(to_arrow(plain.to_frame()).schema))))
    return plain, arrow, from_arrow_schema(arrow, True)


def to_arrow(table: pl.DataFrame) -> pa.Table:
    return table.to_arrow(compat_level=pl.CompatLevel.oldest())


def _nearest(dtype: Any) -> Any:
    """Spark lacks dictionaries and unsigned integers, and counts time in microseconds."""
    if isinstance(dtype, pl.List | pl.Array):
        return pl.List(_nearest(dtype.inner))
    if isinstance(dtype, pl.Struct):
        return pl.Struct({field.name: _nearest(field.dtype) for field in dtype.fields})
    if isinstance(dtype, pl.Enum | pl.Categorical | pl.Time):
        return pl.String
    if isinstance(dtype, pl.Datetime):
        return pl.Datetime("us", dtype.time_zone and "UTC")
    if isinstance(dtype, pl.Duration):
        return pl.Duration("us")
    if dtype == pl.UInt64:
        return pl.Decimal(20, 0)
    return pl.Int64 if dtype.is_unsigned_integer() else dtype


def _narrowed(kind: pa.DataType) -> pa.DataType:
    """The same with 32-bit offsets, as Spark takes no large lists or strings."""
    if pa.types.is_large_list(kind):
        return pa.list_(_narrowed(kind.value_type))
    if pa.types.is_struct(kind):
        return pa.struct(field.with_type(_narrowed(field.type)) for field in kind)
    if pa.types.is_map(kind):
        return pa.map_(_narrowed(kind.key_type), _narrowed(kind.item_type))
    return {pa.large_string(): pa.string(), pa.large_binary(): pa.binary()}.get(kind, kind)
