"""What a command takes from the process: the project that `-C` and `--user` choose, and a progress bar."""

import os
import sys
import time
from collections.abc import Iterator

from skillvouch.actions.judging import Opinion, RunOptions
from skillvouch.base.errors import SkillvouchError
from skillvouch.pipeline.project import Project, open_project
from skillvouch.trust.verdict import Verdict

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


def is_user_scope() -> bool:
    return _user_scope


def current_project() -> Project:
    return open_project(".", user=_user_scope)._replace(directory=_directory)


def run_options(no_cache: bool = False, jobs: int | None = None) -> RunOptions:
    return RunOptions(not no_cache, jobs, _with_progress if sys.stderr.isatty() else None)


def second_opinion(asked: bool, no_cache: bool = False) -> Opinion | None:
    if not asked:
        return None
    from skillvouch.actions.opinion.opinion import SecondOpinion

    return SecondOpinion(current_project(), use_cache=not no_cache)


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
