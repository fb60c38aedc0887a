"""The public functions of the baskets miner."""

from orework.baskets.itemsets import Itemsets, frequent_itemsets
from orework.baskets.offers import Offers
from orework.baskets.rules import Rules, association_rules

__all__ = ["Itemsets", "Offers", "Rules", "association_rules", "frequent_itemsets"]
