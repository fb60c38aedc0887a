"""Builds the shards of a simple, undirected graph from tables of edges with the user's ids."""

from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
import polars as pl

from orework.communities.dataset.adjacency import neighbor_lists
from orework.communities.dataset.checks import check_graph
from orework.communities.dataset.edges import Edges
from orework.communities.dataset.ghosts import (
    ListExports,
    list_exports,
    with_ghosts,
    without_ghosts_lists,
)
from orework.communities.dataset.partitioning import Partitioner, Piece, partitioner_for
from orework.communities.dataset.shards import GraphInfo, GraphShards, Shard, chunks, with_arcs
from orework.communities.dataset.weights import with_whole_weights
from orework.communities.kernels.graph import Graph
from orework.communities.params import DEFAULT_SIZES, WorkSizes
from orework.engine import Threads
from orework.engine.messages import Shards
from orework.engine.run import Run
from orework.errors import LimitError
from orework.io.parse.cleaning import NO_ID, note_stand_ins
from orework.kernels.arrays import Codes, Ints, offsets_of, writable
from orework.tables import steps

# An arc's end and its direction share 32 bits, and so do all the degrees of a community.
MAX_VERTICES = MAX_EDGES = 2**31 - 1

_BYTES_PER_EDGE = 32
# A sweep keeps 16 labels for each ghost, and an edge may bring two ghosts.
_BYTES_PER_SWEPT_EDGE = 96


class _Statistics(NamedTuple):
    """What a shard adds to the whole.

    `forward` counts the distinct edges as they were given. `sides` counts the vertices that are
    only sources, only targets, and both. `squares` adds up the squared weights of the arcs.
    """

    vertices: int
    known: int
    arcs: int
    forward: int
    loops: int
    has_capitals: int
    sides: Ints
    strength: int = 0
    squares: float = 0


def build_graph(
    edges: Edges,
    run: Run,
    *,
    with_supernodes: bool = True,
    for_sweep: bool = False,
    sizes: WorkSizes = DEFAULT_SIZES,
) -> GraphShards[ListExports]:
    """Encode the ids, merge repeated edges, drop loops, and count all that in the summary.

    Args:
        edges: The edges as they were read.
        run: The call.
        with_supernodes: Spread the edges of the largest vertices. Without, every list is whole.
        for_sweep: Leave room in each shard for the labels of many settings.
        sizes: How to cut up the work.
    """
    _check_size(edges.rows, "rows of edges", MAX_EDGES)
    if edges.has_weights:
        edges = with_whole_weights(edges, run.summary)
    engine, edge_bytes = run.engine, _BYTES_PER_SWEPT_EDGE if for_sweep else _BYTES_PER_EDGE
    count = engine.shard_count(edges.rows * edge_bytes)
    partitioner = partitioner_for(edges, count, sizes, with_supernodes=with_supernodes)
    build = partial(_build, partitioner=partitioner, threads=engine.threads, sizes=sizes)
    blocks = edges.tables.shuffle(count, partitioner.split).map(build)
    info = GraphInfo(sizes, has_supernodes=len(partitioner.supernodes) > 0)
    joined = with_ghosts(Shards(blocks, count, engine, info))
    built = joined.map(lambda shard, statistics: (statistics, list_exports(shard))).checkpoint()
    *sums, loads = built.add_up(lambda _, state: (*state[0], state[1].loads))
    totals = _Statistics(*sums)
    _check_size(totals.vertices, "vertices", MAX_VERTICES)
    check_graph(edges, totals.vertices, totals.sides)
    _record(totals, edges, run)
    if totals.has_capitals and not edges.are_products:
        _note_case_variants(built.extract(lambda shard, _: shard.ids.to_frame("id")), count, run)
    info = info._replace(
        vertices=totals.vertices,
        edges=totals.arcs // 2,
        strength=totals.strength,
        effective_edges=totals.strength**2 / max(2 * totals.squares, 1),
        weight_unit=edges.weight_unit,
        known=totals.known,
        batches=ListExports.batches(loads, sizes),
    )
    return replace(built, info=info).map(lambda _, state: state[1])


def _check_size(count: int, what: str, most: int) -> None:
    if count > most:
        raise LimitError(
            f"The graph has more than {most:,} {what}, which is the most that is possible.\n"
            "Keep a part of it with where=."
        )


def _record(statistics: _Statistics, edges: Edges, run: Run) -> None:
    edge_count = statistics.arcs // 2
    both_ways = statistics.forward - edge_count
    run.summary.counts |= {"vertices": statistics.vertices, "edges": edge_count}
    run.summary.leave_out({"self-loops": statistics.loops - edges.lone_vertices})
    repeats = {
        "repeated edges": edges.rows - statistics.loops - statistics.forward,
        "reversed edges": 0 if edges.are_lists else both_ways,
    }
    if not edges.has_weights:
        run.summary.leave_out(repeats)
    else:
        run.summary.counts |= {f"{kind} added up": rows for kind, rows in repeats.items() if rows}
    if edges.are_lists:
        run.summary.counts["edges listed in one direction only"] = edge_count - both_ways


