"""`update`."""

import typer

from skillvouch.actions.update import update_skills
from skillvouch.cli.common import Format, FormatOption, JudgeOption, UnitsArgument, YesOption, flag
from skillvouch.cli.install import ReasonOption, RefOption, WaiveOption, consent_from, finish
from skillvouch.cli.session import current_project, second_opinion

app = typer.Typer()


@app.command()
def update(
    units: UnitsArgument = None,
    ref: RefOption = "",
    force: bool = flag("--force", "Replace local edits, after backing them up."),
    waive: WaiveOption = None,
    reason: ReasonOption = "",
    judge: JudgeOption = False,
    yes: YesOption = False,
    format: FormatOption = Format.text,
) -> None:
    """Show what changed at each added skill's origin, then apply it. A blocked update is not applied."""
    project = current_project()
    consent = consent_from(project, format, yes, waive, reason)
    finish(project, update_skills(project, consent, units or (), ref, force, second_opinion(judge)), format)
