"""Builds the shards of a simple, undirected graph from tables of edges with the user's ids."""

from functools import partial
from typing import NamedTuple

import numpy as np
import polars as pl

from orework import memory
from orework.communities.kernels import building
from orework.communities.kernels.building import Arcs, Scratch
from orework.communities.kernels.graph import Graph
from orework.communities.reading import Edges
from orework.communities.shards import Shard, Shards, owners_of
from orework.engine import Threads
from orework.errors import LimitError
from orework.kernels.arrays import Codes, Ints, offsets_of, writable
from orework.tables import steps
from orework.tables.ids import code_ids
from orework.tables.numbering import Numbered, number_ids
from orework.tables.run import Run

# An arc's end and its direction share 32 bits, and so do all the degrees of a community.
MAX_VERTICES = MAX_EDGES = 2**31 - 1

_BYTES_PER_EDGE = 32
_SAMPLES_PER_SHARD = 200
_BUCKET_ARCS = 1 << 16
_MOST_BUCKETS = 512


class _Census(NamedTuple):
    """What a shard's own vertices add to the whole: arcs, and distinct edges as they were given."""

    arcs: int
    named: int
    loops: int
    has_capitals: int


def build_graph(edges: Edges, run: Run) -> Shards[None]:
    """Code the ids, merge repeated edges, drop loops, and count all that in the summary."""
    engine, threads = run.engine, run.engine.threads
    count = engine.shard_count(edges.rows * _BYTES_PER_EDGE)
    numbered = number_ids(edges.tables, ["source", "target"], engine, count)
    if numbered.total > MAX_VERTICES or edges.rows > MAX_EDGES:
        raise LimitError(
            f"The graph has {numbered.total:,} vertices and {edges.rows:,} edges, and at most"
            f" {MAX_EDGES:,} of each are possible.\nKeep a part of it with where=."
        )
    fences = _fences(numbered, edges.rows, count)
    pieces = numbered.tables.chain(numbered.ids).regroup(count, partial(_split, fences=fences))
    built = Shards(pieces.map(partial(_build, fences=fences, threads=threads)), fences, engine)
    built = built.checkpoint()
    census = _Census(*built.add_up(lambda _, census: census))
    _record(census, numbered.total, edges, run)
    if census.has_capitals:
        _note_case_variants(built.extract(lambda shard, _: shard.ids.to_frame("id")), count, run)
    return built.map(lambda *_: None)


def _record(census: _Census, vertices: int, edges: Edges, run: Run) -> None:
    edge_count = census.arcs // 2
    both_ways = census.named - edge_count
    run.summary.counts |= {"vertices": vertices, "edges": edge_count}
    run.summary.leave_out(
        {
            "self-loops": census.loops - edges.lone_vertices,
            "repeated edges": edges.rows - census.loops - census.named,
            "reversed edges": 0 if edges.are_lists else both_ways,
        }
    )
    if edges.are_lists:
        run.summary.counts["edges listed in one direction only"] = edge_count - both_ways


def _note_case_variants(ids: steps.Tables, shards: int, run: Run) -> None:
    """Say so if ids differ only by case. They may be too many to bring to the driver."""
    lower = pl.col("id").str.to_lowercase()

    def survey(table: pl.DataFrame) -> tuple[int, pl.DataFrame]:
        variants = table.filter(lower.is_duplicated())
        return len(variants), variants.sort(lower, "id").head(2)

    counts, examples = zip(*steps.regroup(ids, [lower], shards).map(survey).collect(), strict=True)
    if sum(counts):
        first, second = steps.concat(examples).sort(lower, "id")["id"].head(2)
        run.summary.notes.append(
            f"{sum(counts):,} vertices differ only by case, such as {first!r} and {second!r}. "
            "To merge them, pass ignore_case=True."
        )


