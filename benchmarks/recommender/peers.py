"""What a user of each peer would write: cosine with 100 neighbours, then each user's top 10.

As a script, in place of a command: INPUT OUTPUT.
"""

import os
import sys
import warnings

import numpy as np
import polars as pl
from scipy import sparse

NEIGHBORS, N = 100, 10
THREADS = len(os.sched_getaffinity(0))


def coded(ids):
    """The distinct ids and each row's code, by the fastest of Polars' ways that we found."""
    distinct = ids.unique().sort()
    if ids.dtype == pl.String:
        return distinct, ids.cast(pl.Enum(distinct)).to_physical().to_numpy()
    codes = np.empty(distinct[-1] + 1, np.int32)
    codes[distinct.to_numpy()] = np.arange(len(distinct))
    return distinct, codes[ids.to_numpy()]


def to_matrix(table):
    (users, rows), (items, columns) = coded(table["user"]), coded(table["item"])
    likes = sparse.csr_matrix((np.ones(len(table), np.float32), (rows, columns)))
    likes.data[:] = 1
    return users, items, likes


def to_table(users, items, scores):
    scores = scores.tocoo()
    columns = {"user": users.gather(scores.row), "item": items.gather(scores.col)}
    return pl.DataFrame(columns | {"score": scores.data})


def with_sparse_dot_topn(table):
    from sparse_dot_topn import sp_matmul_topn

    users, items, likes = to_matrix(table)
    unit = likes.copy()
    unit.data = (np.bincount(likes.indices) ** -0.5).astype(np.float32)[likes.indices]
    weights = sp_matmul_topn(unit.T.tocsr(), unit, NEIGHBORS + 1, n_threads=THREADS)
    # It has no filter for seen items, but they can be made to rule themselves out.
    rows = np.arange(len(items), dtype=np.int32).repeat(np.diff(weights.indptr))
    weights.data[weights.indices == rows] = -1e9
    scores = sp_matmul_topn(likes, weights, N, threshold=0.0, sort=True, n_threads=THREADS)
    return to_table(users, items, scores)


def with_similaripy(table):
    import similaripy

    users, items, likes = to_matrix(table)
    quiet = {"verbose": False, "num_threads": THREADS, "format_output": "csr"}
    weights = similaripy.cosine(likes.T.tocsr(), k=NEIGHBORS + 1, **quiet)
    scores = similaripy.dot_product(likes, weights, k=N, filter_cols=likes, **quiet)
    return to_table(users, items, scores)


def fit_implicit(likes):
    from implicit.nearest_neighbours import CosineRecommender

    model = CosineRecommender(K=NEIGHBORS + 1, num_threads=THREADS)
    with warnings.catch_warnings(action="ignore"):
        model.fit(likes, show_progress=False)
    return model


def with_implicit(table):
    users, items, likes = to_matrix(table)
    likes = likes.astype(np.float64)
    found, scores = fit_implicit(likes).recommend(np.arange(len(users)), likes, N)
    rows, ranks = np.nonzero(found >= 0)
    shape = likes.shape
    return to_table(
        users, items, sparse.coo_matrix((scores[rows, ranks], (rows, found[rows, ranks])), shape)
    )


if __name__ == "__main__":
    with_sparse_dot_topn(pl.read_csv(sys.argv[1])).write_parquet(sys.argv[2])
