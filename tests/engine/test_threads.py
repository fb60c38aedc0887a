import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import orework as ow
from orework.engine.threads import Threads, slices_by_cost
from orework.progress import stop_if_cancelled


def test_tasks_run_side_by_side_and_come_back_in_order():
    meeting = threading.Barrier(3, timeout=10)
    assert Threads(3).map(lambda task: (meeting.wait(), task)[1], range(6)) == list(range(6))


@pytest.mark.parametrize("error", [KeyboardInterrupt, ValueError])
@pytest.mark.parametrize("failing", [0, 1])
def test_a_failure_ends_the_other_threads_long_task(error, failing):
    meeting, outlasted = threading.Barrier(2, timeout=10), []

    def work(task):
        meeting.wait()
        if task == failing:
            raise error
        for _ in range(10_000):
            stop_if_cancelled()
            time.sleep(0.001)
        outlasted.append(task)

    with pytest.raises(error):
        Threads(2).map(work, range(2))
    assert not outlasted


@pytest.mark.parametrize("costs", [[], [0, 0], [5], [9, 1, 1, 1], [1, 1, 1, 9], [1] * 10])
def test_slices_by_cost_cover_everything_once(costs):
    parts = slices_by_cost(np.array(costs, np.int64), 3)
    assert 1 <= len(parts) <= 3
    assert [cost for part in parts for cost in costs[part]] == costs


def test_calls_from_several_threads_do_not_disturb_each_other():
    def count(size):
        return len(ow.frequent_itemsets([list(range(size))] * 2, min_count=2).table)

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(count, range(1, 17))) == [2**size - 1 for size in range(1, 17)]
