"""Communities, against SCAN written as Spark SQL joins."""

import numpy as np
import polars as pl

import orework as ow
from benchmarks.cluster.case import Case, Cost, Race

_GROUP, _EDGES_PER_VERTEX, _PART_ROWS = 25, 10, 1_000_000
_FIXED = {"epsilon": 0.5, "mu": 6}
_chosen = {}


def generate(rows, skewed):
    """Ten edges a vertex. Four in five fall within groups of 25, whose ids are scattered."""
    random, vertices = np.random.default_rng(0), rows // _EDGES_PER_VERTEX // _GROUP * _GROUP
    ids = random.permutation(vertices)
    for first in range(0, rows, _PART_ROWS):
        sources = random.integers(0, vertices, min(_PART_ROWS, rows - first))
        targets = sources // _GROUP * _GROUP + random.integers(0, _GROUP, len(sources))
        targets[::5] = random.integers(0, vertices, len(targets[::5]))
        sources, targets = ids[sources], ids[targets]
        if skewed:
            sources[::2] = vertices // 2
            targets[::2] = np.arange(first, first + len(sources), 2) // 2
        yield pl.DataFrame({"source": sources, "target": targets})


def mine(spark, folder):
    return ow.find_communities(folder, **_FIXED, engine=spark)


def mine_with_chosen_settings(spark, folder):
    found = ow.find_communities(folder, engine=spark)
    _chosen.update(epsilon=found.epsilon, mu=found.mu)
    return _checksum(found.to_spark())


def _checksum(table):
    row = "xxhash64(vertex, cast(community as bigint), role)"
    return tuple(table.selectExpr("count(*)", f"bit_xor({row})").first())


def scan_in_sql(spark, folder, epsilon, mu):
    """The same table by joins. What is used twice is kept, and each loop's plan is cut."""

    def view(name, query, *, keep=False):
        frame = spark.sql(query)
        frame = frame.localCheckpoint() if keep else frame
        frame.createOrReplaceTempView(name)
        return frame

    spark.read.parquet(folder).createOrReplaceTempView("given")
    view("around", _AROUND, keep=True)
    view("alike", _ALIKE.format(percent=round(100 * epsilon)), keep=True)
    view("cores", f"select u from alike group by u having count(*) >= {mu - 1}", keep=True)
    view("links", _LINKS, keep=True)
    view("labels", "select u, u as label, true as changed from cores")
    while not view("labels", _SPREAD, keep=True).where("changed").isEmpty():
        pass
    view("members", _MEMBERS, keep=True)
    return _checksum(spark.sql(_TABLE))


_AROUND = """
select u, collect_set(v) as near
from (select inline(array(struct(source as u, target as v), struct(target as u, source as v))) from given)
group by u
"""
# Intersecting the lists is faster than joining the edges three times to list the triangles.
_ALIKE = """
with lists as (select u, array_remove(near, u) as near from around),
edges as (select u, near, explode(filter(near, v -> v > u)) as v from lists),
counted as (
  select /*+ shuffle_hash(b) */ a.u, a.v, size(array_intersect(a.near, b.near)) + 2L as shared,
    (size(a.near) + 1L) * (size(b.near) + 1L) as sizes
  from edges a join lists b on a.v = b.u)
select inline(array(struct(u, v), struct(v as u, u as v))), shared * shared / sizes as square
from counted where shared * shared * 10000 >= {percent} * {percent} * sizes
"""
_LINKS = """
select u, v from alike where u in (select u from cores) and v in (select u from cores)
"""
_SPREAD = """
with offers as (
  select v as u, min(label) as label from links join labels using (u) where changed group by v)
select u, least(a.label, b.label) as label, coalesce(b.label < a.label, false) as changed
from labels a left join offers b using (u)
"""
_MEMBERS = """
select u, label, label as low, label as high, 'core' as role from labels
union all
select a.u, min_by(label, struct(-square, v)), min(label), max(label), 'border'
from (select * from alike anti join cores using (u)) a join labels b on a.v = b.u group by a.u
"""
_TABLE = """
with numbers as (
  select label, row_number() over (order by count(*) desc, min(u)) - 1 as community
  from members group by label),
others as (select u, explode(near) as v from around anti join members using (u))
select u as vertex, community, role from members join numbers using (label)
union all
select a.u, null, if(min(low) < max(high), 'hub', 'outlier')
from others a left join members b on a.v = b.u group by a.u
"""


def formula(rows, result):
    return Cost(14, 300 * rows, 0)


CASE = Case(
    generate,
    16,
    mine,
    formula,
    "One vertex with half of the edges",
    (
        Race(
            "Communities: epsilon 0.5, mu 6",
            "Spark SQL joins",
            5_000_000,
            lambda spark, folder: _checksum(mine(spark, folder).to_spark()),
            lambda spark, folder: scan_in_sql(spark, folder, **_FIXED),
            lambda ours, theirs: ours == theirs,
            3,
        ),
        Race(
            "Communities: 16 settings, and the choice",
            "Spark SQL joins, told the choice",
            5_000_000,
            mine_with_chosen_settings,
            lambda spark, folder: scan_in_sql(spark, folder, **_chosen),
            lambda ours, theirs: ours == theirs,
            3,
        ),
    ),
)
