import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from orework.tables.levels import encode_levels

# Long texts that share their length, their start and their end differ only in the middle.
texts = (
    st.none()
    | st.text("ab", max_size=14)
    | st.text("aé", max_size=9).map("begins so {} ends so".format)
)


@given(st.lists(st.lists(texts, max_size=30), min_size=1, max_size=3))
def test_each_text_has_one_code_across_chunks(chunks):
    column = pl.concat([pl.Series(chunk, dtype=pl.String) for chunk in chunks], rechunk=False)[1:]
    codes, values = encode_levels(column)
    assert values.gather(codes).equals(column.fill_null(""))
    assert values.is_unique().all()


@pytest.mark.parametrize(
    "column",
    [
        pl.Series([-128, None, 127], dtype=pl.Int8),
        pl.Series([65_530, 65_540, 65_530]),
        pl.Series([2**64 - 1, 0, None], dtype=pl.UInt64),
        pl.Series([None], dtype=pl.Int64),
        pl.Series(["v0", None, "v999"], dtype=pl.Enum([f"v{at}" for at in range(1000)])),
    ],
)
def test_other_types_come_back_as_they_were(column):
    codes, values = encode_levels(column)
    assert values.gather(codes).equals(column, check_dtypes=True)
