"""The methods, straight from their definitions. A row is a dict, whose decision is under "d".

A term is a frozenset of (attribute, value). A rule is a frozenset of (attribute, before, after),
where before is None for an open change and equals after for a condition.
"""

import math
from collections import defaultdict
from fractions import Fraction
from itertools import combinations, product

import numpy as np


def rows_of(rows, term):
    return [row for row in rows if all(row[name] == value for name, value in term)]


def values(rows, name):
    return sorted({row[name] for row in rows} - {None})


def before_term(rule):
    return {(name, before) for name, before, _ in rule if before is not None}


def counts(rows, rule, undesired, desired):
    before = rows_of(rows, before_term(rule))
    after = rows_of(rows, [(name, value) for name, _, value in rule])
    hits = sum(row["d"] == undesired for row in before)
    return hits, len(before), sum(row["d"] == desired for row in after), len(after)


def grow(tests, is_marked, has_rows):
    """Level by level, each term that has rows and holds no marked one, and whether it is marked."""
    marked, level = [], {frozenset([test]) for test in tests}
    while level:
        level = {term for term in level if has_rows(term) and not any(m < term for m in marked)}
        marked += filter(is_marked, level)
        yield from ((term, term in marked) for term in level)
        level = {
            term | {test}
            for term in level
            if term not in marked
            for test in tests
            if test[0] not in dict(term)
        }


def lers(rows, names):
    """For each term and decision, its hits and cover."""
    tests = [(name, value) for name in names for value in values(rows, name)]

    def decisions(term):
        return [row["d"] for row in rows_of(rows, term)]

    return {
        (term, decision): (decisions(term).count(decision), len(decisions(term)))
        for term, _ in grow(tests, lambda term: len(set(decisions(term))) == 1, decisions)
        for decision in decisions(term)
    }


def schemas(rows, stable, flexible, desired):
    for (term, decision), (hits, cover) in lers(rows, stable + flexible).items():
        goals = {name: value for name, value in term if name in flexible}
        if decision == desired and hits == cover and goals:
            yield {name: value for name, value in term if name in stable}, goals


def aar(rows, stable, flexible, undesired, desired):
    choices = [[None, *((name, v, v) for v in values(rows, name))] for name in stable]
    for name in flexible:
        choices.append([None, *((name, *pair) for pair in product(values(rows, name), repeat=2))])
    rules = (frozenset(filter(None, atoms)) for atoms in product(*choices))
    return [rule for rule in rules if any(before != after for _, before, after in rule)]


def sargs(rows, stable, flexible, undesired, desired):
    for head, goals in schemas(rows, stable, flexible, desired):
        choices = [[(n, u, v) for u in values(rows, n) if u != v] for n, v in goals.items()]
        for changes in product(*choices):
            yield frozenset([*((name, v, v) for name, v in head.items()), *changes])


def aras(rows, stable, flexible, undesired, desired):
    for head, goals in schemas(rows, stable, flexible, desired):
        names = [name for name in stable if name not in head] + list(goals)
        tests = [(n, v) for n in names for v in values(rows, n) if v != goals.get(n)]

        def decisions(grab, head=head):
            return {row["d"] for row in rows_of(rows, [*head.items(), *grab])}

        for grab, is_marked in grow(tests, lambda grab: decisions(grab) == {undesired}, decisions):
            tested = head | dict(grab)
            if is_marked and tested.keys() & goals.keys():
                conditions = [(name, v, v) for name, v in tested.items() if name in stable]
                yield frozenset([*conditions, *((n, tested.get(n), v) for n, v in goals.items())])


def support(figures):
    return min(figures[0], figures[2])


def confidence(figures):
    return Fraction(figures[0] * figures[2], figures[1] * figures[3])


def mine(method, rows, stable, flexible, outcomes, min_count=1, min_confidence=0):
    """For each rule, its four counts."""
    rules = {"aar": aar, "aras": aras, "sargs": sargs}[method](rows, stable, flexible, *outcomes)
    counted = {rule: counts(rows, rule, *outcomes) for rule in rules}
    return {
        rule: figures
        for rule, figures in counted.items()
        if support(figures) >= min_count and confidence(figures) >= min_confidence
    }


def vote(method, rows, stable, flexible, outcomes, splits, min_count, min_confidence, is_literal):
    """For each winner of a vote over consecutive splits: its votes, support and confidence."""
    ballots = defaultdict(list)
    for split in range(splits):
        own = [row for at, row in enumerate(rows) if at * splits // len(rows) == split]
        least = 1 if is_literal else math.ceil(min_count / splits)
        for rule, figures in mine(method, own, stable, flexible, outcomes, least).items():
            ballots[rule].append(figures)
    winners = {}
    for rule, found in ballots.items():
        mean = Fraction(sum(map(support, found)), len(found)) * (1 if is_literal else splits)
        sure = sum(map(confidence, found)) / len(found)
        if 2 * len(found) > splits and mean >= min_count and sure >= min_confidence:
            winners[rule] = len(found), mean, sure
    return winners


def effect(rows, rule, desired):
    hits, cover, after_hits, after_cover = counts(rows, rule, desired, desired)
    return Fraction(after_hits, after_cover) - Fraction(hits, cover)


def pruned(effects):
    return {
        rule
        for rule in effects
        if not any(
            effects.get(frozenset(part), -3) >= effects[rule]
            for size in range(1, len(rule))
            for part in combinations(rule, size)
        )
    }


def adjusted_effect(rows, rule, desired):
    """Subclassification on a linear discriminant, with regression adjustment, for a full rule."""
    tests = [(name, v) for name in rows[0] if name != "d" for v in [*values(rows, name), None]]
    matrix = np.array([[row[name] == value for name, value in tests] for row in rows], float)
    outcomes, centred = np.array([row["d"] == desired for row in rows]), matrix - matrix.mean(0)
    inverse = np.linalg.inv(centred.T @ centred + 0.1 * np.eye(len(tests)))
    changes = [atom for atom in rule if atom[1] != atom[2]]
    others = matrix * [name not in {atom[0] for atom in changes} for name, _ in tests]
    contrast = sum(
        inverse[tests.index((n, u))] - inverse[tests.index((n, v))] for n, u, v in changes
    )
    scores = others @ contrast * len(rows)
    residuals = outcomes - others @ inverse @ centred.T @ outcomes

    def fitting(atoms, side):
        return np.array([all(row[atom[0]] == atom[side] for atom in atoms) for row in rows])

    scores -= (scores[fitting(changes, 1)].mean() + scores[fitting(changes, 2)].mean()) / 2
    strata = 12 * scores / (np.abs(scores) + 4)
    if np.abs(strata - strata.round()).min() < 1e-4:
        return None  # Rounding decides that row's stratum.
    total = weights = 0
    for stratum in set(np.floor(strata)):
        before, after = (
            residuals[fitting(rule, s) & (np.floor(strata) == stratum)] for s in (1, 2)
        )
        if len(before) and len(after):
            weight = len(before) * len(after) / (len(before) + len(after))
            total, weights = total + weight * (after.mean() - before.mean()), weights + weight
    return np.clip(total / weights, -1, 1)
