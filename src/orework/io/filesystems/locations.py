"""Finds the file system that a path or URL lies on, for reading and for writing alike."""

import re
from importlib.util import find_spec
from typing import Any
from urllib.parse import unquote

# One slash is enough: Hadoop takes it, and it is all that `pathlib` leaves of two or three. A
# scheme has two letters or more, so `C:/` is a path.
_SCHEME = re.compile(r"(\w[\w+.:-]*)://|([A-Za-z][A-Za-z0-9+]+):/")
_HADOOP = ("hdfs", "viewfs")
# For a scheme, the module of its client and the extra that installs it.
_CLIENTS = {
    **dict.fromkeys(_HADOOP, ("hdfs_native", "hdfs")),
    **dict.fromkeys(("s3", "s3a"), ("s3fs", "s3")),
    **dict.fromkeys(("http", "https"), ("aiohttp", "http")),
}
# The options by which fsspec tells one server of a kind from another.
_SERVER_OPTIONS = ("host", "port", "account_name")


def scheme_of(location: str) -> str:
    """The scheme of a URL, or `file` for a path.

    Examples:
        >>> [scheme_of(each) for each in ("hdfs:///sales", "s3:/shop", "a::b.csv", "C:/sales")]
        ['hdfs', 's3', 'file', 'file']
    """
    found = _SCHEME.match(location)
    return (found[1] or found[2]).lower() if found else "file"


def locate(location: str) -> tuple[Any, str]:
    """The fsspec file system of a path or URL, and the full path on it.

    Call it inside `storage_errors`, which explains why a file system cannot be used.
    """
    import fsspec

    scheme, url = scheme_of(location), _normalized(location)
    if scheme == "file":
        local = fsspec.filesystem("file")
        return local, local._strip_protocol(url)
    if re.match("dbfs:/[^/]", location):
        path = location.removeprefix("dbfs:")
        raise OSError(f"only Spark knows dbfs:/ paths.\nOn Databricks, write it as /dbfs{path}")
    if scheme in _CLIENTS and find_spec(_CLIENTS[scheme][0]) is None:
        raise OSError(
            f"the client for {scheme}:// is not installed.\n"
            f'In a clone of orework, run: pip install ".[{_CLIENTS[scheme][1]}]"'
        )
    if scheme in _HADOOP:
        from orework.io.filesystems.hdfs.system import Hdfs

        return Hdfs.at(url)
    try:
        system, path = fsspec.url_to_fs(url)
    except (ImportError, TypeError, ValueError) as error:  # No such client, or options it lacks.
        raise OSError(str(error)) from None
    system.invalidate_cache()  # fsspec keeps a client and its listings for the life of the process.
    return system, path


def protocols_of(system: Any) -> set[str]:
    """The schemes that a file system answers to."""
    return {system.protocol} if isinstance(system.protocol, str) else set(system.protocol)


def url_of(system: Any, path: str) -> str:
    """The URL of a path on a file system, with its host but no login. A local path stays a path."""
    url, options = str(system.unstrip_protocol(path)), system.storage_options
    if "host" not in options:
        return url.removeprefix("file://")
    port = f":{options['port']}" if options.get("port") else ""
    return url.replace(":///", f"://{options['host']}{port}/", 1)


def path_on(system: Any, location: str) -> str | None:
    """The full path of a location if it lies on this file system, found without connecting."""
    if scheme_of(location) not in protocols_of(system):
        return None
    url = _normalized(location)
    theirs, ours = system._get_kwargs_from_urls(url), system.storage_options
    for option in _SERVER_OPTIONS:
        if theirs.get(option) and ours.get(option) and theirs[option] != ours[option]:
            return None
    return str(system._strip_protocol(url))


def _normalized(location: str) -> str:
    """A `file:` URL as its path, and any other with the two slashes that fsspec expects.

    Examples:
        >>> [_normalized(each) for each in ("file:///my%20shop", "S3:/shop/a", "100%25.csv")]
        ['/my shop', 's3://shop/a', '100%25.csv']
    """
    if not (found := _SCHEME.match(location)):
        return location
    scheme, rest = scheme_of(location), location[found.end() :]
    if found[2] and scheme in ("file", *_HADOOP):  # For these, no host follows a single slash.
        rest = f"/{rest}"
    return unquote(re.sub("^localhost/", "/", rest)) if scheme == "file" else f"{scheme}://{rest}"
