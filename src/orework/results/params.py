"""The options of a report."""

from dataclasses import dataclass

from orework.params import FLAG, Params, option, text


@dataclass(frozen=True, kw_only=True)
class PageParams(Params):
    """What a page is called, and whom it may name."""

    title: str | None = option(None, text(), "A title for the page.", panel="Output")
    show_customers: bool = option(
        False, FLAG, "Let the page name customers. By default it names none.", panel="Output"
    )
