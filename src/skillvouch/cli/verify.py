"""`verify` and `list`."""

from typing import Annotated

import typer

from skillvouch.actions.report import Report
from skillvouch.actions.review.clashes import name_clashes
from skillvouch.cli.checks import run_verify
from skillvouch.cli.common import (
    Format,
    FormatOption,
    JobsOption,
    NoCacheOption,
    OutputOption,
    ReportFormat,
    ReportFormatOption,
    UnitsArgument,
)
from skillvouch.cli.output import finish
from skillvouch.cli.session import chosen_units, current_project, judged
from skillvouch.pipeline.judge import Judge

app = typer.Typer()


@app.command()
def verify(
    units: UnitsArgument = None,
    integrity: Annotated[
        bool, typer.Option("--integrity", help="Exit 1 if the disk differs from the lock.")
    ] = False,
    strict: Annotated[
        bool, typer.Option("--strict", help="The CI gate: exit 1 if a unit is refused, or there is none.")
    ] = False,
    fix: Annotated[bool, typer.Option("--fix", help="Restore the locked bytes, after backing up.")] = False,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="With --fix: only say what would change.")
    ] = False,
    fetch: Annotated[
        bool, typer.Option("--fetch", help="With --fix: also look in each skill's origin.")
    ] = False,
    base: Annotated[
        str | None,
        typer.Option(
            metavar="REF", help="Judge with REF's waivers and settings, and explain lock changes since."
        ),
    ] = None,
    format: ReportFormatOption = ReportFormat.text,
    output: OutputOption = None,
    no_cache: NoCacheOption = False,
    jobs: JobsOption = None,
) -> None:
    """Check units against the lock and the scan. Without a flag it only warns."""
    run_verify(
        units or [],
        integrity=integrity,
        strict=strict,
        fix=fix,
        dry_run=dry_run,
        fetch=fetch,
        base=base,
        format=format,
        output=output,
        no_cache=no_cache,
        jobs=jobs,
    )


@app.command("list")
def list_units(
    format: FormatOption = Format.text, no_cache: NoCacheOption = False, jobs: JobsOption = None
) -> None:
    """Show every unit with its status and its trifecta legs."""
    project = current_project()
    lock = project.lock()
    units, warnings = chosen_units(project, lock, None)
    verdicts = judged(Judge(project, lock, use_cache=not no_cache), units, jobs)
    warnings += name_clashes(verdicts)
    troubled = any(verdict.status != "ok" for verdict in verdicts)
    next_step = f"`{project.command('verify')}` shows the causes." if troubled else ""
    report = Report("list", project, verdicts, ok=True, warnings=warnings, next_step=next_step)
    finish(report, "listing" if format is Format.text else format)
