"""A path on some file system, and the operations that writing needs."""

import ctypes
import os
import posixpath
import stat
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, BinaryIO

from orework.engine import Threads
from orework.errors import OutputError
from orework.io.filesystems.failures import storage_errors
from orework.io.filesystems.locations import locate, protocols_of
from orework.redaction import without_secrets

PathOrUrl = str | os.PathLike[str]

_AT_FDCWD, _RENAME_EXCHANGE = -100, 2
# File systems with real folders and a rename. Any other is taken to be an object store.
_HIERARCHICAL = {"file", "hdfs", "dbfs", "ftp", "sftp", "smb", "webhdfs"}
_REQUESTS_AT_ONCE = 16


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
        with storage_errors(OutputError, f"Cannot write {name!r}"):
            files, inner = locate(text)
        if "file" in protocols_of(files):
            inner = Path(os.path.realpath(Path(inner).expanduser())).as_posix()
        return cls(files, inner, name)

    @property
    def is_local(self) -> bool:
        return "file" in protocols_of(self.files)

    @property
    def is_posix(self) -> bool:
        """Whether files have modes, and one can replace another in a single atomic rename."""
        return bool({"file", "viewfs"} & protocols_of(self.files))

    @property
    def is_object_store(self) -> bool:
        """Whether there are only keys: a folder is a common prefix, and a rename is a copy."""
        return not _HIERARCHICAL & protocols_of(self.files)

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
        # Without details, FTP would list bare names. An object store may list a folder in itself.
        paths = (entry["name"].rstrip("/") for entry in self.files.ls(self.path, detail=True))
        return [replace(self, path=path) for path in paths if path != self.path]

    def objects(self) -> list[str]:
        """On an object store, what follows this path in each key at or below it."""
        self.files.invalidate_cache()
        return [key.removeprefix(self.path) for key in self.files.find(self.path)]

    def for_each(self, action: Callable[[str], object], names: Sequence[str]) -> None:
        """Apply an action to names: several at once on an object store, where each is a request."""
        Threads(_REQUESTS_AT_ONCE if self.is_object_store else 1).map(action, names)

    def make_folder(self) -> None:
        if not self.is_object_store:  # There it would only create a bucket that was mistyped.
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
        """Rename this file, or except on an object store this folder."""
        if self.is_local:
            Path(self.path).replace(other.path)
        elif self.is_object_store:  # fsspec's own `mv` would expand * ? and [] in the path.
            self.files.cp_file(self.path, other.path)
            self.files.rm_file(self.path)
        else:
            self.files.mv(self.path, other.path)

    def swap_with(self, other: "Place") -> bool:
        """Exchange two local paths in one step. Returns False where the system cannot."""
        if sys.platform != "linux" or not (rename := getattr(ctypes.CDLL(None), "renameat2", None)):
            return False
        one, another = os.fsencode(self.path), os.fsencode(other.path)
        return bool(rename(_AT_FDCWD, one, _AT_FDCWD, another, _RENAME_EXCHANGE) == 0)

    def inode(self) -> int | None:
        """The inode of a local file or folder, which it keeps when it moves."""
        return Path(self.path).stat().st_ino if self.kind() else None

    def take_permissions_of(self, other: "Place") -> None:
        if self.is_posix:
            self.files.chmod(self.path, other._mode())

    def restrict_like(self, other: "Place") -> None:
        """Close this folder to the group and to everyone else, unless they may read `other`."""
        if self.is_posix and other.kind():
            theirs = other._mode()
            closed = sum(bits for bits in (stat.S_IRWXG, stat.S_IRWXO) if not theirs & bits)
            self.files.chmod(self.path, self._mode() & ~closed)

    def _mode(self) -> int:
        return stat.S_IMODE(self.files.info(self.path)["mode"])

    def remove(self) -> None:
        """Delete this file or folder. fsspec's own `rm` would expand * ? and [] in the path."""
        if self.is_object_store:
            self.for_each(lambda key: self.files.rm_file(self.path + key), self.objects())
        elif (kind := self.kind()) is None:
            return
        elif self.is_posix or "webhdfs" in protocols_of(self.files):  # These take it literally.
            self.files.rm(self.path, recursive=True)
        elif kind != "directory":
            self.files.rm_file(self.path)
        else:
            for child in self.children():
                child.remove()
            self.files.rmdir(self.path)

    def reporting_failure(self) -> AbstractContextManager[None]:
        """Raise what the file system refuses as an `OutputError`."""
        return storage_errors(OutputError, f"Cannot write {self.name!r}")
