"""The time that following a unit's code may take."""

import time
from collections.abc import Iterator
from contextlib import contextmanager


class TooComplex(Exception):
    """The code cannot be followed within the limits."""


class Deadline:
    """The time left for a file, within the time for them all."""

    def __init__(self, seconds: float, in_all: float) -> None:
        self._seconds = seconds
        # CPU time, so that a busy machine does not change a verdict.
        self._end, self._last_end = time.thread_time() + seconds, time.thread_time() + in_all
        self._ticks = 0

    @contextmanager
    def afresh(self) -> Iterator[None]:
        """A full allowance for another file, which is not charged to the one that led to it."""
        left, self._end = self._end - time.thread_time(), time.thread_time() + self._seconds
        yield
        self._end = time.thread_time() + left

    def passed(self) -> bool:
        return time.thread_time() >= min(self._end, self._last_end)

    def check(self) -> None:
        if self.passed():
            raise TooComplex

    def tick(self) -> None:
        """A check that is cheap enough for an inner loop."""
        self._ticks += 1
        if not self._ticks % 64:
            self.check()
