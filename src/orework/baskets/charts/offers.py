"""The page of offers."""

from typing import TYPE_CHECKING

from orework.plain_text import counted
from orework.reports import words
from orework.reports.story import Section, Story
from orework.reports.words import figure
from orework.results import tallies
from orework.results.stories import first_rows, nothing_found

if TYPE_CHECKING:
    from orework.baskets.result.offers import Offers

_OFFER_COLUMNS = {
    "basket": "Cart",
    "item": "Offer",
    "label": "Offer",
    "antecedent": "Because of",
    "antecedent_labels": "Because of",
    "confidence": "Confidence",
    "lift": "Lift",
}


def offers_story(offers: "Offers", *, show_customers: bool) -> Story:
    """The products that are offered most. A cart's id may be that of its customer."""
    topic = "What to offer for each cart?"
    if not len(offers):
        return nothing_found(topic, offers)
    items, carts = tallies.offered_items(offers), tallies.count_lists(offers)
    columns = {k: v for k, v in _OFFER_COLUMNS.items() if show_customers or k != "basket"}
    *_, name, count = items.row(0)
    return Story(
        topic,
        f"{words.quoted(name)} is offered most, for {count:,} of the {counted(carts, 'cart')}"
        " that a rule fits.",
        figures=[
            figure(carts, "cart"),
            figure(len(offers), "offer"),
            figure(len(items), "product"),
        ],
        sections=[
            Section("The products offered most", "In how many carts.", [tallies.commonest(items)]),
            first_rows(offers, "The first offers", columns),
        ],
    )
