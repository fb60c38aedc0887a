"""Every public call and command, each with the plainest job that shows what it needs.

That job is Polars reading the same file, or for a write, Polars writing the same rows.
"""

import gzip
import subprocess
import sys
from functools import cache, partial

import polars as pl

import orework as ow
from benchmarks.gaps import data
from benchmarks.timing import OREWORK

_SHEET_ROWS = 100_000
BASKETS = {"basket": "order", "item": "product"}
LINES = BASKETS | {name: name for name in ("customer", "time", "quantity", "price")}
ACTIONS = {"target": "left", "undesired": "yes", "desired": "no", "stable": ["age", "region"]}
ACTIONS |= {"flexible": ["plan", "payment", "support"]}


class Desk:
    """The inputs of one size, as CSV files that are made when they are first asked for."""

    def __init__(self, folder, rows):
        self.folder, self.rows = folder, rows

    def file(self, name):
        if not (path := self.folder / f"{name}.csv").exists():
            getattr(data, name)(self.rows).write_csv(path, include_header=name != "baskets")
        return path

    def reading(self, name):
        return partial(pl.read_csv, self.file(name))

    def saving(self, make):
        """Saving and loading a model."""
        folder = self.folder / "model"
        yield "save", lambda: partial(make().save, folder, overwrite=True)
        yield "load", lambda: make().save(folder, overwrite=True) or partial(ow.load, folder)


def _on(make, method, *arguments, **options):
    """Prepares the call of a result's method, up to the finished table if it gives one."""
    return lambda: _finished(partial(getattr(make(), method), *arguments, **options))


def _finished(call):
    return lambda: getattr(call(), "table", None)


def _call(function, *arguments, **options):
    return lambda: _finished(partial(function, *arguments, **options))


def _shown(make, desk):
    yield "repr", _on(make, "__repr__")
    yield "report", lambda: partial(ow.report, make(), desk.folder / "report.html")


