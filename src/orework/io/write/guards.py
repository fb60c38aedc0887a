"""Refuses, before any work is done, to write where something would be lost."""

import os
import re
from collections.abc import Iterable, Sequence
from itertools import permutations
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from fsspec.utils import glob_translate

from orework import checks
from orework.errors import OutputError, ParameterError
from orework.io.databases.address import Address, is_database_url
from orework.io.filesystems.locations import path_on, protocols_of
from orework.io.write import excel
from orework.io.write.database import DatabaseTable
from orework.io.write.formats import FORMATS, GRAPHML, Format
from orework.io.write.place import PathOrUrl, Place
from orework.io.write.staging import hidden_folder
from orework.redaction import without_secrets

# What Hadoop, Spark and orework leave in an output folder, and what browsing it on a Mac adds.
_JOB_FILE = re.compile(r"part-([mr]-)?\d{5,}([-.].*)?|_SUCCESS|\..*\.crc|\.DS_Store")
_MODEL_PART = re.compile(r"part-00000\.\w+\.parquet")


class Target(NamedTuple):
    """A place where a table may be written, and the format that its name asks for."""

    place: Place
    format: Format


def check_target(
    path: PathOrUrl, inputs: Sequence[str], overwrite: bool, *, has_graph: bool = False
) -> Target:
    """Raise an `OutputError` unless a table may be written to `path`.

    Args:
        path: The output's path or URL.
        inputs: The files, folders and patterns that the run reads.
        overwrite: Whether a job's folder or a workbook with other sheets may be replaced.
        has_graph: Whether the result is also a graph, and so can be written as GraphML.
    """
    place = Place.of(path)
    ending = PurePosixPath(place.name).suffix.lower()
    formats = {**FORMATS, GRAPHML.ending: GRAPHML} if has_graph else FORMATS
    if ending not in formats:
        finding = (
            f"This result is not a graph, so it cannot be written to {place.name!r}."
            if ending == GRAPHML.ending
            else f"The ending of {place.name!r} names no format that can be written."
        )
        raise OutputError(f"{finding}\nEnd it with one of {', '.join(formats)}.")
    with place.reporting_failure():
        kind = _check_place(place, inputs)
        if kind == "directory":
            _check_folder(place, overwrite)
        elif kind == "file" and ending == ".xlsx" and not overwrite:
            _check_workbook(place)
    return Target(place, formats[ending])


def check_table(
    url: PathOrUrl,
    table: str | None,
    inputs: Sequence[str],
    overwrite: bool,
    password_env: str | None = None,
) -> DatabaseTable | None:
    """The database table that may be written, or None if the output is a file."""
    if table is None:
        if password_env is not None or is_database_url(os.fspath(url)):
            raise ParameterError("Output to a database needs a table.\nName it with table=.")
        return None
    if PurePosixPath(url).suffix.lower() in FORMATS:
        raise ParameterError("table= goes with the URL of a database.\nFor a file, leave it out.")
    target = DatabaseTable(Address.of(url, password_env), checks.text("table", table), overwrite)
    target.check(inputs)
    return target


def check_file(path: PathOrUrl, inputs: Sequence[str]) -> Place:
    """Raise an `OutputError` unless a single file, such as a summary, may be written to `path`."""
    place = Place.of(path)
    with place.reporting_failure():
        if _check_place(place, inputs) == "directory":
            raise OutputError(f"{place.name!r} is a folder.\nName a file.")
    return place


def check_job_folders(
    paths: Iterable[PathOrUrl], inputs: Sequence[str], overwrite: bool
) -> list[Place]:
    """Raise an `OutputError` unless a job may write a folder of parts at each of `paths`."""
    places = [Place.of(path) for path in paths]
    for place in places:
        with place.reporting_failure():
            kind = _check_place(place, inputs)
            if kind == "file":
                raise OutputError(
                    f"{place.name!r} is a file, where the job would write a folder.\n"
                    "Choose another name."
                )
            if kind == "directory":
                _check_folder(place, overwrite)
    return places


