"""Finds the ends of lines in bytes. A line ends with LF, CR or both."""

# No cut falls this close to the last filled cell, so whoever reads the end sees all of a footer.
TAIL_BYTES = 1024
BLANK_BYTES = 256 << 10


def tail_bytes(footer_lines: int | None) -> int:
    """How much of the end of a file is kept together, to find a footer in."""
    return TAIL_BYTES * (1 + 64 * (footer_lines or 0))


def whole_lines(text: bytes, before: int) -> int:
    """The length of the whole lines within the first `before` bytes, which are not all of them."""
    end = max(text.rfind(b"\n", 0, max(before, 0)), text.rfind(b"\r", 0, max(before, 0))) + 1
    return end + (end > 0 and text[end - 1 : end + 1] == b"\r\n")


def filled_length(text: bytes, blanks: bytes) -> int:
    """The length of text without the empty rows that a spreadsheet leaves at its end."""
    tail = max(len(text) - BLANK_BYTES, 0)
    return tail + len(text[tail:].rstrip(blanks))


def count_lines(text: bytes, end: int) -> int:
    """The line ends in `text[:end]`."""
    return text.count(b"\n", 0, end) + text.count(b"\r", 0, end) - text.count(b"\r\n", 0, end)
