"""The account that every result gives of its run."""

import json
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from typing import Any

from orework import progress
from orework.plain_text import printable

_USUAL_READING = [
    *(("skip_rows", 0), ("skip_footer", 0), ("quote", '"'), ("escape", '"')),
    *(("null_values", []), ("item_separator", ""), ("leading_id", False)),
]


_MANY_ROWS = 1 << 22


@dataclass(repr=False)
class Summary:
    """What was read, what was left out and why, which settings were used, and the time taken.

    Attributes:
        rows_read: Rows of the input, before any was left out.
        left_out: The number of rows left out, for each reason.
        counts: What the rows held and what was found, such as baskets and rules.
        settings: The settings in force, including those that were chosen automatically.
        reading: The options that would repeat the read of the input with no guess.
        notes: Sentences on choices made and oddities seen.
        seconds: The time spent in each phase.
    """

    rows_read: int = 0
    left_out: dict[str, int] = field(default_factory=dict)
    counts: dict[str, int] = field(default_factory=dict)
    settings: dict[str, Any] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    seconds: dict[str, float] = field(default_factory=dict)
    reading: dict[str, Any] = field(default_factory=dict)

    @property
    def rows_kept(self) -> int:
        """The rows that were read and not left out."""
        return self.rows_read - sum(self.left_out.values())

    def leave_out(self, rows_by_reason: Mapping[str, int]) -> None:
        """Count rows that take no part in the result."""
        for reason, rows in rows_by_reason.items():
            if rows:
                self.left_out[reason] = self.left_out.get(reason, 0) + rows

    @contextmanager
    def phase(self, name: str) -> Iterator[None]:
        """Announce a phase of the work, and time it."""
        progress.listener().phase(name)
        start = time.perf_counter()
        yield
        if self.rows_read >= _MANY_ROWS:
            from orework import memory  # Only now, as it would slow down `--help`.

            memory.release()
        self.seconds[name] = self.seconds.get(name, 0.0) + time.perf_counter() - start

    def to_dict(self) -> dict[str, object]:
        """The summary as plain values, ready for `json.dump`."""
        return asdict(self)

    def reading_options(self) -> str:
        """The options in `reading` as one writes them, without those that have the usual value."""
        return " ".join(
            f"{name}={value if isinstance(value, bool) else json.dumps(value, ensure_ascii=False)}"
            for name, value in self.reading.items()
            if (name, value) not in _USUAL_READING
        )

    def __repr__(self) -> str:
        lines = {
            "Rows read": [f"{self.rows_read:,}"],
            "Read with": list(filter(None, [self.reading_options()])),
            "Left out": [f"{rows:,} ({reason})" for reason, rows in self.left_out.items()],
            "Found": [f"{name} {count:,}" for name, count in self.counts.items()],
            "Settings": [f"{name} {brief(value)}" for name, value in self.settings.items()],
            "Time": [f"{name} {seconds:.2f} s" for name, seconds in self.seconds.items()],
        }
        figures = [
            f"{title + ':':<11}{', '.join(parts)}" for title, parts in lines.items() if parts
        ]
        return printable("\n".join(figures + self.notes))


def brief(value: object) -> str:
    """A setting, as a person reads it."""
    return f"{value:.4g}" if isinstance(value, float) else str(value)
