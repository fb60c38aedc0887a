"""HDFS as an fsspec file system, with what reading and writing need of one.

The adapter that comes with hdfs-native cuts a path at `?` or `#`, ignores the umask, raises most
refusals as a `RuntimeError`, and works only where Hadoop's settings are at hand.
"""

import ctypes
import io
import os
import posixpath
import re
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from threading import Thread
from typing import Any, TypeVar

from fsspec import AbstractFileSystem
from hdfs_native import Client, FileReader, FileStatus, FileWriter, WriteOptions

from orework.io.filesystems.hdfs import settings as hadoop

Answer = TypeVar("Answer")

_URL = re.compile(r"(?:(hdfs|viewfs):(?://([^/]*))?)?(.*)", re.DOTALL)
# Each read asks a DataNode anew, so small ones are served from a buffer.
_BUFFER_BYTES = 128 << 10


class Hdfs(AbstractFileSystem):  # type: ignore[misc]
    """A cluster as one user sees it. An executor that is sent this sees the same.

    Args:
        url: Of the name service or NameNode.
        settings: Hadoop's settings for a client.
        user: Who asks, on a cluster without Kerberos.
    """

    protocol = ("hdfs", "viewfs")
    root_marker = "/"

    def __init__(self, url: str, settings: dict[str, str], user: str) -> None:
        super().__init__()
        self._url, self._umask = url, hadoop.umask(settings)
        # YARN runs executors under its own account, which may not open the user's files. The
        # client takes another name only from this variable.
        if user != os.environ.get("HADOOP_USER_NAME", hadoop.account()):
            os.environ["HADOOP_USER_NAME"] = user
        with _os_errors():
            self._client = Client(url, settings)
        # A client is never freed. In a forked child, such as the one that starts Spark's JVM,
        # fsspec drops its file systems, and a client would wait for threads that are not there.
        ctypes.pythonapi.Py_IncRef(ctypes.py_object(self._client))

    @classmethod
    def at(cls, location: str) -> tuple["Hdfs", str]:
        """The file system of a URL, and the path on it."""
        scheme, authority, _ = _parts(location)
        url, settings = hadoop.resolve(scheme, authority, hadoop.client_settings())
        return cls(url, settings, hadoop.user()), cls._strip_protocol(location)

    @classmethod
    def _strip_protocol(cls, path: str) -> str:
        return posixpath.normpath("/" + _parts(path)[2].lstrip("/"))

    def unstrip_protocol(self, name: str) -> str:
        return self._url + name

    def info(self, path: str, **_: Any) -> dict[str, Any]:
        # All use of a file starts here, so this is the call that waits for a NameNode that is down.
        with _os_errors():
            return _details(_interruptibly(lambda: self._client.get_file_info(path)))

    def exists(self, path: str, **_: Any) -> bool:
        # fsspec would take any failure, even Ctrl-C, to mean that there is no such file.
        try:
            self.info(path)
        except FileNotFoundError:
            return False
        return True

    def ls(self, path: str, detail: bool = True, **_: Any) -> list[Any]:
        with _os_errors():
            found = list(self._client.list_status(path))
        return [_details(each) if detail else each.path for each in found]

    def glob(self, path: str, **_: Any) -> list[str]:
        """What a pattern matches. As in Hadoop, it may hold `{one,other}`."""
        with _os_errors():
            return [each.path for each in self._client.glob_status(path)]

    def makedirs(self, path: str, exist_ok: bool = True) -> None:
        with _os_errors():
            self._client.mkdirs(path, 0o777 & ~self._umask, create_parent=True)

    def mv(self, path: str, new_path: str) -> None:
        """Rename in one step, in which a file replaces any file that has its new name."""
        is_file = self.info(path)["type"] == "file"
        with _os_errors():
            self._client.rename(path, new_path, overwrite=is_file)

    def rm(self, path: str, recursive: bool = False) -> None:
        with _os_errors():
            self._client.delete(path, recursive)

    def chmod(self, path: str, mode: int) -> None:
        with _os_errors():
            self._client.set_permission(path, mode)

    def _open(self, path: str, mode: str = "rb", **_: Any) -> Any:
        with _os_errors():
            if mode == "rb":
                return io.BufferedReader(_Reader(self._client.read(path)), _BUFFER_BYTES)
            # A task that outlives its job must not bring back the folder that was cleared away.
            options = WriteOptions(permission=0o666 & ~self._umask, create_parent=False)
            return io.BufferedWriter(_Writer(self._client.create(path, options)), _BUFFER_BYTES)


class _Reader(io.RawIOBase):
    def __init__(self, file: FileReader) -> None:
        self._file, self._position = file, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        position = offset + (0, self._position, len(self._file))[whence]
        if position < 0:
            raise OSError("Cannot seek before the start of the file")
        self._position = position
        return position

    def readinto(self, buffer: Any) -> int:
        data = self._take(len(buffer))
        buffer[: len(data)] = data
        return len(data)

    def readall(self) -> bytes:
        return self._take(len(self._file))

    def _take(self, most: int) -> bytes:
        size = min(most, len(self._file) - self._position)  # The client panics past the end.
        with _os_errors():
            data = self._file.read_range(self._position, size) if size > 0 else b""
        self._position += len(data)
        return data


class _Writer(io.RawIOBase):
    def __init__(self, file: FileWriter) -> None:
        self._file, self._position = file, 0

    def writable(self) -> bool:
        return True

    def tell(self) -> int:
        return self._position

    def write(self, data: Any) -> int:
        with _os_errors():
            size = self._file.write(data)
        self._position += size
        return size

    def close(self) -> None:
        if not self.closed:
            super().close()
            with _os_errors():
                self._file.close()


def _parts(location: str) -> tuple[str, str, str]:
    """The scheme, authority and path. Any character but a slash may be part of a name."""
    found = _URL.fullmatch(location)
    assert found is not None
    return found[1] or "", found[2] or "", found[3]


def _details(status: FileStatus) -> dict[str, Any]:
    kind = "directory" if status.isdir else "file"
    return {
        "name": status.path,
        "size": status.length,
        "type": kind,
        "mode": status.permission,
        "mtime": status.modification_time / 1000,
    }


def _interruptibly(call: Callable[[], Answer]) -> Answer:
    """Wait for a call that changes nothing, but not past Ctrl-C, which the client would ignore."""
    answer: Future[Answer] = Future()

    def ask() -> None:
        try:
            answer.set_result(call())
        except BaseException as error:
            answer.set_exception(error)

    Thread(target=ask, daemon=True).start()
    return answer.result()


@contextmanager
def _os_errors() -> Iterator[None]:
    """Raise what the client raises as an `OSError`, without the NameNode's stack trace."""
    try:
        yield
    except OSError as error:
        raise type(error)(_cause(str(error))) from error
    except RuntimeError as error:
        # This is Rust's spelling of a value, such as RPCError("class", "message\n\tat ...").
        texts = re.findall(r'"((?:[^"\\]|\\.)*)"', str(error)) or [str(error)]
        raise OSError(_cause(texts[-1].replace(r"\n", "\n").replace(r"\"", '"'))) from error


def _cause(report: str) -> str:
    return report.partition("\n")[0]
