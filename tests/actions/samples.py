"""Small decision tables, and results in the oracle's form."""

import numpy as np
import polars as pl
from hypothesis import strategies as st

import orework as ow

COUNTS = ["before_hits", "before_cover", "after_hits", "after_cover"]


def _table(text):
    return pl.DataFrame([{cell[0]: cell for cell in row.split()} for row in text.split("|")])


T1 = _table(
    "a1 b1 c1 d1 | a2 b1 c1 d1 | a2 b2 c1 d2 | a2 b2 c2 d2 |"
    "a2 b1 c1 d1 | a2 b2 c1 d2 | a2 b1 c2 d2 | a1 b2 c2 d1"
)
T1_ROLES = {
    "target": "d",
    "undesired": "d1",
    "desired": "d2",
    "stable": ["a", "c"],
    "flexible": ["b"],
}
T2 = _table(
    "a1 b1 c1 e1 f2 g1 d1 | a2 b1 c2 e2 f2 g2 d3 | a3 b1 c1 e2 f2 g3 d2 | a1 b1 c2 e2 f2 g1 d2 |"
    "a1 b2 c1 e3 f2 g1 d2 | a2 b1 c1 e2 f3 g1 d2 | a2 b3 c2 e2 f2 g2 d2 | a2 b1 c1 e3 f2 g3 d2"
)
T2_ROLES = {
    "target": "d",
    "undesired": "d2",
    "desired": "d1",
    "stable": ["a", "b", "c"],
    "flexible": ["e", "f", "g"],
}

STABLE, FLEXIBLE, OUTCOMES = ["s", "t"], ["f", "g"], ("bad", "good")
ROLES = {
    "target": "d",
    "undesired": "bad",
    "desired": "good",
    "stable": STABLE,
    "flexible": FLEXIBLE,
}
CHURN = {
    "target": "left",
    "undesired": "yes",
    "desired": "no",
    "stable": ["region", "age"],
    "flexible": ["plan", "support", "seats"],
}


def random_rows(seed, count):
    """Rows with missing cells, and for odd seeds a third class. Both outcomes occur."""
    random = np.random.default_rng(seed)
    pools = {"s": "aab", "t": "aaabbb?", "f": "aabbcc?", "g": "aabb?", "d": "aabbc"[: 4 + seed % 2]}
    rows = [
        {name: str(random.choice([*pool])) for name, pool in pools.items()} for _ in range(count)
    ]
    if seed % 3:  # Decisions that follow from the cells give the pure terms that ARAS needs.
        worth = {(name, cell): random.normal() for name in "stfg" for cell in "abc?"}
        middle = np.median([sum(worth.get(test, 0) for test in row.items()) for row in rows])
        for row in rows:
            if random.random() < 0.85:
                row["d"] = "ab"[int(sum(worth.get(test, 0) for test in row.items()) > middle)]
    rows[0]["d"], rows[-1]["d"] = "ab"
    decisions = {"a": "bad", "b": "good", "c": "other"}
    return [
        {name: None if cell == "?" else cell for name, cell in row.items()}
        | {"d": decisions[row["d"]]}
        for row in rows
    ]


tables = st.builds(random_rows, st.integers(0, 10**6), st.sampled_from([12, 2, 5, 8, 16, 24, 40]))


def frame(rows):
    return pl.DataFrame(rows, schema=dict.fromkeys(rows[0], pl.String))


def mine(rows, **options):
    return ow.action_rules(frame(rows), **(ROLES | {"min_count": 1, "min_confidence": 0} | options))


def rules_of(table, columns=COUNTS):
    """Each rule, as the oracle has it, with some of its figures."""
    found = {
        frozenset(
            [(each["attribute"], each["value"], each["value"]) for each in row["conditions"]]
            + [tuple(each.values()) for each in row["changes"]]
        ): tuple(row[name] for name in columns)
        for row in table.iter_rows(named=True)
    }
    assert len(found) == len(table)
    return found


def customers(count, seed=0):
    """One in ten leaves on a yearly plan, four in ten on a monthly one. Nothing else matters."""
    random = np.random.default_rng(seed)
    plans = random.choice(["month", "year"], count)
    leaves = random.random(count) < np.where(plans == "month", 0.4, 0.1)
    return pl.DataFrame(
        {
            "customer": [f"c{number}" for number in range(count)],
            "region": random.choice(["north", "south"], count),
            "age": random.integers(18, 80, count),
            "plan": plans,
            "support": random.choice(["none", "basic", "full"], count),
            "seats": random.integers(1, 4, count),
            "left": np.where(leaves, "yes", "no"),
        }
    )
