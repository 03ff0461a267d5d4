"""`update` and `outdated`."""

import typer

from skillvouch.actions.install.installer import Candidate
from skillvouch.actions.outdated import find_outdated
from skillvouch.actions.update import update_skills
from skillvouch.base.printable import visible
from skillvouch.cli import pager
from skillvouch.cli.common import Format, FormatOption, JudgeOption, UnitsArgument, YesOption, answer, flag
from skillvouch.cli.install import ReasonOption, RefOption, WaiveOption, consent_from, finish
from skillvouch.cli.output import emit
from skillvouch.cli.session import current_project, second_opinion
from skillvouch.cli.signing import SignOption, signing_step
from skillvouch.report.style import paint
from skillvouch.report.views.updates import outdated_view, render_update

app = typer.Typer()


@app.command()
def update(
    units: UnitsArgument = None,
    dry_run: bool = flag("--dry-run", "Only say what each update means. Nothing is asked or written."),
    diff: bool = flag("--diff", "With --dry-run: also show the text."),
    ref: RefOption = "",
    force: bool = flag("--force", "Replace local edits, after backing them up."),
    waive: WaiveOption = None,
    reason: ReasonOption = "",
    judge: JudgeOption = False,
    sign: SignOption = None,
    yes: YesOption = False,
    no_pager: bool = flag("--no-pager", "Print a long diff as it is."),
    format: FormatOption = Format.text,
) -> None:
    """Show what changed at each added skill's origin, then apply it. A blocked update is not applied."""
    project, diffs = current_project(), diff or not dry_run

    def show(candidate: Candidate) -> None:
        text = render_update(project, candidate, diffs=diffs)
        if format is Format.json:
            if not (yes or dry_run):
                emit(text, error=True)
        elif pager.show(text, pager=diffs and not (yes or no_pager)):
            # The pager takes its text off the screen, and the question must not stand there alone.
            emit(render_update(project, candidate, diffs=False))

    consent = consent_from(project, format, yes, waive, reason)._replace(show=show, dry_run=dry_run)
    signed = signing_step(project, sign, yes, format)
    done = update_skills(project, consent, units or (), ref, force, second_opinion(judge))
    # The gate lets a model preview unasked, so a preview signs nothing, whatever changes the lock meanwhile.
    finish(project, done if dry_run else signed(done), format)


@app.command()
def outdated(units: UnitsArgument = None, ref: RefOption = "", format: FormatOption = Format.text) -> None:
    """List the added skills that their origins have changed or removed. Nothing is written."""
    project = current_project()
    found = find_outdated(project, units or (), ref)
    for path, error in found.errors.items():
        message = f"{path} was not checked: {error.message} {error.remedy}"
        emit(f"{paint('error:', 'red')} {visible(message)}", error=True)
    answer(format, outdated_view(project, found, units or (), ref), not found.errors, failure=2)
