"""Writes one file from this process, or folders of parts from wherever the blocks are."""

import uuid
from collections.abc import Callable, Mapping
from typing import BinaryIO, TypeVar

import polars as pl

from orework.engine import Blocks
from orework.engine.run import Run
from orework.errors import OutputError
from orework.io.write.graphml import GraphTables
from orework.io.write.guards import Target, check_file, check_job_folders
from orework.io.write.place import Place
from orework.io.write.staging import Stage, staged
from orework.io.write.text import write_lines

Block = TypeVar("Block")
Receipt = TypeVar("Receipt")


def write_file(content: pl.DataFrame | GraphTables, target: Target) -> None:
    """Write a table or a graph as one file."""
    _write_whole(content, target.format.write, target.place)


def write_text(text: str, place: Place) -> None:
    """Write text as one file, at a place that `check_file` gave."""
    _write_whole(text.encode(), lambda content, file: file.write(content), place)


def write_parts(tables: Blocks[pl.DataFrame], target: Target) -> None:
    """Write a table as a folder, with one part for each block."""
    with staged([target.place]) as [stage]:
        draft_parts(tables, target.format.write, stage, "part-{:05}" + target.format.ending)
        _mark_success(stage)


def write_job_folders(lines: Mapping[str, Blocks[pl.Series]], run: Run, *, overwrite: bool) -> None:
    """Write folders of text as a Hadoop job does. Either all of them appear, or none.

    Args:
        lines: For each folder's path or URL, its lines. Each block becomes one `part-r-` file.
        run: The run that made them.
        overwrite: Whether the folders of an earlier job may be replaced.
    """
    with (
        run.summary.phase("write"),
        staged(check_job_folders(lines, run.inputs, overwrite)) as stages,
    ):
        for blocks, stage in zip(lines.values(), stages, strict=True):
            draft_parts(blocks, write_lines, stage, "part-r-{:05}")
            _mark_success(stage)


def check_lines(path: str, run: Run, *, overwrite: bool) -> Place:
    """Raise an `OutputError` unless `write_all_lines` may write to `path`."""
    if run.engine.distributed:
        return check_job_folders([path], run.inputs, overwrite)[0]
    return check_file(path, run.inputs)


def write_all_lines(lines: Blocks[pl.Series], path: str, run: Run, *, overwrite: bool) -> None:
    """Write lines of text as one file, or from Spark as a job's folder."""
    if run.engine.distributed:
        write_job_folders({path: lines}, run, overwrite=overwrite)
        return
    with run.summary.phase("write"):
        _write_whole(pl.concat(lines.collect()), write_lines, check_file(path, run.inputs))


def _write_whole(content: Block, write: Callable[[Block, BinaryIO], object], place: Place) -> None:
    with place.reporting_failure(), staged([place]) as [stage], stage.draft.create() as file:
        write(content, file)


def draft_parts(
    blocks: Blocks[Block], write: Callable[[Block, BinaryIO], Receipt], stage: Stage, part_name: str
) -> dict[str, Receipt]:
    """Add a file for each block to a draft folder. Returns what `write` did for each file name."""
    # A task may run twice, or die half-way. So each attempt writes a file of its own, and only
    # those that the engine reports as done are moved into the draft.
    scratch = stage.scratch

    def attempt(block: Block) -> tuple[str, Receipt]:
        name = uuid.uuid4().hex
        with scratch.reporting_failure():
            if scratch.is_local and scratch.kind() is None:
                raise OutputError(
                    f"The executors cannot reach {scratch.name!r}.\n"
                    "Write to storage that all machines share, such as HDFS."
                )
            with (scratch / name).create() as file:
                return name, write(block, file)

    done = {part_name.format(at): each for at, each in enumerate(blocks.map(attempt).collect())}
    with scratch.reporting_failure():
        stage.draft.make_folder()
        scratch.for_each(
            lambda part: (scratch / done[part][0]).move_to(stage.draft / part), [*done]
        )
    return {part: receipt for part, (_, receipt) in done.items()}


def _mark_success(stage: Stage) -> None:
    with stage.draft.reporting_failure(), (stage.draft / "_SUCCESS").create():
        pass
