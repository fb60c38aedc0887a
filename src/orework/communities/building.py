"""Builds the shards of a simple, undirected graph from tables of edges with the user's ids."""

from dataclasses import replace
from functools import partial
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from orework.communities.dividing import Division, Piece, divide
from orework.communities.kernels.graph import Graph
from orework.communities.lists import neighbor_lists
from orework.communities.packing import Packed
from orework.communities.reading import Edges
from orework.communities.shards import Shard, Shards, exported, with_arcs
from orework.communities.similarity import Loans, loans_of
from orework.engine import Threads
from orework.engine.run import Run
from orework.errors import LimitError
from orework.kernels.arrays import Codes, Ints, offsets_of
from orework.tables import steps

# An arc's end and its direction share 32 bits, and so do all the degrees of a community.
MAX_VERTICES = MAX_EDGES = 2**31 - 1

_BYTES_PER_EDGE = 32
# A sweep keeps 16 labels for each ghost, and an edge may bring two ghosts.
_BYTES_PER_SWEPT_EDGE = 96


class _Census(NamedTuple):
    """What a shard adds to the whole. `named` counts the distinct edges as they were given."""

    vertices: int
    known: int
    arcs: int
    named: int
    loops: int
    has_capitals: int


def build_graph(
    edges: Edges, run: Run, *, with_giants: bool = False, for_sweep: bool = False
) -> Shards[Any]:
    """Code the ids, merge repeated edges, drop loops, and count all that in the summary.

    Args:
        edges: The edges as they were read.
        run: The call.
        with_giants: Spread the edges of the largest vertices. Without, every list is whole.
        for_sweep: Leave room in each shard for the labels of many settings.

    Returns:
        The shards, each with the `Loans` that `with_similarities` needs.
    """
    _check_size(edges.rows, "rows of edges", MAX_EDGES)
    engine, edge_bytes = run.engine, _BYTES_PER_SWEPT_EDGE if for_sweep else _BYTES_PER_EDGE
    count = engine.shard_count(edges.rows * edge_bytes)
    division = divide(edges, count, with_giants=with_giants)
    pieces = edges.tables.shuffle(count, division.split)
    blocks = pieces.map(partial(_build, division=division, threads=engine.threads))
    alone = Shards(blocks, count, engine, has_giants=len(division.giants) > 0)
    met = alone.exchange(_introduce).replace(_meet_ghosts) if count > 1 else alone
    built = met.map(lambda shard, census: (census, loans_of(shard))).checkpoint()
    *sums, loads = built.extract(lambda _, state: (*state[0], state[1].loads)).reduce(_add_up)
    census = _Census(*sums)
    _record(census, edges, run)
    if census.has_capitals:
        _note_case_variants(built.extract(lambda shard, _: shard.ids.to_frame("id")), count, run)
    return replace(built, known=census.known, waves=Loans.waves(loads)).map(
        lambda _, state: state[1]
    )


def _check_size(count: int, what: str, most: int) -> None:
    if count > most:
        raise LimitError(
            f"The graph has more than {most:,} {what}, which is the most that is possible.\n"
            "Keep a part of it with where=."
        )


def _add_up(rows: list[tuple[Any, ...]]) -> tuple[Any, ...]:
    return tuple(map(sum, zip(*rows, strict=True)))


def _record(census: _Census, edges: Edges, run: Run) -> None:
    edge_count = census.arcs // 2
    both_ways = census.named - edge_count
    run.summary.counts |= {"vertices": census.vertices, "edges": edge_count}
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

    counts, examples = zip(*steps.shuffle(ids, [lower], shards).map(survey).collect(), strict=True)
    if sum(counts):
        first, second = steps.concat(examples).sort(lower, "id")["id"].head(2)
        run.summary.notes.append(
            f"{sum(counts):,} vertices differ only by case, such as {first!r} and {second!r}. "
            "To merge them, pass ignore_case=True."
        )


