"""A path on some file system, and the few things that writing does with one."""

import ctypes
import os
import posixpath
import stat
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, BinaryIO

from fsspec.implementations.local import LocalFileSystem

from orework.errors import OutputError
from orework.io.filesystems.locations import locate
from orework.redaction import without_secrets

PathOrUrl = str | os.PathLike[str]

_AT_FDCWD, _RENAME_EXCHANGE = -100, 2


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
            files, inner = locate(text)
        except (ImportError, OSError, ValueError) as error:
            raise _cannot_write(name, error) from None  # The cause may quote a password.
        if isinstance(files, LocalFileSystem):
            inner = Path(os.path.realpath(Path(inner).expanduser())).as_posix()
        return cls(files, inner, name)

    @property
    def is_local(self) -> bool:
        return isinstance(self.files, LocalFileSystem)

    @property
    def is_on_hdfs(self) -> bool:
        return "viewfs" in self.files.protocol

    @property
    def renames_at_once(self) -> bool:
        """Whether a file can replace another in one step. An object store renames by copying."""
        return self.is_local or self.is_on_hdfs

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

    def swap_with(self, other: "Place") -> bool:
        """Exchange two local paths in one step. Returns False where the system cannot."""
        if sys.platform != "linux" or not (rename := getattr(ctypes.CDLL(None), "renameat2", None)):
            return False
        one, another = os.fsencode(self.path), os.fsencode(other.path)
        return bool(rename(_AT_FDCWD, one, _AT_FDCWD, another, _RENAME_EXCHANGE) == 0)

    def identity(self) -> int | None:
        """A number that a local file or folder keeps when it moves."""
        return Path(self.path).stat().st_ino if self.kind() else None

    def take_permissions_of(self, other: "Place") -> None:
        if self.is_local or self.is_on_hdfs:
            self.files.chmod(self.path, other._mode())

    def shut_out_as(self, other: "Place") -> None:
        """Close this folder to the group and to everyone else, unless they may read `other`."""
        if (self.is_local or self.is_on_hdfs) and other.kind():
            theirs = other._mode()
            closed = sum(bits for bits in (stat.S_IRWXG, stat.S_IRWXO) if not theirs & bits)
            self.files.chmod(self.path, self._mode() & ~closed)

    def _mode(self) -> int:
        return stat.S_IMODE(self.files.info(self.path)["mode"])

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
