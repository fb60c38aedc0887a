"""Recognises the folders of table formats, whose data files alone do not make up the table.

Such a folder also holds deleted, overwritten and uncommitted rows. Only its log tells them apart.
"""

import posixpath
from collections.abc import Collection
from contextlib import suppress
from typing import Any

from orework.errors import InputError

DELTA_LOG = "_delta_log"

_WITH_SPARK = "Read it with Spark, as in spark.read{}, and pass the DataFrame."
# For the entry that marks a format: its name, and how to read it.
_MARKERS = {
    DELTA_LOG: ("a Delta table", "Name that folder itself, and choose its rows with where=."),
    ".hoodie": ("a Hudi table", _WITH_SPARK.format('.format("hudi").load(path)')),
    "_spark_metadata": ("the output of a Spark stream", _WITH_SPARK.format(".load(path)")),
    "metadata": ("an Iceberg table", _WITH_SPARK.format(".table(name)")),
}


def refuse_table_folder(system: Any, folder: str, entries: Collection[str]) -> None:
    """Raise an `InputError` if the names of a folder's `entries` mark it as a table's."""
    for marker, (kind, advice) in _MARKERS.items():
        if marker in entries and (marker != "metadata" or _is_iceberg(system, folder)):
            raise InputError(
                f"The folder {posixpath.basename(folder)!r} is {kind}, whose files may hold rows"
                f" that were deleted or never committed.\n{advice}"
            )


def refuse_part_of_table(system: Any, folder: str) -> None:
    """The same for a folder that was not listed, and for the table that it is a partition of."""
    while True:
        with suppress(OSError):  # The user may have no right to look above their own folder.
            found = [name for name in _MARKERS if system.exists(posixpath.join(folder, name))]
            refuse_table_folder(system, folder, found)
        folder, name = posixpath.split(folder)
        if not folder or not ("=" in name or name == "data" or name.isdecimal()):
            return


def _is_iceberg(system: Any, folder: str) -> bool:
    names = system.ls(posixpath.join(folder, "metadata"), detail=False)
    return any(name.endswith((".metadata.json", ".metadata.json.gz")) for name in names)
