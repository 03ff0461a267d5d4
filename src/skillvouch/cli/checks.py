"""What `scan` and `verify` do. It is kept apart from Typer, so that shortcut.py can do without it."""

import sys
from contextlib import ExitStack
from typing import NoReturn

from skillvouch.actions.report import Report
from skillvouch.actions.review.clashes import name_clashes
from skillvouch.actions.review.waivers import stale_waivers
from skillvouch.base.errors import SkillvouchError
from skillvouch.cli.output import emit, finish
from skillvouch.cli.session import (
    chosen_units,
    current_project,
    judged,
    stream_verdicts,
    submodule_advice,
    without_excluded,
)
from skillvouch.pipeline import advice
from skillvouch.pipeline.judge import Judge
from skillvouch.pipeline.project import Project
from skillvouch.pipeline.selection import units_under
from skillvouch.trust.verdict import Verdict
from skillvouch.units.model import Unit


def run_scan(
    paths: list[str],
    *,
    show_stripped: bool = False,
    ref: str = "",
    format: str = "text",
    output: str | None = None,
    no_cache: bool = False,
    jobs: int | None = None,
) -> NoReturn:
    with ExitStack() as scratch:
        project, units = _targets(current_project(), paths, ref, scratch)
        kept, warnings = without_excluded(project, units)
        # Whoever names an excluded sample wants it scanned.
        units, warnings = (units, []) if paths and not kept else (kept, warnings)
        judge = Judge(project, None, use_cache=not no_cache)
        if format == "jsonl" and not output:
            from skillvouch.report.formats import jsonl

            blocked = False
            for verdict in stream_verdicts(judge, units, jobs):
                emit(jsonl.line(verdict, show_stripped))
                blocked |= _is_blocked(verdict)
            sys.exit(int(blocked))
        verdicts = judged(judge, units, jobs)
        first = next(filter(_is_blocked, verdicts), None)
        report = Report(
            "scan",
            project,
            verdicts,
            ok=first is None,
            headline="Scanned" if verdicts else "No skills, commands, subagents or plugins were found here.",
            warnings=warnings
            + name_clashes(verdicts)
            + stale_waivers(project, verdicts, every_unit=not paths),
            next_step=advice.remedy(project, first) if first else "",
            show_stripped=show_stripped,
        )
        finish(report, format, output)


def run_verify(
    units: list[str],
    *,
    integrity: bool = False,
    strict: bool = False,
    fix: bool = False,
    dry_run: bool = False,
    fetch: bool = False,
    base: str | None = None,
    format: str = "text",
    output: str | None = None,
    no_cache: bool = False,
    jobs: int | None = None,
) -> NoReturn:
    if (dry_run or fetch) and not fix:
        raise SkillvouchError(
            "--dry-run and --fetch go with --fix.", "Run `skillvouch verify --fix --dry-run`."
        )
    project = current_project()
    if base is not None:
        from skillvouch.actions.review.base import Base

        baseline = Base(project, base)
        project = baseline.project
    lock = project.lock(required=integrity or strict or fix)
    judge = Judge(project, lock, use_cache=not no_cache)
    if fix:
        from skillvouch.actions.restore import fix_units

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
        warnings=warnings + name_clashes(verdicts) + stale_waivers(project, verdicts, every_unit=not units),
        next_step=_next_step(project, failing or refused),
    )
    if fix:
        from skillvouch.report.views.repairs import with_repairs

        report = with_repairs(report, repairs)
    if base is not None:
        from skillvouch.report.views.changes import with_base

        report = with_base(report, baseline, baseline.changes(judge, verdicts, every_unit=not units))
    if first := submodule_advice(project, lock, differing):
        # As a warning it reaches every format.
        report = report._replace(
            warnings=[*report.warnings, first],
            next_step="Check out the submodule, then run the command again.",
        )
    finish(report, format, output)


def _is_blocked(verdict: Verdict) -> bool:
    return "blocked" in verdict.reasons or "unread" in verdict.reasons


def _targets(project: Project, paths: list[str], ref: str, scratch: ExitStack) -> tuple[Project, list[Unit]]:
    if ref or any(":" in path for path in paths):
        from skillvouch.actions.install.source import foreign_project, open_source
        from skillvouch.lock.remote import looks_like_url

        if ref or any(map(looks_like_url, paths)):
            if len(paths) != 1:
                raise SkillvouchError(
                    "A git source is scanned on its own.", "Give one URL and no other path."
                )
            project = foreign_project(scratch.enter_context(open_source(paths[0], ref)).folder, project)
            return project, units_under(project, [project.root])
    return project, units_under(project, paths) if paths else project.units()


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
        review, fix = map(project.command, ("diff", "verify --fix"))
        lock = advice.approving(project, refused)
        return (
            f"Run `{review}` to review the changes, then `{fix}` to undo them, or `{lock}` to approve them."
        )
    if len(refused) > 1 and all("unlocked" in verdict.reasons for verdict in refused):
        return f"Review the units, then run `{project.command('lock')}`."
    return advice.remedy(project, refused[0]) if refused else ""
