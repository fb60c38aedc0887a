"""Tells which file system a path or URL lies on, for reading and for writing alike."""

import re
from importlib.util import find_spec
from typing import Any

# Hadoop also takes a single slash, which is all that `pathlib` leaves of `hdfs:///`.
_SCHEME = re.compile(r"(\w[\w+.:-]*)://|(hdfs|viewfs|file):/")
_HADOOP = ("hdfs", "viewfs")


def scheme_of(location: str) -> str:
    """The scheme of a URL, or `file` for a path.

    Examples:
        >>> [scheme_of(each) for each in ("hdfs:///sales", "hdfs:/sales", "a::b.csv")]
        ['hdfs', 'hdfs', 'file']
    """
    found = _SCHEME.match(location)
    return found[1] or found[2] if found else "file"


def locate(location: str) -> tuple[Any, str]:
    """The fsspec file system of a path or URL, and the full path on it.

    Raises an `ImportError`, `OSError` or `ValueError` if the file system cannot be used.
    """
    import fsspec

    scheme = scheme_of(location)
    if scheme == "file":
        local = fsspec.filesystem("file")
        return local, local._strip_protocol(location)
    if scheme not in _HADOOP:
        system, path = fsspec.url_to_fs(location)
        return system, path
    if find_spec("hdfs_native") is None:
        raise ImportError(
            'The HDFS client is not installed.\nIn a clone of orework, run: pip install ".[hdfs]"'
        )
    from orework.io.filesystems.hdfs.system import Hdfs

    return Hdfs.at(location)
