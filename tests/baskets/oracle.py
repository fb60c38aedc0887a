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
