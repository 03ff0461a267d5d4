"""Judging units on every core. A worker that dies refuses its unit, not the run."""

import multiprocessing
import signal
import sys
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool

from skillvouch.discovery.units import Unit
from skillvouch.judge import Judge
from skillvouch.trust import Results

_UNITS_PER_TASK = 4
_judge: Judge


def judge_in_parallel(judge: Judge, units: list[Unit], jobs: int) -> Iterator[Results]:
    """Results in the order of `units`."""
    done = 0
    while done < len(units):
        for results in _until_a_worker_dies(judge, units[done:], jobs):
            done += 1
            yield results
        # One of the units that were under way is the cause. Give each a worker of its own.
        for unit in units[done : done + jobs * _UNITS_PER_TASK]:
            done += 1
            alone = list(_until_a_worker_dies(judge, [unit], 1))
            yield alone[0] if alone else judge.failure(unit, "the process that checked it died")


def _until_a_worker_dies(judge: Judge, units: list[Unit], jobs: int) -> Iterator[Results]:
    context = multiprocessing.get_context("fork" if sys.platform == "linux" else "spawn")
    try:
        pool = ProcessPoolExecutor(jobs, context, initializer=_start, initargs=(judge,))
    except (OSError, NotImplementedError):
        # Some sandboxes have no semaphores.
        yield from map(judge, units)
        return
    try:
        yield from pool.map(_judge_one, units, chunksize=_UNITS_PER_TASK)
    except BrokenProcessPool:
        return
    finally:
        pool.shutdown(cancel_futures=True)


def _start(judge: Judge) -> None:
    global _judge
    _judge = judge
    signal.signal(signal.SIGINT, signal.SIG_IGN)


def _judge_one(unit: Unit) -> Results:
    return _judge(unit)
