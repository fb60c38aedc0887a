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
from orework.segments.dataset.encoding import Category, Encoding, Number
from orework.segments.result.descriptions import spell
from orework.segments.result.members import Averages
from orework.tables import steps
from orework.tables.steps import Tables

_OUR_FILE = re.compile(r"(members|centers|segments|segment-\d+-(members|center))\.csv|\.DS_Store")
_LEVELS_SHOWN = 3


def dump_text(
    encoding: Encoding, averages: Averages, segments: pl.DataFrame, members: pl.DataFrame
) -> str:
    """Each segment's size, its averages beside those of all customers, and these members."""
    centers = [_spelled(column, encoding, averages) for column in encoding.columns]
    width = max(len(column.name) for column in encoding.columns)
    lines = members.select(
        "segment",
        line=pl.format("    {} at {}", pl.col("id"), pl.col("distance").round_sig_figs(4)),
    )
    text = []
    for row, own in zip(
        segments.iter_rows(named=True), _by_segment(lines, len(segments)), strict=True
    ):
        segment, size = row.pop("segment"), row.pop("size")
        description = row.pop("description")
        text += [
            f"Segment {segment}: {row.pop('name', description)}",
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
    header = _header(steps.schema_of(members))
    with place.reporting_failure(), staged([place]) as [stage]:
        # Each block writes its share of every file, and these are streamed together from here.
        parts = draft_parts(members, lambda table, file: _write_shares(table, k, file), stage, "{}")
        for index, name in enumerate(["members", *(f"{name}-members" for name in own)]):
            with (stage.draft / f"{name}.csv").create() as file:
                file.write(header)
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
        lengths.append(file.write(text.getbuffer()[len(_header(table.schema)) :]))
    return offsets_of(np.array(lengths))


def _header(schema: pl.Schema) -> bytes:
    return f"{','.join(schema)}\n".encode()


def _read(place: Place, start: int, end: int, step: int = 1 << 24) -> Iterator[bytes]:
    for at in range(start, end, step):
        yield place.files.cat_file(place.path, at, min(at + step, int(end)))


def _by_segment(table: pl.DataFrame, k: int) -> list[pl.DataFrame]:
    return steps.split(table, table["segment"].to_numpy(), k)


def _spelled(column: Number | Category, encoding: Encoding, averages: Averages) -> list[str]:
    """A column's value in each segment, and then in all."""
    if isinstance(column, Category):
        return [_levels(column, shares) for shares in encoding.shares(averages.typical, column)]
    cells = column.in_own_units(averages.typical[:, encoding.places[column.name]])
    return ["median " * averages.is_median(column) + spell(cell) for cell in cells]


def _levels(category: Category, shares: Floats) -> str:
    commonest = np.argsort(-shares.round(12), kind="stable")[:_LEVELS_SHOWN]
    return ", ".join(
        f"{spell(category.levels[level])} {shares[level]:.0%}"
        for level in commonest
        if shares[level]
    )
