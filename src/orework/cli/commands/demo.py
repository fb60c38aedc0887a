"""`orework demo`"""

import orework
from orework.cli import terminal
from orework.cli.job import Debug

EXAMPLE = "orework demo"


def demo(debug: Debug = False) -> None:
    """Mine the rules of a small synthetic shop."""
    from orework.cli.progress_bar import showing_progress
    from orework.demo import PLANTED, synthetic_shop

    shop = synthetic_shop()
    terminal.say(
        f"This shop is synthetic: {shop['order'].n_unique():,} generated orders,"
        f" with {len(PLANTED)} rules planted in them.\n"
    )
    with showing_progress():
        rules = orework.association_rules(shop, basket="order", item="product", min_support=0.01)
    terminal.show_preview(rules, "")

    sides = rules.table.select("antecedent", "consequent").iter_rows()
    found = {(frozenset(antecedent), *consequent) for antecedent, consequent in sides}
    terminal.say("\nThe planted rules:", "bold")
    for antecedent, consequent in PLANTED:
        outcome = "found" if (frozenset(antecedent), consequent) in found else "missed"
        terminal.say(f"  {outcome:<8}{', '.join(antecedent)} -> {consequent}")
    terminal.say("\nOn your own orders: orework rules orders.csv --basket COLUMN --item COLUMN")
