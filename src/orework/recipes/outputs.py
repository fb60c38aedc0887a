"""Checks and writes the files that a recipe asks for."""

from collections.abc import Mapping, Sequence

from orework.errors import OutputError
from orework.io import write
from orework.results.result import Result
from orework.segments.result.exports import check_folder
from orework.segments.result.segments import Segments


def check_outputs(outputs: Mapping[str, str], inputs: Sequence[str], overwrite: bool) -> None:
    """Raise an `OutputError` unless all of them may be written, and none would replace another."""
    for kind, path in outputs.items():
        if kind == "dump":
            write.check_file(path, inputs)
        elif kind == "files":
            check_folder(path, inputs, overwrite)
        elif kind == "model":
            write.check_job_folders([path], inputs, overwrite)
        else:
            target = write.check_target(path, inputs, overwrite, has_graph=kind == "graph")
            if kind == "graph" and target.format is not write.GRAPHML:
                raise OutputError(f"{target.place.name!r} is a graph.\nEnd it with .graphml.")
    write.check_apart(outputs.values())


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
                write.write_file(table, write.check_target(path, [], overwrite))
            case "dump":
                found.dump(path)
            case "files":
                found.write_files(path, overwrite=overwrite)
            case "model":
                found.save(path, overwrite=overwrite)
