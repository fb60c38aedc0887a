"""From encoded baskets and options to itemsets, rules and offers, on any engine."""
