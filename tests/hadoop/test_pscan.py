"""The PSCAN job's files."""

import pytest

import orework as ow
from orework.hadoop.pscan import run_adjacency, run_pscan

LISTS = "1 2,6\n2 1,3,5,6\n3 2,4\n4 3\n5 2,6\n6 1,2,5,7,8\n7 6\n8 6\n"
EDGES = "1 2\n2 3\n2 5\n3 4\n6 7\n6 8\n"


def text_of(path):
    parts = sorted(path.glob("part-r-*")) if path.is_dir() else [path]
    return "".join(part.read_text() for part in parts)


def saved(folder, text):
    (folder / "in.txt").write_text(text)
    return folder / "in.txt"


def test_the_stages_have_the_originals_formats(tmp_path, engine):
    run_pscan(saved(tmp_path, LISTS), tmp_path / "out", epsilon=0.7, stages=True, engine=engine)
    assert text_of(tmp_path / "out") == "1\t1,2,5,6\n3\t3,4\n"
    assert (tmp_path / "out/_SUCCESS").exists()
    kept = dict(line.split("\t") for line in text_of(tmp_path / "out-edges").splitlines())
    assert list(kept) == ["1,2", "1,6", "2,5", "2,6", "3,4", "5,6"]
    assert kept["3,4"] == "0.8164965809277261"
    first = "1\t1:1:2,6\n2\t1:2:1,5,6\n3\t1:3:4\n4\t1:4:3\n5\t1:5:2,6\n6\t1:6:1,2,5\n"
    assert text_of(tmp_path / "out-first") == first
    last = "1\t0:1:2,6\n2\t0:1:1,5,6\n3\t0:3:4\n4\t0:3:3\n5\t0:1:2,6\n6\t0:1:1,2,5\n"
    assert text_of(tmp_path / "out-last") == last


@pytest.mark.parametrize(
    ("text", "epsilon", "expected"),
    [
        (EDGES, 0.5, "1\t1,2,3,4,5\n6\t6,7,8\n"),
        (LISTS, 0.5, "1\t1,2,3,4,5,6,7,8\n"),
        ("10 9\n100 11\n", 0.5, "9\t9,10\n11\t11,100\n"),
        (LISTS, 1, ""),
    ],
)
def test_a_line_for_each_community(tmp_path, local_engine, text, epsilon, expected):
    path = saved(tmp_path, text)
    run_pscan(path, tmp_path / "out", epsilon=epsilon, stages=True, engine=local_engine)
    assert text_of(tmp_path / "out") == expected


def test_an_earlier_folder_is_replaced_only_on_request(tmp_path):
    path = saved(tmp_path, EDGES)
    run_pscan(path, tmp_path / "out")
    with pytest.raises(ow.OutputError, match="exists already"):
        run_pscan(path, tmp_path / "out", epsilon=1)
    run_pscan(path, tmp_path / "out", epsilon=1, overwrite=True)
    assert sorted(file.name for file in tmp_path.iterdir()) == ["in.txt", "out"]


def test_edges_become_adjacency_lists(tmp_path, engine):
    run_adjacency(saved(tmp_path, EDGES + "2 1\n10 10\n"), tmp_path / "out", engine=engine)
    assert text_of(tmp_path / "out") == "1 2\n2 1,3,5\n3 2,4\n4 3\n5 2\n6 7,8\n7 6\n8 6\n10\n"


def test_lists_of_any_text_can_be_read_back(tmp_path):
    edges = [("# a", "Lee, Ann"), ("# a", 'the "b"'), ("Lee, Ann", "c:d"), ("e", "e")]
    run_adjacency(edges, tmp_path / "out")
    again, original = (ow.find_communities(data) for data in (tmp_path / "out", edges))
    assert again.similarities.equals(original.similarities)
    assert again.table.equals(original.table)
