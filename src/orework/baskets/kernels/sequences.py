"""Lists the items of an order, and those of the same customer's later orders."""

from typing import NamedTuple

from orework.kernels.arrays import Csr, Floats, Ints
from orework.kernels.jit import kernel


class Timeline(NamedTuple):
    """Baskets by customer and then by time, each with the last time that counts as following."""

    baskets: Ints
    customers: Ints
    times: Floats
    deadlines: Floats


@kernel
def list_items(
    baskets: Csr, timeline: Timeline, starts: Ints, last_seen: Ints, later_sizes: Ints, out: Csr
) -> None:
    """For each of these places in the timeline, count the distinct items that follow.

    If `out` has values, also write the basket's items and then those, each plus the number of
    items. `last_seen` has a -1 for each item.
    """
    offsets, items = baskets
    writes = len(out.values) > 0
    for row, start in enumerate(starts):
        basket, cell, size = timeline.baskets[start], out.offsets[row], 0
        if writes:
            for item in items[offsets[basket] : offsets[basket + 1]]:
                out.values[cell] = item
                cell += 1
        for later in range(start + 1, len(timeline.baskets)):
            time, is_same = (
                timeline.times[later],
                timeline.customers[later] == timeline.customers[start],
            )
            if not is_same or time > timeline.deadlines[start]:
                break
            if time == timeline.times[start]:
                continue
            basket = timeline.baskets[later]
            for item in items[offsets[basket] : offsets[basket + 1]]:
                if last_seen[item] != start:
                    if writes:
                        out.values[cell + size] = item + len(last_seen)
                    last_seen[item], size = start, size + 1
        later_sizes[row] = size
