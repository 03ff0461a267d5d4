"""`lock`."""

import sys
from typing import Annotated

import typer

from skillvouch.actions.approve import ApprovalPlan, approve, plan_approval
from skillvouch.actions.merge import merge_lock, merge_report
from skillvouch.actions.sign.signing import plan_signing
from skillvouch.base.printable import plural
from skillvouch.cli.common import (
    Format,
    FormatOption,
    JobsOption,
    NoCacheOption,
    UnitsArgument,
    YesOption,
    confirm,
    flag,
)
from skillvouch.cli.output import emit, finish
from skillvouch.cli.session import current_project, run_options
from skillvouch.cli.signing import SignOption, agrees_to_sign, key_from
from skillvouch.report.views.changes import render_approval, with_new_text

app = typer.Typer()


@app.command()
def lock(
    units: UnitsArgument = None,
    prune: bool = flag("--prune", "Drop the entries of units that are gone."),
    local: Annotated[
        bool | None,
        typer.Option(
            "--local/--shared", help="Keep the units in your own lock, or move them to the project's."
        ),
    ] = None,
    sign: SignOption = None,
    yes: YesOption = False,
    format: FormatOption = Format.text,
    no_cache: NoCacheOption = False,
    jobs: JobsOption = None,
) -> None:
    """Approve the current bytes of units. A refused unit is left out, and exits 1.

    After a git conflict in the lock, it merges the two sides, and approves only the units that you name.
    """
    project, options = current_project(), run_options(no_cache, jobs)
    key = key_from(sign, project)
    if (sides := merge_lock(project)) and not units:
        note = ["Nothing was signed in a run that merges. Run the command again."] if key else []
        finish(merge_report(project, sides, options)._replace(warnings=note), format)
    plan = plan_approval(project, units or (), local, options)
    signing = key and plan_signing(project, key, plan.entries())
    if signing and not agrees_to_sign(signing, plan.judge.lock or {}, yes=yes, format=format):
        emit("Nothing was locked or signed.", error=True)
        raise typer.Exit(1)
    was_asked = not yes and (sys.stdin.isatty() if signing else ask_to_approve(plan))
    new_text = plan.new_text(also_changed=not was_asked) if format is Format.text else []
    finish(with_new_text(approve(plan, prune=prune, signing=signing), new_text), format)


def ask_to_approve(plan: ApprovalPlan) -> bool:
    """Show a person at a terminal what has changed since it was approved, and exit unless they agree.

    False if there was nobody to ask, or nothing to ask about.
    """
    if not (sys.stdin.isatty() and sys.stdout.isatty() and (changes := plan.changes())):
        return False
    project = plan.judge.project
    emit(render_approval(project, changes), error=True)
    if not confirm(f"Approve the changes to {plural(len(changes), 'unit')}?"):
        emit(f"Nothing was locked. `{project.command('diff')}` shows the changes in full.", error=True)
        raise typer.Exit(1)
    return True
