"""The definitions, by brute force. `ratings` maps each user to a mapping of items to ratings."""

import math
from collections import Counter
from datetime import timedelta
from fractions import Fraction

import numpy as np


def likes_of(ratings, min_rating=-math.inf):
    return {u: {i for i, r in row.items() if r >= min_rating} for u, row in ratings.items()}


def items_of(ratings):
    return sorted({item for row in ratings.values() for item in row})


def fans_of(likes, items):
    return {item: {user for user, row in likes.items() if item in row} for item in items}


def entropy(*counts):
    return -sum(count * math.log(count / sum(counts)) for count in counts if count)


def weight(likes, one, other, method, alpha=1, beta=0.3, shrink=0):
    """The weight between two items with these sets of fans, before pruning."""
    both, p, q = len(one & other), len(one), len(other)
    if method == "rp3beta":
        return sum(len(likes[user]) ** -alpha for user in one & other) / p**alpha / q**beta
    if method == "cosine":
        return both / (math.sqrt(p * q) + shrink) if shrink else math.sqrt(Fraction(both**2, p * q))
    if method == "jaccard":
        return both / len(one | other)
    users = len(likes)
    cells = both, p - both, q - both, users - p - q + both
    return 2 * (entropy(p, users - p) + entropy(q, users - q) - entropy(*cells))


def best(scores, n):
    """The n best keys. Ties, to nine digits, go to the smaller."""
    return sorted(scores, key=lambda key: (-round(scores[key], 9), key))[:n]


def neighbor_weights(likes, items, method, neighbors=100, prune="owned", power=1, **settings):
    fans = fans_of(likes, items)
    discount, symmetry = settings.pop("discount", 0), settings.pop("symmetry", 0)
    full = {
        (a, b): weight(likes, fans[a], fans[b], method, **settings)
        for a in items
        for b in items
        if a != b and fans[a] & fans[b]
    }
    kept = pruned(full, items, neighbors, side=["owned", "candidate"].index(prune))
    if method != "rp3beta":
        return kept
    totals = {a: sum(w**power for (row, _), w in kept.items() if row == a) for a in items}
    walk = {(a, b): w**power / totals[a] for (a, b), w in kept.items()}
    if not discount:
        return walk
    step = {(a, b): walk.get((a, b), 0) for a in items for b in items}
    less = {
        (a, b): w - discount * sum(step[a, c] * step[c, b] for c in items)
        for (a, b), w in walk.items()
    }
    forward = pruned(less, items, neighbors, side=0)
    if not symmetry:
        return forward
    backward = {(b, a): w * len(fans[a]) ** 0.8 for (a, b), w in walk.items()}
    mixed = Counter()
    for side, share in [(forward, 1 - symmetry), (backward, symmetry)]:
        for (a, b), w in side.items():
            mixed[a, b] += share * w / sum(v for (row, _), v in side.items() if row == a)
    return pruned(mixed, items, neighbors, side=0)


def pruned(weights, items, neighbors, side):
    rows = ({pair: w for pair, w in weights.items() if pair[side] == i and w > 1e-9} for i in items)
    return {pair: row[pair] for row in rows for pair in best(row, neighbors)}


def ease_weights(likes, items, regularization):
    """One ridge regression for each item, on all the others."""
    matrix = np.array([[item in row for item in items] for row in likes.values()], float)
    weights = {}
    for place, item in enumerate(items):
        others = np.delete(matrix, place, 1)
        gram = others.T @ others + regularization * np.eye(len(items) - 1)
        solved = np.linalg.solve(gram, others.T @ matrix[:, place])
        weights |= {(a, item): w for a, w in zip(np.delete(items, place), solved, strict=True)}
    return weights


def cooccurrence_weights(ratings):
    items = items_of(ratings)
    fans = fans_of(ratings, items)
    totals = {a: sum(len(fans[a] & fans[c]) for c in items) for a in items}
    return {(b, a): len(fans[a] & fans[b]) / totals[a] for a in items for b in items}


def scores_of(history, weights, items):
    """`history` maps items to what they count for."""
    return {b: sum(x * weights.get((a, b), 0) for a, x in history.items()) for b in items}


def faded_history(rows, now):
    """What each of a user's items counts for, from rows of item and time."""
    days, orders = {(item, time.date()): time for item, time in sorted(rows)}, Counter()
    for (item, _), time in days.items():
        orders[item] += 0.5 ** ((now - time) / timedelta(120))
    return {item: math.sqrt(count) for item, count in orders.items()}


def baselines(rows, now, users):
    """Each baseline's ranking of all items for each user, from rows of user, item and time."""
    buyers = Counter(item for _, item in {row[:2] for row in rows})
    lately = Counter(item for _, item in {r[:2] for r in rows if r[2] > now - timedelta(30)})
    orders = Counter(row[:2] for row in {(user, item, time.date()) for user, item, time in rows})
    popular = sorted(buyers, key=lambda item: (-buyers[item], item))
    recent = sorted(popular, key=lambda item: -lately[item])
    return {
        "buy it again": {u: sorted(recent, key=lambda item: -orders[u, item]) for u in users},
        "recent": dict.fromkeys(users, recent),
        "popular": dict.fromkeys(users, popular),
    }


def measures(lists, wanted, n):
    """The mean precision, recall and nDCG over the users who want something."""
    rows = []
    for user, items in wanted.items():
        if items:
            ranks = [rank for rank, item in enumerate(lists.get(user, []), 1) if item in items]
            ideal = sum(1 / math.log2(rank + 2) for rank in range(min(n, len(items))))
            gain = sum(1 / math.log2(rank + 1) for rank in ranks)
            rows.append((len(ranks) / n, len(ranks) / len(items), gain / ideal))
    return tuple(np.mean(rows, 0))
