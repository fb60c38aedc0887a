"""The graphs: public ones where they are at hand, and generated ones."""

import tempfile
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.timing import public_data

_PUBLIC = {
    "email-Enron": ("email-Enron.txt.gz", "\t"),
    "com-dblp": ("com-dblp.tsv.gz", "\t"),
    "ego-twitter": ("ego-twitter.csv.gz", ","),
}


def is_at_hand(name):
    return name.split(",")[0] not in _PUBLIC or public_data() is not None


def load(name):
    """The table of `source` and `target` for a name such as `com-dblp, text ids`."""
    graph, _, ids = name.partition(", ")
    if graph in _PUBLIC:
        file, separator = _PUBLIC[graph]
        edges = _read_pairs(public_data() / "graphs" / file, separator)
    else:
        edges = _lfr_edges() if graph == "LFR" else planted(2_000_000)
    if ids == "text ids":
        return edges.select(pl.format("customer-{}", name).alias(name) for name in edges.columns)
    if ids == "64-bit ids":
        return edges.select(pl.all().hash().reinterpret(signed=True))
    return edges


def planted(edges, seed=0):
    """Shuffled edges, ten a vertex. Four in five fall within groups of 25 with scattered ids."""
    rng, vertices = np.random.default_rng(seed), edges // 250 * 25
    sources = rng.integers(0, vertices, edges, np.int32)
    targets = sources // 25 * 25 + rng.integers(0, 25, edges, np.int32)
    targets[::5] = rng.integers(0, vertices, len(targets[::5]), np.int32)
    ids = rng.permutation(vertices)
    return pl.DataFrame({"source": ids[sources], "target": ids[targets]})


def lfr(vertices, mixing, seed):
    """The edges and true communities of an LFR graph: mean degree 20, groups of 20 to 200."""
    import networkit as nk

    nk.setSeed(seed, False)
    generator = nk.generators.LFRGenerator(vertices)
    generator.generatePowerlawDegreeSequence(20, 50, -2)
    generator.generatePowerlawCommunitySizeSequence(20, 200, -1)
    generator.setMu(mixing)
    generator.run()
    ends = np.fromiter(generator.getGraph().iterEdges(), np.dtype((np.int64, 2)))
    return _table(ends), generator.getPartition().getVector()


def blocks(sizes, inside, outside, seed):
    """A planted partition: an edge's chance `inside` a block, and a vertex's `outside` edges."""
    rng, vertices = np.random.default_rng(seed), sum(sizes)
    parts = [rng.integers(0, vertices, (vertices * outside // 2, 2))]
    starts = np.cumsum(sizes) - sizes
    for start, size, chance in zip(starts, sizes, np.broadcast_to(inside, len(sizes)), strict=True):
        parts.append(start + np.argwhere(np.triu(rng.random((size, size)) < chance, 1)))
    return _table(np.vstack(parts)), np.repeat(np.arange(len(sizes)), sizes)


def _lfr_edges():
    """A million vertices, which take a minute to generate and so are kept."""
    path = Path(tempfile.gettempdir(), "orework-bench-lfr.parquet")
    if not path.exists():
        lfr(1_000_000, 0.2, seed=0)[0].write_parquet(path)
    return pl.read_parquet(path).rechunk()


def _read_pairs(path, separator):
    options = {"has_header": False, "comment_prefix": "#", "new_columns": ["source", "target"]}
    return pl.read_csv(path, separator=separator, **options).rechunk()


def _table(ends):
    return pl.DataFrame(ends, ["source", "target"], orient="row")
