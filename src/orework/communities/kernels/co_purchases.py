"""Counts the baskets that pairs of products share, and keeps each product's strongest links."""

import math
from typing import NamedTuple

from orework.kernels.arrays import Codes, Csr, Floats, Ints, signed, unsigned
from orework.kernels.jit import inlined, kernel

# Weights are whole numbers of this unit, so that their sum does not depend on their order.
_ONE = 1 << 30


class Products(NamedTuple):
    """Each product's `baskets`, and its rate under two models of chance.

    By chance two share the product of their `pair_rates` or of their `basket_rates`, if higher.
    """

    baskets: Floats
    pair_rates: Floats
    basket_rates: Floats


class Links(NamedTuple):
    """A row for each product, with its strongest links first. Unused places have a weight of 0."""

    ends: Codes
    weights: Floats
    baskets: Ints
    evidence: Floats


@kernel
def drop_repeats(baskets: Csr, last_seen: Ints, sizes: Ints) -> int:
    """Close up each basket's distinct products, and count them all. `last_seen` starts as -1."""
    kept = 0
    for basket in range(len(sizes)):
        first = kept
        for line in range(baskets.offsets[basket], baskets.offsets[basket + 1]):
            product = baskets.values[line]
            baskets.values[kept] = product
            kept += last_seen[product] != basket
            last_seen[product] = basket
        sizes[basket] = kept - first
    return kept


@kernel
def link_products(
    chosen: Codes,
    holders: Csr,
    baskets: Csr,
    products: Products,
    least: float,
    sums: Ints,
    links: Links,
) -> None:
    """Fill a row of `links` for each chosen product, whose baskets are that row of `holders`.

    A link needs `least` evidence. `sums` has two zeros for each product: the baskets that it
    shares, and their weight. A basket of n products gives each of its pairs 1 / (n - 1).
    """
    for row, product in enumerate(chosen):
        own = holders.values[holders.offsets[row] : holders.offsets[row + 1]]
        visits = 0
        for basket in own:
            size = baskets.offsets[basket + unsigned(1)] - baskets.offsets[basket]
            visits, weight = visits + size, _ONE // (size - 1)
            for line in _lines_of(baskets, basket):
                other = baskets.values[line]
                sums[other, 0] += 1
                sums[other, 1] += weight
        if visits > len(sums):
            for other in range(len(sums)):
                _consider(product, other, products, least, sums, links, row)
        else:
            for basket in own:
                for line in _lines_of(baskets, basket):
                    other = signed(baskets.values[line])
                    _consider(product, other, products, least, sums, links, row)


@inlined
def _lines_of(baskets: Csr, basket: int) -> range:
    return range(unsigned(baskets.offsets[basket]), unsigned(baskets.offsets[basket + unsigned(1)]))


@inlined
def _consider(
    product: int, other: int, products: Products, least: float, sums: Ints, links: Links, row: int
) -> None:
    """Clear a pair's sums, and insert it if it is among the strongest. Ties go to the lesser."""
    shared, total = sums[other, 0], sums[other, 1]
    sums[other, 0] = sums[other, 1] = 0
    if shared < 2 or other == product:
        return
    expected = max(
        products.pair_rates[product] * products.pair_rates[other],
        products.basket_rates[product] * products.basket_rates[other],
    )
    if shared <= expected:
        return
    weight = total / _ONE / math.sqrt(products.baskets[product] * products.baskets[other])
    place = links.ends.shape[1] - 1
    if not _beats(weight, other, links, row, place):
        return
    evidence = _evidence(shared, expected)
    if evidence < least:
        return
    while place and _beats(weight, other, links, row, place - 1):
        _put(
            links,
            row,
            place,
            links.ends[row, place - 1],
            links.weights[row, place - 1],
            links.baskets[row, place - 1],
            links.evidence[row, place - 1],
        )
        place -= 1
    _put(links, row, place, other, weight, shared, evidence)


@inlined
def _evidence(count: int, expected: float) -> float:
    """A Poisson count is this high with a chance below exp(-evidence), by Stirling's formula."""
    deviance = count * math.log(count / expected) - (count - expected)
    return deviance + math.log(math.sqrt(2 * math.pi * count) * (1 - expected / (count + 1)))


@inlined
def _beats(weight: float, other: int, links: Links, row: int, place: int) -> bool:
    held = links.weights[row, place]
    return weight > held or (weight == held and other < links.ends[row, place])  # type: ignore[no-any-return]


@inlined
def _put(
    links: Links, row: int, place: int, end: int, weight: float, shared: int, evidence: float
) -> None:
    links.ends[row, place], links.weights[row, place] = end, weight
    links.baskets[row, place], links.evidence[row, place] = shared, evidence
