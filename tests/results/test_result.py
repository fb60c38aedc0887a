import subprocess
import sys

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from orework.engine.run import Run
from orework.errors import LimitError
from orework.results import result as result_module
from orework.results.result import Result

SETS = pl.DataFrame(
    {"items": [["jam", "tea"], ["tea"], ["oats"]], "lift": [1.23456, float("inf"), 20.0]}
)


def result_of(table, engine):
    blocks = engine.spread([table.head(1), table.clear(), table.slice(1)])
    return Result(blocks, table.schema, table.height, Run(engine))


def test_table_and_preview_keep_the_order_of_the_blocks(engine):
    result = result_of(SETS, engine)
    assert len(result) == 3
    assert_frame_equal(result.preview(2), SETS.head(2))
    assert_frame_equal(result.table, SETS)
    assert result.table is result.table


def test_a_local_table_shares_the_memory_of_its_blocks(local_engine):
    numbers = pl.DataFrame({"number": range(1000)})
    last = result_of(numbers, local_engine).table["number"].get_chunks()[-1]
    assert last.to_numpy().ctypes.data == numbers["number"][1:].to_numpy().ctypes.data


def test_only_spark_caps_the_table(spark_engine, local_engine, monkeypatch):
    monkeypatch.setattr(result_module, "MAX_COLLECTED_ROWS", 2)
    assert result_of(SETS, local_engine).table.height == 3
    result = result_of(SETS, spark_engine)
    with pytest.raises(LimitError, match=r"(?s)3 rows.*\.write\(path\).*\.to_spark\(\)"):
        _ = result.table
    assert [tuple(row) for row in result.to_spark().collect()] == SETS.rows()


def test_repr_shows_lists_plainly_and_rounds_numbers(local_engine):
    headline, header, _, *rows = repr(result_of(SETS, local_engine)).splitlines()
    assert (headline, header.split()) == ("3 rows.", ["items", "lift"])
    assert [" ".join(row.split()) for row in rows] == ["jam, tea 1.23", "tea inf", "oats 20.00"]


def test_small_numbers_are_never_rounded_to_zero(local_engine):
    table = pl.DataFrame({"support": [0.5, 0.00031], "p_value": [0.5, 3e-40]})
    assert repr(result_of(table, local_engine)).split()[-2:] == ["0.00031", "3.00e-40"]


def test_reprs_say_when_rows_are_not_shown(local_engine):
    result = result_of(pl.DataFrame({"number": range(2000)}), local_engine)
    assert repr(result).endswith("Showing 10 of 2,000 rows.")
    assert "Showing 10 of 2,000 rows." in result._repr_html_()


def test_an_empty_result_keeps_its_columns(local_engine):
    result = result_of(SETS.clear(), local_engine)
    assert result.table.schema == SETS.schema
    assert repr(result) == "0 rows."
    assert ">lift</th>" in result._repr_html_()


def test_users_text_stays_text(local_engine):
    result = result_of(pl.DataFrame({"<b>": ["<script>", "[red]:smile:\x1b[2J"]}), local_engine)
    assert "[red]:smile:\\x1b[2J" in repr(result)
    page = result._repr_html_()
    assert "&lt;script&gt;" in page
    assert "<b>" not in page


def test_a_result_loads_no_writer_until_one_is_needed():
    script = "import sys, orework.results.result; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {"fsspec", "rich", "xlsxwriter", "pyspark"} & set(loaded)
