"""Detects a file's format from its first bytes, since part files and pipes have no ending."""

import codecs
import re
from enum import Enum
from zipfile import ZipFile

from orework.errors import InputError
from orework.io.files import File
from orework.io.params import Reading

_START_BYTES = 4096


class Format(Enum):
    """A format, and the bytes that its files begin with."""

    PARQUET = rb"PAR1[\x00-\x1f]"
    ORC = rb"ORC.*[\x00-\x08]"
    ARROW = rb"ARROW1\x00|\xff\xff\xff\xff"
    WORKBOOK = rb"\xd0\xcf\x11\xe0"
    MATRIX_MARKET = rb"(?i)%%MatrixMarket\s"
    GRAPHML = rb"(\xef\xbb\xbf)?\s*(<[?!].*)?<graphml[\s>]"
    GML = rb"(\xef\xbb\xbf)?(\s*(#|Creator\s|Version\s|comment\s)[^\n]*\n)*?\s*graph\s*\["
    JSON = rb'(\xef\xbb\xbf)?\s*(\[\s*)?\{\s*("[^\n]*"\s*:|\}\s*\{)'
    TEXT = rb""


# Formats that are not read, by how they begin. Many would pass for basket lines.
_REFUSED = {
    rb"SQLite format 3\0": "a SQLite database.\nName a table, or give a SELECT, with query=.",
    rb"(?i)<(!doctype|html|table|\?xml)[\s>]": "a web page or XML.\nSave its table as xlsx or CSV.",
    rb"%PDF-\d": "a PDF document.\nExport its table as xlsx or CSV.",
    rb"SEQ[\x01-\x06]": (
        "a Hadoop SequenceFile.\nCopy its rows from their database with: orework extract"
    ),
}
_HADOOP_CODEC = (
    "compressed in a form that only Hadoop reads.\n"
    "Unpack it with `hadoop fs -text`, or read it with Spark and pass the DataFrame."
)
# A long preface may hide how these begin.
_ENDINGS = {
    "jsonl": Format.JSON,
    "ndjson": Format.JSON,
    "gml": Format.GML,
    "graphml": Format.GRAPHML,
}
# Records in another encoding, and lists: in one array, or one on each line.
_JSON = re.compile(
    rb"""(\[\s*)?\{\s*"[^\n"]*"\s*:|\[\s*\[\s*[-\d"'\]]|\[ ?[-\d"'][^\n]*\],?[ \t]*([\r\n]|$)"""
)


def sniff_format(file: File, reading: Reading) -> Format:
    """The format of a file. One that is known but cannot be read is refused by its name."""
    if file.compression() == "zip":
        with file.open() as stored:
            if {"[Content_Types].xml", "mimetype"} & set(ZipFile(stored).namelist()):
                return Format.WORKBOOK
    start = _start(file, None)
    if re.search(r"\.(snappy|lzo\w*)$", file.name) and start.startswith((b"\0", b"\x89LZO")):
        raise InputError(f"{file.name} is {_HADOOP_CODEC}")
    for ending, kind in _ENDINGS.items():
        if re.search(rf"\.{ending}(\.\w+)?$", file.name):
            return kind
    kind = next(kind for kind in Format if re.match(kind.value, start[:1024], re.DOTALL))
    if kind is not Format.TEXT:
        return kind
    if encoding := reading.get("encoding"):
        start = _start(file, encoding)
    start = start.removeprefix(codecs.BOM_UTF8).lstrip()
    for pattern, what in _REFUSED.items():
        if re.match(pattern, start):
            raise InputError(f"{file.name} is {what}")
    return Format.JSON if _JSON.match(start) else kind


def _start(file: File, encoding: str | None) -> bytes:
    with file.open_text(encoding) as stream:
        return bytes(stream.read(_START_BYTES))
