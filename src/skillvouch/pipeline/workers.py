"""Judging units on every core. A worker that dies refuses its unit, not the run."""

import gc
import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import suppress

from skillvouch.pipeline.judge import Judge
from skillvouch.trust.verdict import Results
from skillvouch.units.model import Unit

Task = list[Unit]

_UNITS_PER_TASK = 4
_LARGE_BYTES = 200_000
_HUGE_BYTES = 4_000_000
_BYTES_PER_NAME = 1_000
_SECONDS_BETWEEN_CHECKS = 1
_judge: Judge


def judge_in_parallel(
    judge: Judge, units: list[Unit], jobs: int, *, scanning: bool = True
) -> Iterator[Results]:
    """Results in the order of `units`. `scanning` is false where the cache is expected to have them."""
    finished: dict[Unit, Results] = {}
    coming = _run(judge, _tasks(units, by_size=scanning), jobs)
    for unit in units:
        while unit not in finished:
            results = next(coming)
            finished[results.unit] = results
        yield finished.pop(unit)


def _tasks(units: list[Unit], by_size: bool) -> list[Task]:
    """In a scan, large units go first and alone.

    No worker then starts on one as the others finish, and the memory that they took serves the rest.
    """
    sizes = {unit: _rough_size(unit) for unit in units} if by_size else {}
    large = sorted((unit for unit in sizes if sizes[unit] > _LARGE_BYTES), key=lambda unit: -sizes[unit])
    small = [unit for unit in units if sizes.get(unit, 0) <= _LARGE_BYTES]
    batches = (small[start : start + _UNITS_PER_TASK] for start in range(0, len(small), _UNITS_PER_TASK))
    return [*([unit] for unit in large), *batches]


def _rough_size(unit: Unit) -> int:
    size, folders = 0, [unit.location]
    while folders:
        with suppress(OSError), os.scandir(folders.pop()) as entries:
            for entry in entries:
                size += _BYTES_PER_NAME + entry.stat(follow_symlinks=False).st_size
                if size > _HUGE_BYTES:
                    return size
                if entry.is_dir(follow_symlinks=False):
                    folders.append(entry.path)
    return size


def _run(judge: Judge, tasks: list[Task], jobs: int) -> Iterator[Results]:
    done = 0
    while done < len(tasks):
        for results in _until_a_worker_dies(judge, tasks[done:], jobs):
            done += 1
            yield from results
        # One of the units that were under way is the cause. Give each a worker of its own.
        for unit in (unit for task in tasks[done : done + jobs] for unit in task):
            alone = list(_until_a_worker_dies(judge, [[unit]], 1))
            yield alone[0][0] if alone else judge.failure(unit, "the process that checked it died")
        done += jobs


def _until_a_worker_dies(judge: Judge, tasks: list[Task], jobs: int) -> Iterator[list[Results]]:
    context = multiprocessing.get_context("fork" if sys.platform == "linux" else "spawn")
    try:
        pool = ProcessPoolExecutor(jobs, context, initializer=_start, initargs=(judge,))
    except (OSError, NotImplementedError):
        # Some sandboxes have no semaphores.
        yield from (list(map(judge, task)) for task in tasks)
        return
    try:
        yield from pool.map(_judge_all, tasks)
    except BrokenProcessPool:
        return
    finally:
        pool.shutdown(cancel_futures=True)


def _start(judge: Judge) -> None:
    global _judge
    _judge = judge
    # What a worker inherits stays shared with its parent, as long as the collector leaves it alone.
    gc.freeze()
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_exit_with_parent, daemon=True).start()


def _exit_with_parent() -> None:
    """A parent that is killed cannot stop its workers, so each one watches for that itself."""
    parent = multiprocessing.parent_process()
    assert parent
    # On POSIX `is_alive` goes by a pipe that other forked children keep open, so the id is checked too.
    while parent.is_alive() and (sys.platform == "win32" or os.getppid() == parent.pid):
        parent.join(_SECONDS_BETWEEN_CHECKS)
    os._exit(1)


def _judge_all(task: Task) -> list[Results]:
    return list(map(_judge, task))