def check_bundle(
    path: PathOrUrl,
    inputs: Sequence[str],
    overwrite: bool,
    files: Sequence[str],
    models: Sequence[str],
) -> Place:
    """Raise an `OutputError` unless a folder with these files and saved models may be written."""
    place = Place.of(path)
    with place.reporting_failure():
        kind = _check_place(place, inputs)
        if kind == "file":
            raise OutputError(f"{place.name!r} is a file, and not a folder.\nChoose another name.")
        if kind == "directory" and (kinds := _kinds_in(place)):
            kinds.pop(".DS_Store", None)
            # One of these names alone, such as index.html, may well be the user's own file.
            if kinds.keys() - {*files, *models} or {*files} - kinds.keys():
                raise OutputError(
                    f"The folder {place.name!r} is not just an earlier output, so it is never"
                    " replaced.\nChoose another name."
                )
            for name in kinds.keys() & {*models}:
                _check_folder(place / name, overwrite=True)
            _require_overwrite(place, overwrite)
    return place


def check_apart(paths: Iterable[PathOrUrl]) -> None:
    """Raise an `OutputError` if one output of a run is another, or lies inside it."""
    for one, other in permutations(map(Place.of, paths), 2):
        is_inside = PurePosixPath(one.path).is_relative_to(other.path)
        if is_inside and protocols_of(one.files) == protocols_of(other.files):
            raise OutputError(f"{one.name!r} would be lost to {other.name!r}.\nChange one.")


def _check_place(place: Place, inputs: Sequence[str]) -> str | None:
    """The checks that all output shares. Returns the kind of thing that is there now."""
    for source in inputs:
        if _overlaps(place, source):
            raise OutputError(
                f"Writing {place.name!r} would change the input {without_secrets(source)!r}.\n"
                "Choose another place for the output."
            )
    kind = place.kind()
    if kind not in (None, "file", "directory"):
        raise OutputError(f"{place.name!r} is not a regular file.\nChoose another name.")
    if place.is_local:
        folder = next(parent for parent in Path(place.path).parents if parent.exists())
        if not os.access(folder, os.W_OK) or (kind and not os.access(place.path, os.W_OK)):
            raise OutputError(f"Cannot write {place.name!r}: Permission denied.")
    else:
        _try_writing_near(place)
    return kind


def _try_writing_near(place: Place) -> None:
    """Only the server knows the user's rights and whether a bucket exists, so a write is tried."""
    folder = place.parent
    while not place.is_object_store and folder != folder.parent and folder.kind() is None:
        folder = folder.parent
    trial = hidden_folder(folder)
    try:
        if place.is_object_store:
            trial.files.pipe_file(trial.path, b"")
        else:
            trial.make_folder()
    finally:
        trial.remove()


def _overlaps(place: Place, source: str) -> bool:
    """Whether `place` is the input, holds it, or would be read with it the next time."""
    if (read := path_on(place.files, source)) is None:
        return False
    if place.is_local:
        read = Place.of(read).path
    output, given = PurePosixPath(place.path), PurePosixPath(read)
    if output.is_relative_to(given) or given.is_relative_to(output):
        return True
    if place.is_local and Path(read).exists():
        # Some file systems ignore case, so two spellings can be one file.
        return Path(output).exists() and Path(output).samefile(read)
    return re.fullmatch(glob_translate(read), place.path) is not None


def _kinds_in(place: Place) -> dict[str, str]:
    return {
        PurePosixPath(entry["name"]).name: entry["type"]
        for entry in place.files.ls(place.path, detail=True)
        if entry["name"].rstrip("/") != place.path  # An object store may list a folder in itself.
    }


def _check_folder(place: Place, overwrite: bool) -> None:
    kinds = _kinds_in(place)
    is_model = any(map(_MODEL_PART.fullmatch, kinds))
    for name, kind in kinds.items():
        is_ours = _JOB_FILE.fullmatch(name) or (is_model and name == "manifest.json")
        if not (is_ours and kind == "file"):
            raise OutputError(
                f"The folder {place.name!r} holds {name!r}, which is not a job's output, so it is"
                " never replaced.\nChoose another name."
            )
    _require_overwrite(place, overwrite)


def _require_overwrite(place: Place, overwrite: bool) -> None:
    if not overwrite:
        raise OutputError(
            f"The folder {place.name!r} exists already.\nTo replace it, pass overwrite=True."
        )


def _check_workbook(place: Place) -> None:
    with place.files.open(place.path, "rb") as file:
        content = file.read()
    if content and not excel.holds_only_a_result(content):
        raise OutputError(
            f"The workbook {place.name!r} has other sheets, which would be lost.\n"
            "Choose another name or, to replace the whole workbook, pass overwrite=True."
        )
