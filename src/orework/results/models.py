"""Saved models: a folder of Parquet files and a JSON manifest, in one format for all miners.

The manifest holds the format's version, the kind of model, its plain values, its summary, and a
checksum of every file and of itself. Nothing is pickled, so opening a model runs no code.
"""

import hashlib
import io
import json
import re
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from os import PathLike
from typing import Any, BinaryIO, ClassVar, NamedTuple, Self

import polars as pl
import pyarrow as pa

from orework.engine import Engine
from orework.engine.forks import ForkAware
from orework.engine.local import LocalBlocks
from orework.engine.run import Run
from orework.errors import InputError, OreworkError
from orework.io.write import check_job_folders
from orework.io.write.place import Place
from orework.io.write.staging import staged
from orework.io.write.writing import draft_parts
from orework.summary import Summary
from orework.tables import steps
from orework.tables.steps import Tables

FORMAT = "orework-model"
FORMAT_VERSION = 2

_MANIFEST = "manifest.json"
_PART = re.compile(r"part-\d+\.\w+\.parquet")
# What Python, NumPy and Polars raise on values of the wrong shape, type or size.
_MISFITS = (ArithmeticError, LookupError, TypeError, ValueError, pl.exceptions.PolarsError)


class Contents(NamedTuple):
    """What a model saves: values that JSON can hold, and tables, whole or as blocks."""

    values: Mapping[str, Any]
    tables: Mapping[str, pl.DataFrame | Tables]


class Model(ForkAware, ABC):
    """Something learnt, which can be saved and opened again with `orework.load`.

    A model also has an `apply(data, ...)` method, which is what `orework apply` calls.
    """

    KIND: ClassVar[str]
    _run: Run

    def save(self, path: str | PathLike[str], *, overwrite: bool = False) -> None:
        """Save the model as a folder, which appears whole or not at all.

        Args:
            path: The folder's path or URL.
            overwrite: Replace a model that was saved there before.
        """
        self._save_at(*check_job_folders([path], self._run.inputs, overwrite))

    def _save_at(self, place: Place) -> None:
        run, (values, tables) = self._run, self._contents()
        with staged([place]) as [stage]:
            files = {}
            for name, table in tables.items():
                blocks = LocalBlocks([table]) if isinstance(table, pl.DataFrame) else table
                files[name] = draft_parts(
                    blocks, _write_part, stage, f"part-{{:05}}.{name}.parquet"
                )
            body = {
                "kind": self.KIND,
                "values": values,
                "summary": run.summary.to_dict(),
                "tables": files,
            }
            manifest = {"format": FORMAT, "version": FORMAT_VERSION, **json.loads(json.dumps(body))}
            text = json.dumps(manifest | {"checksum": _checksum_of(manifest)}, indent=2)
            with stage.draft.reporting_failure(), (stage.draft / _MANIFEST).create() as file:
                file.write(text.encode())

    @classmethod
    def restore(cls, saved: "SavedModel", run: Run) -> Self:
        """The model that was saved, working on this run's engine."""
        try:
            run.summary = saved.summary
            run.inputs.append(saved.location)
            model = cls._restore(saved, run)
            saved.require(model.headline, "its summary lacks what the headline is made from")
        except OreworkError:
            raise
        except _MISFITS as error:
            raise _damaged(saved.name, f"its parts do not fit together ({error!r})") from error
        return model

    @property
    @abstractmethod
    def headline(self) -> str:
        """One sentence on the model."""

    @abstractmethod
    def _contents(self) -> Contents:
        """Everything that the model needs to serve."""

    @classmethod
    @abstractmethod
    def _restore(cls, saved: "SavedModel", run: Run) -> Self:
        """The model from what `_contents` gave. It must `require` whatever its kernels assume."""


