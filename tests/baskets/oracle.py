"""Brute force for baskets, straight from the definitions."""

from collections import Counter
from fractions import Fraction
from itertools import combinations
from math import comb


def subsets(items, sizes=None):
    return [
        s for size in sizes or range(1, len(items) + 1) for s in combinations(sorted(items), size)
    ]


def itemsets(baskets, min_count, kind="all", min_size=1, max_size=None):
    seen = Counter(itemset for basket in baskets for itemset in subsets(set(basket)))
    frequent = {itemset: count for itemset, count in seen.items() if count >= min_count}
    universe = {item for basket in baskets for item in basket}

    def is_of_kind(itemset):
        supersets = [tuple(sorted({*itemset, item})) for item in universe - set(itemset)]
        counts = [frequent[superset] for superset in supersets if superset in frequent]
        return {"all": True, "closed": frequent[itemset] not in counts, "maximal": not counts}[kind]

    return {
        itemset: count
        for itemset, count in frequent.items()
        if min_size <= len(itemset) <= (max_size or len(itemset)) and is_of_kind(itemset)
    }


def rules(baskets, min_count, min_confidence, max_consequent=1, max_size=None):
    """For each (antecedent, consequent): its count, and those of its two sides."""
    counts = itemsets(baskets, min_count, max_size=max_size)
    found = {}
    for itemset, count in counts.items():
        for consequent in subsets(itemset, range(1, max_consequent + 1)):
            antecedent = tuple(item for item in itemset if item not in consequent)
            if antecedent and Fraction(count, counts[antecedent]) >= min_confidence:
                found[antecedent, consequent] = (count, counts[antecedent], counts[consequent])
    return found


def pruned(found):
    confidence = {rule: Fraction(counts[0], counts[1]) for rule, counts in found.items()}
    best = {}
    for rule in sorted(found, key=lambda r: (-confidence[r], found[r][2], len(r[0]), r)):
        antecedent, consequent = rule
        simpler = [(part, consequent) for part in subsets(antecedent) if part != antecedent]
        if all(confidence.get(other, -1) < confidence[rule] for other in simpler):
            best.setdefault(frozenset(antecedent + consequent), rule)
    return {rule: found[rule] for rule in best.values()}


def offers(found, cart):
    """The (item, confidence) pairs for a cart, best first."""

    def worth(rule):
        both, antecedent, consequent = found[rule]
        return -Fraction(both, antecedent), consequent, -both, len(rule[0]), rule

    best = {}
    for rule in sorted(found, key=worth):
        if set(rule[0]) <= set(cart):
            for item in sorted(set(rule[1]) - set(cart)):
                best.setdefault(item, found[rule][0] / found[rule][1])
    return list(best.items())


def fisher(both, antecedent, consequent, total):
    ways = sum(
        comb(consequent, hits) * comb(total - consequent, antecedent - hits)
        for hits in range(both, antecedent + 1)
    )
    return ways / comb(total, antecedent)


def baskets_of(lines, key="order"):
    """The lines of each basket, from rows with `order` and `sku`."""
    grouped = {}
    for line in lines:
        grouped.setdefault(line[key], []).append(line)
    return grouped


def contents(lines):
    return [{line["sku"] for line in basket} for basket in baskets_of(lines).values()]


def totals(lines, items):
    """The baskets that hold all these items, their money on them, and their distinct customers."""
    held = [x for x in baskets_of(lines).values() if set(items) <= {line["sku"] for line in x}]
    cents = sum(round(100 * (x["paid"] or 0)) for own in held for x in own if x["sku"] in items)
    return len(held), cents / 100, len({own[0]["who"] for own in held} - {None})


def sequences(lines, days, first_only=False):
    """Each order whose span is over: a line of it, its items, and those of the later orders."""
    orders = list(baskets_of(line for line in lines if line["who"] is not None).values())
    end, found = max(order[0]["when"] for order in orders), []
    for order in orders:
        who, when = order[0]["who"], order[0]["when"]
        own = [other for other in orders if other[0]["who"] == who]
        is_first = all(when <= other[0]["when"] for other in own)
        if (end - when).days >= days and (is_first or not first_only):
            later = [other for other in own if 0 < (other[0]["when"] - when).days <= days]
            found.append(
                (order[0], {x["sku"] for x in order}, {x["sku"] for y in later for x in y})
            )
    return found


def next_rules(orders, min_count):
    """For each (antecedent, consequent): its counts and its customers, from `sequences`."""
    found = {}
    for left in {itemset for _, items, _ in orders for itemset in subsets(items)}:
        covered = [(line, later) for line, items, later in orders if set(left) <= items]
        for right in {item for _, later in covered for item in later}:
            buyers = [line["who"] for line, later in covered if right in later]
            anyway = sum(right in later for _, _, later in orders)
            if len(buyers) >= min_count:
                found[left, (right,)] = (len(buyers), len(covered), anyway, len(set(buyers)))
    return found


def rasch(baskets, steps=300):
    """For each basket and item, the probability of presence that fits all sizes and counts."""
    counts = Counter(item for basket in baskets for item in basket)
    sizes = Counter(map(len, baskets))
    x, y = dict.fromkeys(counts, 1.0), dict.fromkeys(sizes, 1.0)
    for _ in range(steps):
        x = {i: counts[i] / sum(n * y[s] / (1 + x[i] * y[s]) for s, n in sizes.items()) for i in x}
        y = {s: s / sum(x[i] / (1 + x[i] * y[s]) for i in x) for s in y}
    return [{i: 1 - 1 / (1 + x[i] * y[len(basket)]) for i in x} for basket in baskets]


def binomial(hits, trials, share):
    return sum(
        comb(trials, k) * share**k * (1 - share) ** (trials - k) for k in range(hits, trials + 1)
    )
