"""`init`, `diff` and `waive`."""

from typing import Annotated

import typer

from skillvouch.actions.diff import diff_units
from skillvouch.actions.init import init_project, plan_init
from skillvouch.actions.waive import waive_findings, waive_warnings
from skillvouch.base.errors import SkillvouchError
from skillvouch.cli import pager
from skillvouch.cli.common import Format, FormatOption, UnitsArgument, answer, flag
from skillvouch.cli.lock import ask_to_approve
from skillvouch.cli.output import finish
from skillvouch.cli.session import current_project, run_options
from skillvouch.report.views.changes import diff_view
from skillvouch.report.views.notices import waived_warnings_view, waiver_view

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
    no_pager: bool = flag("--no-pager", "Print a long diff as it is."),
    format: FormatOption = Format.text,
) -> None:
    """Show what changed since the lock: first what it means, then the text."""
    view = diff_view(diff_units(current_project(), units or (), run_options()), diffs=not summary)
    if format is Format.json:
        answer(format, view)
    pager.show(view[0], pager=not no_pager)


@app.command()
def waive(
    reason: Annotated[str, typer.Option(metavar="TEXT", help="Why this is a false alarm.")],
    unit: Annotated[str, typer.Argument(metavar="[UNIT]", help="A path, a file in a unit, or a name.")] = "",
    rule: Annotated[
        str, typer.Argument(metavar="[RULE]", help="The rule's id, as the report shows it.")
    ] = "",
    all_warnings: bool = flag("--all-warnings", "In place of RULE: every warning of UNIT, or of all."),
    expires: Annotated[str, typer.Option(metavar="DATE", help="The last day it counts, as YYYY-MM-DD.")] = "",
    format: FormatOption = Format.text,
) -> None:
    """Accept a unit's current findings of one rule. A new or reworded match is not covered."""
    if all_warnings == bool(rule):
        raise SkillvouchError(
            "`waive` takes either a unit and a rule, or --all-warnings.",
            "Name both, as in `skillvouch waive UNIT RULE --reason TEXT`, or give the flag without a rule.",
        )
    project = current_project()
    if all_warnings:
        done = waive_warnings(project, unit, reason, expires, run_options())
        answer(format, waived_warnings_view(project, done))
    answer(format, waiver_view(project, waive_findings(project, unit, rule, reason, expires)))
