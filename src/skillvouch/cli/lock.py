"""`lock`."""

import sys
from typing import Annotated

import typer

from skillvouch.actions.approve import Approval, ApprovingJudge, approve, is_change, is_gone
from skillvouch.actions.report import Report
from skillvouch.actions.review.clashes import name_clashes
from skillvouch.base.printable import plural
from skillvouch.cli.common import (
    Format,
    FormatOption,
    JobsOption,
    NoCacheOption,
    UnitsArgument,
    YesOption,
    confirm,
)
from skillvouch.cli.output import emit, finish
from skillvouch.cli.session import chosen_units, current_project, judged
from skillvouch.lock.lockfile import Lock, read_lock
from skillvouch.lock.submodules import absent_submodules
from skillvouch.lock.writer import create_lock
from skillvouch.pipeline import advice
from skillvouch.pipeline.project import Project
from skillvouch.trust.verdict import Verdict

app = typer.Typer()


@app.command()
def lock(
    units: UnitsArgument = None,
    prune: Annotated[bool, typer.Option("--prune", help="Drop the entries of units that are gone.")] = False,
    local: Annotated[
        bool | None,
        typer.Option(
            "--local/--shared", help="Keep the units in your own lock, or move them to the project's."
        ),
    ] = None,
    yes: YesOption = False,
    format: FormatOption = Format.text,
    no_cache: NoCacheOption = False,
    jobs: JobsOption = None,
) -> None:
    """Approve the current bytes of units. A refused unit is left out, and exits 1."""
    project = current_project()
    report = lock_units(
        project, units, prune=prune, local=local, ask=not yes, use_cache=not no_cache, jobs=jobs
    )
    finish(report, format)


def lock_units(
    project: Project,
    queries: list[str] | None,
    *,
    prune: bool = False,
    local: bool | None = None,
    ask: bool = True,
    use_cache: bool = True,
    jobs: int | None = None,
) -> Report:
    old = project.lock()
    units, warnings = chosen_units(project, old, queries, as_locked=False)
    local = None if project.user else local
    if local and not queries:
        shared = read_lock(project.lock_path) or {}
        units = [unit for unit in units if unit.path not in shared]
    for submodule, inside in absent_submodules(project.root, units, old).items():
        # Their files are absent here only, so neither a new entry nor --prune may drop them.
        units = [unit for unit in units if unit not in inside]
        kept = f" Left as locked: {', '.join(unit.path for unit in inside)}." if inside else ""
        warnings.append(submodule.advice + kept)
    judge = ApprovingJudge(project, old, use_cache=use_cache)
    verdicts = judged(judge, units, jobs)
    if ask and sys.stdin.isatty() and sys.stdout.isatty():
        _confirm_changes(judge, old, verdicts)
    approval = approve(project, verdicts, prune=prune, local=local)
    verdicts = [verdict for verdict in verdicts if not is_gone(verdict) or verdict.refused]
    refused = [verdict for verdict in verdicts if verdict.refused]
    if not local:
        create_lock(project.lock_path)
    if not prune:
        prune_command = project.command("lock --prune")
        warnings += [
            f"{path} is locked, but gone. `{prune_command}` drops its entry." for path in approval.gone
        ]
    written = (approval.added or approval.renewed) and not (local or project.user)
    return Report(
        "lock",
        project,
        verdicts,
        ok=not refused,
        headline=_headline(approval, prune),
        warnings=warnings + name_clashes(verdicts) + approval.warnings,
        next_step=advice.remedy(project, refused[0])
        if refused
        else "Commit skillvouch.lock."
        if written
        else "",
        fields={
            "added": approval.added,
            "renewed": approval.renewed,
            "pruned": approval.gone if prune else [],
        },
    )


def _confirm_changes(judge: ApprovingJudge, old: Lock, verdicts: list[Verdict]) -> None:
    changed = [v for v in verdicts if is_change(v, old) and not v.refused and not is_gone(v)]
    if not changed:
        return
    from skillvouch.actions.review.changes import Reviewer
    from skillvouch.report.views.changes import render_changes

    reviewer = Reviewer(judge)
    emit(render_changes([reviewer.since_lock(verdict) for verdict in changed], diffs=False), error=True)
    if not confirm(f"Approve the changes to {plural(len(changed), 'unit')}?"):
        emit(f"Nothing was locked. `{judge.project.command('diff')}` shows the changes in full.", error=True)
        raise typer.Exit(1)


def _headline(approval: Approval, prune: bool) -> str:
    counts = {
        "new": len(approval.added),
        "renewed": len(approval.renewed),
        "unchanged": len(approval.unchanged),
        "dropped": len(approval.gone) if prune else 0,
    }
    parts = ", ".join(f"{count:,} {label}" for label, count in counts.items() if count)
    return f"Locked: {parts}." if parts else "Nothing was locked."
