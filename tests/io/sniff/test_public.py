"""Every public data set is mined as it is, with at most its columns named."""

import pytest

import orework as ow


def itemsets(**columns):
    return lambda path: ow.frequent_itemsets(path, top=5, **columns)


def recommender(**columns):
    return lambda path: ow.fit_recommender(path, **columns)


def communities(path):
    return ow.find_communities(path, epsilon=0.5, mu=2)


def segments(**columns):
    return lambda path: ow.find_segments(path, k=2, **columns)


def actions(target, undesired, desired, *flexible):
    goal = {"target": target, "undesired": undesired, "desired": desired}
    return lambda path: ow.action_rules(path, **goal, flexible=flexible)


# For each file, its miner and the rows that it holds.
FILES = {
    "baskets/sample": (itemsets(), 6),
    "baskets/mushroom.dat": (itemsets(), 8124),
    "baskets/chess.dat": (itemsets(), 3196),
    "baskets/connect.dat.gz": (itemsets(), 67_557),
    "baskets/retail.dat.gz": (itemsets(), 88_162),
    "baskets/T10I4D100K.dat.gz": (itemsets(), 100_000),
    "baskets/groceries.csv": (itemsets(), 9835),
    "baskets/online_retail.csv.gz": (itemsets(basket="InvoiceNo", item="StockCode"), 541_909),
    "baskets/BreadBasket_DMS.csv": (itemsets(basket="Transaction", item="Item"), 21_293),
    "ratings/ml-latest-small/ratings.csv": (recommender(), 100_836),
    "ratings/ml-latest-small/movies.csv": (itemsets(basket="movieId", item="genres"), 9742),
    "ratings/movietweetings-100k/ratings.dat": (recommender(), 100_000),
    "ratings/movietweetings-100k/movies.dat": (itemsets(item="column_3"), 10_506),
    "ratings/gowalla/train.parquet": (recommender(), 810_128),
    "ratings/gowalla/test.parquet": (recommender(), 217_242),
    "graphs/karate.gml": (communities, 78),
    "graphs/karate.mtx": (communities, 78),
    "graphs/football.gml": (communities, 613),
    "graphs/polbooks.gml": (communities, 441),
    "graphs/email-Eu-core.txt": (communities, 25_571),
    "graphs/email-Eu-core-department-labels.txt": (ow.extract, 1005),
    "graphs/email-Enron.txt.gz": (communities, 367_662),
    "graphs/com-dblp.tsv.gz": (communities, 1_049_866),
    "graphs/ego-twitter.csv.gz": (communities, 1_342_310),
    "customers/marketing_campaign.csv": (segments(), 2240),
    "customers/datacar.csv.gz": (segments(), 67_856),
    "customers/uk_outcodes.csv": (segments(), 2856),
    "customers/northwind/customers.csv": (segments(), 91),
    "customers/northwind/products.csv": (segments(), 77),
    "customers/northwind/orders.csv": (segments(id="order_id"), 830),
    "customers/northwind/order_details.csv": (itemsets(basket="order_id", item="product_id"), 2155),
    **{
        f"customers/known-optimum/{name}.{part}.gz": (segments(), rows)
        for name, rows in {"a3": 7500, "s3": 5000, "s4": 5000, "birch1": 100_000}.items()
        for part in ("data", "labels0")
    },
    "decisions/car.data": (actions("column_7", "unacc", "acc", "column_6"), 1728),
    "decisions/mammographic_masses.data": (actions("column_6", 1, 0, "column_3"), 961),
    "decisions/Telco-Customer-Churn.csv": (actions("Churn", "Yes", "No", "TotalCharges"), 7043),
    "decisions/adult.csv.gz": (actions("column_15", "<=50K", ">50K", "column_2"), 32_561),
}


@pytest.mark.parametrize("name", FILES)
def test_a_file_is_mined_as_it_is(public_data, name):
    mine, rows = FILES[name]
    assert mine(public_data / name).summary.rows_read == rows


@pytest.mark.parametrize(
    "name", ["baskets/BreadBasket_DMS.csv", "ratings/movietweetings-100k/ratings.dat"]
)
def test_tables_are_not_mined_as_basket_lines(public_data, name):
    with pytest.raises(ow.InputError, match="looks like a table"):
        itemsets()(public_data / name)


def test_the_ragged_customers_are_refused_by_row(public_data):
    with pytest.raises(ow.InputError, match="row 8 has 12 cells"):
        segments()(public_data / "customers/northwind_ragged_customers.csv")
