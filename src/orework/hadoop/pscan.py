"""The PSCAN job, with its lines such as `1<TAB>1,2,3`, and the step that makes adjacency lists."""

from functools import partial
from os import PathLike, fspath
from typing import Unpack

import numpy as np
import polars as pl

from orework.communities.algorithm.fit import fit
from orework.communities.dataset.graph import build_graph
from orework.communities.dataset.reading import GraphData, read_edges
from orework.communities.dataset.shards import GraphShards, Shard
from orework.communities.model import Assignment
from orework.communities.params import CommunityParams, EdgeParams, PscanParams
from orework.communities.result import views
from orework.communities.result.communities import Communities
from orework.engine import Blocks, EngineChoice
from orework.engine.run import Run
from orework.io import write
from orework.io.params import Reading
from orework.params import Share
from orework.plain_text import counted
from orework.public import public
from orework.results.result import Result
from orework.tables import steps
from orework.tables.steps import Tables

STAGES = ("edges", "first", "last")

# What would split an id, or make a comment of its line.
_NEEDS_QUOTES = r'[\s,;:|"]|^[#%]'


class AdjacencyLists(Result):
    """Each `vertex` and the list of its `neighbors`, both in the order of the ids."""

    @property
    def headline(self) -> str:
        return f"{counted(len(self), 'adjacency list')}."


@public(PscanParams)
def run_pscan(
    data: GraphData,
    output: str | PathLike[str],
    *,
    epsilon: Share = PscanParams.epsilon,
    stages: bool = PscanParams.stages,
    overwrite: bool = False,
    engine: EngineChoice = None,
    threads: int | None = None,
    **reading: Unpack[Reading],
) -> Communities:
    """Write each community to the folder `output`, as its least vertex, a tab and its vertices.

    Args:
        data: Adjacency lists, an edge list, or any other form of a graph.
        output: The folder's path or URL.
        overwrite: Replace the folders of an earlier run.
    """
    params, folder = PscanParams.of(locals()), fspath(output).rstrip("/")
    folders = [folder, *(f"{folder}-{stage}" for stage in STAGES if stages)]
    run = Run.start(data, engine, threads)
    with run.summary.phase("read"):
        edges = read_edges(data, run, EdgeParams(), reading)
        write.check_job_folders(folders, run.inputs, overwrite)
    with run.summary.phase("build"):
        graph = build_graph(edges, run, with_supernodes=not stages)
    model = fit(graph, CommunityParams(epsilon=params.epsilon), run.summary)
    with run.summary.phase("finish"):
        communities = _communities(model.shards)
        lines = [communities.map(lambda table: _lines(table, "label", "\t", _listed("vertex")))]
        lines += _stages(model.shards, communities) if stages else []
    write.write_job_folders(dict(zip(folders, lines, strict=True)), run, overwrite=overwrite)
    return Communities(model, run)


@public()
def run_adjacency(
    data: GraphData,
    output: str | PathLike[str],
    *,
    overwrite: bool = False,
    engine: EngineChoice = None,
    threads: int | None = None,
    **reading: Unpack[Reading],
) -> AdjacencyLists:
    """Write each vertex and its neighbours, as in `1 2,6`: to a file, or from Spark to a folder."""
    run = Run.start(data, engine, threads)
    with run.summary.phase("read"):
        edges = read_edges(data, run, EdgeParams(), reading)
        write.check_lines(fspath(output), run, overwrite=overwrite)
    with run.summary.phase("build"):
        both = (
            views.with_ids(build_graph(edges, run, with_supernodes=False))
            .extract(_all_neighbors)
            .persist()
        )
    lists = both.map(lambda pair: pair[0])
    write.write_all_lines(both.map(lambda pair: pair[1]), fspath(output), run, overwrite=overwrite)
    return AdjacencyLists(lists, steps.schema_of(lists), run.summary.counts["vertices"], run)


def _all_neighbors(shard: Shard, state: tuple[None, pl.Series]) -> tuple[pl.DataFrame, pl.Series]:
    """The lists as a table, and as lines."""
    ids, listed = state[1], _listed("neighbors")
    table = views.neighbors(shard, ids, np.ones(len(shard.graph.neighbors), np.bool_))
    if not ids.cast(pl.String).str.contains(_NEEDS_QUOTES).any():
        # One look at each id spares one at each end of each edge.
        listed = pl.col("neighbors").cast(pl.List(pl.String)).list.join(",")
    return table, _lines(table, "vertex", " ", listed).str.strip_suffix(" ")


def _communities(found: GraphShards[Assignment]) -> Tables:
    """For each community in the order of its `label`, the lists of its `vertex` ids and `code`s."""

    def members(shard: Shard, assignment: Assignment) -> pl.DataFrame:
        table = views.vertices(shard, assignment).with_columns(code=shard.codes[shard.own])
        return table.drop_nulls("community")

    def gather(table: pl.DataFrame) -> pl.DataFrame:
        # Rows keep their order, which is that of the ids.
        return table.group_by("community").agg(
            "vertex", "code", label=pl.first("vertex"), least=pl.first("code")
        )

    grouped = steps.shuffle(found.extract(members), ["community"], found.count).map(gather)
    return steps.sort(grouped, ["least"], found.count).checkpoint()


def _stages(found: GraphShards[Assignment], communities: Tables) -> list[Blocks[pl.Series]]:
    named = views.with_ids(found).checkpoint()
    labels = communities.map(lambda table: table["code", "label"].explode("code"))
    joined = steps.join(named.extract(_similar_neighbors), labels, "code", found.count)
    records = steps.sort(joined, ["code"], found.count).persist()

    def record_lines(table: pl.DataFrame, status: int, label: str) -> pl.Series:
        record = pl.concat_str(pl.lit(status), _id(label), _listed("neighbors"), separator=":")
        return _lines(table, "vertex", "\t", record)

    def edge_lines(table: pl.DataFrame) -> pl.Series:
        return _lines(table, "source", ",", pl.format("{}\t{}", _id("target"), "similarity"))

    return [
        named.extract(partial(views.edges, only_similar=True)).map(edge_lines),
        records.map(partial(record_lines, status=1, label="vertex")),
        records.map(partial(record_lines, status=0, label="label")),
    ]


def _similar_neighbors(shard: Shard, state: tuple[Assignment, pl.Series]) -> pl.DataFrame:
    assignment, ids = state
    lists = views.neighbors(shard, ids, assignment.levels > assignment.setting)
    return lists.with_columns(code=shard.codes[shard.own])


def _lines(table: pl.DataFrame, key: str, separator: str, value: pl.Expr) -> pl.Series:
    return table.select(pl.concat_str(_id(key), value, separator=separator)).to_series()


def _listed(column: str) -> pl.Expr:
    return pl.col(column).list.eval(_text(pl.element())).list.join(",")


def _id(column: str) -> pl.Expr:
    return _text(pl.col(column))


def _text(ids: pl.Expr) -> pl.Expr:
    """Each id as it is, or in quotes as in CSV if a reader could not tell where it ends."""
    text = ids.cast(pl.String)
    quoted = '"' + text.str.replace_all('"', '""', literal=True) + '"'
    return pl.when(text.str.contains(_NEEDS_QUOTES)).then(quoted).otherwise(text)