def _fences(numbered: Numbered, rows: int, shards: int) -> Ints:
    """Cuts of the codes that give each shard about as many arcs."""
    if shards == 1:
        return np.array([0, numbered.total])
    stride = rows // (shards * _SAMPLES_PER_SHARD) + 1
    samples = numbered.tables.map(lambda table: table.gather_every(stride)).reduce(steps.concat)
    ends = np.sort(samples.to_numpy(), axis=None)
    return np.array([0, *ends[np.arange(1, shards) * len(ends) // shards], numbered.total])


def _split(table: pl.DataFrame, fences: Ints) -> list[tuple[int, pl.DataFrame]]:
    """An id goes to the owner of its vertex, and an edge to the owners of both its ends."""
    shards = len(fences) - 1
    if shards == 1:
        return [(0, table)]
    owners = [owners_of(column.to_numpy(), fences) for column in table if column.name != "id"]
    if len(owners) == 2:
        crosses = owners[0] != owners[1]
        table, owners[1] = pl.concat([table, table.filter(crosses)]), owners[1][crosses]
    return list(enumerate(steps.split(table, np.concatenate(owners), shards)))


def _build(
    pieces: list[tuple[int, pl.DataFrame]], fences: Ints, threads: Threads
) -> tuple[Shard, _Census]:
    number = pieces[0][0]
    ids = steps.concat([table for _, table in pieces if "id" in table.columns])["id"]
    edges = steps.concat([table for _, table in pieces if "id" not in table.columns])
    if len(fences) == 2:
        codes = np.arange(len(ids), dtype=np.uint32)
        sources, targets = (writable(column.to_numpy()) for column in edges)
    else:
        ends, vocabulary = code_ids(pl.concat(edges.get_columns()), threads)
        codes, (sources, targets) = writable(vocabulary.ids.to_numpy()), ends.reshape(2, -1)
    cuts = np.searchsorted(codes, fences) if len(fences) > 2 else fences
    first, last = cuts[number : number + 2]
    arcs, bounds, shift = _deal(sources, targets, len(codes), threads)
    neighbors, degrees, named = _merge(arcs, bounds, shift, len(codes), threads)

    # Ghosts lose their arcs: all that they have here are those that lead to this shard.
    offsets = offsets_of(degrees)
    start, stop = offsets[first], offsets[last]
    if stop - start < len(neighbors):
        offsets, neighbors = offsets.clip(start, stop) - start, neighbors[start:stop].copy()
    graph = Graph(offsets, neighbors, degrees + np.uint32(1), np.empty(0, np.uint32))
    loops = len(sources) - int(bounds[-1]) // 2
    has_capitals = ids.dtype == pl.String and bool(ids.str.contains(r"\p{Lu}").any())
    census = _Census(len(neighbors), int(named[first:last].sum()), loops, has_capitals)
    return Shard(number, codes, cuts, ids, graph), census


def _deal(
    sources: Codes, targets: Codes, vertices: int, threads: Threads
) -> tuple[Arcs, Ints, int]:
    """The arcs in buckets, where each bucket starts, and the logarithm of its vertices."""
    buckets = min(2 * len(sources) // _BUCKET_ARCS + 1, _MOST_BUCKETS)
    shift = min((vertices // buckets).bit_length(), 16)
    parts = threads.slices(len(sources), least=100_000, most=4_000_000)
    counts = np.zeros((len(parts), (vertices >> shift) + 1), np.int64)
    tasks = [(sources[part], targets[part], shift, counts[at]) for at, part in enumerate(parts)]
    threads.map(lambda task: building.count_arcs(*task), tasks)
    starts = offsets_of(counts.T.ravel())
    counts[:] = starts[:-1].reshape(-1, len(parts)).T
    arcs = Arcs(memory.empty(starts[-1], np.uint16), memory.empty(starts[-1], np.uint32))
    threads.map(lambda task: building.deal_arcs(*task, arcs), tasks)
    return arcs, starts[:: len(parts)], shift


def _merge(
    arcs: Arcs, bounds: Ints, shift: int, vertices: int, threads: Threads
) -> tuple[Codes, Codes, Codes]:
    """All vertices' neighbours in a row, their degrees, and how many targets each was given."""
    degrees, named = memory.empty(vertices, np.uint32), memory.empty(vertices, np.uint32)

    def merge(bucket: int, scratch: Scratch) -> Codes:
        part, rows = (
            slice(*bounds[bucket : bucket + 2]),
            slice(bucket << shift, bucket + 1 << shift),
        )
        own = Arcs(arcs.rows[part], arcs.ends[part])
        return own.ends[: building.merge_arcs(own, scratch, degrees[rows], named[rows])]

    def new_worker() -> partial[Codes]:
        ends = memory.empty(np.diff(bounds).max(), np.uint32)
        marks = np.zeros(vertices, np.uint8)
        return partial(merge, scratch=Scratch(np.empty(1 << shift, np.int64), ends, marks))

    kept = threads.map_with(new_worker, range(len(bounds) - 1))
    if (total := sum(map(len, kept))) == len(arcs.ends):
        return arcs.ends, degrees, named
    return np.concatenate(kept, out=memory.empty(total, np.uint32)), degrees, named
