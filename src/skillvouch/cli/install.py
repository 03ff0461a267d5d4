"""`add` and `remove`, and the options that `update` shares with `add`."""

from typing import Annotated, NoReturn

import typer

from skillvouch.actions.add import add_skills
from skillvouch.actions.install.installer import Candidate, Consent, Installation
from skillvouch.actions.remove import remove_units
from skillvouch.base.printable import visible
from skillvouch.cli.common import (
    Format,
    FormatOption,
    JudgeOption,
    YesOption,
    answer,
    confirm,
    flag,
)
from skillvouch.cli.output import emit
from skillvouch.cli.session import current_project, second_opinion
from skillvouch.cli.signing import SignOption, signing_step
from skillvouch.pipeline.project import Project
from skillvouch.report.style import paint
from skillvouch.report.views import install as views

app = typer.Typer()

RefOption = Annotated[str, typer.Option("--ref", metavar="REF", help="A branch, tag or commit.")]
WaiveOption = Annotated[
    list[str] | None, typer.Option("--waive", metavar="RULE", help="Waive a rule's findings; needs --reason.")
]
ReasonOption = Annotated[str, typer.Option("--reason", metavar="TEXT", help="Why they are a false alarm.")]


@app.command()
def add(
    source: Annotated[
        str, typer.Argument(metavar="SOURCE", help="`owner/repo`, a URL of any kind, a folder or an archive.")
    ],
    skill: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Which skill, if there are several.")
    ] = None,
    every: bool = flag("--all", "Take every skill in the source."),
    ref: RefOption = "",
    to: Annotated[str | None, typer.Option(metavar="DIR", help="The folder of skills to install in.")] = None,
    as_name: Annotated[str, typer.Option("--as", metavar="NAME", help="Install under this name.")] = "",
    waive: WaiveOption = None,
    reason: ReasonOption = "",
    judge: JudgeOption = False,
    sign: SignOption = None,
    yes: YesOption = False,
    format: FormatOption = Format.text,
) -> None:
    """Scan a skill, show what it holds, then install and lock it. Nothing from the source is run."""
    project = current_project()
    consent = consent_from(project, format, yes, waive, reason)
    signed = signing_step(project, sign, yes, format)
    done = add_skills(project, consent, source, skill or (), ref, to, every, second_opinion(judge), as_name)
    finish(project, signed(done), format)


@app.command()
def remove(
    units: Annotated[list[str], typer.Argument(metavar="UNIT...", help="A path or a name.")],
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Has no effect: `remove` never asks.")] = False,
    format: FormatOption = Format.text,
) -> None:
    """Take units out of the project and the lock. They are kept in a backup."""
    answer(format, views.removal_view(*remove_units(current_project(), units)))


def consent_from(
    project: Project, format: Format, yes: bool, waive: list[str] | None, reason: str
) -> Consent:
    def show(candidate: Candidate) -> None:
        if format is Format.text or not yes:
            emit(views.render_candidate(project, candidate), error=format is Format.json)

    return Consent(None if yes else lambda each: confirm(views.question(each)), show, waive or (), reason)


def finish(project: Project, done: Installation, format: Format) -> NoReturn:
    errors = [each.message for each in done.outcomes if each.outcome == "error"]
    for message in errors:
        emit(f"{paint('error:', 'red')} {visible(message)}", error=True)
    answer(format, views.installation_view(project, done), done.ok, failure=2 if errors else 1)
