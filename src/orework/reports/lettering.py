"""Fits text into a width, although the reader's browser picks the font."""

import textwrap
import unicodedata
from functools import cache

from matplotlib import font_manager
from matplotlib.ft2font import FT2Font, LoadFlags

# Matplotlib's own font. It is the widest of those that a page names, so what fits in it fits.
MEASURED_FONT = "DejaVu Sans"

_UNITS = 100
# In ems: a letter of a script that the font lacks, such as Chinese, and an emoji.
_FOREIGN, _PICTURE = 1.05, 1.3


def width_of(text: str, size: float) -> float:
    """The most pixels that a line takes."""
    return size * sum(map(_advance, text))


def wrap(text: str, width: float, size: float, most: int) -> list[str]:
    """At most so many lines that fit the width. An ellipsis stands for the rest."""
    if (whole := width_of(text, size)) <= width:
        return [text]
    for letters in range(int(len(text) * width / whole) + 4, 1, -1):
        lines = textwrap.wrap(text, letters)
        if len(lines) > most:
            lines[most - 1 :] = [" ".join(lines[most - 1 :])[: letters - 1].rstrip() + "…"]
        if all(width_of(line, size) <= width for line in lines):
            return lines
    return ["…"]


@cache
def _advance(letter: str) -> float:
    if unicodedata.category(letter) == "So":
        return _PICTURE
    if not _font().get_char_index(ord(letter)):
        return _FOREIGN
    return _font().load_char(ord(letter), LoadFlags.NO_HINTING).linearHoriAdvance / 65536 / _UNITS


@cache
def _font() -> FT2Font:
    font = FT2Font(font_manager.findfont(MEASURED_FONT))
    font.set_size(_UNITS, 72)
    return font
