"""The worked examples of the papers, and counts on public data."""

import polars as pl
import pytest

import orework as ow
from tests.actions.samples import T1, T1_ROLES, T2, T2_ROLES, rules_of

EVERY = {"min_count": 1, "min_confidence": 0}
CAR = {
    "names": ["buying", "maint", "doors", "persons", "lug_boot", "safety", "class"],
    "target": "class",
}
CAR_ROLES = CAR | {
    "undesired": "unacc",
    "desired": "acc",
    "stable": ["buying", "maint", "doors"],
    "flexible": ["persons", "lug_boot", "safety"],
}
WINNERS = {"b1>b2", "a2 b1>b2", "b1>b2 c1", "a2 b1>b2 c1"}


def short(rule):
    return " ".join(v if u == v else f"{u or '*'}>{v}" for _, u, v in sorted(rule))


def brief(rules):
    return {short(rule): "{}/{},{}/{}".format(*n) for rule, n in rules_of(rules.table).items()}


def lers(table, kind):
    rules = ow.classification_rules(table, target="d", min_count=1).table.filter(kind=kind)
    return {
        " ".join([row["decision"], *(each["value"] for each in row["conditions"])]): row["count"]
        for row in rules.iter_rows(named=True)
    }


def test_lers_on_the_first_table():
    certain = {
        "d1 a1": 2,
        "d1 b1 c1": 3,
        "d2 a2 b2": 3,
        "d2 a2 c2": 2,
        "d2 b1 c2": 1,
        "d2 b2 c1": 2,
    }
    assert lers(T1, "certain") == certain
    hits = {"a2": (2, 4), "b1": (3, 1), "b2": (1, 3), "c1": (3, 2), "c2": (1, 2)}
    hits |= {"a2 b1": (2, 1), "a2 c1": (2, 2), "b2 c2": (1, 1)}
    assert lers(T1, "possible") == {
        f"d{number} {term}": count for term in hits for number, count in enumerate(hits[term], 1)
    }


def test_lers_on_the_second_table():
    once = "d1 e1|d1 a1 b1 c1|d1 b1 c1 f2 g1|d3 b1 g2|d3 a2 b1 c2|d3 a2 b1 e2 f2|d2 a3|d2 b2|d2 b3"
    once += "|d2 f3|d2 a1 c2|d2 a1 e2|d2 a2 g1|d2 c2 g1"
    twice = "d2 e3|d2 g3|d2 a2 c1|d2 c1 e2|d2 e2 g1"
    expected = dict.fromkeys(once.split("|"), 1) | dict.fromkeys(twice.split("|"), 2)
    assert lers(T2, "certain") == expected
    assert len(lers(T2, "possible")) == 133


def test_the_methods_on_the_first_table(local_engine):
    def found(method):
        return brief(ow.action_rules(T1, **T1_ROLES, **EVERY, method=method, engine=local_engine))

    aras = {"b1>b2 c1": "3/3,2/2", "a2 b1>b2 c1": "2/2,2/2"}
    sargs = {"a2 b1>b2": "2/3,3/3", "b1>b2 c1": "3/3,2/2", "b2>b1 c2": "1/2,1/1"}
    assert found("aras") == aras
    assert found("sargs") == sargs
    assert found("aar") == aras | sargs | {"b1>b2": "3/4,3/4", "b2>b1": "1/4,1/4"}


def test_the_methods_on_the_second_table(local_engine):
    def found(method):
        return brief(ow.action_rules(T2, **T2_ROLES, **EVERY, method=method, engine=local_engine))

    assert found("aras") == {
        "e3>e1": "2/2,1/1",
        "a1 e2>e1": "1/1,1/1",
        "c1 e2>e1": "2/2,1/1",
        "b1 c1 *>f2 g3>g1": "2/2,1/1",
        "b1 c1 f3>f2 *>g1": "1/1,1/1",
    }
    assert found("sargs") == {"e2>e1": "4/5,1/1", "e3>e1": "2/2,1/1"}
    assert len(found("aar")) == 86


