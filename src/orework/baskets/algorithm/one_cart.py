"""Offers for one cart at a time, as a shop asks for them. The reader would take far longer."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from orework import checks
from orework.baskets.algorithm.offers import OfferIndex, with_ranks
from orework.baskets.kernels.matching import EXCLUDED, NO_RULE, CartScratch
from orework.baskets.params import ItemNames
from orework.io.parse.cleaning import may_need_cleaning
from orework.kernels.arrays import Codes, Csr


class OneCart:
    """Looks up ids in dictionaries, and keeps the kernel's memory between calls."""

    def __init__(self, index: OfferIndex, *, ignore_case: bool) -> None:
        items, self._index, self._ignore_case = index.items, index, ignore_case
        ids = items.vocabulary.ids.cast(pl.String)
        self._codes = dict(zip(ids.to_list(), range(len(ids)), strict=True))
        self._cart_codes = self._codes
        if ignore_case or items.members is not None:
            ids = ids if items.members is None else pl.concat([ids, items.members["id"].cast(str)])
            ids = ids.str.to_lowercase() if ignore_case else ids
            codes = items.encode(ids, ignore_case=ignore_case)
            self._cart_codes = dict(zip(ids.to_list(), codes.tolist(), strict=True))
        first_cart = pl.Series("basket", np.zeros(len(index.offers), np.int64))
        self._offers = index.offers.select(first_cart, pl.all())
        self._ranks = pl.Series("rank", np.arange(1, len(items) + 1))
        self._idle: list[CartScratch] = []
        self.schema = with_ranks(self._offers.clear(), self._ranks.clear()).schema

    def encode(self, cart: Sequence[object]) -> tuple[Codes, list[object]] | None:
        """The codes of the cart's items, and its unknown ids. None if it needs the reader."""
        codes, unknown = [], []
        for item in cart:
            if type(item) not in (str, int):
                return None
            text = str(item).lower() if self._ignore_case else str(item)
            if (code := self._cart_codes.get(text)) is not None:
                codes.append(code)
            elif may_need_cleaning(text):
                return None
            elif item not in unknown:
                unknown.append(item)
        return (np.array(codes, np.uint32), unknown) if cart else None

    def offers(self, cart: Codes, most: int, exclude: ItemNames | None) -> pl.DataFrame:
        """The best offers for these codes."""
        excluded = [] if exclude is None else self._find(exclude)
        # Each concurrent call takes memory of its own. One that fails does not give it back.
        try:
            scratch = self._idle.pop()
        except IndexError:
            scratch = self._index.new_scratch()
        scratch.best[excluded] = EXCLUDED
        rows = Csr(np.array([0, len(cart)]), cart)
        _, rules = self._index.best_rules(rows, most, scratch, slice(0, 1))
        scratch.best[excluded] = NO_RULE
        self._idle.append(scratch)
        return with_ranks(self._offers[pl.Series(rules)], self._ranks.slice(0, len(rules)))

    def _find(self, exclude: ItemNames) -> list[int]:
        names = checks.as_list(exclude)
        codes = [code for name in names if (code := self._codes.get(str(name))) is not None]
        if len(codes) == len(names):
            return codes
        return list(self._index.items.find("exclude", names))