def _build(pieces: list[Piece], division: Division, threads: Threads) -> tuple[Shard, _Census]:
    """A shard that knows nothing of the others yet: its codes are its own, and so are its sizes."""
    number, count = pieces[0].shard, division.shards
    ends, giants, ids = division.code(steps.concat([piece.edges for piece in pieces]), threads)
    _check_size(len(ids), "vertices", MAX_VERTICES)
    neighbors, degrees, named, loops = neighbor_lists(ends, len(ids), threads)
    graph = Graph(offsets_of(degrees), neighbors, degrees + np.uint32(1), np.empty(0, np.uint32))
    cuts = np.array([0, len(ids)])
    if count > 1:
        cuts = np.searchsorted(division.owners(ids), np.arange(count + 1))
    codes, own = np.arange(len(ids), dtype=np.uint32), slice(*cuts[number : number + 2])
    shard = Shard(number, codes, cuts, cuts, ids[own], graph, giants, [])
    census = _Census(
        vertices=len(shard.ids),
        known=len(ids),
        arcs=int(degrees[own].sum()),
        named=int(named[own].sum()),
        loops=loops + sum(piece.loops for piece in pieces),
        has_capitals=_has_capitals(shard.ids, threads),
    )
    if len(giants):
        shard, census = _without_giants_lists(shard, census, ends)
    return (_without_ghosts_lists(shard) if count > 1 else shard), census


def _has_capitals(ids: pl.Series, threads: Threads) -> bool:
    parts = threads.slices(len(ids), least=100_000, most=1_000_000)
    return ids.dtype == pl.String and any(
        threads.map(lambda part: ids[part].str.contains(r"\p{Lu}").any(), parts)
    )


def _without_giants_lists(shard: Shard, census: _Census, ends: Codes) -> tuple[Shard, _Census]:
    """Drop the arcs from giants to other vertices. Those of ghosts are counted here and only here.

    A giant's size becomes the number of spokes that lead to it from this shard.
    """
    is_giant, starts, neighbors = shard.is_giant(), shard.starts(), shard.graph.neighbors
    is_dropped = is_giant[starts] & ~is_giant[neighbors]
    is_foreign = is_giant & ~shard.owns(shard.codes)
    sources, targets = ends[:, is_foreign[ends[0]] & ~is_giant[ends[1]]].astype(np.int64)
    census = census._replace(
        arcs=census.arcs + int(np.count_nonzero(is_foreign[starts[is_dropped]])),
        named=census.named + pl.Series(sources << 32 | targets).n_unique(),
    )
    sizes = shard.graph.sizes.copy()
    sizes[shard.giants] = np.bincount(starts[shard.owns(neighbors)], minlength=len(sizes))[
        shard.giants
    ]
    graph = with_arcs(shard.graph._replace(sizes=sizes), starts, ~is_dropped)
    return replace(shard, graph=graph), census


def _without_ghosts_lists(shard: Shard) -> Shard:
    """Ghosts lose their arcs, which lead to the vertices here that their owners know."""
    offsets, neighbors = shard.graph.offsets, shard.graph.neighbors
    own, is_giant = shard.own, shard.is_giant()[shard.own]

    def exports(sender: int, arcs: tuple[int, int]) -> Codes:
        if sender == shard.number:
            return np.empty(0, np.uint32)
        is_known = is_giant.copy()
        is_known[neighbors[slice(*arcs)] - own.start] = True
        return shard.codes[own][is_known]

    start, stop = offsets[own.start], offsets[own.stop]
    graph = shard.graph._replace(
        offsets=offsets.clip(start, stop) - start, neighbors=neighbors[start:stop].copy()
    )
    ranges = enumerate(pairwise(offsets[shard.cuts].tolist()))
    return replace(shard, graph=graph, exports=[exports(*each) for each in ranges])


class _Introduction(NamedTuple):
    """A shard's number of `vertices`; the `places` and `sizes` of some; its `spokes` to giants."""

    vertices: int
    places: Codes
    sizes: Codes
    spokes: Codes

    def __reduce__(self) -> tuple[Any, ...]:
        packed = Packed(self.places, rises=True), Packed(self.sizes)
        return _Introduction, (self.vertices, *packed, self.spokes)


def _introduce(shard: Shard, census: _Census) -> tuple[_Census, list[_Introduction]]:
    places, sizes = shard.codes - np.uint32(shard.own.start), shard.graph.sizes
    pairs = zip(exported(shard, places), exported(shard, sizes), strict=True)
    return census, [_Introduction(len(shard.ids), *pair, sizes[shard.giants]) for pair in pairs]


def _meet_ghosts(
    shard: Shard, received: tuple[_Census, list[_Introduction]]
) -> tuple[Shard, _Census]:
    census, letters = received
    vertices, places, sizes, spokes = zip(*letters, strict=True)
    fences: Ints = offsets_of(np.array(vertices))
    _check_size(int(fences[-1]), "vertices", MAX_VERTICES)
    codes = np.concatenate(places) + fences[:-1].astype(np.uint32).repeat(np.diff(shard.cuts))
    graph = shard.graph._replace(sizes=np.concatenate(sizes))
    graph.sizes[shard.giants] = sum(spokes) + 1
    return replace(shard, codes=codes, fences=fences, graph=graph), census