def _note_case_variants(ids: steps.Tables, shards: int, run: Run) -> None:
    """Note ids that differ only by case, or mean none. They may be too many for the driver."""
    lower = pl.col("id").str.to_lowercase()

    def variants_in(table: pl.DataFrame) -> tuple[int, pl.DataFrame, pl.Series]:
        variants = table.filter(lower.is_duplicated())
        return (
            len(variants),
            variants.sort(lower, "id").head(2),
            table.filter(lower.is_in(NO_ID))["id"],
        )

    counts, examples, words = zip(
        *steps.shuffle(ids, [lower], shards).map(variants_in).collect(), strict=True
    )
    note_stand_ins(pl.concat(words).sort(), "vertices", run.summary)
    if sum(counts):
        first, second = steps.concat(examples).sort(lower, "id")["id"].head(2)
        run.summary.notes.append(
            f"{sum(counts):,} vertices differ only by case, such as {first!r} and {second!r}. "
            "To merge them, pass ignore_case=True."
        )


def _build(
    pieces: list[Piece], partitioner: Partitioner, threads: Threads, sizes: WorkSizes
) -> tuple[Shard, _Statistics]:
    """A shard that knows nothing of the others yet: its codes are its own, and so are its sizes."""
    number, count = pieces[0].shard, partitioner.ranges.shards
    edges = steps.concat([piece.edges for piece in pieces])
    ends, supernodes, ids = partitioner.encode(edges, threads)
    _check_size(len(ids), "vertices", MAX_VERTICES)
    weights = writable(edges["weight"].to_numpy()) if "weight" in edges else np.empty(0, np.int64)
    lists = neighbor_lists(ends, weights, len(ids), threads, sizes.task_arcs)
    degrees, cuts = lists.degrees, np.array([0, len(ids)])
    graph = Graph(
        offsets_of(degrees), lists.neighbors, degrees + np.uint32(1), np.empty(0, np.uint32)
    )
    if count > 1:
        cuts = np.searchsorted(partitioner.ranges.owners(ids), np.arange(count + 1))
    codes, own = np.arange(len(ids), dtype=np.uint32), slice(*cuts[number : number + 2])
    shard = Shard(
        number, codes, cuts, cuts, ids[own], graph, supernodes, [], sizes.task_arcs, lists.weights
    )
    statistics = _Statistics(
        vertices=len(shard.ids),
        known=len(ids),
        arcs=int(degrees[own].sum()),
        forward=int(lists.forward[own].sum()),
        loops=lists.loops + sum(piece.loops for piece in pieces),
        has_capitals=_has_capitals(shard.ids, threads),
        sides=_count_sides(degrees[own], lists.forward[own]),
    )
    if len(supernodes):
        shard, statistics = _without_supernodes_lists(shard, statistics, ends)
    shard = without_ghosts_lists(shard) if count > 1 else shard
    return shard, _with_weights(statistics, shard)


def _count_sides(degrees: Codes, forward: Codes) -> Ints:
    is_source, is_target = forward > 0, forward < degrees
    sides = is_source > is_target, is_source < is_target, is_source & is_target
    return np.array(list(map(np.count_nonzero, sides)))


def _with_weights(statistics: _Statistics, shard: Shard) -> _Statistics:
    if not len(shard.weights):
        return statistics._replace(strength=statistics.arcs, squares=statistics.arcs)
    parts = [shard.weights[part] for part in chunks(len(shard.weights))]
    if len(shard.supernodes):  # An arc that has no twin counts twice.
        parts.append(shard.weights[shard.has_no_twin(shard.starts())])
    squares = sum(float(np.square(part, dtype=np.float64).sum()) for part in parts)
    return statistics._replace(strength=sum(int(part.sum()) for part in parts), squares=squares)


def _has_capitals(ids: pl.Series, threads: Threads) -> bool:
    parts = threads.slices(len(ids), least=100_000, most=1_000_000)
    return ids.dtype == pl.String and any(
        threads.map(lambda part: ids[part].str.contains(r"\p{Lu}").any(), parts)
    )


def _without_supernodes_lists(
    shard: Shard, statistics: _Statistics, ends: Codes
) -> tuple[Shard, _Statistics]:
    """Drop the arcs from supernodes to other vertices. Those of ghosts are counted only here.

    A supernode's size becomes the number of arcs that lead to it from this shard.
    """
    is_supernode, starts, neighbors = shard.is_supernode(), shard.starts(), shard.graph.neighbors
    is_dropped = is_supernode[starts] & ~is_supernode[neighbors]
    is_foreign = is_supernode & ~shard.owns(shard.codes)
    sources, targets = ends[:, is_foreign[ends[0]] & ~is_supernode[ends[1]]].astype(np.int64)
    statistics = statistics._replace(
        arcs=statistics.arcs + int(np.count_nonzero(is_foreign[starts[is_dropped]])),
        forward=statistics.forward + pl.Series(sources << 32 | targets).n_unique(),
    )
    sizes = shard.graph.sizes.copy()
    sizes[shard.supernodes] = np.bincount(starts[shard.owns(neighbors)], minlength=len(sizes))[
        shard.supernodes
    ]
    graph = with_arcs(shard.graph._replace(sizes=sizes), starts, ~is_dropped)
    weights = shard.weights[~is_dropped] if len(shard.weights) else shard.weights
    return replace(shard, graph=graph, weights=weights), statistics
