"""Whole or not at all: output is written beside its target, and renamed once it is complete."""

import uuid
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress

from orework.io.write.place import Place


def hidden_folder(parent: Place) -> Place:
    """A new name in this folder, which readers skip."""
    return parent / f".orework-{uuid.uuid4().hex}"


class Stage:
    """A hidden folder beside a target, and so on the same disk.

    Attributes:
        draft: The file or folder to write, which will become the target.
        scratch: A folder for anything else, which will be removed.
    """

    def __init__(self, target: Place) -> None:
        self._target = target
        self._folder = hidden_folder(target.parent)
        self._earlier = self._folder / "earlier"
        self._displaced: int | None = None
        self.draft = self._folder / "draft"
        self.scratch = self._folder / "scratch"

    def prepare(self) -> None:
        """Make the folder. What is to replace private output is private while it is written."""
        with self._target.reporting_failure():
            self.scratch.make_folder()
            self._folder.shut_out_as(self._target)

    def publish(self, undo: ExitStack) -> None:
        """Put the draft in the target's place, and tell `undo` how to take that back."""
        target, kind = self._target, self._target.kind()
        with target.reporting_failure():
            if kind == self.draft.kind():
                self.draft.take_permissions_of(target)
            if kind == self.draft.kind() == "file" and target.renames_at_once:
                self.draft.move_to(target)  # One step, so there is nothing to take back.
                return
            # Each way back is recorded before its step, so that Ctrl-C cannot fall between them.
            if kind is not None and target.is_local:
                self._displaced = target.identity()
                undo.callback(self._swap_back)
                if self.draft.swap_with(target):
                    return
            if kind is not None:
                undo.callback(self._restore)
                target.move_to(self._earlier)
            undo.callback(self._withdraw)
            self.draft.move_to(target)

    def clear(self, *, is_published: bool) -> None:
        """Remove the hidden folder, unless it holds earlier output that could not be put back."""
        with suppress(OSError):  # A failure here must not hide the outcome of the write.
            if is_published or not (self._earlier.kind() or self._is_swapped()):
                self._folder.remove()

    def _is_swapped(self) -> bool:
        return self._displaced is not None and self.draft.identity() == self._displaced

    def _swap_back(self) -> None:
        if self._is_swapped():
            self.draft.swap_with(self._target)

    def _withdraw(self) -> None:
        # If the draft never moved, whatever is at the target was put there by someone else.
        if not (self._target.renames_at_once and self.draft.kind()):
            self._target.remove()

    def _restore(self) -> None:
        if self._target.kind() is None:
            self._earlier.move_to(self._target)


@contextmanager
def staged(targets: Sequence[Place]) -> Iterator[list[Stage]]:
    """A stage for each target. If the block ends well all drafts are published, or else none."""
    stages = [Stage(target) for target in targets]
    is_published = False
    try:
        for stage in stages:
            stage.prepare()
        yield stages
        with ExitStack() as undo:
            for stage in stages:
                stage.publish(undo)
            undo.pop_all()
        is_published = True
    finally:
        for stage in stages:
            stage.clear(is_published=is_published)
