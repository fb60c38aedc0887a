"""Profiles, predictions, saved models and files."""

from datetime import date, datetime
from pathlib import Path

import networkx as nx
import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import orework as ow
from tests.segments import oracle
from tests.segments.samples import customers

STORED = Path(__file__).parents[1] / "models/stored/segments-v1"
TABLE = customers(120).with_columns(household=pl.int_range(120) // 2)
COLUMNS = ["turnover", "age", "claims", "trade"]
FIVE = {"id": ["a", "b", "c", "d", "e"], "spend": [1, 2, 3, 50, 60], "trade": list("xxxyy")}


@pytest.fixture(scope="module")
def found(engine):
    return ow.find_segments(TABLE, columns=COLUMNS, k=3, engine=engine)


def quotes(keys):
    random = np.random.default_rng(1)
    premiums = pl.Series(random.integers(1, 9, 400) * 50)
    return pl.DataFrame(
        {
            "who": random.choice(keys, 400),
            "premium": premiums.set(premiums == 50, None),
            "insurer": random.choice(["Zeta", "Alpha", "Mid"], 400),
        }
    )


def check(profile, rows_of_segments, columns):
    for row, rows in zip(profile.table.iter_rows(named=True), rows_of_segments, strict=True):
        assert row["rows"] == len(rows)
        for name in columns:
            expected = oracle.figures(rows[name])
            assert {part: row[f"{name}_{part}"] for part in expected} == pytest.approx(expected)


def groups(found):
    return [TABLE.filter(found.table["segment"] == segment) for segment in range(found.k)]


def test_the_profile_of_the_customer_table(found):
    columns = ["turnover", "claims", "trade", "channel"]
    check(found.profile(columns=columns), groups(found), columns)


@pytest.mark.parametrize("key", ["id", "household"])
def test_a_related_table_is_averaged_over_its_own_rows(found, key):
    related = quotes([*TABLE[key][:70], 9999])
    as_text = related.cast({"who": pl.String})
    profile = found.profile(as_text, on="who", key=None if key == "id" else key)
    own = [related.filter(pl.col("who").is_in(group[key].implode())) for group in groups(found)]
    check(profile, own, ["premium", "insurer"])
    covered = [group[key].is_in(related["who"].implode()).sum() for group in groups(found)]
    assert profile.table["customers"].to_list() == covered
    assert profile.summary.left_out == {"no such customer": (related["who"] == 9999).sum()}


def test_ties_dates_and_a_segment_without_related_rows(local_engine):
    found = ow.find_segments(FIVE, k=2, engine=local_engine)
    asked = {"ID": ["a", "b"], "question": ["why", "how"], "on": [date(2020, 1, d) for d in (1, 3)]}
    table = found.profile(asked).table
    assert table["customers", "rows", "question_count", "question_commonest", "on_mean"].rows() == [
        (2, 2, 2, "how", datetime(2020, 1, 2)),
        (0, 0, 0, None, None),
    ]
    with pytest.raises(ow.InputError, match="No row of the related table"):
        found.profile({"id": ["z"], "question": ["why"]})


def test_a_profile_covers_just_the_customers_that_were_segmented(tmp_path):
    path = tmp_path / "customers.csv"
    path.write_text("who,spend,claims\na,1,2\n,1,50\nb,9,4\nc,1,70\n")
    found = ow.find_segments(path, id="who", columns="spend", k=1, where="claims < 60")
    assert found.profile().table["claims_mean"].to_list() == [3]
    path.write_text("who,spend,claims\na,1,2\n")
    with pytest.raises(ow.InputError, match="changed"):
        found.profile()


def test_predict_gives_members_their_segments_back_with_the_profile(found):
    profile = found.profile(columns="claims", prefix="own ").table
    predicted = found.predict(TABLE).table
    assert_frame_equal(predicted[:, :3], found.table)
    assert predicted["own claims_mean"].equals(profile["own claims_mean"][predicted["segment"]])


def test_predict_on_unseen_levels_and_missing_values():
    found = ow.find_segments(FIVE, k=2, scale="none")
    new = {"spend": [2, 2, 2, None], "Trade": [" X", "new", None, "x"]}
    predicted = found.predict(new).table
    assert predicted["id"].to_list() == [0, 1, 2, 3]
    assert predicted["distance"].to_list() == pytest.approx([0, 1, 1, 23.2 - 2])
    with pytest.raises(ow.InputError, match="has no column 'trade'"):
        found.predict({"spend": [1]})


def test_a_saved_model_serves_alone(found, engine, tmp_path):
    found.profile(columns="channel")
    found.save(tmp_path / "model")
    loaded = ow.load(tmp_path / "model")
    for name in ["table", "centers", "shares", "segments"]:
        assert_frame_equal(getattr(loaded, name), getattr(found, name))
    assert "channel_commonest" in loaded.apply(customers(30, seed=5)).table
    assert_frame_equal(loaded.predict(TABLE).table[:, :3], found.table)


def test_the_stored_model_of_format_1_still_works():
    loaded = ow.load(STORED)
    predicted = loaded.predict({"id": ["new"], "spend": [70], "trade": ["y"]}).table
    assert predicted["id", "segment", "spend_mean"].rows() == [("new", 1, 55)]
    assert loaded.centers.rows() == [(0, pytest.approx(2), "x"), (1, pytest.approx(55), "y")]


def test_a_model_whose_centres_do_not_fit_never_reaches_a_kernel(tmp_path):
    found = ow.find_segments(FIVE, k=2)
    assert found.segments["size"].sum() == 5
    object.__setattr__(found._partition, "points", found._partition.points[:, :2])
    found.save(tmp_path / "model")
    with pytest.raises(ow.InputError, match="damaged: its centres do not fit its columns"):
        ow.load(tmp_path / "model")


def test_dump(tmp_path):
    text = ow.find_segments(FIVE, k=2, scale="none").dump(tmp_path / "dump.txt", members=2)
    assert (tmp_path / "dump.txt").read_text() == text
    assert text.splitlines()[:9] == [
        "Segment 0: trade x (100%), low spend (2)",
        "  3 members (60.0%), radius 0.816",
        "  Centre:",
        "    spend  2  [all: 23.2]",
        "    trade  x 100%  [all: x 60%, y 40%]",
        "  Nearest members:",
        "    b at 0.0",
        "    a at 1.0",
        "",
    ]


def test_graphml_has_a_star_for_each_segment(tmp_path):
    ids = ["segment:0", "<b>&", 'c"', "d", "e"]
    ow.find_segments(FIVE | {"id": ids}, k=2, scale="none").write(tmp_path / "stars.graphml")
    graph = nx.read_graphml(tmp_path / "stars.graphml")
    spokes = {
        graph.nodes[node]["label"]: edge["distance"] for node, edge in graph["segment:0"].items()
    }
    assert spokes == pytest.approx(dict(zip(ids, [1, 0, 1], strict=False)), abs=1e-6)
    assert (len(graph), graph.size(), graph.nodes["segment:1"]["size"]) == (7, 5, 2)


def test_files_for_all_segments_and_for_each(found, tmp_path):
    found.write_files(folder := tmp_path / "out")
    assert len(list(folder.iterdir())) == 3 + 2 * 3
    assert_frame_equal(pl.read_csv(folder / "members.csv"), found.table)
    assert_frame_equal(pl.read_csv(folder / "centers.csv"), found.centers)
    for segment in range(3):
        own = pl.read_csv(folder / f"segment-{segment}-members.csv")
        assert_frame_equal(own, found.table.filter(segment=segment))
        assert pl.read_csv(folder / f"segment-{segment}-center.csv")["segment"][0] == segment


def test_only_a_folder_of_our_own_files_is_replaced(tmp_path):
    folder = tmp_path / "out"
    ow.find_segments(FIVE, k=3).write_files(folder)
    found = ow.find_segments(FIVE, k=2)
    with pytest.raises(ow.OutputError, match="exists already"):
        found.write_files(folder)
    found.write_files(folder, overwrite=True)
    assert not (folder / "segment-2-members.csv").exists()
    with pytest.raises(ow.OutputError, match="would change the input"):
        ow.find_segments(folder / "members.csv", k=2).write_files(folder, overwrite=True)
    (folder / "notes.txt").touch()
    with pytest.raises(ow.OutputError, match="never replaced"):
        found.write_files(folder, overwrite=True)


def test_a_spark_frame_in_and_out(spark):
    found = ow.find_segments(
        spark.createDataFrame(TABLE.drop("id").to_arrow()), k=2, columns=COLUMNS
    )
    usual = ow.find_segments(TABLE.drop("id"), k=2, columns=COLUMNS)
    assert_frame_equal(pl.DataFrame(found.to_spark().toArrow()).sort("id"), usual.table)


def test_threads_do_not_move_a_prediction_to_another_engine(found):
    predicted = found.predict(TABLE.head(3), threads=1)
    assert predicted.summary.settings["engine"] == found.summary.settings["engine"]
