import pytest

import orework as ow
from orework.hadoop.apriori import run_apriori

LINES = "1 3 4 2 5\n2 3 5\n1 2 3 5\n2 5\n2 5 6 1\n1 2 3 4\n"


@pytest.fixture
def sample(tmp_path):
    (tmp_path / "sample").write_text(LINES)
    return tmp_path / "sample"


def lines_in(folder):
    assert (folder / "_SUCCESS").exists()
    assert (folder / "part-r-00000").exists()
    return "".join(part.read_text() for part in sorted(folder.glob("part-r-*"))).splitlines()


def test_each_pass_gets_a_folder_of_lines(engine, sample, tmp_path):
    run_apriori(sample, tmp_path / "out", 4, 0.5, 6, engine=engine)
    assert [lines_in(tmp_path / f"out{size}") for size in range(1, 5)] == [
        ["[1]\t4", "[2]\t6", "[3]\t4", "[5]\t5"],
        ["[1, 2]\t4", "[1, 3]\t3", "[1, 5]\t3", "[2, 3]\t4", "[2, 5]\t5", "[3, 5]\t3"],
        ["[1, 2, 3]\t3", "[1, 2, 5]\t3", "[2, 3, 5]\t3"],
        [],
    ]


def test_items_ascend_as_numbers(tmp_path):
    (tmp_path / "in").write_text("10 9\n9 10\n")
    run_apriori(tmp_path / "in", tmp_path / "out", 2, 1)
    assert lines_in(tmp_path / "out2") == ["[9, 10]\t2"]


def test_a_wrong_number_of_transactions_writes_nothing(sample, tmp_path):
    with pytest.raises(ow.ParameterError, match="TRANSACTIONS is 7, but the input has 6 baskets"):
        run_apriori(sample, tmp_path / "out", 3, 0.5, 7)
    assert list(tmp_path.iterdir()) == [sample]


def test_earlier_output_is_replaced_only_on_request(sample, tmp_path):
    run_apriori(sample, tmp_path / "out", 1, 0.5)
    with pytest.raises(ow.OutputError, match="overwrite"):
        run_apriori(sample, tmp_path / "out", 1, 1)
    assert len(lines_in(tmp_path / "out1")) == 4
    run_apriori(sample, tmp_path / "out", 1, 1, overwrite=True)
    assert lines_in(tmp_path / "out1") == ["[2]\t6"]
