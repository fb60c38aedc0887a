"""What a report shows of a graph's communities."""

from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from orework.communities.charts.links import count_links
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
_COMMUNITIES, _LINKS = 20, 60
_ROLES = "Of those outside a community, hubs link two or more, and outliers touch one at most."


def story(found: "Communities", *, show_customers: bool) -> Story:
    """The page of a graph's communities. Its vertices count as customers."""
    counts = found.summary.counts
    is_small = counts["vertices"] <= _MOST_VERTICES and counts["edges"] <= _MOST_EDGES
    whole = [_whole_network(found)] if is_small else []
    sweep = [_sweep(found)] if counts["edges"] and found.method == "scan" else []
    if not counts["communities"]:
        return nothing_found(_TOPIC, found, [*whole, *sweep])
    overview = found.overview(_COMMUNITIES)
    sizes = overview["size"].head(min(counts["communities"], _COMMUNITIES)).to_list()
    finding, detail = _finding(found)
    largest = f" The largest has {sizes[0]:,}." if len(sizes) > 1 else ""
    sections = [
        *(whole or [_summary_network(found, sizes)]),
        _sizes(sizes, counts["communities"]),
        *sweep,
        *_resolutions(found),
        *([_members(overview, len(sizes))] if show_customers else []),
    ]
    figures = [
        figure(counts["communities"], "community", "communities"),
        figure(counts["hubs"], "hub"),
        figure(counts["outliers"], "outlier"),
        figure(counts["edges"], "link"),
    ]
    return Story(_TOPIC, finding + largest, detail, figures, sections)


def _finding(found: "Communities") -> tuple[str, str]:
    counts = found.summary.counts
    members, count = f"network's {counts['vertices']:,} members", counts["communities"]
    if found.modularity is None:
        inside = (counts["cores"] + counts["borders"]) / counts["vertices"]
        groups = counted(count, "close-knit community", "close-knit communities")
        return f"{percent(inside)} of the {members} form {groups}.", _ROLES if inside < 1 else ""
    groups = counted(count, "community", "communities")
    modularity = f"Their modularity is {found.modularity:.2f}"
    roles = "Hubs link close-knit groups without being in one, and outliers are on the fringe."
    if count == 1:
        return f"The {members} form {groups}.", "They do not fall into separate groups."
    if not found.beats_chance:
        finding = f"The {members} can be divided into {groups}, but these may be chance."
        return finding, f"{modularity}, not clearly more than in a random network. {roles}"
    return f"The {members} form {groups}.", f"{modularity}, more than in a random network. {roles}"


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
    links, _, hubs = count_links(found._found, count)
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
        technical=True,
    )


def _resolutions(found: "Communities") -> list[Section]:
    leiden = found._model.leiden
    if leiden is None or leiden.tried is None:
        return []
    rows = leiden.tried.rename(str.capitalize)
    styles = {
        "Resolution": "{:,g}".format,
        "Communities": "{:,}".format,
        "Modularity": "{:.2f}".format,
    }
    note = (
        "A higher resolution gives smaller communities. These were tried, and"
        f" {leiden.resolution:,g} described the network best."
    )
    return [
        Section(
            "What other settings would give", note, table=Table(rows, styles=styles), technical=True
        )
    ]


def _members(overview: pl.DataFrame, communities: int) -> Section:
    rows = pl.concat([overview.head(min(communities, SHOWN_ROWS)), overview[communities:]])
    rows.columns = ["Community", "Members", "Such as"]
    return Section("Who is in them", table=Table(rows, styles={"Members": "{:,}".format}))
