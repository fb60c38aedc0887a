"""One line on standard error that says what is being done and how far it has come."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from orework import progress
from orework.cli import terminal

if TYPE_CHECKING:
    from rich.progress import Progress


class _Log(progress.Listener):
    """Where no bar can be drawn, only a wait for the compiler is worth a line."""

    has_spoken = False

    def compiling(self) -> None:
        if not self.has_spoken:
            self.has_spoken = True
            terminal.say("Compiling kernels (first run only).", stderr=True)


class _Bar(progress.Listener):
    def __init__(self, display: "Progress") -> None:
        self._display = display
        self._task = display.add_task("starting", total=None, note="")

    def phase(self, name: str) -> None:
        # A task whose length is known cannot go back to an unknown one, so each phase is new.
        finished, self._task = self._task, self._display.add_task(name, total=None, note="")
        self._display.update(finished, visible=False, refresh=True)

    def advance(self, done: int, total: int) -> None:
        # A phase may hold several rounds of tasks: one short of the end keeps its clock running.
        self._display.update(self._task, completed=done, total=total + 1, note="")

    def compiling(self) -> None:
        self._display.update(self._task, note="compiling kernels (first run only)", refresh=True)


@contextmanager
def showing_progress(*, quiet: bool = False) -> Iterator[None]:
    """Show the progress of the calls in the block, as a bar if a person is there to see it."""
    if quiet:
        yield
        return
    console = terminal.console(stderr=True)
    if not console.is_interactive:
        with progress.reporting_to(_Log()):
            yield
        return
    from rich.progress import BarColumn, Progress, SpinnerColumn, TextColumn, TimeElapsedColumn

    display = Progress(
        SpinnerColumn(),
        TextColumn("{task.description}", markup=False),
        BarColumn(bar_width=20),
        TimeElapsedColumn(),
        TextColumn("{task.fields[note]}", style="dim"),
        console=console,
        transient=True,
    )
    with display, progress.reporting_to(_Bar(display)):
        yield