def baskets(desk):
    path, least = desk.file("orders"), {"min_count": max(desk.rows // 50_000, 3)}
    sets = partial(ow.frequent_itemsets, path, **BASKETS)
    rules = partial(ow.association_rules, path, **BASKETS)
    found = cache(partial(rules, **least, min_confidence=0.3))
    yield "itemsets", _call(sets, **least)
    yield "itemsets, no threshold", _call(sets)
    yield "itemsets, top", _call(sets, top=1000)
    yield "itemsets, closed", _call(sets, **least, kind="closed")
    yield "itemsets, Apriori", _call(sets, **least, algorithm="apriori")
    yield "rules", _call(rules, **least)
    yield "rules, no threshold", _call(rules)
    yield "rules, pruned", _call(rules, **least, prune=True)
    yield "rules, p-values", _call(rules, **least, p_value=True)
    yield "rules, two consequents", _call(rules, **least, max_consequent=2)
    yield "apply", _on(found, "apply", path, **BASKETS, n=3)
    yield from desk.saving(found)
    yield from _shown(found, desk)


def order_lines(desk, **engine):
    """What is made of one export. All but the first start from the lines as they were read."""
    shop = cache(partial(ow.read_orders, desk.file("lines"), **LINES, **engine))

    def of_shop(function, **options):
        return cache(lambda: function(shop(), **options))

    def call(function, **options):
        return lambda: _finished(partial(function, shop(), **options))

    yield "read_orders", _call(ow.read_orders, desk.file("lines"), **LINES, **engine)
    yield "rules, with money", call(ow.association_rules)
    yield "rules, by", call(ow.association_rules, by="store")
    yield "rules, every", call(ow.association_rules, every="quarter")
    yield "rules, within", call(ow.association_rules, within="60d")
    yield "compare", _on(of_shop(ow.association_rules, every="quarter"), "compare")
    yield "validate", lambda: _finished(partial(ow.association_rules(shop()).validate, shop()))
    yield "fit_recommender", call(ow.fit_recommender)
    yield "evaluate_recommender", call(ow.evaluate_recommender)
    yield "audience", _on(of_shop(ow.fit_recommender), "audience", "product no. 1")
    yield "families", call(ow.find_communities)
    yield "segments", call(ow.find_segments)
    yield "analyze", call(ow.analyze, by="store")


def on_spark(desk):
    yield from order_lines(desk, engine="spark")
    yield "Leiden", _call(ow.find_communities, desk.file("edges"), engine="spark")
    yield "actions", _call(ow.action_rules, desk.file("customers"), **ACTIONS, engine="spark")


def recommender(desk):
    path = desk.file("ratings")
    model = cache(partial(ow.fit_recommender, path))
    for method in ["auto", "rp3beta", "cosine", "llr"]:
        yield (
            f"fit, {method}",
            lambda method=method: partial(ow.fit_recommender, path, method=method),
        )
    yield "recommend", _on(model, "recommend")
    yield "recommend_for", _on(model, "recommend_for", path)
    yield "similar", _on(model, "similar")
    yield "explain", _on(model, "explain", *pl.read_csv(path, n_rows=1).row(0)[:2])
    yield "evaluate", _call(ow.evaluate_recommender, path)
    yield from desk.saving(model)
    yield from _shown(model, desk)


def communities(desk):
    find = partial(ow.find_communities, desk.file("edges"))
    found = cache(find)
    yield "fixed", _call(find, epsilon=0.4, mu=4)
    yield "chosen", _call(find)
    yield "assign_all", _call(find, method="scan", assign_all=True)
    yield "edges", _on(found, "edges")
    yield "overview", _on(found, "overview")
    yield from _shown(found, desk)


def segments(desk):
    path = desk.file("customers")
    find = partial(ow.find_segments, path)
    found = cache(partial(find, k=6))
    yield "k given", _call(find, k=6)
    yield "k chosen", _call(find)
    yield "robust", _call(find, k=6, scale="robust")
    yield "canopy", _call(find, init="canopy", t1=6, t2=5)
    yield "predict", _on(found, "predict", path)
    yield "dump", _on(found, "dump")
    yield "write_files", _on(found, "write_files", desk.folder / "files", overwrite=True)
    yield from desk.saving(found)
    yield from _shown(found, desk)
    yield "profile", _on(found, "profile")
    yield "profile, related", _on(found, "profile", path)


def actions(desk):
    path = desk.file("customers")
    mine = partial(ow.action_rules, path, **ACTIONS)
    found = cache(mine)
    yield "aar", _call(mine)
    for method in ["aras", "sargs"]:
        yield method, _call(mine, method=method, min_count=2, min_confidence=0.5)
    yield "vote", _call(mine, vote=4, min_support=0.002, min_confidence=0.3)
    columns = [*ACTIONS["stable"], *ACTIONS["flexible"]]
    yield "lers", _call(ow.classification_rules, path, target="left", columns=columns)
    yield "validate", _on(found, "validate", path)
    yield "advise", _on(found, "advise", path, id="id")
    yield from desk.saving(found)
    yield from _shown(found, desk)


def reads(desk):
    """The least of searches, so that reading and coding the ids are all that is timed."""

    def prepare(ending, write):
        table, path = desk.reading("orders")(), desk.folder / f"orders.{ending}"
        write(table.head(_SHEET_ROWS) if ending == "xlsx" else table, path)
        return _finished(partial(ow.frequent_itemsets, path, **BASKETS, max_size=1, min_count=1))

    def write_gzip(table, path):
        path.write_bytes(gzip.compress(table.write_csv().encode(), 1))

    for ending, write, read in [
        ("csv", pl.DataFrame.write_csv, pl.read_csv),
        ("csv.gz", write_gzip, pl.read_csv),
        ("parquet", pl.DataFrame.write_parquet, pl.read_parquet),
        ("jsonl", pl.DataFrame.write_ndjson, pl.read_ndjson),
        ("xlsx", pl.DataFrame.write_excel, pl.read_excel),
    ]:
        floor = partial(read, desk.folder / f"orders.{ending}")
        yield ending, partial(prepare, ending, write), floor
    extract = partial(ow.extract, desk.file("customers"))
    yield "extract", _call(extract), desk.reading("customers")


def writes(desk):
    @cache
    def result(kind, ending):
        rows = _SHEET_ROWS // 5 if ending == "xlsx" else desk.rows
        if kind == "lists":
            model = ow.fit_recommender(desk.file("ratings"))
            return model.recommend(n=max(10 * min(rows, desk.rows) // desk.rows, 1))
        top = min(rows, desk.rows) // 5
        return ow.frequent_itemsets(desk.file("orders"), **BASKETS, top=top)

    def floor(kind, ending, write):
        table = result(kind, ending if ending == "xlsx" else "").table
        if ending in ("csv", "xlsx") and kind == "itemsets":
            table = table.with_columns(pl.col("items").cast(pl.List(pl.String)).list.join(","))
        write(table, desk.folder / f"floor.{ending}")

    for kind in ["itemsets", "lists"]:
        for ending, write in [
            ("csv", pl.DataFrame.write_csv),
            ("parquet", pl.DataFrame.write_parquet),
            ("jsonl", pl.DataFrame.write_ndjson),
            ("xlsx", pl.DataFrame.write_excel),
        ]:
            make = partial(result, kind, ending if ending == "xlsx" else "")
            ours = _on(make, "write", desk.folder / f"result.{ending}")
            yield f"{kind}, {ending}", ours, partial(floor, kind, ending, write)
    graph = partial(ow.find_communities, desk.file("edges"))
    yield "graphml", _on(graph, "write", desk.folder / "graph.graphml"), desk.reading("edges")


def commands(desk):
    """Whole processes, beside one that imports Polars and reads the file."""
    out, roles = desk.folder / "out", "--target left --undesired yes --desired no"
    roles += " --stable age,region --flexible plan,payment,support"
    columns = " ".join(f"--{role} {name}" for role, name in LINES.items())
    for name, source, words in [
        ("itemsets", "orders", f"--basket order --item product -o {out}.csv"),
        ("rules", "orders", f"--basket order --item product -o {out}.csv"),
        ("recommend", "ratings", f"-o {out}.csv"),
        ("analyze", "lines", f"{columns} --by store -o {out}-review"),
        ("communities", "edges", f"-o {out}.csv"),
        ("segments", "customers", f"-o {out}.csv --save {out}.model"),
        (f"apply {out}.model", "customers", f"-o {out}.csv"),
        ("actions", "customers", f"{roles} -o {out}.csv"),
        ("extract", "customers", f"-o {out}.parquet"),
        ("hadoop apriori", "baskets", f"{out}-pass 3 0.001"),
        ("hadoop pscan", "edges", f"{out}-pscan"),
        ("hadoop adjacency", "edges", f"{out}.txt"),
        ("hadoop actionrules", "customers", f"{out}-vote {roles} --splits 2 --min-support 0.002"),
    ]:
        path = desk.file(source)
        ours = [*OREWORK, *name.split(), path, *words.split(), "-q", "--overwrite"]
        floor = [sys.executable, "-c", f"import polars; polars.read_csv({str(path)!r})"]
        run = partial(subprocess.run, check=True, stdout=subprocess.DEVNULL)
        yield name.split(" /")[0], partial(partial, run, ours), partial(run, floor)


# For each group, its work and the input whose reading it is held against, if that is always one.
GROUPS = {
    "baskets": (baskets, "orders"),
    "lines": (order_lines, "lines"),
    "spark": (on_spark, "lines"),
    "recommender": (recommender, "ratings"),
    "communities": (communities, "edges"),
    "segments": (segments, "customers"),
    "actions": (actions, "customers"),
    "read": (reads, None),
    "write": (writes, None),
    "command": (commands, None),
}
