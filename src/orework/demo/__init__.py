"""One synthetic shop with planted patterns, and a tour of all five miners over it."""

from orework.demo.shop import synthetic_shop

__all__ = ["synthetic_shop"]
