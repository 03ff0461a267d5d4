"""`verify` and `list`."""

from typing import Annotated

import typer

from skillvouch.actions.edit import with_open_drafts
from skillvouch.actions.verify import Checks, list_units
from skillvouch.cli.checks import run_verify
from skillvouch.cli.common import (
    TEXT_REPORT,
    FailOn,
    Format,
    FormatOption,
    JobsOption,
    NoCacheOption,
    OutputOption,
    ReportFormatOption,
    UnitsArgument,
    flag,
)
from skillvouch.cli.output import as_bytes, emit, finish
from skillvouch.cli.session import current_project, run_options
from skillvouch.report.views import listing

app = typer.Typer()


@app.command()
def verify(
    units: UnitsArgument = None,
    integrity: bool = flag("--integrity", "Exit 1 if the disk differs from the lock."),
    strict: bool = flag("--strict", "The CI gate: exit 1 if a unit is refused, or there is none."),
    fail_on: Annotated[
        FailOn | None,
        typer.Option(help="Implies --strict. `warn` also exits 1 on a warning; with --base, on a new one."),
    ] = None,
    fix: bool = flag("--fix", "Restore the locked bytes, after backing up."),
    dry_run: bool = flag("--dry-run", "With --fix: only say what would change."),
    fetch: bool = flag("--fetch", "With --fix: also look in each skill's origin."),
    base: Annotated[
        str | None,
        typer.Option(
            metavar="REF", help="Judge with REF's waivers and settings, and explain lock changes since."
        ),
    ] = None,
    format: ReportFormatOption = TEXT_REPORT,
    output: OutputOption = None,
    no_cache: NoCacheOption = False,
    jobs: JobsOption = None,
) -> None:
    """Check units against the lock and the scan. Without a flag it only warns."""
    checks = Checks(
        integrity, strict or bool(fail_on), fix, dry_run, fetch, base, fail_on_warnings=fail_on is FailOn.warn
    )
    run_verify(units or [], checks, run_options(no_cache, jobs), format, output)


@app.command("list")
def list_command(
    format: FormatOption = Format.text, no_cache: NoCacheOption = False, jobs: JobsOption = None
) -> None:
    """Show every unit with its status and its trifecta legs."""
    report = with_open_drafts(list_units(current_project(), run_options(no_cache, jobs)))
    if format is not Format.text:
        finish(report, format)
    emit(as_bytes(listing.render(report)))
