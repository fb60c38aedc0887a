"""Segments as a text for people, as a graph, and as a folder with files for each."""

import re
from collections.abc import Iterator, Sequence
from io import BytesIO
from pathlib import PurePosixPath
from typing import BinaryIO

import numpy as np
import polars as pl

from orework.errors import OutputError
from orework.io import write
from orework.io.write.place import PathOrUrl, Place
from orework.io.write.staging import staged
from orework.io.write.writing import draft_parts
from orework.kernels.arrays import Floats, Ints, offsets_of
from orework.plain_text import printable
from orework.segments.dataset.encoding import Category
from orework.segments.model.partition import Partition
from orework.segments.result.descriptions import spell
from orework.tables import steps
from orework.tables.steps import Tables

_OUR_FILE = re.compile(r"(members|centers|segments|segment-\d+-(members|center))\.csv|\.DS_Store")
_MEMBERS_HEADER = b"id,segment,distance\n"
_LEVELS_SHOWN = 3


def dump_text(partition: Partition, segments: pl.DataFrame, members: pl.DataFrame) -> str:
    """Each segment's size, its centre beside that of all customers, and these members."""
    encoding, points = partition.encoding, partition.points[partition.order]
    overall = np.average(partition.points, axis=0, weights=partition.sizes)
    centers = _spelled_centers(partition, np.vstack([points, overall]))
    width = max(len(column.name) for column in encoding.columns)
    lines = members.select(
        "segment",
        line=pl.format("    {} at {}", pl.col("id"), pl.col("distance").round_sig_figs(4)),
    )
    text = []
    for row, own in zip(
        segments.iter_rows(named=True), _by_segment(lines, len(points)), strict=True
    ):
        segment, size = row.pop("segment"), row.pop("size")
        text += [
            f"Segment {segment}: {row.pop('description')}",
            f"  {size:,} members ({row.pop('share'):.1%}), radius {spell(row.pop('radius'))}",
            "  Centre:",
            *(
                f"    {column.name:<{width}}  {values[segment]}  [all: {values[-1]}]"
                for column, values in zip(encoding.columns, centers, strict=True)
            ),
        ]
        if row:
            text += ["  Profile:", *(f"    {name}: {spell(value)}" for name, value in row.items())]
        if len(own):
            text += ["  Members:" if len(own) == size else "  Nearest members:", *own["line"]]
        text.append("")
    return printable("\n".join(text))


def nearest_members(tables: Tables, count: int) -> pl.DataFrame:
    """For each segment the `count` members that are nearest to its centre."""

    def keep_nearest(parts: list[pl.DataFrame]) -> pl.DataFrame:
        table = steps.concat(parts)
        near = pl.col("distance") <= pl.col("distance").bottom_k(max(count, 1)).max().over(
            "segment"
        )
        ordered = table.filter(near).sort("distance", "id")
        return ordered.filter(pl.int_range(pl.len()).over("segment") < count)

    return tables.map(lambda table: keep_nearest([table])).reduce(keep_nearest)


def stars(members: pl.DataFrame, segments: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The nodes and edges of a star for each segment. Prefixes keep members and centres apart."""
    center, member = pl.format("segment:{}", "segment"), pl.format("member:{}", "id")
    hubs = segments.select(
        center.alias("node"), pl.lit("center").alias("kind"), "segment", "size", label="description"
    )
    spokes = members.select(
        member.alias("node"),
        pl.lit("member").alias("kind"),
        "segment",
        "distance",
        label=pl.col("id").cast(pl.String),
    )
    edges = members.select(center.alias("center"), member.alias("member"), "distance")
    return pl.concat([hubs, spokes], how="diagonal"), edges


def check_folder(path: PathOrUrl, inputs: Sequence[str], overwrite: bool) -> Place:
    """Raise an `OutputError` unless the segments' files may be written to this folder."""
    place = Place.of(path)
    with place.reporting_failure():
        files = place.children() if place.kind() == "directory" else []
    names = [PurePosixPath(file.path).name for file in files]
    if "members.csv" not in names:
        return write.check_job_folders([path], inputs, overwrite)[0]
    for name in names:
        if not _OUR_FILE.fullmatch(name):
            raise OutputError(
                f"The folder {place.name!r} holds {name!r}, which is not a segment's file, so it is"
                " never replaced.\nChoose another name."
            )
        write.check_file(f"{path}/{name}", inputs)
    if not overwrite:
        raise OutputError(
            f"The folder {place.name!r} exists already.\nTo replace it, pass overwrite=True."
        )
    return place


def write_folder(
    members: Tables, centers: pl.DataFrame, segments: pl.DataFrame, place: Place
) -> None:
    """Write all members, centres and segments, and the members and centre of each segment."""
    k = len(centers)
    own = [f"segment-{segment:0{len(str(k - 1))}}" for segment in range(k)]
    small = {"centers.csv": centers, "segments.csv": segments}
    small |= {f"{name}-center.csv": centers[segment] for segment, name in enumerate(own)}
    with place.reporting_failure(), staged([place]) as [stage]:
        # Each block writes its share of every file, and these are streamed together from here.
        parts = draft_parts(members, lambda table, file: _write_shares(table, k, file), stage, "{}")
        for index, name in enumerate(["members", *(f"{name}-members" for name in own)]):
            with (stage.draft / f"{name}.csv").create() as file:
                file.write(_MEMBERS_HEADER)
                for part, offsets in parts.items():
                    file.writelines(_read(stage.draft / part, *offsets[index : index + 2]))
        for part in parts:
            (stage.draft / part).remove()
        for name, table in small.items():
            with (stage.draft / name).create() as file:
                write.write_csv(table, file)


def _write_shares(members: pl.DataFrame, k: int, file: BinaryIO) -> Ints:
    lengths = []
    for table in [members, *_by_segment(members, k)]:
        write.write_csv(table, text := BytesIO())
        lengths.append(file.write(text.getbuffer()[len(_MEMBERS_HEADER) :]))
    return offsets_of(np.array(lengths))


def _read(place: Place, start: int, end: int, step: int = 1 << 24) -> Iterator[bytes]:
    for at in range(start, end, step):
        yield place.files.cat_file(place.path, at, min(at + step, int(end)))


def _by_segment(table: pl.DataFrame, k: int) -> list[pl.DataFrame]:
    return steps.split(table, table["segment"].to_numpy(), k)


def _spelled_centers(partition: Partition, points: Floats) -> list[list[str]]:
    """For each column, the value of each point."""
    encoding, spelled = partition.encoding, []
    for column in encoding.columns:
        if isinstance(column, Category):
            spelled.append([_levels(column, shares) for shares in encoding.shares(points, column)])
        else:
            spelled.append(list(map(spell, column.in_own_units(encoding.values(points, column)))))
    return spelled


def _levels(category: Category, shares: Floats) -> str:
    commonest = np.argsort(-shares.round(12), kind="stable")[:_LEVELS_SHOWN]
    return ", ".join(
        f"{spell(category.levels[level])} {shares[level]:.0%}"
        for level in commonest
        if shares[level]
    )
