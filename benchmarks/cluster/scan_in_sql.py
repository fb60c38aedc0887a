"""SCAN as Spark SQL joins, for one value of epsilon or for a sweep.

A sweep shares one pass of similarities and one loop, with a column of labels for each setting. The
*level* of an edge or a vertex is the number of settings in which it is similar or a core. The
least label is passed on until none changes, which takes a round for each hop.
"""

from functools import partial

import numpy as np

from orework.communities.algorithm import sweep

_AROUND = """
select u, array_remove(collect_set(v), u) as near from (
  select inline(array(struct(source as u, target as v), struct(target as u, source as v)))
  from given)
group by u
"""
_ALIKE = """
with edges as (select u, near, explode(filter(near, v -> v > u)) as v from around),
counted as (
  select /*+ shuffle_hash(b) */ a.u, a.v, size(array_intersect(a.near, b.near)) + 2L as shared,
    (size(a.near) + 1L) * (size(b.near) + 1L) as sizes
  from edges a join around b on a.v = b.u),
graded as (select u, v, shared * shared / sizes as square, {level} as level from counted)
select inline(array(struct(u, v), struct(v as u, u as v))), square, level
from graded where level > 0
"""
_CORES = """
select u, {level} as core from alike group by u having core > 0
"""
_LINKS = """
select e.u, e.v, least(level, a.core, b.core) as level
from alike e join cores a on e.u = a.u join cores b on e.v = b.u
"""
_SPREAD = """
with offers as (select v as u, {offers} from links join labels using (u) where changed group by v)
select u, core, {labels}, coalesce({changed}, false) as changed
from labels a left join offers b using (u)
"""
_BORDERS = """
select e.u, e.v, square, least(level, b.core) as level, {labels}
from alike e left join cores a using (u) join labels b on e.v = b.u
where coalesce(a.core, 0) < least(level, b.core)
"""
_MEMBERS = """
with best as (select u, {best} from borders group by u)
select u, size(near) as degree, {labels}
from around left join labels a using (u) left join best b using (u)
"""
_ARCS = """
select {sums}
from (select u, explode(filter(near, v -> v > u)) as v from around) e
join members a on e.u = a.u join members b on e.v = b.u
"""
_VOLUMES = """
with parts as (
  select setting, label, count(*) as size, sum(degree) as volume, sum(degree * degree) as squares
  from (select cast(degree as bigint), posexplode(array({labels})) as (setting, label) from members)
  group by setting, label)
select sum(if(label is null, 0, size)), sum(if(label is null, 0, volume)),
  sum(if(label is null, squares, 0)), count(label), sum(if(label is null, 0, volume * volume))
from parts group by setting order by setting
"""
_ASSIGNED = """
select u, l{s} as label, l{s} as low, l{s} as high, 'core' as role from labels where core > {s}
union all
select u, min_by(l{s}, struct(-square, v)), min(l{s}), max(l{s}), 'border'
from (select * from borders where level > {s}) anti join (select u from cores where core > {s})
using (u) group by u
"""
_TABLE = """
with numbers as (
  select label, row_number() over (order by count(*) desc, min(u)) - 1 as community
  from assigned group by label),
others as (select u, explode_outer(near) as v from around anti join assigned using (u))
select u as vertex, community, role from assigned join numbers using (label)
union all
select a.u, null, if(min(low) < max(high), 'hub', 'outlier')
from others a left join assigned b on a.v = b.u group by a.u
"""


def scan_in_sql(spark, folder, epsilon=None, mu=None):
    """Each `vertex`, its `community` and its `role`. An epsilon is a whole number of percent."""
    keep = partial(_keep, spark)
    spark.read.parquet(folder).createOrReplaceTempView("given")
    around = keep("around", _AROUND)
    if epsilon is None:
        vertices, arcs = around.selectExpr("count(*)", "sum(size(near))").first()
        counts = {"vertices": vertices, "edges": arcs // 2}
        mu = sweep.choose_mu(**counts)
    percents = [round(100 * each) for each in ([epsilon] if epsilon else sweep.EPSILONS)]
    each = partial(_each, len(percents))
    passes = (f"int(shared * shared * 10000 >= {percent**2} * sizes)" for percent in percents)
    keep("alike", _ALIKE.format(level=" + ".join(passes)))
    keep("cores", _CORES.format(level=each(f"int(count_if(level > #) >= {mu - 1})", " + ")))
    _label_cores(spark, each)
    keep("borders", _BORDERS.format(labels=each("l#")))
    setting = 0 if epsilon else sweep.best_setting(sweep.tabulate(_sums(spark, each), mu, **counts))
    keep("assigned", _ASSIGNED.format(s=setting))
    return spark.sql(_TABLE)


def _keep(spark, name, query):
    """A view of what is used more than once. A checkpoint also cuts the plan of a loop."""
    frame = spark.sql(query).localCheckpoint()
    frame.createOrReplaceTempView(name)
    return frame


def _each(settings, template, separator=", "):
    return separator.join(template.replace("#", str(setting)) for setting in range(settings))


def _label_cores(spark, each):
    _keep(spark, "links", _LINKS)
    first = each("if(core > #, u, null) as l#")
    _keep(spark, "labels", f"select u, core, {first}, true as changed from cores")
    spread = _SPREAD.format(
        offers=each("min(if(level > #, l#, null)) as l#"),
        labels=each("least(a.l#, b.l#) as l#"),
        changed=each("b.l# < a.l#", " or "),
    )
    while not _keep(spark, "labels", spread).where("changed").isEmpty():
        pass


def _sums(spark, each):
    best = each("min_by(l#, if(level > #, struct(-square, v), null)) as l#")
    _keep(spark, "members", _MEMBERS.format(best=best, labels=each("coalesce(a.l#, b.l#) as l#")))
    sums = each("2 * count(a.l# = b.l#), 2 * count_if(a.l# = b.l#)")
    between, inside = np.reshape(spark.sql(_ARCS.format(sums=sums)).first(), (-1, 2)).T
    rows = spark.sql(_VOLUMES.format(labels=each("l#"))).collect()
    members, volume, *others = np.array(rows).T
    return np.array([members, volume, between, inside, *others])
