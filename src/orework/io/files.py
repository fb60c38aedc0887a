"""Finds the files of an input, and opens them."""

import codecs
import io
import re
import sys
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from lzma import LZMAError
from pathlib import Path, PurePosixPath
from typing import Any
from urllib.parse import unquote

from orework.errors import InputError
from orework.io.filesystems.failures import storage_errors
from orework.io.filesystems.locations import locate, scheme_of, url_of
from orework.io.filesystems.table_formats import refuse_part_of_table, refuse_table_folder
from orework.io.limits import Unpacking
from orework.redaction import without_secrets

_NULL_PARTITION = "__HIVE_DEFAULT_PARTITION__"
_NOT_DATA = re.compile(r"\.|_[^=]*$|~\$|.*\._COPYING_$")
_UNREADABLE = (EOFError, zlib.error, LZMAError, zipfile.BadZipFile, NotImplementedError)
# What the file systems call the facts that change when a file does.
_VERSION_KEYS = (
    "size",
    "mtime",
    "ino",
    "ETag",
    "etag",
    "generation",
    "modification_time",
    "modify",
)
_COMPRESSIONS = {
    "gzip": rb"\x1f\x8b",
    "bz2": rb"BZh\d(1AY&SY|\x17rE8P)",
    "xz": rb"\xfd7zXZ",
    "zstd": rb"\x28\xb5\x2f\xfd",
    "lz4": rb"\x04\x22\x4d\x18",
    "deflate": rb"\x78\x9c",  # What Hadoop's jobs compress with by default.
    "zip": rb"PK\x03\x04",
}


class NotFoundError(InputError):
    """There is no such file."""


@dataclass(frozen=True)
class File:
    """A file that any process can open.

    Attributes:
        name: What messages call it. It holds no password.
        size: Its size as it is stored.
        system: Its fsspec file system.
        path: Its path there.
        content: Its bytes, if it cannot be opened twice or was made in this process.
        partition: The columns that its `key=value` folders give it.
        version: Its size, time and tag when it was listed.
    """

    name: str
    size: int
    system: Any = None
    path: str = ""
    content: bytes | None = field(default=None, repr=False)
    partition: Mapping[str, str | None] = field(default_factory=dict)
    version: Mapping[str, object] = field(default_factory=dict)

    @classmethod
    def holding(cls, name: str, content: bytes) -> "File":
        return cls(name, len(content), content=content)

    @property
    def location(self) -> str:
        """Its absolute path, or its URL."""
        return url_of(self.system, self.path)

    @property
    def is_local(self) -> bool:
        return self.content is None and "://" not in self.location

    @contextmanager
    def open(self) -> Iterator[Any]:
        """The bytes as they are stored. A failure to read them becomes an `InputError`."""
        with _input_errors(self.name):
            if self.content is not None:
                yield io.BytesIO(self.content)
            else:
                with self._open_stored() as stream:
                    yield stream

    @contextmanager
    def open_text(self, encoding: str | None) -> Iterator[Any]:
        """The bytes once decompressed, and recoded as UTF-8 if they have another encoding."""
        with self.open() as stored, ExitStack() as stack:
            stream = stored
            if compression := _compression(stored):
                unpacked = stack.enter_context(self._decompress(stored, compression))
                stream = Unpacking(unpacked, stored, self.name)
            yield stream if is_utf8(encoding) else codecs.EncodedFile(stream, "utf-8", encoding)

    def compression(self) -> str | None:
        with self.open() as stored:
            return _compression(stored)

    def require_unchanged(self) -> None:
        """Call it after reading: a file that changed meanwhile gives a mix of old and new rows."""
        if self.content is not None:
            return
        with _input_errors(self.name):
            self.system.invalidate_cache(self.path)
            now = _version(self.system.info(self.path))
        if any(now.get(key, value) != value for key, value in self.version.items()):
            raise InputError(
                f"{self.name} changed while it was being read.\n"
                "Try again when it is complete, or read a copy."
            )

    def _open_stored(self) -> Any:
        try:
            return self.system.open(self.path, "rb")
        except FileNotFoundError:
            if scheme_of(self.path).startswith("http"):
                raise  # It holds the server's answer.
            raise InputError(
                f"{self.name} was found at first, but is gone now, or missing on an executor.\n"
                "On Spark, read from storage that all machines share, such as HDFS."
            ) from None

    def _decompress(self, stored: Any, compression: str) -> Any:
        if compression in ("zstd", "lz4", "deflate"):
            import pyarrow as pa

            return pa.CompressedInputStream(stored, compression.replace("deflate", "gzip"))
        if compression != "zip":
            from fsspec.compression import compr

            return compr[compression](stored, mode="rb")
        archive = zipfile.ZipFile(stored)
        members = [name for name in archive.namelist() if name[-1] != "/" and _is_data(name)]
        if len(members) != 1:
            raise InputError(f"{self.name} holds {len(members)} files.\nUnpack the one to read.")
        try:
            return archive.open(members[0])
        except RuntimeError as error:  # It has a password, or a method that Python lacks.
            raise InputError(
                f"{self.name} cannot be unpacked: {error}.\nUnpack it first."
            ) from None


