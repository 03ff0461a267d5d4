"""`init`, `diff` and `waive`."""

from typing import Annotated

import typer

from skillvouch.actions.diff import diff_units
from skillvouch.actions.init import init_project, plan_init
from skillvouch.actions.waive import waive_findings
from skillvouch.cli.common import Format, FormatOption, UnitArgument, UnitsArgument, answer, flag
from skillvouch.cli.lock import ask_to_approve
from skillvouch.cli.output import finish
from skillvouch.cli.session import current_project, run_options
from skillvouch.report.views.changes import diff_view
from skillvouch.report.views.notices import waiver_view

app = typer.Typer()


@app.command()
def init(format: FormatOption = Format.text) -> None:
    """Gate a project: write its lock, .gitattributes and config, and show the CI and hook lines."""
    project = current_project()
    if plan := plan_init(project):
        ask_to_approve(plan)
    finish(init_project(project, plan, run_options()), format)


@app.command()
def diff(
    units: UnitsArgument = None,
    summary: bool = flag("--summary", "Only what the changes mean, without the text."),
    format: FormatOption = Format.text,
) -> None:
    """Show what changed since the lock: first what it means, then the text."""
    answer(format, diff_view(diff_units(current_project(), units or (), run_options()), diffs=not summary))


@app.command()
def waive(
    unit: UnitArgument,
    rule: Annotated[str, typer.Argument(metavar="RULE", help="The rule's id, as the report shows it.")],
    reason: Annotated[str, typer.Option(metavar="TEXT", help="Why this is a false alarm.")],
    expires: Annotated[str, typer.Option(metavar="DATE", help="The last day it counts, as YYYY-MM-DD.")] = "",
    format: FormatOption = Format.text,
) -> None:
    """Accept a unit's current findings of one rule. A new or reworded match is not covered."""
    project = current_project()
    answer(format, waiver_view(project, waive_findings(project, unit, rule, reason, expires)))
