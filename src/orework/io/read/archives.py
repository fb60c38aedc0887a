"""Looks inside a zipped workbook before the library that reads it does.

A small file can ask that library for more memory than there is, which ends the process. It also
tells nothing of merged cells.
"""

import re
from collections.abc import Iterator
from io import BytesIO
from pathlib import PurePosixPath
from typing import NamedTuple
from xml.etree import ElementTree
from zipfile import ZipFile

import numpy as np
import polars as pl

from orework import memory
from orework.errors import InputError
from orework.io.limits import MOST_IMPLIED, ROW_BYTES, check_growth
from orework.kernels import sheets
from orework.kernels.arrays import Ints

_CHUNK_BYTES = 8 << 20
_CELL_BYTES = 64  # What reading takes for each cell, filled or not.
_MERGED = re.compile(rb'mergeCell ref="([A-Z]{1,3})(\d{1,7}):[A-Z]+(\d{1,7})"')
_OPEN_DOCUMENT_TAG = r"<table:(table[ >]|table-row[^>]*>|(covered-)?table-cell[^>]*>)"


class Merged(NamedTuple):
    """Cells that are merged down a column. Rows and columns count from 0."""

    column: int
    first_row: int
    last_row: int


class Archive:
    """An xlsx, xlsb or ods file whose size has been checked."""

    def __init__(self, name: str, content: bytes) -> None:
        self._name, self._size, self._zip = name, len(content), ZipFile(BytesIO(content))
        check_growth(name, self._size, sum(member.file_size for member in self._zip.infolist()))
        self._members = {member.lower(): member for member in self._zip.namelist()}
        for member in self._members:
            if re.fullmatch(r"xl/worksheets/[^/]+\.bin", member):
                self._check_binary(member)
        if "content.xml" in self._members:
            self._check_open_document()

    def check_sheet(self, sheet: str) -> list[Merged]:
        """Refuse an xlsx sheet that is too large, and return its merged cells."""
        if (member := self._member_of(sheet)) is None:
            return []
        shared, state = self._shared_lengths(), np.zeros(sheets.STATE_LENGTH, np.int64)
        merged = []
        for text in self._chunks(member):
            sheets.scan_xml(np.frombuffer(text, np.uint8), shared, state)
            merged += _MERGED.findall(text)
        self._check_span(int(state[sheets.LAST_ROW]), int(state[sheets.LAST_COLUMN]), member)
        check_growth(self._name, self._size, int(state[sheets.SHARED_BYTES]))
        return [
            Merged(_column_of(letters), int(first) - 1, int(last) - 1)
            for letters, first, last in merged
            if 0 < int(first) < int(last)
        ]

    def _check_binary(self, member: str) -> None:
        state = np.zeros(sheets.STATE_LENGTH, np.int64)
        sheets.scan_binary(np.frombuffer(self._zip.read(self._members[member]), np.uint8), state)
        self._check_span(int(state[sheets.LAST_ROW]), int(state[sheets.LAST_COLUMN]), member)

    def _check_open_document(self) -> None:
        """Here one tag can stand for any number of rows or cells."""
        tag = pl.first()
        repeats = tag.str.extract(r"-repeated=.([0-9]+)").cast(pl.Float64).fill_null(1)
        kinds = {
            "is_sheet": tag.str.contains(r"^<table:table[ >]"),
            "rows": tag.str.starts_with("<table:table-row") * repeats,
            "cells": tag.str.contains(r"^<table:(covered-)?table-cell") * repeats,
            "is_filled": tag.str.contains("office:"),
        }
        found = (
            pl.Series([text.decode(errors="replace")]).str.extract_all(_OPEN_DOCUMENT_TAG)[0]
            for text in self._chunks("content.xml")
        )
        tags = pl.concat(each.to_frame().select(**kinds) for each in found)
        places = tags.with_columns(sheet=pl.col("is_sheet").cum_sum()).with_columns(
            pl.col("rows").cum_sum().over("sheet"),
            pl.col("cells").cum_sum().over((pl.col("rows") > 0).cum_sum()),
        )
        spans = places.filter("is_filled").group_by("sheet").agg(pl.max("rows", "cells"))
        # All sheets are read at once.
        rows, columns = spans.select(pl.sum("rows"), pl.max("cells").fill_null(0)).row(0)
        self._check_span(int(min(rows, 2**63)), int(min(columns, 2**63)), "content.xml")

    def _check_span(self, rows: int, columns: int, member: str) -> None:
        advice = "Delete the cells that lie far from the table, or save the sheet as CSV."
        if rows * columns > MOST_IMPLIED + self._zip.getinfo(self._members[member]).file_size:
            raise InputError(
                f"{self._name} has cells as far as row {rows:,} and column {columns:,}, "
                f"with few in between.\n{advice}"
            )
        memory.require(rows * columns * _CELL_BYTES, f"Reading {self._name}", advice)

    def _member_of(self, sheet: str) -> str | None:
        if "xl/workbook.xml" not in self._members:
            return None
        links = {
            link.get("Id"): link.get("Target", "")
            for link in self._parse("xl/_rels/workbook.xml.rels")
        }
        for entry in self._parse("xl/workbook.xml").iterfind(".//{*}sheet"):
            if entry.get("name") == sheet:
                [key] = (value for name, value in entry.items() if name.endswith("}id"))
                target = links[key].lower().removeprefix("/").removeprefix("xl/")
                return str(PurePosixPath("xl", target))
        raise KeyError(sheet)

    def _parse(self, member: str) -> ElementTree.Element:
        return ElementTree.fromstring(self._zip.read(self._members[member]))

    def _shared_lengths(self) -> Ints:
        """About the length of each shared string, with its tags."""
        starts, done = [np.zeros(0, np.int64)], 0
        for text in self._chunks("xl/sharedstrings.xml"):
            entries = pl.Series([text.decode(errors="replace")]).str.find_many(
                ["<si>", "<si/>", "<x:si>"]
            )
            starts.append(entries[0].to_numpy().astype(np.int64) + done)
            done += len(text)
        return np.diff(np.concatenate(starts), append=done).clip(0)

    def _chunks(self, member: str) -> Iterator[bytes]:
        """Chunks of XML that end with a tag. A member that is not there has none."""
        if member not in self._members:
            return
        with self._zip.open(self._members[member]) as stream:
            text = b""
            while more := stream.read(_CHUNK_BYTES):
                text += more
                end = text.rfind(b">") + 1
                yield text[:end]
                if len(text := text[end:]) > ROW_BYTES:
                    raise InputError(f"{self._name} has a cell of over {ROW_BYTES >> 20} MB.")


def _column_of(letters: bytes) -> int:
    return sum((letter - ord("@")) * 26**place for place, letter in enumerate(letters[::-1])) - 1
