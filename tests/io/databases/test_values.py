"""From a driver's values to typed columns."""

import datetime as dt
from decimal import Decimal

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from orework import LimitError
from orework.io.databases import widening
from orework.io.databases.values import MOST_FIELDS, from_documents, from_rows


def table_of(batches):
    schema = widening.finalize(widening.common_types(map(widening.Types.of, batches)).schema)
    return pl.concat(widening.conform(batch, schema) for batch in batches)


@pytest.mark.parametrize(
    ("values", "dtype", "expected"),
    [
        ([1, None, 2.7], pl.Float64, [1.0, None, 2.7]),
        ([1, Decimal("0.10"), Decimal("2.5")], pl.Decimal(38, 2), [1, Decimal("0.1"), 2.5]),
        ([Decimal("0.5"), 0.25], pl.Float64, [0.5, 0.25]),
        ([Decimal("1E+3"), Decimal(7)], pl.Int64, [1000, 7]),
        ([Decimal(1) / 3, Decimal("Infinity")], pl.Float64, [1 / 3, float("inf")]),
        ([2**64 - 1, -1], pl.Decimal(38, 0), [2**64 - 1, -1]),
        ([10**30 + 1, 1], pl.String, [str(10**30 + 1), "1"]),
        ([7, "7A", True], pl.String, ["7", "7A", "true"]),
        ([b"\xff", "a"], pl.String, ["ff", "a"]),
        ([None, None], pl.String, [None, None]),
        ([[1], None, 2.5, []], pl.List(pl.Float64), [[1.0], None, [2.5], []]),
        (
            [dt.datetime(2024, 1, 1, 2, tzinfo=dt.timezone(dt.timedelta(hours=2))), None],
            pl.Datetime("us"),
            [dt.datetime(2024, 1, 1), None],
        ),
    ],
)
@pytest.mark.parametrize("size", [1, 9])
def test_a_column_takes_the_type_that_holds_all_its_values(values, dtype, expected, size):
    rows = [(value,) for value in values]
    batches = [from_rows(["a"], rows[at : at + size]) for at in range(0, len(rows), size)]
    column = table_of(batches)["a"]
    assert (column.dtype, column.to_list()) == (dtype, expected)


def test_documents_flatten_to_dotted_columns():
    documents = [
        {"id": 1, "firm": None, "asked": []},
        {"id": 2, "firm": {"size": {"staff": 3}}, "asked": [{"text": "Why?"}, {"by": "mail"}]},
        {"firm": {"trade": "Baker"}},
    ]
    assert table_of([from_documents([each]) for each in documents]).to_dict(as_series=False) == {
        "id": [1, 2, None],
        "firm.size.staff": [None, 3, None],
        "asked.text": [None, ["Why?", None], None],
        "asked.by": [None, [None, "mail"], None],
        "firm.trade": [None, None, "Baker"],
    }


def test_too_many_fields_are_refused():
    with pytest.raises(LimitError, match=r"over 5,000 fields, such as '5000'.*\n.*\$project"):
        from_documents([{"seen": dict.fromkeys(map(str, range(MOST_FIELDS + 1)))}])


def leaves(value, path=""):
    """Each path with each of its values, whatever arrays lie between."""
    if isinstance(value, dict):
        return [leaf for key in value for leaf in leaves(value[key], f"{path}.{key}".lstrip("."))]
    if isinstance(value, list):
        return [leaf for each in value for leaf in leaves(each, path)]
    return [] if value is None else [(path, float(value))]


SCALARS = st.none() | st.integers(-9, 9) | st.sampled_from([0.5, Decimal("1.25"), "3"])
KEYS = st.sampled_from("abc")
VALUES = st.recursive(
    SCALARS, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner), max_leaves=6
)


@given(st.lists(st.dictionaries(KEYS, VALUES), min_size=1, max_size=6), st.integers(1, 6))
def test_no_value_is_lost_or_moved_however_documents_differ(documents, size):
    documents = [{"_id": number} | document for number, document in enumerate(documents)]
    batches = [from_documents(documents[at : at + size]) for at in range(0, len(documents), size)]
    found = table_of(batches).to_dicts()
    assert [sorted(leaves(row)) for row in found] == [sorted(leaves(each)) for each in documents]