@pytest.mark.parametrize(
    ("options", "winners", "figures"),
    [
        ({"vote_support": "literal"}, WINNERS, (2, 1, 1)),
        ({}, WINNERS, (2, 3, 1)),
        ({"min_confidence": 0.8}, WINNERS, (2, 3, 1)),
        ({"min_count": 2}, WINNERS, (2, 3, 1)),
        ({"min_count": 2, "vote_support": "literal"}, set(), None),
        ({"method": "aras"}, {"b1>b2"}, (2, 3, 1)),
        ({"method": "sargs"}, {"b1>b2"}, (2, 3, 1)),
    ],
)
def test_the_vote_on_the_first_table(local_engine, options, winners, figures):
    paper = {"vote": 3, "recount": False, "shuffle": False, "engine": local_engine}
    table = ow.action_rules(T1, **T1_ROLES, **(EVERY | paper | options)).table
    found = rules_of(table, ["votes", "count", "confidence"])
    assert {short(rule): each for rule, each in found.items()} == dict.fromkeys(winners, figures)


def test_the_recount_removes_what_the_vote_invents():
    rules = ow.action_rules(T1, **T1_ROLES, min_count=1, min_confidence=0.8, vote=3, shuffle=False)
    assert brief(rules) == {"b1>b2 c1": "3/3,2/2", "a2 b1>b2 c1": "2/2,2/2"}


def test_lers_on_cars(public_data, local_engine):
    path = public_data / "decisions" / "car.data"
    rules = ow.classification_rules(path, **CAR, min_count=1, engine=local_engine).table
    certain = dict(rules.filter(kind="certain")["decision"].value_counts().rows())
    assert certain == {"unacc": 18, "acc": 151, "good": 42, "vgood": 35}
    assert len(rules.filter(kind="possible")) == 7373


@pytest.mark.parametrize(
    ("options", "count"),
    [
        ({"method": "aras"}, 347),
        ({"method": "sargs"}, 857),
        ({"method": "sargs", "min_confidence": 0.5}, 823),
        ({}, 32_687),
        ({"min_confidence": 0.1}, 31_660),
        ({"min_count": 16, "min_confidence": 0.5}, 348),
        (
            {
                "method": "sargs",
                "stable": ["doors", "persons"],
                "flexible": ["buying", "maint", "lug_boot", "safety"],
            },
            3293,
        ),
    ],
)
def test_action_rules_on_cars(public_data, local_engine, options, count):
    path = public_data / "decisions" / "car.data"
    rules = ow.action_rules(path, **(CAR_ROLES | EVERY | options), engine=local_engine)
    assert len(rules.table) == count


@pytest.mark.parametrize(
    ("splits", "kept", "lost", "invented"),
    [(2, 221, 127, 0), (4, 386, 107, 145), (8, 381, 158, 191)],
)
def test_the_vote_on_cars(public_data, splits, kept, lost, invented):
    def found(**options):
        path = public_data / "decisions" / "car.data"
        rules = ow.action_rules(path, **CAR_ROLES, min_count=16, min_confidence=0.5, **options)
        return set(rules.table["rule"])

    exact, voted = found(), found(vote=splits, shuffle=False, recount=False)
    assert (len(voted), len(exact - voted), len(voted - exact)) == (kept, lost, invented)
    assert not any("buying" in rule for rule in voted)
    assert found(vote=splits, shuffle=False) == voted & exact
    assert any("buying" in rule for rule in found(vote=splits))


def test_mammographic_masses(public_data):
    names = ["BI-RADS", "age", "shape", "margin", "density", "severity"]
    path = public_data / "decisions" / "mammographic_masses.data"
    rows = pl.read_csv(path, has_header=False, new_columns=names, null_values="?").drop_nulls()
    rules = ow.action_rules(
        rows,
        target="severity",
        undesired=1,
        desired=0,
        stable=["shape", "age"],
        flexible=["BI-RADS", "margin", "density"],
        categorical=names,
        min_count=100,
        min_confidence=0.3,
    )
    assert (len(rows), len(rules)) == (830, 8)


@pytest.mark.parametrize(
    ("more", "min_count", "sides", "count"),
    [
        ([], 20, (0.5, 0.6), 22_363),
        (["Contract", "PaperlessBilling", "PaymentMethod"], 100, (0.6, 0.8), 11_714),
    ],
)
def test_telco(public_data, more, min_count, sides, count):
    services = (
        "PhoneService InternetService OnlineSecurity DeviceProtection TechSupport StreamingTV"
    )
    rules = ow.action_rules(
        public_data / "decisions" / "Telco-Customer-Churn.csv",
        target="Churn",
        undesired="Yes",
        desired="No",
        stable=["gender", "SeniorCitizen", "Partner", "Dependents"],
        flexible=services.split() + more,
        min_count=min_count,
        min_before_confidence=sides[0],
        min_after_confidence=sides[1],
    )
    assert len(rules.table) == count
