"""Makes up an insurance broker's data, and stores it where recipe.toml looks for it.

INSURANCE_SQL and INSURANCE_MONGO are the URLs of an empty PostgreSQL and MongoDB database.
"""

import csv
import os
import random
from pathlib import Path
from typing import NamedTuple

import psycopg
import pymongo


class Kind(NamedTuple):
    """A planted kind of customer, and what is usual for it."""

    area: str
    latitude: float
    longitude: float
    vertical: str
    trade: str
    turnover: int
    claims: int
    premium: int
    insurer: str
    question: str


KINDS = [
    Kind("XN", 55.9, -3.2, "Builders", "Carpenter", 60_000, 2, 420, "A", "Are tools covered?"),
    Kind("XM", 53.5, -2.2, "Shops", "Baker", 150_000, 1, 650, "B", "Is stock covered?"),
    Kind(
        "XL", 51.5, -0.1, "Professionals", "Accountant", 90_000, 0, 240, "C", "Is advice covered?"
    ),
    Kind("XL", 51.5, -0.1, "Builders", "Roofer", 800_000, 4, 2100, "D", "Are my staff covered?"),
]
SCHEMA = """
CREATE TABLE customers (id integer PRIMARY KEY, postcode text, claims integer, request_id text);
CREATE TABLE quotes (request_id text, premium numeric(8, 2), insurer text)"""


class Broker(NamedTuple):
    customers: list[tuple]
    quotes: list[tuple]
    requests: list[dict]
    postcodes: list[tuple]


def make_up(count: int = 2000, seed: int = 0) -> Broker:
    """The rows, with the gaps and sloppy spellings that real ones have."""
    rng = random.Random(seed)
    places = {
        f"{kind.area}{number} 1AA": [
            round(rng.gauss(middle, 0.06), 5) for middle in (kind.latitude, kind.longitude)
        ]
        for kind in KINDS
        for number in range(40)
    }
    broker = Broker([], [], [], [(postcode, *place) for postcode, place in places.items()])

    def usually(kind: Kind) -> Kind:
        return kind if rng.random() < 0.7 else rng.choice(KINDS)

    for number, kind in enumerate(rng.choices(KINDS, [4, 3, 2, 1], k=count), 1):
        request = f"R{number:05}"
        postcode = f"{kind.area}{rng.randrange(40)} 1AA"
        typed = rng.choices([postcode, postcode.lower().replace(" ", ""), "?"], [80, 19, 1])[0]
        broker.customers.append((number, typed, rng.randint(0, 2 * kind.claims + 1), request))
        for _ in range(rng.randint(0, 4)):
            premium = round(rng.gauss(kind.premium, kind.premium / 8), 2)
            owner = request if rng.random() < 0.99 else None
            quote = (premium if rng.random() < 0.95 else None, f"Insurer {usually(kind).insurer}")
            broker.quotes.append((owner, *quote))
        firm, turnover = usually(kind), rng.gauss(kind.turnover, kind.turnover / 15)
        business = {"vertical": firm.vertical, "trade": firm.trade}
        business["turnover"] = round(turnover, rng.choice([None, 2]))
        questions = [{"text": usually(kind).question} for _ in range(rng.randint(0, 3))]
        broker.requests.append({"_id": request, "business": business, "questions": questions})
    return broker


def store(broker: Broker, folder: Path) -> None:
    """Fails, and changes no database, if the tables are there already."""
    sql_url, mongo_url = os.environ.get("INSURANCE_SQL"), os.environ.get("INSURANCE_MONGO")
    # Given no URL, a driver would write to whichever server is its default.
    if not (sql_url and mongo_url):
        raise SystemExit("Set INSURANCE_SQL and INSURANCE_MONGO to the URLs of empty databases.")
    with psycopg.connect(sql_url) as connection:
        cursor = connection.execute(SCHEMA)
        cursor.executemany("INSERT INTO customers VALUES (%s, %s, %s, %s)", broker.customers)
        cursor.executemany("INSERT INTO quotes VALUES (%s, %s, %s)", broker.quotes)
        with pymongo.MongoClient(mongo_url) as client:
            database = client.get_default_database()
            database.create_collection("quote_requests").insert_many(broker.requests)
    with (folder / "postcodes.csv").open("w", newline="") as file:
        csv.writer(file).writerows([("postcode", "latitude", "longitude"), *broker.postcodes])


if __name__ == "__main__":
    store(make_up(), Path(__file__).parent)
