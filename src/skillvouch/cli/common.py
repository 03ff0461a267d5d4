"""What the commands share: options, the project, output and questions."""

import os
import sys
import time
from collections.abc import Iterable, Iterator, Mapping
from enum import StrEnum
from importlib import import_module
from typing import Annotated, NoReturn

import typer

from skillvouch.discovery.units import Unit
from skillvouch.errors import SkillvouchError
from skillvouch.files import write_atomic
from skillvouch.judge import Judge
from skillvouch.lock.lockfile import Lock
from skillvouch.project import Project, open_project
from skillvouch.report import json
from skillvouch.report.model import Report
from skillvouch.report.style import unpainted, wants_colour
from skillvouch.selection import Selector
from skillvouch.survey import survey, with_nested
from skillvouch.trust import Verdict

_SECONDS_BEFORE_PROGRESS = 0.7
_user_scope = False


class Format(StrEnum):
    text = "text"
    json = "json"


class ReportFormat(StrEnum):
    """Each is a module in `report/` with a `render`."""

    text = "text"
    json = "json"
    jsonl = "jsonl"
    sarif = "sarif"
    github = "github"
    markdown = "markdown"
    html = "html"


FormatOption = Annotated[Format, typer.Option("--format", help="How to print the result.")]
ReportFormatOption = Annotated[ReportFormat, typer.Option("--format", help="How to print the result.")]
OutputOption = Annotated[
    str | None,
    typer.Option("--output", "-o", metavar="FILE", help="Write the report here, and a summary to stderr."),
]
UnitsArgument = Annotated[
    list[str] | None,
    typer.Argument(metavar="[UNIT]...", help="A path, a file inside a unit, or a name. Default: every unit."),
]
UnitArgument = Annotated[str, typer.Argument(metavar="UNIT", help="A path, a file inside a unit, or a name.")]
NoCacheOption = Annotated[
    bool, typer.Option("--no-cache", help="Scan every unit afresh, and keep no result.")
]
JobsOption = Annotated[
    int | None, typer.Option("--jobs", "-j", min=1, help="Processes to use. Default: every core.")
]
YesOption = Annotated[bool, typer.Option("--yes", "-y", help="Do not ask.")]


def use_user_scope(user: bool) -> None:
    global _user_scope
    _user_scope = user


def current_project() -> Project:
    return open_project(".", user=_user_scope)


def chosen_units(
    project: Project, lock: Lock, queries: Iterable[str] | None, *, as_locked: bool = True
) -> tuple[list[Unit], list[str]]:
    """The units that were named, or all, with their nested skills; and a warning if any are excluded."""
    units = project.units(lock, as_locked=as_locked)
    if queries:
        units = with_nested(Selector(project, units).many(queries), units)
    return without_excluded(project, units)


def without_excluded(project: Project, units: list[Unit]) -> tuple[list[Unit], list[str]]:
    kept = [unit for unit in units if not project.excludes(unit)]
    excluded = len(units) - len(kept)
    return kept, [f"Not checked: {excluded} excluded by skillvouch.toml."] if excluded else []


def stream_verdicts(judge: Judge, units: list[Unit], jobs: int | None = None) -> Iterator[Verdict]:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return survey(judge, units, jobs=jobs or cores)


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


def emit(text: str | bytes, *, error: bool = False) -> None:
    """Print text as a line, or bytes as they are. A closed pipe does not change the exit code."""
    stream = sys.stderr if error else sys.stdout
    try:
        if isinstance(text, bytes):
            stream.buffer.write(text)
        else:
            stream.write((text if wants_colour(error=error) else unpainted(text)) + "\n")
        stream.flush()
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def finish(report: Report, format: str = "text", output: str | None = None) -> NoReturn:
    """Print the report and exit with its code."""
    text = import_module(f"skillvouch.report.{format}").render(report)
    data = (unpainted(text) + "\n" if text else "").encode("utf-8", "backslashreplace")
    if output:
        _write_output(output, data)
        emit(f"{report.summary} Wrote {output}.", error=True)
    else:
        emit(text if format == "text" else data)
    raise typer.Exit(0 if report.ok else 1)


def answer(ok: bool, format: Format, text: str, fields: Mapping[str, object]) -> NoReturn:
    """Like `finish`, for a command whose result is not a list of verdicts."""
    emit(text if format is Format.text else json.document(ok, fields))
    raise typer.Exit(0 if ok else 1)


def _write_output(path: str, data: bytes) -> None:
    try:
        if os.path.exists(path) and not os.path.isfile(path):
            with open(path, "wb") as device:
                device.write(data)
        else:
            write_atomic(os.path.abspath(path), data)
    except OSError as error:
        raise SkillvouchError(
            f"{path} cannot be written: {error.strerror}.", "Give --output another file."
        ) from None


def confirm(question: str) -> bool:
    try:
        return typer.confirm(question, err=True)
    except typer.Abort:
        raise SkillvouchError(
            "No answer was given, so nothing was changed.", "Pass --yes to go ahead."
        ) from None
