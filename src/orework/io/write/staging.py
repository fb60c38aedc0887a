"""Atomic output: it is staged beside its target, and committed once it is complete."""

import uuid
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress

from orework.errors import OutputError
from orework.io.write.place import Place

# The files that declare a folder complete: a job's, and a saved model's.
_SUCCESS, _MANIFEST = "/_SUCCESS", "/manifest.json"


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
            self._folder.restrict_like(self._target)

    def publish(self, undo: ExitStack) -> None:
        """Put the draft in the target's place, and tell `undo` how to take that back."""
        target = self._target
        with target.reporting_failure():
            kind = target.kind()
            if kind == self.draft.kind():
                self.draft.take_permissions_of(target)
            if kind == self.draft.kind() == "file" and target.is_posix:
                self.draft.move_to(target)  # One step, so there is nothing to take back.
                return
            # Each way back is recorded before its step, so that Ctrl-C cannot fall between them.
            if kind is not None and target.is_local:
                self._displaced = target.inode()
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
        # A failure here must not hide the outcome of the write.
        with suppress(OutputError), self._target.reporting_failure():
            if is_published or not self._holds_earlier_output():
                self._folder.remove()

    def _holds_earlier_output(self) -> bool:
        return bool(self._earlier.kind()) or self._is_swapped()

    def _is_swapped(self) -> bool:
        return self._displaced is not None and self.draft.inode() == self._displaced

    def _swap_back(self) -> None:
        if self._is_swapped():
            self.draft.swap_with(self._target)

    def _withdraw(self) -> None:
        # If the draft never moved, whatever is at the target was put there by someone else.
        if not (self._target.is_posix and self.draft.kind()):
            self._target.remove()

    def _restore(self) -> None:
        if self._target.kind() is None:
            self._earlier.move_to(self._target)


class _ObjectStage(Stage):
    """A stage on an object store, which has no rename but replaces each object atomically."""

    _is_backup_needed = False

    def publish(self, undo: ExitStack) -> None:
        with self._target.reporting_failure():
            old, new = self._target.objects(), self.draft.objects()
            if {*old, *new} != {""}:  # One object over another needs no way back.
                _commit(self._target, self._earlier, old, stale=[])
                undo.callback(self._roll_back, old, new)
                self._is_backup_needed = True
            _commit(self.draft, self._target, new, stale=old)

    def _holds_earlier_output(self) -> bool:
        return self._is_backup_needed and bool(self._earlier.objects())

    def _roll_back(self, old: list[str], new: list[str]) -> None:
        with self._target.reporting_failure():
            _commit(self._earlier, self._target, old, stale=new)
        self._is_backup_needed = False


def _commit(source: Place, target: Place, keys: list[str], stale: list[str]) -> None:
    """Copy objects, and only then delete the `stale` ones. `_SUCCESS` goes first and comes last."""

    def copy(key: str) -> None:
        source.files.cp_file(source.path + key, target.path + key)

    def delete(key: str) -> None:
        with suppress(FileNotFoundError):
            target.files.rm_file(target.path + key)

    markers = [key for key in keys if key in (_SUCCESS, _MANIFEST)]
    if _SUCCESS in stale:
        delete(_SUCCESS)
    target.for_each(copy, [key for key in keys if key not in markers])
    target.for_each(delete, sorted({*stale} - {*keys}))
    target.for_each(copy, markers)


@contextmanager
def staged(targets: Sequence[Place]) -> Iterator[list[Stage]]:
    """A stage for each target. If the block ends well all drafts are published, or else none."""
    stages = [(_ObjectStage if target.is_object_store else Stage)(target) for target in targets]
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
