"""Each side of a race, as `measure_call` takes it. Every side starts from its own kind of table."""

from itertools import count

import numpy as np
import polars as pl

import orework as ow
from benchmarks.segments import data

STEPS = 20
SEEDS = 5


def our_steps(make, k):
    table = make()
    options = {"init": table.head(k), "scale": "none", "max_iter": STEPS, "tol": 0}

    def call():
        found = ow.find_segments(table, **options)
        return found, found.table

    return call, lambda result: (result[0].summary.counts["steps"], result[0].inertia)


def sklearn_steps(make, k):
    from sklearn.cluster import KMeans

    points = make().to_numpy(order="c")
    model = KMeans(k, init=points[:k], max_iter=STEPS, tol=0)
    return lambda: model.fit(points), lambda _: (
        model.n_iter_,
        _inertia(points, model.cluster_centers_, model.labels_),
    )


def faiss_steps(make, k):
    import faiss

    points = make().to_numpy(order="c")

    def call():
        model = faiss.Kmeans(points.shape[1], k, niter=STEPS, max_points_per_centroid=len(points))
        model.train(points, init_centroids=points[:k])
        return model.centroids, model.assign(points)[1]

    return call, lambda result: (STEPS, _inertia(points, *result))


def our_defaults(make, k):
    """Each call takes the next seed. The answer is the inertia of each, in the peer's space."""
    table, seeds = make(), count()

    def call(scale="auto"):
        found = ow.find_segments(table, k=k, seed=next(seeds) % SEEDS, scale=scale)
        return found, found.table

    return call, lambda _: [call("standard")[0].inertia for _ in range(SEEDS)]


def sklearn_defaults(make, k):
    """The same space as orework's, so that inertias compare. The answer is their mean."""
    from sklearn.cluster import KMeans
    from sklearn.compose import ColumnTransformer
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import OneHotEncoder, StandardScaler

    table, seeds = make(), count()
    texts = table.select(pl.col(pl.String))
    encoder, source = StandardScaler(), table.drop(texts.columns).to_numpy(order="c")
    if texts.width:
        spreads = {
            cells.name: 1 - (cells.unique_counts() / len(cells)).pow(2).sum() for cells in texts
        }
        encoder = ColumnTransformer(
            [(name, OneHotEncoder(), [name]) for name in spreads],
            remainder=encoder,
            transformer_weights={
                name: max(spread, 0.5) ** -0.5 for name, spread in spreads.items()
            },
        )
        source = table.to_pandas()

    def call():
        return make_pipeline(encoder, KMeans(k, random_state=next(seeds) % SEEDS)).fit(source)[-1]

    return call, lambda first: np.mean(
        [first.inertia_, *(call().inertia_ for _ in range(SEEDS - 1))]
    )


def our_lines(path, roles):
    """The whole call, with k chosen. The answer is the customers, their orders and their spend."""
    return lambda: ow.find_segments(path, **roles).table, _totals


def polars_lines(path, roles):
    """Only the reading and the roll-up."""
    customer, time, units = (pl.col(roles[role]) for role in ("customer", "time", "quantity"))
    money = pl.col(roles["amount"]) if "amount" in roles else units * pl.col(roles["price"])
    order = pl.col(roles["basket"]) if "basket" in roles else time.dt.date()

    def call():
        scan = (
            pl.scan_parquet(path)
            if path.suffix == ".parquet"
            else pl.scan_csv(path, try_parse_dates=True, infer_schema_length=1000)
        )
        rolled = (
            scan.filter(customer.is_not_null())
            .group_by(customer)
            .agg(
                last=time.filter(units > 0).max(),
                frequency=order.filter(units > 0).n_unique(),
                spend=money.sum(),
            )
        )
        recency = (pl.col("last").max() - pl.col("last")).dt.total_days()
        return rolled.filter(pl.col("frequency") > 0).with_columns(recency=recency).collect()

    return call, _totals


def _totals(customers):
    return len(customers), customers["frequency"].sum(), round(customers["spend"].sum())


def our_scale(rows):
    table = data.customers(rows)
    return lambda: ow.find_segments(table, k=8).table, len


def _inertia(points, centers, labels):
    return float(np.square(points - centers[labels]).sum(dtype=np.float64))
