"""Whole or not at all: output is written beside its target, and renamed once it is complete."""

import uuid
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress

from orework.tables.sinks.place import Place


class Stage:
    """A hidden folder beside a target, and so on the same disk.

    Attributes:
        draft: The file or folder to write, which will become the target.
        scratch: A folder for anything else, which will be removed.
    """

    def __init__(self, target: Place) -> None:
        self._target = target
        self._folder = target.parent / f".orework-{uuid.uuid4().hex}"
        self._earlier = self._folder / "earlier"
        self.draft = self._folder / "draft"
        self.scratch = self._folder / "scratch"

    def publish(self, undo: ExitStack) -> None:
        """Put the draft in the target's place, and tell `undo` how to take that back."""
        target, kind = self._target, self._target.kind()
        with target.reporting_failure():
            if kind == self.draft.kind():
                self.draft.take_permissions_of(target)
            if kind == self.draft.kind() == "file" and target.is_local:
                self.draft.move_to(target)  # One step, so there is nothing to take back.
                return
            # Each way back is recorded before its step, so that Ctrl-C cannot fall between them.
            if kind is not None:
                undo.callback(self._restore)
                target.move_to(self._earlier)
            undo.callback(target.remove)
            self.draft.move_to(target)

    def clear(self, *, is_published: bool) -> None:
        """Remove the hidden folder, unless it holds earlier output that could not be put back."""
        with suppress(OSError):  # A failure here must not hide the outcome of the write.
            if is_published or self._earlier.kind() is None:
                self._folder.remove()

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
            with stage.scratch.reporting_failure():
                stage.scratch.make_folder()
        yield stages
        with ExitStack() as undo:
            for stage in stages:
                stage.publish(undo)
            undo.pop_all()
        is_published = True
    finally:
        for stage in stages:
            stage.clear(is_published=is_published)
