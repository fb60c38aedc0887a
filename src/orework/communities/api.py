"""The public functions of the communities miner."""

from orework.communities.communities import Communities, find_communities

__all__ = ["Communities", "find_communities"]
