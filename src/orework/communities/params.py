"""The options of `find_communities`."""

import math
from dataclasses import dataclass
from typing import NamedTuple

from orework import checks
from orework.errors import ParameterError
from orework.params import COLUMN, FLAG, Kind, Params, Share, choice, option, share, whole_number

# With this mu, SCAN is PSCAN: every end of a similar edge is a core.
LEAST_MU = 2


def _resolution(name: str, value: object) -> float:
    number = checks.number(name, value)
    checks.expect(0 < number < math.inf, name, value, "a finite number above 0")
    return number


@dataclass(frozen=True, kw_only=True)
class EdgeParams(Params):
    """The columns of a table of edges."""

    source: str | None = option(None, COLUMN, "One end of each edge. By default the first column.")
    target: str | None = option(
        None, COLUMN, "The other end, or lists of neighbours. By default the second column."
    )
    weight: str | None = option(
        None, COLUMN, "The column or edge attribute of weights. Repeats add up, and 0 is no edge."
    )


@dataclass(frozen=True, kw_only=True)
class CommunityParams(Params):
    """How the communities are found."""

    method: str = option(
        "auto",
        choice("auto", "leiden", "scan"),
        "leiden or scan. auto takes SCAN if epsilon= or mu= is given, and otherwise Leiden.",
    )
    resolution: float | None = option(
        None,
        Kind("NUMBER", _resolution, float),
        "For Leiden. Higher gives smaller communities; 1 is plain modularity. By default chosen.",
    )
    epsilon: Share | None = option(
        None,
        share("a similarity"),
        "For SCAN and the roles: the least similarity of a similar edge. By default chosen.",
    )
    mu: int | None = option(
        None,
        whole_number(LEAST_MU),
        "How many a core's similar neighbours and itself must number."
        " By default chosen, or 2 with epsilon=.",
    )
    assign_all: bool = option(
        False,
        FLAG,
        "For SCAN: give hubs and outliers the community that their neighbours vote for.",
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.resolution is not None and not self.takes_leiden:
            raise ParameterError(
                "resolution= is an option of Leiden, but these options ask for SCAN.\n"
                'Leave it out, or pass method="leiden".'
            )

    @property
    def takes_leiden(self) -> bool:
        is_open = self.method == "auto" and self.epsilon is None and self.mu is None
        return self.method == "leiden" or is_open


@dataclass(frozen=True, kw_only=True)
class PscanParams(Params):
    """The options of the PSCAN job."""

    epsilon: Share = option(0.5, share("a similarity"), "The least similarity of a kept edge.")
    stages: bool = option(False, FLAG, "Also write OUTPUT-edges, OUTPUT-first and OUTPUT-last.")


class WorkSizes(NamedTuple):
    """How the work is cut up. None of this changes an answer, and users do not set it.

    Attributes:
        task_arcs: The arcs of one call of a kernel: few enough to stay in the cache.
        task_effort: The neighbours that are read between two looks for Ctrl-C.
        thread_pairs: The least number of pairs that several threads join.
        supernode_share: A supernode has at least this share of a shard's arcs,
        supernode_arcs: and this many, so that its extra stages pay.
        batch_shards: In one batch a shard sends, and receives, the lists of this many shards,
        batch_arcs: or this many arcs if that is more.
        few_requests: So few requests are better answered in one shard, which saves stages.
    """

    task_arcs: int = 1 << 16
    task_effort: int = 1 << 24
    thread_pairs: int = 50_000
    supernode_share: float = 0.25
    supernode_arcs: int = 50_000
    batch_shards: float = 8
    batch_arcs: int = 4_000_000
    few_requests: int = 8_000_000


DEFAULT_SIZES = WorkSizes()
