"""Limits on the work that scanning one unit may take.

Work is counted in steps, which follow from the text alone, so a limit falls at the same place on every
machine. A step is about a microsecond. Count what would be done without Hyperscan or a cache that outlives
the unit, and never in the order of a set of strings.

A file that is past a limit raises `OverLimit`, which becomes a finding on that file. A unit that is past one
raises `SkillvouchError`: there is then no result that a waiver could cover.
"""

import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

from skillvouch.base import limits
from skillvouch.base.errors import SkillvouchError
from skillvouch.scanner.lazy_regex import lazy_regex

_STEPS_BETWEEN_CHECKS = 2_000
_ASTRAL = lazy_regex("[\U00010000-\U0010ffff]")
_SHRINK = (
    "Split the unit, or take its largest files out. If the skill creates them as it runs, "
    "list them under `runtime` for this unit in skillvouch.toml."
)


class OverLimit(Exception):
    """One file cannot be read to its end. The message completes "This is past a limit: ..."."""


class Budget:
    """One scan's account of steps, memory and nesting. It belongs to the thread that made it."""

    def __init__(self) -> None:
        self._started = time.thread_time()
        self._steps = self._next_check = self._held = self._depth = 0
        self._unit_allowance = limits.UNIT_STEPS
        self._file = ""
        """The file that is being read, or was last."""
        self._charged_from: int | None = None
        # What each file has earned less what it has spent, but for the steps since `_charged_from`.
        self._balances: Counter[str] = Counter()

    def allow_for(self, file: str, characters: int) -> None:
        """More text earns more steps, for its file and for the unit."""
        steps = characters * limits.STEPS_PER_CHARACTER
        self._balances[file] += steps
        self._unit_allowance = min(self._unit_allowance + steps, limits.UNIT_STEPS_AT_MOST)

    @contextmanager
    def charging(self, file: str) -> Iterator[None]:
        """Steps inside count against this file, and not against the one that led to it."""
        outer, depth = None if self._charged_from is None else self._file, self._depth
        self._switch_to(file)
        try:
            yield
        finally:
            self._switch_to(outer)
            self._depth = depth

    def _switch_to(self, file: str | None) -> None:
        if self._charged_from is not None:
            self._balances[self._file] -= self._steps - self._charged_from
        self._file, self._charged_from = (self._file, None) if file is None else (file, self._steps)
        self._next_check = self._steps

    def spend(self, steps: int) -> None:
        self._steps += steps
        if self._steps > self._next_check:
            self._check()

    def spend_on_search(self, characters: int) -> None:
        """For looking through text at the speed of `str.find`."""
        self.spend(1 + (characters >> 11))

    def _check(self) -> None:
        if self._steps > self._unit_allowance:
            raise self._unit_over(f"needs more than its {self._unit_allowance:,} steps of work")
        self.seconds_left()
        self._next_check = min(self._steps + _STEPS_BETWEEN_CHECKS, self._unit_allowance)
        if self._charged_from is not None:
            file_end = self._charged_from + limits.FILE_STEPS + self._balances[self._file]
            self._next_check = min(self._next_check, file_end)
            if self._steps > file_end:
                raise OverLimit("it takes more steps to scan than a file of its size may")

    def descend(self, frames: int, steps: int) -> None:
        """Go one level deeper into code. `frames` is about how much of the call stack that takes."""
        self._depth += frames
        if self._depth > limits.CODE_NESTING_FRAMES:
            raise OverLimit("its code is nested too deeply to be followed")
        self._steps += steps
        if self._steps > self._next_check:
            self._check()

    def ascend(self, frames: int) -> None:
        self._depth -= frames

    def hold(self, size: int) -> None:
        """Count bytes that stay in memory until the scan ends."""
        self._held += size
        if self._held > limits.UNIT_TEXT_BYTES:
            raise self._unit_over(f"holds more than {limits.UNIT_TEXT_BYTES >> 20} MiB of text once decoded")

    def borrow(self, size: int) -> None:
        """Check that this many bytes fit beside those that are held."""
        if self._held + size > limits.UNIT_MEMORY_BYTES:
            raise self._unit_over(
                f"needs more than {limits.UNIT_MEMORY_BYTES >> 20} MiB for its text and code"
            )

    def _unit_over(self, cause: str) -> SkillvouchError:
        return SkillvouchError(f"The scan stopped at {self._file}: the unit {cause}.", _SHRINK)

    def seconds_left(self) -> float:
        """The watchdog, for work that steps do not see, such as a regular expression that backtracks."""
        left = self._started + self._seconds() - time.thread_time()
        if left <= 0:
            raise self.timed_out()
        return left

    def has_time(self) -> bool:
        return time.thread_time() < self._started + self._seconds()

    def _seconds(self) -> float:
        return self._unit_allowance * limits.WATCHDOG_SECONDS_PER_STEP

    def timed_out(self) -> SkillvouchError:
        return SkillvouchError(
            f"The scan stopped at {self._file}: it took more than {self._seconds():.0f} s of processor time.",
            "Take that file out of the unit. If you have pattern files, look for a pattern that backtracks.",
        )

    def out_of_memory(self) -> SkillvouchError:
        return SkillvouchError(
            f"The scan stopped at {self._file}: there was not enough memory.",
            "Give it 1 GB for each job, or run fewer jobs at once.",
        )


def size_in_memory(text: str) -> int:
    """Python stores every character of a text as wide as the widest."""
    if text.isascii():
        return len(text)
    return len(text) * (4 if _ASTRAL.search(text) else 2)
