"""`verify` and `list`: judging a project's units against its lock."""

from collections.abc import Sequence
from functools import partial

from skillvouch.actions.fail_on import failing_on_warnings
from skillvouch.actions.judging import (
    DEFAULTS,
    RunOptions,
    chosen_units,
    judged,
    name_clashes,
    submodule_advice,
)
from skillvouch.actions.lock_scope import changed_outside_lock, lock_hints, needs_only_scans
from skillvouch.actions.report import Report
from skillvouch.actions.waive import stale_waivers
from skillvouch.base.errors import SkillvouchError
from skillvouch.base.quick_typing import NamedTuple
from skillvouch.pipeline import advice
from skillvouch.pipeline.judge import Judge
from skillvouch.pipeline.project import Project
from skillvouch.trust.checks import failing_verify
from skillvouch.trust.verdict import Verdict

TYPE_CHECKING = False
if TYPE_CHECKING:
    from skillvouch.actions.changes.compare import Change
    from skillvouch.actions.restore import Repairs


class Checks(NamedTuple):
    """The flags of `verify`."""

    integrity: bool = False
    strict: bool = False
    fix: bool = False
    dry_run: bool = False
    fetch: bool = False
    base: str | None = None
    fail_on_warnings: bool = False


class Verification(NamedTuple):
    report: Report
    repairs: "Repairs | None"
    lock_changes: "list[Change]"
    """Since the base commit, if one was given."""


def verify(
    project: Project, checks: Checks, queries: Sequence[str] = (), options: RunOptions = DEFAULTS
) -> Verification:
    if (checks.dry_run or checks.fetch) and not checks.fix:
        raise SkillvouchError(
            "--dry-run and --fetch go with --fix.", "Run `skillvouch verify --fix --dry-run`."
        )
    integrity, strict = checks.integrity or checks.fix, checks.strict
    base = repairs = None
    if checks.base is not None:
        from skillvouch.actions.changes.base import Base

        base = Base(project, checks.base)
        project = base.project
        project = project._replace(
            must_lock=changed_outside_lock(project, project.lock(), base.lock, base.read)
        )
    lock = project.lock(required=integrity or (strict and not needs_only_scans(project)))
    judge = Judge(project, lock, use_cache=options.use_cache)
    if checks.fix:
        from skillvouch.actions.restore import restore

        repairs = restore(judge, queries, dry_run=checks.dry_run, fetch=checks.fetch)
    units, warnings = chosen_units(project, lock, queries)
    verdicts = judged(judge, units, options)
    if base:
        verdicts = base.held_to_policies(verdicts, lock)
    failing = failing_verify(verdicts, integrity=integrity, strict=strict)
    warnings += name_clashes(verdicts) + stale_waivers(project, verdicts, every_unit=not queries)
    warnings += (base.warnings if base else []) + lock_hints(project, lock, units)
    ok = not failing and bool(verdicts or not strict)
    headline = _headline(verdicts, bool(failing), strict=strict, integrity=integrity)
    next_step = _next_step(project, failing or [verdict for verdict in verdicts if verdict.refused])
    if repairs and repairs.failed:
        ok, headline = False, "Failed."
        next_step = f"Put those files back by hand, or approve the change with `{project.command('lock')}`."
    elif repairs and repairs.dry_run and repairs.files:
        next_step = "Run it again without --dry-run."
    if first := submodule_advice(project, lock, verdicts):
        warnings.append(first)  # As a warning it reaches every format.
        next_step = "Check out the submodule, then run the command again."
    report = Report("verify", project, verdicts, ok, headline, warnings=warnings, next_step=next_step)
    if checks.fail_on_warnings:
        report = failing_on_warnings(report, partial(base.new_findings, judge) if base else None)
    return Verification(
        report, repairs, base.changes(judge, verdicts, every_unit=not queries) if base else []
    )


def list_units(project: Project, options: RunOptions = DEFAULTS) -> Report:
    lock = project.lock()
    units, warnings = chosen_units(project, lock, None)
    verdicts = judged(Judge(project, lock, use_cache=options.use_cache), units, options)
    warnings += name_clashes(verdicts) + lock_hints(project, lock, units)
    troubled = any(verdict.status != "ok" for verdict in verdicts)
    next_step = f"`{project.command('verify')}` shows the causes." if troubled else ""
    return Report("list", project, verdicts, ok=True, warnings=warnings, next_step=next_step)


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
            f"Run `{review}` to review the changes, then `{lock}` to approve them, or `{fix}` to undo them."
        )
    if len(refused) > 1 and all({v.kind for v in verdict.violations} == {"unsigned"} for verdict in refused):
        return f"An approver reviews the units, then runs `{project.command('lock --sign KEY')}`."
    if len(refused) > 1 and all("unlocked" in verdict.reasons for verdict in refused):
        return f"Review the units, then run `{project.command('lock')}`."
    return advice.remedy(project, refused[0]) if refused else ""
