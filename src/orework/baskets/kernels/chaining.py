"""Kernels for rules with several consequents."""

from typing import NamedTuple

from orework.kernels.arrays import Codes, Csr, Ints
from orework.kernels.jit import kernel


class Links(NamedTuple):
    """Rules of one consequent: those with antecedent a are `offsets[a]` to `offsets[a + 1]`."""

    offsets: Ints
    consequents: Codes
    counts: Ints


@kernel
def unite_rows(left: Csr, right: Csr, out: Codes) -> None:
    """Merge each ascending row of `left` with that of `right`, and write them end to end."""
    for row in range(len(left.offsets) - 1):
        one, one_stop = left.offsets[row], left.offsets[row + 1]
        other, other_stop = right.offsets[row], right.offsets[row + 1]
        for cell in range(one + other, one_stop + other_stop):
            if other == other_stop or (one < one_stop and left.values[one] < right.values[other]):
                out[cell], one = left.values[one], one + 1
            else:
                out[cell], other = right.values[other], other + 1


@kernel
def find_links(
    itemsets: Ints, lasts: Codes, covers: Ints, links: Links, min_confidence: float, pairs: Ints
) -> int:
    """Pair each rule with the links that start from its itemset and keep it confident.

    Only a consequent above the rule's last is added, so each longer rule arises once. Returns the
    number of pairs, and writes those that fit in the two columns of `pairs`.
    """
    found = 0
    for rule, itemset in enumerate(itemsets):
        for link in range(links.offsets[itemset], links.offsets[itemset + 1]):
            is_confident = links.counts[link] / covers[rule] >= min_confidence
            if is_confident and links.consequents[link] > lasts[rule]:
                if found < len(pairs):
                    pairs[found, 0], pairs[found, 1] = rule, link
                found += 1
    return found
