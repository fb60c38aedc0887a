"""What a report shows of communities."""

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import polars as pl

from orework.communities.dataset.shards import GraphShards, Shard
from orework.communities.model import ROLES, Assignment
from orework.kernels.arrays import Array, Ints
from orework.plain_text import counted
from orework.reports import colors
from orework.reports.graphs import Network
from orework.reports.plots import Curves, Scale, Series
from orework.reports.rows import Bar, Bars, Label
from orework.reports.story import SHOWN_ROWS, Section, Story, Table
from orework.reports.words import figure, percent
from orework.results.stories import nothing_found

if TYPE_CHECKING:
    from orework.communities.result.communities import Communities

_TOPIC = "Who belongs together?"
_MOST_VERTICES, _MOST_EDGES = 400, 5000
# What a summary graph shows.
_COMMUNITIES, _HUBS, _LINKS = 20, 8, 60
_HUB = ROLES.categories.to_list().index("hub")
_ROLES = "Of those outside a community, hubs link two or more, and outliers touch one at most."


def story(found: "Communities", *, show_customers: bool) -> Story:
    """The page of a graph's communities. Its vertices count as customers."""
    counts = found.summary.counts
    is_small = counts["vertices"] <= _MOST_VERTICES and counts["edges"] <= _MOST_EDGES
    whole = [_whole_network(found)] if is_small else []
    sweep = [_sweep(found)] if counts["edges"] else []
    if not counts["communities"]:
        return nothing_found(_TOPIC, found, [*whole, *sweep])
    overview = found.overview(_COMMUNITIES)
    sizes = overview["size"].head(min(counts["communities"], _COMMUNITIES)).to_list()
    inside = (counts["cores"] + counts["borders"]) / counts["vertices"]
    groups = counted(counts["communities"], "close-knit community", "close-knit communities")
    finding = f"{percent(inside)} of the network's {counts['vertices']:,} members form {groups}."
    largest = f" The largest has {sizes[0]:,}." if len(sizes) > 1 else ""
    sections = [
        *(whole or [_summary_network(found, sizes)]),
        _sizes(sizes, counts["communities"]),
        *sweep,
        *([_members(overview, len(sizes))] if show_customers else []),
    ]
    figures = [
        figure(counts["communities"], "community", "communities"),
        figure(counts["hubs"], "hub"),
        figure(counts["outliers"], "outlier"),
        figure(counts["edges"], "link"),
    ]
    return Story(_TOPIC, finding + largest, _ROLES if inside < 1 else "", figures, sections)


def _whole_network(found: "Communities") -> Section:
    nodes, edges = found.table, found.similarities
    ids = nodes["vertex"].cast(pl.String)
    ends = pl.col("source", "target").cast(pl.String).replace_strict(ids, range(len(ids)))
    network = Network(
        nodes.select("community", pl.col("role").cast(pl.String), size=1),
        edges.select(ends.cast(pl.Int64), weight="similarity"),
    )
    return Section("The network", "Each disc is a community, and each line a link.", [network])


def _summary_network(found: "Communities", sizes: list[int]) -> Section:
    count = len(sizes)
    parts = [found._found.extract(partial(_Links.of, count=count)).reduce(_Links.merge)]
    if found._found.info.has_supernodes:
        parts.append(_Links.of_supernodes(found._found, count))
    links, _, hubs = _Links.merge(parts)
    between = [
        (int(a), int(b), int(links[a, b]))
        for a, b in zip(*np.triu(links, 1).nonzero(), strict=True)
    ]
    edges = sorted(between, key=lambda edge: -edge[2])[:_LINKS]
    for at, reached in enumerate(hubs.tolist()):
        strongest = np.argsort(-np.array(reached), kind="stable")[:3].tolist()
        edges += [(count + at, end, reached[end]) for end in strongest if reached[end]]
    nodes = {
        "community": [*range(count), *[None] * len(hubs)],
        "role": ["core"] * count + ["hub"] * len(hubs),
        "size": sizes + [1] * len(hubs),
    }
    schema = dict.fromkeys(["source", "target", "weight"], pl.Int64)
    total = found.summary.counts["communities"]
    which = f"one of the {count} largest communities" if count < total else "a community"
    note = (
        f"The network is too large to draw whole. Each disc is {which}, and the thicker a line, the"
        " more links it stands for. Diamonds are the hubs with most links to them. Outliers are not"
        " drawn."
    )
    network = Network(pl.DataFrame(nodes), pl.DataFrame(edges, schema, orient="row"))
    return Section("How the communities are linked", note, [network])


