"""Detects a file's format from its first bytes, since part files and pipes have no ending."""

import codecs
import re
from enum import Enum
from zipfile import ZipFile

from orework.errors import InputError
from orework.io.files import File
from orework.io.limits import ROW_BYTES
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
    GEXF = rb"(\xef\xbb\xbf)?\s*(<[?!].*)?<gexf[\s>]"
    PAJEK = rb"(?i)(\xef\xbb\xbf)?(\s*(%|\*network)[^\n]*\n)*\s*\*vertices\s+\d"
    GML = rb"(\xef\xbb\xbf)?(\s*(#|Creator\s|Version\s|comment\s)[^\n]*\n)*?\s*graph\s*\["
    JSON = rb'(\xef\xbb\xbf)?\s*(\[\s*)?\{\s*("[^\n]*"\s*:|\}\s*\{)'
    TEXT = rb""


_TO_EDGES = ".\nSave its graph as an edge list, or as GraphML."
# Formats that are not read, by how they begin. Many would pass for basket lines.
_REFUSED = {
    rb"SQLite format 3\0": "a SQLite database.\nName a table, or give a SELECT, with query=.",
    rb"(?i)<(!doctype|html|table|\?xml)[\s>]": "a web page or XML.\nSave its table as xlsx or CSV.",
    rb"((//|#)[^\n]*\n\s*)*(strict\s+)?(di)?graph(\s+\S+)?\s*\{": "a DOT file" + _TO_EDGES,
    rb"(c(\s[^\n]*)?\n\s*)*p (edge|col|sp|tw) \d+ \d+": "a DIMACS file" + _TO_EDGES,
    rb"(?i)dl[\s,]+n\s*=\s*\d": "a DL file of UCINET" + _TO_EDGES,
    rb"nodedef>": "a GDF file of Gephi" + _TO_EDGES,
    rb"%PDF-\d": "a PDF document.\nExport its table as xlsx or CSV.",
    rb"SEQ[\x01-\x06]": (
        "a Hadoop SequenceFile.\nCopy its rows from their database with: orework extract"
    ),
    rb"(?s)7z\xbc\xaf|Rar!\x1a|.{257}ustar[ \0]": "an archive.\nUnpack it first.",
}
_TO_CSV = ".\nSave its rows as CSV or Parquet."
_REFUSED |= {
    pattern: name + _TO_CSV
    for pattern, name in {
        rb"(?is)(%[^\n]*\n\s*)*@(relation|attribute)\s": "an ARFF file of Weka",
        rb"(\d+ )+-1( (\d+ )+-1)* -2\s": "a file of SPMF's sequences",
        rb"\d+( \d+)*:\d+(\.\d+)?:\d+( \d+)+\s": "a file of SPMF's utilities",
        rb"[-+]?[\d.]+( qid:\d+)?( \d+:[-+.\de]+){3,} *\r?\n": "a LIBSVM file",
        rb"-- M\w+ dump|--\s+-- PostgreSQL|PGDMP|CREATE TABLE |INSERT INTO ": "a SQL dump",
        rb"Obj\x01": "an Avro file",
        rb"\x93NUMPY": "an array of NumPy",
        rb"\x80[\x02-\x05]": "a Python pickle",
        rb"\x89HDF": "an HDF5 file",
        rb"RD[AX]\d\n|X\n\0\0\0": "a data file of R",
        rb"\$FL[23]": "a data file of SPSS",
        rb"<stata_dta>": "a data file of Stata",
        rb"\0{12}\xc2\xea|HEADER RECORD\*{7}": "a data file of SAS",
        rb"(?s).{8}DUCK.\0": "a DuckDB database",
        rb"\{\\rtf": "an RTF document",
    }.items()
}
_SPMF_NAMES = re.compile(rb"([#%][^\n]*\n\s*)*(@(CONVERTED_FROM_|ITEM=)[^\n]*\n)+")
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
    rb"""(\[\s*)?\{\s*"[^\n"]*"\s*:|\[\s*\[\s*[-\d"'\]]|\[ ?[-\d"][^\n]*\],?[ \t]*([\r\n]|$)"""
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
    if "skip_rows" in reading:
        return kind
    start = start.removeprefix(codecs.BOM_UTF8).lstrip()
    if _SPMF_NAMES.match(start):
        with file.open_text(encoding) as stream:
            names = _SPMF_NAMES.search(head := stream.read(ROW_BYTES))
        lines = head.count(b"\n", 0, names.end()) if names else 0
        raise InputError(
            f"{file.name} is an SPMF file that begins with the names of its items.\n"
            f"To mine their numbers, pass skip_rows={lines}."
        )
    for pattern, what in _REFUSED.items():
        if re.match(pattern, start):
            raise InputError(f"{file.name} is {what}")
    return Format.JSON if _JSON.match(start) and "separator" not in reading else kind


def _start(file: File, encoding: str | None) -> bytes:
    with file.open_text(encoding) as stream:
        return bytes(stream.read(_START_BYTES))
