"""The colours of all charts. None is ever the only thing that tells two marks apart."""

INK = "#1c2430"
MUTED = "#5b6675"
GREY = "#a9b2bd"
FAINT = "#e4e8ed"
PAPER = "#f1f4f7"
WHITE = "#ffffff"
BLUE = "#0072b2"
ORANGE = "#e69f00"

# Okabe and Ito's palette for colour-blind readers, and three dark colours that stay apart from it.
_OKABE_ITO = (BLUE, ORANGE, "#009e73", "#cc79a7", "#56b4e9", "#d55e00")
GROUPS = (*_OKABE_ITO, "#332288", "#994455", "#f0e442", "#222222")
# From little to much. These differ in lightness, which every reader sees.
AMOUNTS = ("#b5d3e7", "#62a8d3", BLUE, "#0b2f55")


def of_group(number: int) -> str:
    """The colour of a numbered community, segment or family."""
    return GROUPS[number % len(GROUPS)]


def tint(color: str, strength: float) -> str:
    """A colour thinned with white."""
    parts = (round(255 - strength * (255 - part)) for part in bytes.fromhex(color[1:]))
    return f"#{bytes(parts).hex()}"


def ink_on(color: str) -> str:
    """The colour of text that can be read on this one."""
    red, green, blue = ((part / 255) ** 2.2 for part in bytes.fromhex(color[1:]))
    return WHITE if 0.21 * red + 0.72 * green + 0.07 * blue < 0.27 else INK
