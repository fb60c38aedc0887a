"""A path on some file system, and the few things that writing does with one."""

import os
import posixpath
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, BinaryIO

import fsspec
from fsspec.implementations.local import LocalFileSystem

from orework.errors import OutputError
from orework.redaction import without_secrets

PathOrUrl = str | os.PathLike[str]


@dataclass(frozen=True)
class Place:
    """Where a file or folder is or will be. It can be sent to executors.

    Attributes:
        files: The fsspec file system.
        path: The full path on it, with local links resolved.
        name: The output that this place is or serves, as the user wrote it but without passwords.
    """

    files: Any
    path: str
    name: str

    @classmethod
    def of(cls, path: PathOrUrl) -> "Place":
        """The place that a path or URL names."""
        text = os.fspath(path)
        name = without_secrets(text)
        try:
            files, inner = fsspec.url_to_fs(text) if "://" in text else (LocalFileSystem(), text)
        except (ImportError, OSError, ValueError) as error:
            raise _cannot_write(name, error) from None  # The cause may quote a password.
        if isinstance(files, LocalFileSystem):
            inner = Path(os.path.realpath(Path(inner).expanduser())).as_posix()
        return cls(files, inner, name)

    @property
    def is_local(self) -> bool:
        return isinstance(self.files, LocalFileSystem)

    @property
    def parent(self) -> "Place":
        return replace(self, path=posixpath.dirname(self.path))

    def __truediv__(self, child: str) -> "Place":
        return replace(self, path=posixpath.join(self.path, child))

    def kind(self) -> str | None:
        """`"file"`, `"directory"`, `"other"`, or None if nothing is here."""
        self.files.invalidate_cache()
        try:
            return str(self.files.info(self.path)["type"])
        except FileNotFoundError:
            return None

    def children(self) -> list["Place"]:
        return [replace(self, path=path) for path in self.files.ls(self.path, detail=False)]

    def make_folder(self) -> None:
        self.files.makedirs(self.path, exist_ok=True)

    @contextmanager
    def create(self) -> Iterator[BinaryIO]:
        """A new file, which has reached the disk when the block ends."""
        with self.files.open(self.path, "wb") as file:
            yield file
            if self.is_local:
                file.flush()
                os.fsync(file.fileno())

    def move_to(self, other: "Place") -> None:
        if self.is_local:
            Path(self.path).replace(other.path)
        else:
            self.files.mv(self.path, other.path, recursive=self.kind() == "directory")

    def take_permissions_of(self, other: "Place") -> None:
        if self.is_local:
            shutil.copymode(other.path, self.path)

    def remove(self) -> None:
        if self.kind() is not None:
            self.files.rm(self.path, recursive=True)

    @contextmanager
    def reporting_failure(self) -> Iterator[None]:
        """Raise what the file system refuses as an `OutputError`."""
        try:
            yield
        except OSError as error:
            raise _cannot_write(self.name, error) from error


def _cannot_write(name: str, error: Exception) -> OutputError:
    cause = without_secrets(getattr(error, "strerror", None) or str(error))
    return OutputError(f"Cannot write {name!r}: {cause.rstrip('.')}.")
