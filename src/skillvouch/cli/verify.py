"""`verify` and `list`."""

from typing import Annotated

import typer

from skillvouch import advice
from skillvouch.cli.common import (
    Format,
    FormatOption,
    JobsOption,
    NoCacheOption,
    OutputOption,
    ReportFormat,
    ReportFormatOption,
    UnitsArgument,
    chosen_units,
    current_project,
    finish,
    judged,
)
from skillvouch.errors import SkillvouchError
from skillvouch.judge import Judge
from skillvouch.project import Project
from skillvouch.report.model import Report
from skillvouch.review.waivers import stale_waivers
from skillvouch.trust import Verdict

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
    if (dry_run or fetch) and not fix:
        raise SkillvouchError(
            "--dry-run and --fetch go with --fix.", "Run `skillvouch verify --fix --dry-run`."
        )
    project = current_project()
    if base is not None:
        from skillvouch.review.base import Base

        baseline = Base(project, base)
        project = baseline.project
    lock = project.lock(required=integrity or strict or fix)
    judge = Judge(project, lock, use_cache=not no_cache)
    if fix:
        from skillvouch.repair import fix_units

        repairs = fix_units(judge, chosen_units(project, lock, units)[0], dry_run=dry_run, fetch=fetch)
    chosen, warnings = chosen_units(project, lock, units)
    verdicts = judged(judge, chosen, jobs)
    differing = [verdict for verdict in verdicts if verdict.integrity]
    refused = [verdict for verdict in verdicts if verdict.refused]
    failing = (differing if integrity or fix else []) + (refused if strict else [])
    report = Report(
        "verify",
        project,
        verdicts,
        ok=not failing and bool(verdicts or not strict),
        headline=_headline(verdicts, bool(failing), strict=strict, integrity=integrity or fix),
        warnings=warnings + stale_waivers(project, verdicts, every_unit=not units),
        next_step=_next_step(project, failing or refused),
    )
    if fix:
        from skillvouch.report.repairs import with_repairs

        report = with_repairs(report, repairs)
    if base is not None:
        from skillvouch.report.changes import with_base

        report = with_base(report, baseline, baseline.changes(judge, verdicts, every_unit=not units))
    finish(report, format, output)


@app.command("list")
def list_units(
    format: FormatOption = Format.text, no_cache: NoCacheOption = False, jobs: JobsOption = None
) -> None:
    """Show every unit with its status and its trifecta legs."""
    project = current_project()
    lock = project.lock()
    units, warnings = chosen_units(project, lock, None)
    verdicts = judged(Judge(project, lock, use_cache=not no_cache), units, jobs)
    troubled = any(verdict.status != "ok" for verdict in verdicts)
    next_step = f"`{project.command('verify')}` shows the causes." if troubled else ""
    report = Report("list", project, verdicts, ok=True, warnings=warnings, next_step=next_step)
    finish(report, "listing" if format is Format.text else format)


def _headline(verdicts: list[Verdict], failed: bool, *, strict: bool, integrity: bool) -> str:
    if not verdicts:
        return f"{'Failed: there' if strict else 'There'} was nothing to check here."
    if failed:
        return "Failed."
    if strict:
        return "Passed."
    if integrity:
        return "The disk matches the lock."
    return (
        "Warnings only; --strict would fail." if any(verdict.refused for verdict in verdicts) else "Checked"
    )


def _next_step(project: Project, refused: list[Verdict]) -> str:
    if len(refused) > 1 and any("changed" in verdict.reasons for verdict in refused):
        review, fix, lock = map(project.command, ("diff", "verify --fix", "lock"))
        return (
            f"Run `{review}` to review the changes, then `{fix}` to undo them, or `{lock}` to approve them."
        )
    if len(refused) > 1 and all("unlocked" in verdict.reasons for verdict in refused):
        return f"Review the units, then run `{project.command('lock')}`."
    return advice.remedy(project, refused[0]) if refused else ""
