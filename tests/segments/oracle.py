"""Segments by the definitions, on dense one-hot matrices and plain Python."""

import math
import statistics
from collections import Counter

import numpy as np


def encode(table, scale="standard", weights=None):
    """A matrix whose Euclidean distances are the weighted distances of the table's rows."""
    weights, columns = weights or {}, []
    for name, cells in table.to_dict(as_series=False).items():
        weight = weights.get(name, 1)
        if table.schema[name].is_numeric():
            known = [cell for cell in cells if cell is not None] or [0]
            spread = statistics.pstdev(known) or 1
            if len(set(known)) == 2:
                spread = (max(known) - min(known)) / 2
            filled = np.array([statistics.fmean(known) if cell is None else cell for cell in cells])
            columns.append(filled * math.sqrt(weight) / (spread if scale == "standard" else 1))
        else:
            flags = {level: np.array([cell == level for cell in cells]) for level in set(cells)}
            variance = max(sum(flag.var() for flag in flags.values()), 0.5)
            weight /= variance if scale == "standard" else 1
            columns += [
                flag * math.sqrt(weight * weights.get(f"{name}:{level}", 1))
                for level, flag in flags.items()
            ]
    return np.column_stack(columns)


def distances(points, centers):
    return np.sqrt(np.square(points[:, None] - centers[None]).sum(axis=2))


def lloyd(points, centers, steps):
    """The labels and distances after some steps in which no centre is left without rows."""
    for _ in range(steps):
        labels = distances(points, centers).argmin(axis=1)
        centers = np.array([points[labels == label].mean(axis=0) for label in range(len(centers))])
    table = distances(points, centers)
    return table.argmin(axis=1), table.min(axis=1)


def canopies(points, t1, t2):
    found = []
    for point in points:
        gaps = [math.dist(point, members[0]) for members in found]
        for members, gap in zip(found, gaps, strict=True):
            if gap < t1:
                members.append(point)
        if not any(gap < t2 for gap in gaps):
            found.append([point])
    return np.array([np.mean(members, axis=0) for members in found])


def figures(values):
    """What a profile says of one column in one segment."""
    counts = Counter(values := [value for value in values if value is not None])
    if not values:
        return {"count": 0, "commonest": None, "commonest_count": 0, "commonest_share": None}
    commonest = min(counts, key=lambda value: (-counts[value], value))
    found = {"count": len(values), "commonest": commonest, "commonest_count": counts[commonest]}
    if not isinstance(commonest, str):
        found |= {"mean": statistics.fmean(values), "median": statistics.median(values)}
    return found | {"commonest_share": counts[commonest] / len(values)}


def same_groups(one, other):
    """Whether two lists of labels divide the rows alike."""
    return len(set(zip(one, other, strict=True))) == len(set(one)) == len(set(other))


def customers(lines, as_of):
    """Recency, frequency, spend and tenure, from rows of who, order, day, units and price."""
    found = {}
    for who in {line[0] for line in lines} - {None}:
        own = [line for line in lines if line[0] == who and line[2] <= as_of]
        if bought := [line for line in own if line[3] > 0]:
            days = [(as_of - line[2]).days for line in bought]
            spend = math.fsum(units * price for *_, units, price in own)
            found[who] = (min(days), len({line[1] for line in bought}), spend, max(days))
    return found


def scores(values):
    """1, and 1 more for each whole fifth of all values that are below this one."""
    return [1 + 5 * sum(other < value for other in values) // len(values) for value in values]
