"""Checks each later file of a folder against the `ReadSpec` of the first."""

import re
from dataclasses import replace

from orework.errors import InputError
from orework.io.columns import column_key, listed
from orework.io.files import File
from orework.io.params import Reading
from orework.io.sniff.file_formats import Format, sniff_format
from orework.io.sniff.headers import is_figure, names_figures
from orework.io.sniff.roles import propose_roles
from orework.io.sniff.spec import ReadSpec
from orework.io.sniff.text import sniff_text

_START_BYTES = 4096
_PLAIN_LINE = re.compile(rb"\w[^\r\n\0\"]*(?=[\r\n])")


def sniff_later_file(file: File, first: ReadSpec, reading: Reading) -> ReadSpec | None:
    """The spec of a file that must hold the same kind of rows. None if it has no rows."""
    with file.open_text(reading.get("encoding")) as stream:
        if begins_alike(stream.read(len(first.prelude) + _START_BYTES), first):
            return first
    if (kind := sniff_format(file, reading)) is not Format.TEXT:
        raise InputError(
            f"{file.name} is {kind.name}, but the first file is delimited text.\n"
            "Choose the files of one format with a pattern such as *.csv."
        )
    is_split_alike = first.is_table or "separator" in reading
    settled = reading | {"separator": first.separator} if is_split_alike else reading
    if first.has_header and "names" not in reading:
        settled = settled | {"header": True}
    if (own := sniff_text(file, settled)) is None:
        return None
    nulls = list(dict.fromkeys([*first.quoting.nulls, *own.quoting.nulls]))
    own = replace(own, quoting=own.quoting._replace(nulls=nulls))
    if not first.is_table:
        return _of_lines(file, own, first, reading)
    if first.has_header and "names" not in reading:
        return _with_names_of(first, own, file)
    if own.has_header and not {"header", "names"} & reading.keys():
        if names_figures(own.head) or len(propose_roles(own.header)) > 1:
            raise InputError(
                f"{file.name} begins with the header {listed(own.header)}, unlike the first file."
                f"\nPass names={own.header!r} if it is one, or header=False if it is data."
            )
        own = sniff_text(file, settled | {"header": False}) or own
    return replace(own, columns=first.columns, widths=first.widths)


def begins_alike(start: bytes, first: ReadSpec) -> bool:
    """Whether text has the first file's header, or else figures where its first row has them."""
    if first.has_header or first.prelude:
        return first.has_header and start.startswith(first.prelude) and len(first.head) > 1
    if not (line := _PLAIN_LINE.match(start)):
        return False
    cells = line[0].decode(errors="replace").split(first.separator.strip(" ") or None)
    own, usual = ([is_figure(cell.strip()) for cell in row] for row in (cells, first.head[0]))
    if first.is_table:
        return own == usual and (any(own) or len(propose_roles(cells)) < 2)
    return len(own) > 1 and set(own) == set(usual) == {True}


def _of_lines(file: File, own: ReadSpec, first: ReadSpec, reading: Reading) -> ReadSpec | None:
    if own.separator != first.separator and (own.separator != " " or _has_only_figures(own)):
        raise InputError(
            f"{file.name} has the separator {own.separator!r}, but the first file has "
            f"{first.separator!r}.\nPass the one that holds for all files as separator=."
        )
    top = own.head[own.has_header :][:1]
    if "header" not in reading and _has_only_figures(first) and not any(map(is_figure, top[0])):
        raise InputError(
            f"{file.name} begins with {listed(top[0])}, but the first file holds numbers.\n"
            "Remove that line or file, or pass header=False if it is data."
        )
    if own.separator == first.separator:
        return own
    return sniff_text(file, reading | {"separator": first.separator})


def _has_only_figures(spec: ReadSpec) -> bool:
    rows = spec.head[spec.has_header :]
    return any(len(row) > 1 for row in rows) and all(
        is_figure(cell) for row in rows for cell in row
    )


def _with_names_of(first: ReadSpec, own: ReadSpec, file: File) -> ReadSpec:
    """Names that differ only by case or spacing are the first file's."""
    known = {column_key(name): name for name in first.columns}
    named = [name for name, cell in zip(own.columns, own.header, strict=False) if cell]
    if not any(column_key(name) in known for name in named):
        raise InputError(
            f"{file.name} does not begin with the first file's header, {listed(first.header)}.\n"
            f"If that row is data, pass header=False. If only some files have it, pass "
            f"names={list(first.columns)!r}."
        )
    columns = [
        name if name in first.columns else known.get(column_key(name), name) for name in own.columns
    ]
    return replace(own, columns=columns)
