"""Inputs past each limit. Run as a program, it mines them all under a cap on memory and time."""

import bz2
import gzip
import io
import json
import resource
import struct
import sys
import zipfile
from pathlib import Path

import pyarrow as pa
import xlsxwriter

import orework as ow

BOOKS = Path(__file__).parent / "books"
MB = 1 << 20


def zipped(members, start=None):
    """A zip of these members, and of those in the file `start` that they do not replace."""
    if start:
        with zipfile.ZipFile(start) as archive:
            members = {name: archive.read(name) for name in archive.namelist()} | members
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, member in members.items():
            archive.writestr(name, member)
    return content.getvalue()


def workbook(cells):
    content = io.BytesIO()
    with xlsxwriter.Workbook(content) as book:
        sheet = book.add_worksheet()
        for place, value in cells.items():
            sheet.write(place, value)
    return content.getvalue()


def sheet(rows):
    xml = f"<worksheet><dimension ref='A1'/><sheetData>{rows}</sheetData></worksheet>"
    return zipped({"xl/worksheets/sheet1.xml": xml}, io.BytesIO(workbook({"A1": "x" * 30_000})))


def binary_sheet():
    """A number in the last cell: a record for its row, then one for itself."""
    row, cell = struct.pack("<BBI", 0, 4, 2**20 - 1), struct.pack("<BBIId", 5, 16, 16_383, 0, 1)
    return zipped({"xl/worksheets/sheet1.bin": row + cell}, BOOKS / "ratings.xlsb")


def open_document():
    cell = '<table:table-cell table:number-columns-repeated="90" office:value="1"/>'
    row = f'<table:table-row table:number-rows-repeated="1000000">{cell}</table:table-row>'
    xml = f'<table:table table:name="S">{row}</table:table>'
    return zipped({"content.xml": xml}, BOOKS / "ratings.ods")


def entities():
    levels = "".join(f'<!ENTITY e{n} "{f"&e{n - 1};" * 10}">' for n in range(1, 10))
    return (
        f'<!DOCTYPE g [<!ENTITY e0 "lol">{levels}]><graphml><graph id="&e9;"/></graphml>'.encode()
    )


ROW = b"1," + b"2" * 1021 + b"\n"
GROWS, FAR = "unpacks to more than 500 times", "with few in between"
# For each, how to make it and what its refusal says. Those that are packed hold 8 GB.
BOMBS = {
    "gzip": (lambda: gzip.compress(b"1,2\n" * 2 * MB) * 1024, GROWS),
    "bzip2": (lambda: bz2.compress(b"1,2\n" * (MB // 16)) * 32_768, GROWS),
    "zstd": (lambda: pa.compress(ROW * 8192, "zstd", asbytes=True) * 1024, GROWS),
    "packed JSON": (
        lambda: pa.compress(b'{"a":1,"b":2}\n' * MB, "zstd", asbytes=True) * 600,
        GROWS,
    ),
    "packed graph": (lambda: gzip.compress(b"graph [" + b" " * 8 * MB) * 1024, GROWS),
    "empty lines": (lambda: b"\n" * 20 * MB, "no row that ends within"),
    "long first line": (lambda: b"1," * 50 * MB, "no row that ends within"),
    "long line": (lambda: b"a,b\n" + b"1,2\n" * MB + b"3," + b"4" * 99 * MB, "longer than 64 MB"),
    "open quote": (lambda: b'a,b\n1,2\n3,"4\n' + ROW * 100_000, "open quote"),
    "columns": (lambda: b"source,target" + b",c" * MB + b"\n1,2\n", "more than 100,000 columns"),
    "long record": (lambda: b'{"a": "' + b"x" * 140 * MB + b'"}', "longer than 64 MB"),
    "nested JSON": (lambda: b'{"a":' * MB, "more than 100 levels"),
    "nested GML": (lambda: b"graph [ " + b"a [ " * 100_000, "cannot be read as GML"),
    "entities": (entities, "cannot be read as GraphML"),
    "matrix": (
        lambda: b"%%MatrixMarket matrix coordinate pattern general\n2000000000 2000000000 1\n1 2\n",
        "far more than it holds",
    ),
    "stray cell": (lambda: workbook({"A1": 1, "XFD1048576": 2}), FAR),
    "undeclared cell": (
        lambda: sheet("<row r='999999'>" + "<c><v>1</v></c>" * 9999 + "</row>"),
        FAR,
    ),
    "padded sheet": (lambda: sheet(" " * 70 * MB), GROWS),
    "shared text": (lambda: sheet('<row><c t="s"><v>0</v></c></row>' * 200_000), GROWS),
    "binary sheet": (binary_sheet, FAR),
    "repeated rows": (open_document, FAR),
}


def main(path):
    def mine(content):
        path.write_bytes(content)
        try:
            return repr(ow.find_communities(path, threads=1))
        except ow.OreworkError as error:
            return str(error)

    # The caps leave out what it takes to load the libraries and to compile.
    for small in ROW, b'{"a":1,"b":2}', workbook({"A1": 1, "B1": 2}), binary_sheet():
        mine(small)
    status = dict(line.split(":", 1) for line in Path("/proc/self/status").read_text().splitlines())
    # Half of a packed bomb. The cap counts reserved memory, which Arrow takes a gigabyte at a time.
    memory = int(status["VmData"].split()[0]) * 1024 + 4096 * MB
    resource.setrlimit(resource.RLIMIT_DATA, (memory, memory))
    for name, (make, _) in BOMBS.items():
        content = make()
        seconds = int(sum(resource.getrusage(resource.RUSAGE_SELF)[:2])) + 20
        resource.setrlimit(resource.RLIMIT_CPU, (seconds, resource.RLIM_INFINITY))
        print(json.dumps([name, mine(content)]), flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
