"""Counts on public graphs, with which ppSCAN agrees."""

import pytest

import orework as ow

COUNTED = ["communities", "cores", "borders", "hubs", "outliers"]
REFERENCE = {
    "karate.gml": ([4, 26, 0, 2, 6], [1, 1, 3, 0, 30]),
    "karate.mtx": ([4, 26, 0, 2, 6], [1, 1, 3, 0, 30]),
    "football.gml": ([12, 112, 0, 3, 0], [5, 27, 13, 21, 54]),
    "email-Eu-core.txt": ([37, 532, 0, 223, 250], [7, 31, 28, 103, 843]),
    "email-Enron.txt.gz": ([4545, 20590, 0, 2767, 13335], [1289, 5064, 1727, 860, 29041]),
    "com-dblp.tsv.gz": ([36086, 260676, 0, 12855, 43549], [17075, 75861, 24038, 19871, 197310]),
}


@pytest.mark.parametrize("name", REFERENCE)
def test_reference_counts(public_data, local_engine, name):
    path = public_data / "graphs" / name
    for (epsilon, mu), expected in zip([(0.5, 2), (0.7, 4)], REFERENCE[name], strict=True):
        found = ow.find_communities(path, epsilon=epsilon, mu=mu, engine=local_engine)
        assert [found.summary.counts[each] for each in COUNTED] == expected


def test_football_has_thirteen_edges_exactly_at_a_half(public_data):
    found = ow.find_communities(public_data / "graphs/football.gml")
    assert (found.similarities["similarity"] == 0.5).sum() == 13
