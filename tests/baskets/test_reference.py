"""Counts on public data sets, as independent miners give them."""

import pytest

import orework as ow


@pytest.mark.parametrize(
    ("name", "min_count", "counts"),
    [
        ("mushroom.dat", 400, (3_771_727, 13_130, 1_477)),
        ("chess.dat", 1598, (1_272_932, 369_450, 11_463)),
        ("connect.dat.gz", 50_000, (1_928_335, 26_417, 985)),
        ("retail.dat.gz", 5, (1_506_775, 504_142, 212_923)),
        ("T10I4D100K.dat.gz", 10, (411_365, 283_397, 127_264)),
    ],
)
def test_all_closed_and_maximal_sets(public_data, local_engine, name, min_count, counts):
    path = public_data / "baskets" / name
    for kind, count in zip(["all", "closed", "maximal"], counts, strict=True):
        found = ow.frequent_itemsets(path, min_count=min_count, kind=kind, engine=local_engine)
        assert len(found.table) == count


@pytest.mark.parametrize(
    ("name", "min_count", "count"),
    [("mushroom.dat", 1625, 356_907), ("chess.dat", 2238, 313_748), ("retail.dat.gz", 10, 132_670)],
)
def test_rules(public_data, engine, name, min_count, count):
    path = public_data / "baskets" / name
    assert (
        len(
            ow.association_rules(path, min_count=min_count, min_confidence=0.8, engine=engine).table
        )
        == count
    )


@pytest.mark.parametrize(
    ("name", "min_count", "totals"),
    [("mushroom.dat", 1625, (58_582, 54_479, 53_540)), ("retail.dat.gz", 882, (2_916, 2_458, 89))],
)
def test_apriori_passes_from_the_second_on(public_data, name, min_count, totals):
    found = ow.frequent_itemsets(
        public_data / "baskets" / name, min_count=min_count, algorithm="apriori"
    )
    assert found.passes[1:]["joined", "candidates", "frequent"].sum().row(0) == totals


def test_apriori_levels_of_mushroom(public_data):
    found = ow.frequent_itemsets(
        public_data / "baskets/mushroom.dat", min_support=0.5, algorithm="apriori"
    )
    assert [count for count in found.passes["frequent"] if count] == [13, 41, 56, 35, 8]
