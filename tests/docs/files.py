"""Small files with the names and columns that the manual's examples use."""

import gzip

import numpy as np
import polars as pl

from orework.demo import synthetic_shop
from orework.demo.export import export
from orework.demo.shop import generate


def write_all(folder):
    orders = synthetic_shop().head(3000)
    lines = orders.group_by("order", maintain_order=True).agg(pl.col("product").str.join(","))
    tables = {
        "export.csv": export(generate(orders=2000)),
        "orders.csv": orders.with_columns(InvoiceNo="order", StockCode="product"),
        "carts.csv": orders.select(cart="order", product="product").head(20),
        **_films(),
        **_subscribers(),
        "calls.csv": pl.DataFrame(
            {"caller": [1, 1, 2, 3, 4, 4, 5], "called": [2, 3, 3, 4, 5, 6, 6]}
        ),
    }
    for name, table in tables.items():
        table.write_csv(folder / name)
    retail = _online_retail(tables["export.csv"]).write_csv().encode()
    (folder / "online_retail.csv.gz").write_bytes(gzip.compress(retail))
    (folder / "baskets.txt").write_text("\n".join(lines["product"]))
    (folder / "graph.txt").write_text("1 2 3 4\n2 3 4\n3 4\n4 5\n")


def _online_retail(lines):
    """The demo's export, with the columns of Online Retail and some of its customers' ids."""
    return lines.select(
        InvoiceNo="order",
        StockCode=pl.col("product").rank("dense") + 22000,
        Description=pl.col("product").str.to_uppercase(),
        Quantity="quantity",
        InvoiceDate="date",
        UnitPrice="price",
        CustomerID=pl.col("customer").rank("dense") + 12345,
        Country="region",
    )


def _films():
    random = np.random.default_rng(0)
    films = np.arange(300, 330)
    ratings = pl.DataFrame(
        {
            "userId": random.integers(1, 40, 400),
            "movieId": random.choice(films, 400),
            "rating": random.integers(1, 6, 400),
            "timestamp": np.arange(400) + 10**9,
        }
    )
    titles = pl.DataFrame({"movieId": films, "title": [f"Film {film}" for film in films]})
    return {"ratings.csv": ratings, "new_ratings.csv": ratings.head(9), "movies.csv": titles}


def _subscribers(rows=3000):
    random = np.random.default_rng(0)
    contracts = random.choice(["Month-to-month", "Two year"], rows)
    leaves = random.random(rows) < np.where(contracts == "Two year", 0.1, 0.6)
    extras = ["Yes", "No", "No internet service"]
    table = pl.DataFrame(
        {
            "customerID": [f"C{number}" for number in range(rows)],
            "SeniorCitizen": random.integers(0, 2, rows),
            "tenure": random.integers(0, 72, rows),
            "MonthlyCharges": random.uniform(20, 110, rows).round(2),
            "Contract": contracts,
            "InternetService": random.choice(["DSL", "Fiber optic", "No"], rows),
            "OnlineSecurity": random.choice(extras, rows),
            "TechSupport": random.choice(extras, rows),
            "Churn": np.where(leaves, "Yes", "No"),
        }
    )
    return {
        "train.csv": table[:2000],
        "test.csv": table[2000:],
        "customers.csv": table[:300],
        "new_customers.csv": table[-20:],
        "quotes.csv": table.select("customerID", premium=pl.col("MonthlyCharges") * 12)[:200],
    }
