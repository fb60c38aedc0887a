"""The default communities against labels and igraph's Leiden, and the families against chance."""

import random
import statistics

import numpy as np
import polars as pl

import orework as ow
from benchmarks.communities import data
from benchmarks.report import print_header, print_row, print_target
from benchmarks.timing import public_data

_RUNS, _SHUFFLES = 3, 10


def real():
    from sklearn.metrics import adjusted_mutual_info_score

    from benchmarks.communities import labelled

    for title, graphs in ("Development", labelled.development()), ("Held out", labelled.held_out()):
        if graphs:
            ours, leiden = map(statistics.mean, _compare(title, graphs, adjusted_mutual_info_score))
            print_target(f"Mean {ours:.3f}. Target at least Leiden's {leiden:.3f}", ours >= leiden)
            print()


def planted():
    from sklearn.metrics import adjusted_rand_score

    graphs = {
        **{f"LFR, mixing {mixing}": data.lfr(5000, mixing, seed=11) for mixing in (0.1, 0.3, 0.5)},
        "LFR, mixing 0.5, 20,000 vertices": data.lfr(20_000, 0.5, seed=11),
        "1,000 blocks of 20, p 0.5": data.blocks([20] * 1000, 0.5, 2, seed=11),
        "1,000 blocks of 20, p 0.3": data.blocks([20] * 1000, 0.3, 2, seed=11),
        "10 blocks of 200, p 0.05": data.blocks([200] * 10, 0.05, 2, seed=11),
        "200, p 0.3, and 3 of 20, p 0.9": data.blocks([200, 20, 20, 20], [0.3] + [0.9] * 3, 1, 11),
        "200, p 0.1, and 20 of 20, p 0.6": data.blocks(
            [200] + [20] * 20, [0.1] + [0.6] * 20, 2, 11
        ),
        "20, 50, 100 and 200, p 0.5": data.blocks([20, 50, 100, 200], 0.5, 2, seed=11),
    }
    arrays = {name: (edges.to_numpy(), truth) for name, (edges, truth) in graphs.items()}
    lowest = min(_compare("Planted", arrays, adjusted_rand_score)[0])
    print_target(f"Lowest {lowest:.3f}. Target at least 0.95", lowest >= 0.95)


def _compare(title, graphs, score):
    """Print each side's score on each graph, and return the columns of orework and of Leiden."""
    import igraph

    print_header(title, "Edges", "Resolution", "orework", "Leiden", "SCAN")
    scores = []
    for name, (edges, truth) in graphs.items():
        found = ow.find_communities(edges, layout="edges")
        scan = ow.find_communities(edges, layout="edges", method="scan", assign_all=True)
        graph = igraph.Graph(len(truth), edges.tolist()).simplify()
        random.seed(0)
        runs = (graph.community_leiden("modularity", n_iterations=-1) for _ in range(_RUNS))
        leiden = statistics.mean(score(truth, run.membership) for run in runs)
        ours, by_scan = (score(truth, _labels(each, len(truth))) for each in (found, scan))
        scores.append((ours, leiden))
        cells = (f"{each:.2f}" for each in (ours, leiden, by_scan))
        print_row(name, f"{graph.ecount():,}", f"{found.resolution:g}", *cells)
    return list(zip(*scores, strict=True))


def _labels(found, vertices):
    labels = -1 - np.arange(vertices)  # A vertex with no community is one of its own.
    members = found.table.drop_nulls()
    labels[members["vertex"]] = members["community"]
    return labels


def families():
    if not (folder := public_data()):
        return
    retail = pl.read_csv(folder / "baskets/online_retail.csv.gz", infer_schema=False)
    bakery = pl.read_csv(folder / "baskets/BreadBasket_DMS.csv")
    shops = {
        "Online Retail": retail.filter(pl.col("Quantity").cast(int) > 0)["InvoiceNo", "StockCode"],
        "Groceries": _lines(folder / "baskets/groceries.csv", ","),
        "BreadBasket": bakery["Transaction", "Item"],
        "Belgian retail": _lines(folder / "baskets/retail.dat.gz", " "),
    }
    print_header("Order lines", "Products", "Families", "Lines in one", "Shuffles with a family")
    alarms = 0
    for name, lines in shops.items():
        lines = lines.select(basket=pl.nth(0), item=pl.nth(1)).unique(maintain_order=True)
        found, *shuffled = (
            ow.find_communities(lines.with_columns(items), basket="basket", item="item")
            for items in [pl.col("item"), *map(pl.col("item").shuffle, range(_SHUFFLES))]
        )
        false = sum(each.beats_chance for each in shuffled)
        alarms, share = alarms + false, found.families["lines"].sum() / len(lines)
        print_row(
            name, f"{len(found):,}", len(found.families), f"{share:.0%}", f"{false} of {_SHUFFLES}"
        )
    print_target(f"{alarms} shuffles gave a family. Target none", not alarms)


def _lines(path, separator):
    rows = pl.read_csv(path, has_header=False, separator="\x01", quote_char=None).to_series()
    lists = rows.str.strip_chars().str.split(separator).to_frame("item")
    return lists.with_row_index("basket").explode("item")
