"""`scan`."""

from contextlib import ExitStack
from typing import Annotated

import typer

from skillvouch import advice
from skillvouch.cli.common import (
    JobsOption,
    NoCacheOption,
    OutputOption,
    ReportFormat,
    ReportFormatOption,
    current_project,
    emit,
    finish,
    judged,
    stream_verdicts,
    without_excluded,
)
from skillvouch.discovery.units import Unit
from skillvouch.errors import SkillvouchError
from skillvouch.judge import Judge
from skillvouch.project import Project
from skillvouch.report import jsonl
from skillvouch.report.model import Report
from skillvouch.selection import units_under
from skillvouch.trust import Verdict

app = typer.Typer()


@app.command()
def scan(
    paths: Annotated[
        list[str] | None,
        typer.Argument(metavar="[PATH]...", help="Folders or files, or one git URL. Default: the project."),
    ] = None,
    show_stripped: Annotated[
        bool, typer.Option("--show-stripped", help="Also list the matches that a closed code fence exempted.")
    ] = False,
    ref: Annotated[
        str, typer.Option(help="The branch, tag or commit of a git URL.", show_default=False)
    ] = "",
    format: ReportFormatOption = ReportFormat.text,
    output: OutputOption = None,
    no_cache: NoCacheOption = False,
    jobs: JobsOption = None,
) -> None:
    """Look for attacks in skills. Needs no lock and no git; exits 1 on a block finding."""
    with ExitStack() as scratch:
        project, units = _targets(current_project(), paths or [], ref, scratch)
        kept, warnings = without_excluded(project, units)
        # Whoever names an excluded sample wants it scanned.
        units, warnings = (units, []) if paths and not kept else (kept, warnings)
        judge = Judge(project, None, use_cache=not no_cache)
        if format is ReportFormat.jsonl and not output:
            blocked = False
            for verdict in stream_verdicts(judge, units, jobs):
                emit(jsonl.line(verdict, show_stripped))
                blocked |= _is_blocked(verdict)
            raise typer.Exit(int(blocked))
        verdicts = judged(judge, units, jobs)
        first = next(filter(_is_blocked, verdicts), None)
        report = Report(
            "scan",
            project,
            verdicts,
            ok=first is None,
            headline="Scanned" if verdicts else "No skills, commands, subagents or plugins were found here.",
            warnings=warnings,
            next_step=advice.remedy(project, first) if first else "",
            show_stripped=show_stripped,
        )
        finish(report, format, output)


def _is_blocked(verdict: Verdict) -> bool:
    return "blocked" in verdict.reasons or "unread" in verdict.reasons


def _targets(project: Project, paths: list[str], ref: str, scratch: ExitStack) -> tuple[Project, list[Unit]]:
    if ref or any(":" in path for path in paths):
        from skillvouch.install.source import foreign_project, open_source
        from skillvouch.lock.remote import looks_like_url

        if ref or any(map(looks_like_url, paths)):
            if len(paths) != 1:
                raise SkillvouchError(
                    "A git source is scanned on its own.", "Give one URL and no other path."
                )
            project = foreign_project(scratch.enter_context(open_source(paths[0], ref)).folder, project)
            return project, units_under(project, [project.root])
    return project, units_under(project, paths) if paths else project.units()
