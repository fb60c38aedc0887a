"""The inputs: a table, and the roles of its columns."""

import numpy as np
import polars as pl

from benchmarks.timing import public_data

SERVICES = [
    "PhoneService",
    "InternetService",
    "OnlineSecurity",
    "DeviceProtection",
    "TechSupport",
    "StreamingTV",
]
TELCO = {
    "target": "Churn",
    "undesired": "Yes",
    "desired": "No",
    "stable": ["gender", "SeniorCitizen", "Partner", "Dependents"],
    "flexible": [*SERVICES, "Contract", "PaperlessBilling", "PaymentMethod"],
}
CARS = {
    "target": "class",
    "undesired": "unacc",
    "desired": "acc",
    "stable": ["buying", "maint", "doors"],
    "flexible": ["persons", "lug_boot", "safety"],
}
MASSES = {
    "target": "severity",
    "undesired": "1",
    "desired": "0",
    "stable": ["age", "shape"],
    "flexible": ["BI-RADS", "margin", "density"],
    "categorical": ["age", "shape", "BI-RADS", "margin", "density"],
}
ADULT = {
    "target": "income",
    "undesired": "<=50K",
    "desired": ">50K",
    "stable": ["sex", "race", "marital", "relationship", "country"],
    "flexible": ["workclass", "education", "occupation"],
}
ADULT_NAMES = (
    "age workclass weight education years marital occupation relationship race sex gain loss"
    " hours country income"
)
PUBLIC = {"Telco", "Telco, 6 flexible", "Adult", "Car Evaluation", "Mammographic Mass"}


def is_at_hand(name):
    return name.removesuffix(" resampled") not in PUBLIC or public_data() is not None


def load(name, rows=None):
    """A table of only the columns that are used, and their roles."""
    if name.startswith("subscribers"):
        return subscribers(rows, as_text=name != "subscribers as numbers")
    table, roles = _read(name.removesuffix(" resampled"))
    table = table.select(*roles["stable"], *roles["flexible"], roles["target"])
    return (table.sample(rows, with_replacement=True, seed=1) if rows else table), roles


def _read(name):
    folder = public_data() / "decisions"
    if name.startswith("Telco"):
        roles = TELCO if name == "Telco" else TELCO | {"flexible": SERVICES}
        return pl.read_csv(folder / "Telco-Customer-Churn.csv"), roles
    file, roles, names = {
        "Adult": ("adult.csv.gz", ADULT, ADULT_NAMES),
        "Car Evaluation": ("car.data", CARS, "buying maint doors persons lug_boot safety class"),
        "Mammographic Mass": (
            "mammographic_masses.data",
            MASSES,
            "BI-RADS age shape margin density severity",
        ),
    }[name]
    table = pl.read_csv(
        folder / file, has_header=False, new_columns=names.split(), infer_schema=False
    )
    return table.select(pl.all().str.strip_chars().replace("?", None)).drop_nulls(), roles


def subscribers(rows, *, as_text=True, seed=4):
    """Eleven independent columns of 2 to 6 values, so few rows are equal. Six bear on leaving."""
    random = np.random.default_rng(seed)
    columns, odds = {}, np.full(rows, -0.7, np.float32)
    for place, size in enumerate([2, 3, 4, 6, 5, 3, 2, 4, 3, 5, 4]):
        shares = np.cumsum(1 / np.arange(2, size + 2))
        values = np.searchsorted(shares / shares[-1], random.random(rows)).astype(np.int8)
        if place % 2 == 0:
            odds += random.normal(0, 0.9, size).astype(np.float32)[values]
        names = pl.Series([f"option {value}" for value in range(size)])
        columns[f"c{place}"] = names.gather(values) if as_text else values
    leaves = random.random(rows) < 1 / (1 + np.exp(-odds))
    columns["left"] = pl.Series(["no", "yes"]).gather(leaves.astype(np.int8))
    names = list(columns)
    roles = {"target": "left", "undesired": "yes", "desired": "no"}
    return pl.DataFrame(columns), roles | {"stable": names[:5], "flexible": names[5:-1]}
