"""`edit` and `runtime`."""

from typing import Annotated

import typer

from skillvouch.actions.edit import drafts_of, open_drafts, stop_drafts
from skillvouch.actions.runtime import leave_out
from skillvouch.cli.common import Format, FormatOption, UnitArgument, answer, flag
from skillvouch.cli.session import current_project
from skillvouch.report.views import drafts

app = typer.Typer()


@app.command()
def edit(
    unit: Annotated[
        str | None,
        typer.Argument(metavar="[UNIT]", help="A name, or a path that need not exist yet. Default: list."),
    ] = None,
    stop: bool = flag("--stop", "End the unit's draft, or every draft, without approving anything."),
    format: FormatOption = Format.text,
) -> None:
    """Let agents on this machine use a unit while you write it. It is still scanned.

    The draft ends when you lock or update the unit, or when git brings someone else's change to it.
    """
    project = current_project()
    if stop:
        answer(format, drafts.stopped_view(stop_drafts(project, unit)))
    if unit is None:
        answer(format, drafts.drafts_view(project, drafts_of(project)))
    answer(format, drafts.opened_view(project, open_drafts(project, unit)))


@app.command()
def runtime(
    unit: UnitArgument,
    paths: Annotated[
        list[str] | None,
        typer.Argument(metavar="[PATH]...", help="Inside the unit. Default: what looks like saved state."),
    ] = None,
    format: FormatOption = Format.text,
) -> None:
    """Leave the files that a skill writes as it runs out of the lock and the scan."""
    project = current_project()
    answer(format, drafts.runtime_view(project, leave_out(project, unit, paths or ())))
