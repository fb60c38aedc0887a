"""Reads as much of the start of a text file as sniffing needs."""

import re
from itertools import islice

from orework.errors import InputError
from orework.io.files import File
from orework.io.limits import ROW_BYTES
from orework.io.parse.lines import count_lines, whole_lines

_HEAD_BYTES = 64 << 10
HEAD_LINES = 8
LONG_HEAD_BYTES = 4 << 20
_ROW = re.compile(rb"(?<![^\r\n])[ \t]*+(?![#%][\s#%-])[^\r\n]*?[^\s,;|]")
# The zeros of UTF-16, or of a binary format.
_ZEROS = re.compile(rb"\0.?\0|^.?\0", re.DOTALL)


def read_head(file: File, encoding: str | None, skipped: int) -> bytes:
    """The first whole lines: about 64 KB, or more if they are long, skipped or hold no rows."""
    head = b""
    with file.open_text(encoding) as stream:
        while more := stream.read(min(max(len(head), _HEAD_BYTES), 2 * LONG_HEAD_BYTES)):
            head += more
            end = whole_lines(head, len(head) - 1)
            least = 1 if len(head) >= LONG_HEAD_BYTES else HEAD_LINES
            is_enough = not skipped or count_lines(head, end) >= skipped + least
            if (
                len(head) >= _HEAD_BYTES
                and is_enough
                and any(islice(_ROW.finditer(head, 0, end), least - 1, None))
            ):
                head = head[:end]
                break
            if len(head) > ROW_BYTES or head.count(b"\n") + head.count(b"\r") > LONG_HEAD_BYTES:
                raise InputError(
                    f"{file.name} has no row that ends within its first {len(head) >> 20} MB."
                )
        head.decode()  # The file words the error.
    if _ZEROS.search(head[:64]):
        raise InputError(
            f"{file.name} is neither text nor of a known format.\n"
            'If it is text, name its encoding, as in encoding="utf-16-le".'
        )
    return head
