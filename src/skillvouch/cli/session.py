"""The project and the units that a command works on, and judging them while a person waits."""

import os
import sys
import time
from collections.abc import Iterable, Iterator

from skillvouch.base.errors import SkillvouchError
from skillvouch.lock.lockfile import Lock
from skillvouch.pipeline.batch import judge_all, with_nested
from skillvouch.pipeline.judge import Judge
from skillvouch.pipeline.project import Project, open_project
from skillvouch.pipeline.selection import Selector
from skillvouch.trust.verdict import Verdict
from skillvouch.units.model import Unit

_SECONDS_BEFORE_PROGRESS = 0.7
_user_scope = False
_directory = ""


def start_in(directory: str | None, *, user: bool) -> None:
    """Apply `-C` and `--user`."""
    global _user_scope, _directory
    _user_scope, _directory = user, directory or ""
    try:
        os.chdir(directory or os.getcwd())
    except OSError as error:
        message = f"{directory or 'The working directory'} cannot be entered: {error.strerror}."
        raise SkillvouchError(message, "Give -C a folder that exists.") from None


def current_project() -> Project:
    return open_project(".", user=_user_scope)._replace(directory=_directory)


def chosen_units(
    project: Project, lock: Lock, queries: Iterable[str] | None, *, as_locked: bool = True
) -> tuple[list[Unit], list[str]]:
    """The units that were named, or all, with their nested skills; and a warning if any are excluded."""
    units = project.units(lock, as_locked=as_locked, also=queries or ())
    if queries:
        units = with_nested(Selector(project, units).many(queries), units)
    return without_excluded(project, units)


def without_excluded(project: Project, units: list[Unit]) -> tuple[list[Unit], list[str]]:
    kept = [unit for unit in units if not project.excludes(unit)]
    excluded = len(units) - len(kept)
    return kept, [f"Not checked: {excluded} excluded by skillvouch.toml."] if excluded else []


def submodule_advice(project: Project, lock: Lock, verdicts: Iterable[Verdict]) -> str:
    """What to do first, if locked files are missing because a submodule is not checked out."""
    units = [v.unit for v in verdicts if any(mismatch.state == "missing" for mismatch in v.integrity)]
    if not units:
        return ""
    from skillvouch.lock.submodules import absent_submodules

    absent = absent_submodules(project.root, units, lock)
    return " ".join(submodule.advice for submodule, inside in absent.items() if inside)


def stream_verdicts(judge: Judge, units: list[Unit], jobs: int | None = None) -> Iterator[Verdict]:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return judge_all(judge, units, jobs=jobs or cores)


def judged(judge: Judge, units: list[Unit], jobs: int | None = None) -> list[Verdict]:
    """Verdicts in path order, with a progress bar when a person is kept waiting."""
    verdicts = stream_verdicts(judge, units, jobs)
    if sys.stderr.isatty():
        verdicts = _with_progress(verdicts, len(units))
    return sorted(verdicts, key=lambda verdict: verdict.path)


def _with_progress(verdicts: Iterator[Verdict], total: int) -> Iterator[Verdict]:
    started, done = time.monotonic(), 0
    while time.monotonic() - started < _SECONDS_BEFORE_PROGRESS:
        if (verdict := next(verdicts, None)) is None:
            return
        done += 1
        yield verdict
    from rich.console import Console
    from rich.progress import Progress

    # Refreshed from here rather than by a thread, since workers are forked meanwhile.
    with Progress(
        console=Console(stderr=True), transient=True, auto_refresh=False, redirect_stdout=False
    ) as progress:
        task, shown = progress.add_task("Checking", total=total, completed=done), 0.0
        for verdict in verdicts:
            progress.advance(task)
            if time.monotonic() - shown > 0.1:
                progress.refresh()
                shown = time.monotonic()
            yield verdict