def is_utf8(encoding: str | None) -> bool:
    return encoding is None or codecs.lookup(encoding).name in ("utf-8", "utf-8-sig")


def find_files(location: str) -> tuple[str, list[File]]:
    """What to call a path, URL, glob or folder, and its files in the order of their names."""
    if location == "-":
        return "Standard input", [File.holding("Standard input", sys.stdin.buffer.read())]
    name = without_secrets(location)
    with _input_errors(name):
        with storage_errors(InputError, f"{name} cannot be opened"):
            system, path = locate(location)
        if scheme_of(location).startswith("http") and "*" not in path and not system.exists(path):
            system.info(path)  # It raises the server's answer. A ? begins a query, and is no glob.
        # A file named sales[1].csv is no glob.
        if location and system.exists(path) and not system.isdir(path):
            if system.isfile(path) and (info := system.info(path)).get("size"):
                return name, [File(name, info["size"], system, path, version=_version(info))]
            # It has no size, so it may be a pipe, which fsspec would try to seek in.
            is_local = "file" in system.protocol
            content = Path(path).read_bytes() if is_local else system.cat_file(path)
            return name, [File.holding(name, content)]
        if not location or not (files := _files_under(system, path, name)):
            is_folder = location and system.isdir(path)
            raise NotFoundError(f"{name} {'holds no files' if is_folder else 'was not found'}.")
    return name, files


def _files_under(system: Any, path: str, name: str) -> list[File]:
    """The data files in a folder, or in all that a glob matches."""
    if system.isdir(path):
        root = path.rstrip("/")
        found = dict(_walk(system, path, root))
    else:
        root, name = (re.split(r"[*?[{]", each)[0].rpartition("/")[0] for each in (path, name))
        matches = [match for match in system.glob(path) if _is_data(match.removeprefix(root))]
        found = dict(entry for match in matches for entry in _walk(system, match, root))
    if found and not scheme_of(name).startswith("http"):
        refuse_part_of_table(system, root)
    files = []
    for member, info in sorted(found.items()):
        relative = member.removeprefix(root).lstrip("/")
        title = f"{name.rstrip('/')}/{relative}" if name else relative
        files.append(
            File(title, info["size"], system, member, None, _partition(relative), _version(info))
        )
    return files


def _walk(system: Any, path: str, root: str) -> Iterator[tuple[str, Mapping[str, Any]]]:
    """Each data file at or below a path. fsspec's own walk would skip what it may not list."""
    entries = system.ls(path, detail=True)
    refuse_table_folder(system, path, {PurePosixPath(entry["name"]).name for entry in entries})
    for entry in entries:
        member = entry["name"].rstrip("/")
        if not _is_data(member.removeprefix(root)):
            continue
        if entry["type"] != "directory":
            yield member, system.info(member) if entry.get("islink") else entry
        elif member != path.rstrip("/"):  # An object store may list a folder within itself.
            yield from _walk(system, member, root)


def _version(info: Mapping[str, Any]) -> dict[str, object]:
    return {key: info[key] for key in _VERSION_KEYS if info.get(key) is not None}


def _is_data(relative: str) -> bool:
    """Whether a path is free of the markers, checksums and drafts that jobs leave behind."""
    return not any(_NOT_DATA.match(step) for step in PurePosixPath(relative).parts)


def _partition(relative: str) -> dict[str, str | None]:
    pairs = (folder.split("=", 1) for folder in relative.split("/")[:-1] if "=" in folder[1:])
    return {
        unquote(key): None if value == _NULL_PARTITION else unquote(value) for key, value in pairs
    }


def _compression(stored: Any) -> str | None:
    start = stored.read(16)
    stored.seek(0)
    return next((name for name, magic in _COMPRESSIONS.items() if re.match(magic, start)), None)


@contextmanager
def _input_errors(name: str) -> Iterator[None]:
    try:
        with storage_errors(InputError, f"{name} cannot be read"):
            yield
    except UnicodeError as error:
        raise InputError(f"{name}{wrong_encoding(error)}") from error
    except _UNREADABLE as error:
        raise InputError(f"{name} cannot be read: {str(error).rstrip('.')}.") from None


def wrong_encoding(error: UnicodeError) -> str:
    """What follows a place in the message on bytes that are not text."""
    return (
        f" is not {getattr(error, 'encoding', 'valid')} text.\n"
        'Name its encoding, as in encoding="cp1252" or encoding="utf-16".'
    )
