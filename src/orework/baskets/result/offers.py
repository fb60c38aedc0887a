"""The result of `Rules.apply`."""

from typing import TYPE_CHECKING

from orework.plain_text import counted
from orework.results.result import Result

if TYPE_CHECKING:
    from orework.reports.story import Story


class Offers(Result):
    """What to offer for each cart, in the order of the carts' ids and then best first.

    `.table` has `basket`, `item`, its `label` if the rules have labels, `rank` (from 1), and the
    `confidence`, `lift` and `antecedent` of the rule behind the offer.
    """

    @property
    def headline(self) -> str:
        if not len(self):
            advice = self.summary.notes or ["Rules of a lower min_support fit more."]
            return f"No rule fits any cart. {advice[-1]}"
        return f"{counted(len(self), 'offer')}."

    def _story(self, *, show_customers: bool = False) -> "Story":
        from orework.baskets.charts.offers import offers_story

        return offers_story(self, show_customers=show_customers)
