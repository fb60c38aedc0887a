"""Reads the configuration and the user name that Hadoop's own client would use."""

import os
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from urllib.parse import unquote
from xml.etree import ElementTree

import psutil

# Only what leads a client to its files travels to the executors. Other settings may hold keys.
_FOR_CLIENTS = (
    "dfs.client.",
    "dfs.data.transfer.protection",
    "dfs.ha.namenodes.",
    "dfs.namenode.rpc-address",
    "fs.defaultFS",
    "fs.permissions.umask-mode",
    "fs.viewfs.",
    "hadoop.security.authentication",
    "hadoop.security.key.provider.path",
)
_REFERENCE = re.compile(r"\$\{([^}]+)\}")
_XINCLUDE = "{http://www.w3.org/2001/XInclude}"
_SUBMITTED = "__spark_conf__/__hadoop_conf__"
_DEFAULT_PORT = 8020
_ATTEMPTS = "dfs.client.failover.max.attempts"


def client_settings() -> dict[str, str]:
    """The settings that a client needs, from Hadoop's files."""
    folder = _settings_folder()
    paths = [Path(folder, name) for name in ("core-site.xml", "hdfs-site.xml")] if folder else []
    settings = {}
    for path in filter(Path.exists, paths):
        for each in _properties(_parse(path), (path,)):
            name, value = (each.findtext(tag, "").strip() for tag in ("name", "value"))
            settings["fs.defaultFS" if name == "fs.default.name" else name] = value
    return {
        name: _REFERENCE.sub(lambda found: settings.get(found[1], found[0]), value)
        for name, value in settings.items()
        if name.startswith(_FOR_CLIENTS)
    }


def _parse(path: Path) -> ElementTree.Element:
    try:
        return ElementTree.parse(path).getroot()
    except ElementTree.ParseError as error:
        raise OSError(f"{path} is not valid XML ({error})") from None


def _properties(
    element: ElementTree.Element, files: tuple[Path, ...]
) -> Iterator[ElementTree.Element]:
    """The properties in an element, in order. `files` are those that led to it by XInclude."""
    if element.tag == "property":
        yield element
    elif element.tag != f"{_XINCLUDE}include":
        for child in element:
            yield from _properties(child, files)
    else:  # The standard library's ElementInclude knows no fallback.
        href = unquote(re.sub("^file:(//)?", "", element.get("href", "")))
        path = Path(os.path.normpath(files[-1].parent / href))
        if path.is_file() and path not in files:
            yield from _properties(_parse(path), (*files, path))
        elif (fallback := element.find(f"{_XINCLUDE}fallback")) is not None:
            yield from _properties(fallback, files)
        else:
            raise OSError(f"{files[-1]} includes {href!r}, which is missing or includes it in turn")


def _settings_folder() -> str | None:
    # A driver in a container of YARN's finds the settings that spark-submit was run with.
    if "CONTAINER_ID" in os.environ and Path(_SUBMITTED).is_dir():
        return _SUBMITTED
    home = os.environ.get("HADOOP_HOME")
    return os.environ.get("HADOOP_CONF_DIR") or (home and f"{home}/etc/hadoop")


def resolve(scheme: str, authority: str, settings: Mapping[str, str]) -> tuple[str, dict[str, str]]:
    """The URL of the name service or NameNode that is meant, and the settings to reach it with.

    Examples:
        >>> resolve("hdfs", "", {"fs.defaultFS": "hdfs://shop/", "dfs.ha.namenodes.shop": "a,b"})[0]
        'hdfs://shop'
        >>> resolve("hdfs", "namenode", {})[0]
        'hdfs://namenode:8020'
    """
    if not authority:
        default, _, rest = settings.get("fs.defaultFS", "").partition("://")
        if default != scheme:
            raise OSError(
                f"no fs.defaultFS names a cluster for {scheme}:///.\nSet HADOOP_CONF_DIR to the"
                f" folder of its core-site.xml, or write {scheme}://host:port/path"
            )
        authority = rest.partition("/")[0]
    if scheme == "viewfs" or f"dfs.ha.namenodes.{authority}" in settings:
        return f"{scheme}://{authority}", dict(settings)
    address = settings.get(f"dfs.namenode.rpc-address.{authority}", authority)
    port = "" if ":" in address else f":{_DEFAULT_PORT}"
    # The client would wait minutes for a failover, though this NameNode has no partner.
    return f"{scheme}://{address}{port}", {**settings, _ATTEMPTS: "3"}


def umask(settings: Mapping[str, str]) -> int:
    """The permissions that new files and folders do not get.

    Examples:
        >>> [oct(umask({"fs.permissions.umask-mode": each})) for each in ("027", "u=rwx,g=rx,o=")]
        ['0o27', '0o27']
    """
    mode = settings.get("fs.permissions.umask-mode", "022")
    if mode.isdecimal():
        return int(mode, 8)
    allowed = dict(clause.partition("=")[::2] for clause in mode.split(","))
    bits = (right not in allowed.get(who, "") for who in "ugo" for right in "rwx")
    return int("".join(str(int(bit)) for bit in bits), 2)


def user() -> str:
    """Who asks, where Kerberos does not say. In a container Spark names who submitted the job."""
    return os.environ.get("HADOOP_USER_NAME") or os.environ.get("SPARK_USER") or account()


def account() -> str:
    """The account that runs this process. In a container `USER` need not name it."""
    return str(psutil.Process().username()).rpartition("\\")[2]