class _Links(NamedTuple):
    """The arcs into the first communities: from each of those, and from the hubs with most."""

    between: Ints
    hub_codes: Array
    from_hubs: Ints

    @classmethod
    def of(cls, shard: Shard, assignment: Assignment, count: int) -> "_Links":
        """Those of a shard's own vertices, but for supernodes."""
        is_supernode = shard.is_supernode()

        def of_task(first: int, last: int) -> _Links:
            starts, arcs = shard.arcs_of(np.arange(first, last))
            ends = assignment.labels[shard.graph.neighbors[arcs]]
            is_counted = (ends < count) & ~is_supernode[starts]
            starts, ends = starts[is_counted], ends[is_counted]
            homes = assignment.labels[starts].astype(np.int64)
            is_hub = assignment.roles[starts - shard.own.start] == _HUB
            hubs, places = np.unique(starts[is_hub], return_inverse=True)
            between = np.bincount((homes * count + ends)[homes < count], None, count * count)
            from_hubs = np.bincount(places * count + ends[is_hub], None, len(hubs) * count)
            parts = cls(between.reshape(-1, count), shard.codes[hubs], from_hubs.reshape(-1, count))
            return cls.merge([parts])

        return cls.merge([of_task(*task) for task in shard.tasks or [(0, 0)]])

    @classmethod
    def of_supernodes(cls, shards: GraphShards[Assignment], count: int) -> "_Links":
        """A supernode's edges are spread over all shards, and only its owner knows its role."""

        def of_shard(shard: Shard, assignment: Assignment) -> tuple[Ints, Array, Array, Array]:
            supernodes, (starts, _, places) = shard.supernodes, shard.supernode_arcs()
            ends = assignment.labels[starts]
            arcs = np.bincount((places * count + ends)[ends < count], None, len(supernodes) * count)
            is_own, is_hub = shard.owns(supernodes), np.zeros(len(supernodes), np.bool_)
            is_hub[is_own] = assignment.roles[supernodes[is_own] - shard.own.start] == _HUB
            return (
                arcs.reshape(-1, count),
                is_hub,
                shard.codes[supernodes],
                assignment.labels[supernodes],
            )

        parts, flags, (codes, *_), (homes, *_) = zip(
            *shards.extract(of_shard).collect(), strict=True
        )
        arcs, between = np.sum(parts, axis=0), np.zeros((count, count), np.int64)
        np.add.at(between, homes[homes < count], arcs[homes < count])
        is_hub = np.any(flags, axis=0) & arcs.any(axis=1)
        return cls(between, codes[is_hub], arcs[is_hub])

    @classmethod
    def merge(cls, parts: Sequence["_Links"]) -> "_Links":
        between, codes, from_hubs = zip(*parts, strict=True)
        hubs, arcs = np.concatenate(codes), np.concatenate(from_hubs)
        best = np.lexsort((hubs, -arcs.sum(axis=1)))[:_HUBS]
        return cls(np.sum(between, axis=0), hubs[best], arcs[best])


def _sizes(sizes: list[int], total: int) -> Section:
    bounds = [
        (Label(f"Community {at}"), Bar(size, f"{size:,}", colors.of_group(at)))
        for at, size in enumerate(sizes[:SHOWN_ROWS])
    ]
    which = f"The {len(bounds)} largest of {total:,}, by" if len(bounds) < total else "By"
    return Section("The sizes of the communities", f"{which} their members.", [Bars(bounds)])


def _sweep(found: "Communities") -> Section:
    sweep, spell = found.sweep, "{:g}".format
    tried = sweep["epsilon"]
    x = Scale.around("Epsilon: how alike linked members must be", [*tried, found.epsilon], spell)
    most = max(sweep["communities"].to_list())
    number = Scale("Communities found", 0, 1.12 * max(most, 1), "{:,.0f}".format, is_whole=True)
    lines = [
        Series(tried, sweep["coverage"], name="Share in a community"),
        Series(tried, sweep["modularity"], name="Modularity"),
    ]
    quality = Scale(
        "Score, from 0 to 1", min(sweep["modularity"].to_numpy().min(), 0) - 0.04, 1.05, spell
    )
    return Section(
        "What other settings would give",
        "A higher epsilon asks for more shared neighbours, and gives tighter communities."
        " Modularity is high when links stay inside them. The dashed line is this run's"
        f" {found.epsilon:g}.",
        [
            Curves(x, number, [Series(tried, sweep["communities"])], found.epsilon),
            Curves(x, quality, lines, found.epsilon),
        ],
    )


def _members(overview: pl.DataFrame, communities: int) -> Section:
    rows = pl.concat([overview.head(min(communities, SHOWN_ROWS)), overview[communities:]])
    rows.columns = ["Community", "Members", "Such as"]
    return Section("Who is in them", table=Table(rows, styles={"Members": "{:,}".format}))
