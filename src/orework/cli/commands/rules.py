"""`orework rules`"""

from dataclasses import asdict
from typing import Annotated

from typer import Option

import orework
from orework.checks import DEFAULT_MAX_RESULTS
from orework.cli.commands.basket_options import BasketOptions, MaxResults
from orework.cli.job import ModelJob
from orework.cli.shared_options import list_option, switch


def rules(
    *,
    baskets: BasketOptions,
    min_confidence: Annotated[
        float, Option(metavar="SHARE", help="How often the consequent must follow the antecedent.")
    ] = 0.5,
    min_lift: Annotated[
        float | None, Option(metavar="RATIO", help="How many times more often than by chance.")
    ] = None,
    max_consequent: Annotated[int, Option(metavar="N", help="The most items in a consequent.")] = 1,
    consequent: Annotated[list[str] | None, list_option("Only rules that lead to these.")] = None,
    prune: Annotated[
        bool, switch("--prune", help="Drop a rule when a simpler one is as confident.")
    ] = False,
    p_value: Annotated[
        bool, switch("--p-value", help="Add Fisher's p-value, corrected for the number of rules.")
    ] = False,
    sort: Annotated[bool, switch("--sort", help="Put the strongest rules first.")] = False,
    max_results: MaxResults = DEFAULT_MAX_RESULTS,
    job: ModelJob,
) -> None:
    """Find rules such as: who buys pasta also buys sauce.

    Example:
        orework rules orders.csv --basket order --item product --min-support 0.01
    """
    found = job.mine(
        orework.association_rules,
        **asdict(baskets),
        min_confidence=min_confidence,
        min_lift=min_lift,
        max_consequent=max_consequent,
        consequent=consequent,
        prune=prune,
        p_value=p_value,
        sort=sort,
        max_results=max_results,
    )
    job.report(found)
