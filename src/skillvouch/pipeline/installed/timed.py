"""Judges for the hook, which has to answer before its watchdog ends it."""

import time
from collections.abc import Callable
from functools import cache

from skillvouch.lock.lockfile import Lock
from skillvouch.pipeline.judge import Judge
from skillvouch.pipeline.project import Project
from skillvouch.trust.verdict import Content, Results
from skillvouch.units.known_folders import KnownFolders
from skillvouch.units.model import Snapshot, Unit


class OutOfTime(BaseException):
    """A scan did not end in time. It is no `Exception`, which a judge would take for a fault of the unit."""

    def __init__(self, unit: Unit, project: Project) -> None:
        self.unit, self.project = unit, project


class TimedJudge(Judge):
    """Gives up on a scan at `deadline`, a time of the monotonic clock. With None it waits."""

    def __init__(self, project: Project, lock: Lock | None, deadline: float | None) -> None:
        super().__init__(project, lock)
        self.deadline, self.policy = deadline, project.policy()
        self.known_folders = KnownFolders(project.root, lock or ())

    def results(self, snapshot: Snapshot) -> Results:
        try:
            return super().results(snapshot)
        except OutOfTime:
            # The slow file may be one that the unit refers to, which no command can name.
            raise OutOfTime(snapshot.unit, self.project) from None

    def scan(self, snapshot: Snapshot, digest: str) -> Content:
        scan = super().scan
        if self.deadline is None:
            return scan(snapshot, digest)
        content = _within(self.deadline - time.monotonic(), lambda: scan(snapshot, digest))
        if content is None:
            raise OutOfTime(snapshot.unit, self.project)
        return content


class ListingJudge(TimedJudge):
    """Takes a unit's scan from the cache, and failing that scans only what the agent lists of it.

    A verdict on a unit in `unscanned` can stop a prompt, but must never let the unit load.
    """

    def __init__(self, project: Project, lock: Lock | None, deadline: float | None) -> None:
        super().__init__(project, lock, deadline)
        self.listed_files: dict[str, str] = {}
        """By a unit's location, the file that is listed where that is not its entry file."""
        self.unscanned: set[str] = set()
        self._skipped_references: set[str] = set()

    def results(self, snapshot: Snapshot) -> Results:
        self.unscanned.discard(snapshot.unit.location)
        results = super().results(snapshot)
        if any(reference.file.digest in self._skipped_references for reference in snapshot.references):
            self.unscanned.add(snapshot.unit.location)
        return results

    def scan(self, snapshot: Snapshot, digest: str) -> Content:
        location = snapshot.unit.location
        if not location:
            # A file that a unit refers to. No agent lists it.
            self._skipped_references.update(file.digest for file in snapshot.files.values())
            return Content()
        self.unscanned.add(location)
        entry = None if snapshot.unit.traits.is_bundle else snapshot.entry
        return self.listing(snapshot, self.listed_files.get(location) or entry or "")

    def listing(self, snapshot: Snapshot, name: str) -> Content:
        files = {name: snapshot.files[name]} if name in snapshot.files else {}
        alone = Snapshot(snapshot.unit, files, {}, snapshot.problems, snapshot.complete, snapshot.left_out)
        digest = f"listing of {alone.digest}"
        if cached := self.cached(alone, digest):
            return cached
        from skillvouch.pipeline.installed.listing import listed_head

        # Each keeps the whole file's digest, which waivers are tied to.
        heads = {name: file._replace(data=listed_head(file.data)) for name, file in files.items()}
        return super().scan(alone if alone.unit.is_toml else alone._replace(files=heads), digest)


def _within(seconds: float, work: Callable[[], Content]) -> Content | None:
    """The result of `work`, or None if it takes longer. It is then left to end with the process."""
    if seconds <= 0:
        return None
    from queue import Empty, SimpleQueue

    outcomes: SimpleQueue[Content | BaseException] = SimpleQueue()

    def run() -> None:
        try:
            outcomes.put(work())
        except BaseException as error:
            outcomes.put(error)

    _scanning_thread()(run)
    try:
        outcome = outcomes.get(timeout=seconds)
    except Empty:
        _scanning_thread.cache_clear()
        return None
    if isinstance(outcome, BaseException):
        raise outcome
    return outcome


@cache
def _scanning_thread() -> Callable[[Callable[[], None]], None]:
    """Hands jobs to one thread, since starting one takes a good part of the time to scan a description."""
    from queue import SimpleQueue
    from threading import Thread

    jobs: SimpleQueue[Callable[[], None]] = SimpleQueue()

    def serve() -> None:
        while True:
            jobs.get()()

    Thread(target=serve, daemon=True).start()
    return jobs.put
