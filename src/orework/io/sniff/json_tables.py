"""Detects a whole table in one JSON object, as pandas writes it, and rewrites it as records."""

import json
import re
from dataclasses import replace
from typing import Any

from orework.io.files import File

_HEAD_BYTES = 1 << 20
_START = re.compile(r'\ufeff?\s*\{\s*("[^"\n]*"\s*:\s*\{|"columns"\s*:\s*\[)')
_INDEX = "index"


def as_records(file: File, encoding: str | None) -> File:
    """The file with a record for each row if its orient is columns, index, split or table.

    Any other file comes back as it is.
    """
    with file.open_text(encoding) as stream:
        head = stream.read(_HEAD_BYTES)
        if not _START.match(text := head.decode(errors="ignore")) or _has_more_records(text):
            return file
        text = (head + stream.read()).decode("utf-8-sig")
    try:
        records = _records(json.loads(text))
    except (ValueError, RecursionError):
        return file  # The reader of records says what is wrong, and where.
    if not records:
        return file
    content = json.dumps(records).encode(encoding or "utf-8")
    return replace(file, size=len(content), content=content)


def _has_more_records(text: str) -> bool:
    try:
        end = json.JSONDecoder().raw_decode(text, text.index("{"))[1]
    except (ValueError, RecursionError):
        return False
    return bool(text[end:].strip())


def _records(table: dict[str, Any]) -> list[dict[str, Any]]:
    if table.keys() == {"schema", "data"} and isinstance(table["data"], list):
        return table["data"]
    if table.keys() - {_INDEX} == {"columns", "data"} and isinstance(table["data"], list):
        rows = [dict(zip(map(str, table["columns"]), row, strict=True)) for row in table["data"]]
        return _with_index(rows, list(map(str, table.get(_INDEX, range(len(rows))))))
    inner = next(iter(table.values()))
    if not all(isinstance(each, dict) and each.keys() == inner.keys() for each in table.values()):
        return []
    if all(map(str.isdecimal, table)) and not all(map(str.isdecimal, inner)):
        return _with_index(list(table.values()), list(table))
    if len(table) == len(inner) == 1 and not all(map(str.isdecimal, inner)):
        return []  # One record with a nested field.
    rows = [{name: cells[label] for name, cells in table.items()} for label in inner]
    return _with_index(rows, list(inner))


def _with_index(rows: list[dict[str, Any]], labels: list[str]) -> list[dict[str, Any]]:
    """Labels that only count the rows are no column."""
    if labels == list(map(str, range(len(rows)))):
        return rows
    return [{_INDEX: label} | row for label, row in zip(labels, rows, strict=True)]
