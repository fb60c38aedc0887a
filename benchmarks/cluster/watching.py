"""Measures a call on Spark: its stages and tasks, and the memory of its Python processes."""

import threading
import time
import uuid
from contextlib import contextmanager, suppress
from typing import NamedTuple

import psutil

from benchmarks.cluster.case import Cost
from benchmarks.timing import peak_of, reset_peak


class Observed(NamedTuple):
    """What a call returned and took.

    Attributes:
        answer: What it returned.
        seconds: The time on the clock.
        cost: By Spark's own counters.
        task_seconds: For each stage, the time of each task.
        driver_bytes: The peak of this process, beyond what it held before.
        worker_bytes: The highest peak of a Python worker.
    """

    answer: object
    seconds: float
    cost: Cost
    task_seconds: list[list[float]]
    driver_bytes: int
    worker_bytes: int


def observe(spark, call):
    group = uuid.uuid4().hex
    spark.sparkContext.setJobGroup(group, "benchmark")
    with _peaks() as peaks:
        start = time.perf_counter()
        answer = call()
        seconds = time.perf_counter() - start
    return Observed(answer, seconds, *_counters(spark.sparkContext, group), *peaks)


def _counters(context, group):
    context._jsc.sc().listenerBus().waitUntilEmpty()
    tracker, store = context.statusTracker(), context._jsc.sc().statusStore()
    jobs = map(tracker.getJobInfo, tracker.getJobIdsForGroup(group))
    attempts = map(store.lastStageAttempt, sorted({id for job in jobs for id in job.stageIds}))
    stages = [stage for stage in attempts if stage.status().toString() == "COMPLETE"]
    shuffled = sum(stage.shuffleWriteBytes() for stage in stages)
    cost = Cost(len(stages), shuffled, sum(stage.resultSize() for stage in stages))
    return cost, [_task_seconds(store, stage) for stage in stages]


def _task_seconds(store, stage):
    tasks = store.taskList(stage.stageId(), stage.attemptId(), stage.numTasks())
    return [tasks.apply(at).duration().get() / 1000 for at in range(tasks.size())]


@contextmanager
def _peaks():
    driver, done = psutil.Process(), threading.Event()
    held, peaks = driver.memory_info().rss, [0, 0]

    def watch():
        while not done.wait(0.5):
            peaks[1] = max([peaks[1], *map(peak_of, _workers(driver))])

    for pid in [driver.pid, *_workers(driver)]:
        with suppress(OSError):
            reset_peak(pid)
    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        yield peaks
    finally:
        done.set()
        watcher.join()
        peaks[0] = max(peak_of(driver.pid) - held, 0)
        peaks[1] = max([peaks[1], *map(peak_of, _workers(driver))])


def _workers(driver):
    for process in driver.children(recursive=True):
        with suppress(psutil.Error):
            if process.name().startswith("python"):
                yield process.pid