@dataclass(frozen=True)
class SavedModel:
    """A model's folder whose manifest is sound. Each table is checked as it is read."""

    location: str
    folder: Place
    manifest: dict[str, Any]

    @classmethod
    def open(cls, path: str | PathLike[str]) -> "SavedModel":
        """Read and check the manifest."""
        folder = Place.of(path)
        if (folder / _MANIFEST).kind() != "file":
            raise InputError(f"{folder.name!r} is not a saved model: it has no {_MANIFEST}.")
        try:
            manifest = json.loads(_read(folder, _MANIFEST))
            is_ours, version = manifest["format"] == FORMAT, int(manifest["version"])
        except (LookupError, OverflowError, RecursionError, TypeError, ValueError) as error:
            raise _damaged(folder.name, f"its {_MANIFEST} cannot be read") from error
        if is_ours and version > FORMAT_VERSION:
            raise InputError(
                f"The model {folder.name!r} has format version {version}, from a newer orework."
                f" This one reads up to version {FORMAT_VERSION}.\nUpgrade orework to open it."
            )
        if not is_ours or manifest.pop("checksum", None) != _checksum_of(manifest):
            raise _damaged(folder.name, f"its {_MANIFEST} has changed since it was saved")
        return cls(str(path), folder, manifest)

    @property
    def name(self) -> str:
        return self.folder.name

    @property
    def kind(self) -> str:
        return str(self.manifest.get("kind"))

    @property
    def summary(self) -> Summary:
        return self._as_type(Summary, self.manifest["summary"], "summary")  # type: ignore[no-any-return]

    def value(self, name: str, kind: Any) -> Any:
        """One of the values, as this type, which may be made of dataclasses."""
        return self._as_type(kind, self.manifest["values"][name], name)

    def count(self, name: str) -> int:
        """One of the values, which counts something."""
        count: int = self.value(name, int)
        self.require(0 <= count < 2**53, f"{name!r} is no count")
        return count

    def table(self, name: str) -> pl.DataFrame:
        """One of the tables, whole and on the driver."""
        return steps.concat(
            [_read_part(self.folder, *part) for part in self._parts(name)]
        ).rechunk()

    def tables(self, name: str, engine: Engine) -> Tables:
        """One of the tables as the blocks that were saved, each read where it is needed."""
        folder = self.folder
        return engine.spread(self._parts(name)).map(lambda part: _read_part(folder, *part))

    def require(self, condition: object, fault: str) -> None:
        """Refuse the model as damaged, with this fault, unless the condition holds."""
        if not condition:
            raise _damaged(self.name, fault)

    def _parts(self, name: str) -> list[tuple[str, str]]:
        """A table's files and their checksums. No name can lead out of the folder."""
        parts = self._as_type(dict[str, str], self.manifest["tables"][name], name)
        self.require(parts and all(map(_PART.fullmatch, parts)), f"{name!r} has no sound files")
        return list(parts.items())

    def _as_type(self, kind: Any, value: object, name: str) -> Any:
        try:
            return _checker(kind).validate_json(json.dumps(value), strict=True)
        except (RecursionError, ValueError) as error:
            raise _damaged(self.name, f"{name!r} in its {_MANIFEST} is malformed") from error


@cache
def _checker(kind: Any) -> Any:
    from pydantic import TypeAdapter

    return TypeAdapter(kind)


def _write_part(table: pl.DataFrame, file: BinaryIO) -> str:
    table.write_parquet(content := io.BytesIO())
    file.write(content.getbuffer())
    return hashlib.sha256(content.getbuffer()).hexdigest()


def _read_part(folder: Place, file: str, checksum: str) -> pl.DataFrame:
    content = _read(folder, file)
    if hashlib.sha256(content).hexdigest() != checksum:
        raise _damaged(folder.name, f"{file} has changed since it was saved")
    try:
        return _parse(content)
    except (*_MISFITS, OSError, pa.ArrowException, pl.exceptions.PanicException) as error:
        raise _damaged(folder.name, f"{file} is not a Parquet file") from error


def _parse(content: bytes) -> pl.DataFrame:
    """Arrow reads the file, because Polars ends the process on some damaged ones."""
    from pyarrow.parquet import ParquetFile

    try:
        table = ParquetFile(pa.BufferReader(content)).read()
    except pa.ArrowNotImplementedError as error:
        if "more than 64 bits" not in str(error):
            raise
        return pl.read_parquet(content)  # Only Polars has ids of 128 bits.
    table.validate(full=True)
    return pl.DataFrame(table)


def _read(folder: Place, file: str) -> bytes:
    try:
        return bytes(folder.files.cat_file((folder / file).path))
    except OSError as error:
        raise _damaged(folder.name, f"{file} cannot be read ({error.strerror})") from error


def _checksum_of(manifest: Mapping[str, Any]) -> str:
    return hashlib.sha256(json.dumps(manifest, sort_keys=True).encode()).hexdigest()


def _damaged(name: str, fault: str) -> InputError:
    return InputError(f"The model {name!r} is damaged: {fault}.\nCopy it again, or save it anew.")
