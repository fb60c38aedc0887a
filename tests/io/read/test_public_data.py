"""Real files open as they are."""

import pytest

from orework.errors import InputError
from orework.io.read import Role

# The rows and columns of each file, and the name of its first column.
TABLES = {
    "baskets/BreadBasket_DMS.csv": (21293, 4, "Date"),
    "baskets/online_retail.csv.gz": (541909, 8, "InvoiceNo"),
    "customers/datacar.csv.gz": (67856, 11, "veh_value"),
    "customers/known-optimum/a3.data.gz": (7500, 2, "column_1"),
    "customers/known-optimum/a3.labels0.gz": (7500, 1, "column_1"),
    "customers/known-optimum/birch1.data.gz": (100000, 2, "column_1"),
    "customers/marketing_campaign.csv": (2240, 29, "ID"),
    "customers/northwind/customers.csv": (91, 11, "customer_id"),
    "customers/northwind/order_details.csv": (2155, 5, "order_id"),
    "customers/northwind/orders.csv": (830, 14, "order_id"),
    "customers/northwind/products.csv": (77, 10, "product_id"),
    "customers/uk_outcodes.csv": (2856, 10, "postcode"),
    "decisions/Telco-Customer-Churn.csv": (7043, 21, "customerID"),
    "decisions/adult.csv.gz": (32561, 15, "column_1"),
    "decisions/car.data": (1728, 7, "column_1"),
    "decisions/mammographic_masses.data": (961, 6, "column_1"),
    "graphs/com-dblp.tsv.gz": (1049866, 2, "column_1"),
    "graphs/ego-twitter.csv.gz": (1342310, 2, "column_1"),
    "graphs/email-Enron.txt.gz": (367662, 2, "# FromNodeId"),
    "graphs/email-Eu-core.txt": (25571, 2, "column_1"),
    "ratings/gowalla/train.parquet": (810128, 2, "user"),
    "ratings/ml-latest-small/movies.csv": (9742, 3, "movieId"),
    "ratings/ml-latest-small/ratings.csv": (100836, 4, "userId"),
    "ratings/movietweetings-100k/movies.dat": (10506, 3, "column_1"),
    "ratings/movietweetings-100k/ratings.dat": (100000, 4, "column_1"),
}


@pytest.mark.parametrize("name", TABLES)
def test_tables_open(read, public_data, name):
    table = read(public_data / name).table
    assert (*table.shape, table.columns[0]) == TABLES[name]


def test_day_first_dates_and_missing_incomes(read, public_data):
    roles = {"Dt_Customer": Role.TIME, "Income": Role.NUMBER}
    table = read(public_data / "customers/marketing_campaign.csv", roles).table
    assert (str(table["Dt_Customer"][0].date()), table["Income"].null_count()) == ("2012-09-04", 24)


def test_unquoted_commas_are_refused(read, public_data):
    with pytest.raises(InputError, match="row 8 has 12 cells, but the table has 11 columns"):
        read(public_data / "customers/northwind_ragged_customers.csv")
