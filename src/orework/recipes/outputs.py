"""Checks and writes the files that a recipe asks for."""

from collections.abc import Mapping, Sequence
from itertools import permutations
from pathlib import PurePosixPath

from orework.errors import OutputError
from orework.segments.exports import check_folder
from orework.segments.result import Segments
from orework.tables import sinks
from orework.tables.result import Result
from orework.tables.sinks.place import Place


def check_outputs(outputs: Mapping[str, str], inputs: Sequence[str], overwrite: bool) -> None:
    """Raise an `OutputError` unless all of them may be written, and none would replace another."""
    for kind, path in outputs.items():
        if kind == "dump":
            sinks.check_file(path, inputs)
        elif kind == "files":
            check_folder(path, inputs, overwrite)
        elif kind == "model":
            sinks.check_job_folders([path], inputs, overwrite)
        else:
            target = sinks.check_target(path, inputs, overwrite, has_graph=kind == "graph")
            if kind == "graph" and target.format is not sinks.GRAPHML:
                raise OutputError(f"{target.place.name!r} is a graph.\nEnd it with .graphml.")
    for one, other in permutations(map(Place.of, outputs.values()), 2):
        if PurePosixPath(one.path).is_relative_to(other.path):
            raise OutputError(f"{one.name!r} would be lost to {other.name!r}.\nChange one.")


def write_outputs(
    outputs: Mapping[str, str], found: Segments, customers: Result, overwrite: bool
) -> None:
    """Write each of them, whole or not at all."""
    for kind, path in outputs.items():
        match kind:
            case "members" | "graph":
                found.write(path, overwrite=overwrite)
            case "customers":
                customers.write(path, overwrite=overwrite)
            case "segments" | "centers":
                table = found.segments if kind == "segments" else found.centers
                sinks.write_file(table, sinks.check_target(path, [], overwrite))
            case "dump":
                found.dump(path)
            case "files":
                found.write_files(path, overwrite=overwrite)
            case "model":
                found.save(path, overwrite=overwrite)
