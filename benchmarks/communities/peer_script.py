"""SCAN from NetworKit's triangle counts and SciPy's components. As a command: INPUT OUTPUT."""

import sys

import networkit as nk
import numpy as np
import polars as pl
from scipy import sparse
from scipy.sparse.csgraph import connected_components

MU = 6  # And an epsilon of 0.5.


def scan(edges):
    """Each `vertex`, its `community` or -1, and whether it `is_core`. No hubs, and no order."""
    ids, lows, highs = simple_graph(edges)
    graph = nk.GraphFromCoo((lows, highs), len(ids), edgesIndexed=True)
    triangles = nk.sparsification.TriangleEdgeScore(graph)
    triangles.run()
    shared = np.array(triangles.scores()) + 2
    sizes = np.bincount(lows, minlength=len(ids)) + np.bincount(highs, minlength=len(ids)) + 1
    is_similar = 4 * shared**2 >= sizes[lows] * sizes[highs]
    lows, highs = lows[is_similar], highs[is_similar]
    is_core = np.bincount(np.append(lows, highs), minlength=len(ids)) + 1 >= MU
    joins = is_core[lows] & is_core[highs]
    links = sparse.coo_array((np.ones(joins.sum()), (lows[joins], highs[joins])), [len(ids)] * 2)
    labels = np.where(is_core, connected_components(links, directed=False)[1], -1)
    for cores, others in (lows, highs), (highs, lows):
        borders = is_core[cores] & ~is_core[others]
        labels[others[borders]] = labels[cores[borders]]
    return pl.DataFrame({"vertex": ids, "community": labels, "is_core": is_core})


def simple_graph(edges):
    """The distinct ids, and the lesser and greater code of each distinct edge that is no loop."""
    ends = pl.concat(edges.get_columns())
    ids = ends.unique()
    codes = ends.replace_strict(ids, pl.int_range(len(ids), eager=True)).to_numpy().reshape(2, -1)
    lows, highs = codes.min(axis=0), codes.max(axis=0)
    pairs = pl.Series((lows << 32 | highs)[lows != highs]).sort().unique().to_numpy()
    return ids, pairs >> 32, pairs & 0xFFFF_FFFF


if __name__ == "__main__":
    scan(pl.read_csv(sys.argv[1])).write_parquet(sys.argv[2])
