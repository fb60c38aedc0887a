"""The five Hadoop jobs."""

from collections import Counter

import pytest

import orework as ow
from orework.hadoop.itemcf import run_itemcf
from tests.recommender import oracle
from tests.recommender.samples import WORKED, table_of, tastes


def run_jobs(ratings, folder, **options):
    table_of(ratings).write_csv(folder / "in", include_header=False)
    folders = [folder / f"job{number}" for number in range(1, 6)]
    run_itemcf(folder / "in", folders, **options)
    assert all((each / "_SUCCESS").exists() for each in folders)
    parts = (sorted(each.glob("part-r-*")) for each in folders)
    return ["".join(part.read_text() for part in each).splitlines() for each in parts]


def test_the_worked_example(engine, tmp_path):
    jobs = run_jobs(WORKED, tmp_path, engine=engine)
    assert list(map(len, jobs)) == [3, 12, 12, 23, 12]
    assert jobs[0] == ["1\t10:5,20:3", "2\t10:4,20:2,30:1", "3\t20:4,40:2"]
    assert {"10:20\t2", "20:20\t3"} <= set(jobs[1])
    assert "30\t10=0.2" in jobs[2]
    assert "1:40\t1.5" in jobs[3]
    assert jobs[4][0] == "1:10\t3.2"
    sums = [3.2, 19 / 7, 8 / 3, 1.5, 2.6, 15 / 7, 7 / 3, 1, 1.6, 2, 4 / 3, 3]
    assert [float(line.split("\t")[1]) for line in jobs[4]] == pytest.approx(sums, rel=1e-14)


def test_each_job_matches_brute_force(local_engine, tmp_path):
    ratings = tastes(40, 25, 6)
    _, counts, shares, products, sums = run_jobs(ratings, tmp_path, engine=local_engine)
    pairs = Counter((a, b) for row in ratings.values() for a in row for b in row)
    assert counts == [f"{a}:{b}\t{pairs[a, b]}" for a, b in sorted(pairs)]
    weights = oracle.cooccurrence_weights(ratings)
    assert shares == [f"{b}\t{a}={weights[b, a]}" for b, a in sorted(pairs)]
    terms = [(u, a, b) for u in ratings for b, a in pairs if b in ratings[u]]
    assert products == [f"{u}:{a}\t{ratings[u][b] * weights[b, a]}" for u, a, b in sorted(terms)]
    expected = Counter()
    for user, a, b in sorted(terms):
        expected[f"{user}:{a}"] += ratings[user][b] * weights[b, a]
    found = {key: float(score) for key, score in map(str.split, sums)}
    assert list(found) == list(expected)
    assert found == pytest.approx(expected)


def test_a_repeated_pair_counts_once(tmp_path):
    (tmp_path / "in").write_text("1,10,2.5\n1,10,4.5\n")
    run_itemcf(tmp_path / "in", [tmp_path / name for name in "abcde"])
    assert (tmp_path / "a/part-r-00000").read_text() == "1\t10:4.5\n"
    assert (tmp_path / "b/part-r-00000").read_text() == "10:10\t1\n"


def test_too_many_products_write_nothing(tmp_path):
    with pytest.raises(ow.LimitError, match=r"23 products.*\nRaise max_results"):
        run_jobs(WORKED, tmp_path, max_results=22)
    assert [path.name for path in tmp_path.iterdir()] == ["in"]
