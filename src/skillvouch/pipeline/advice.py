"""A verdict in words: why a unit is refused, and what mends it."""

import os
from collections.abc import Iterable

from skillvouch.base.printable import visible
from skillvouch.base.results import Mismatch, State
from skillvouch.pipeline.project import Project
from skillvouch.pipeline.selection import unit_argument
from skillvouch.trust.plugins import pending_update
from skillvouch.trust.refusal import Refused
from skillvouch.trust.session import is_lockable
from skillvouch.trust.verdict import Verdict
from skillvouch.units.walk import find_units

_MOST_CAUSES = 10
_STATES: dict[State, str] = {
    "drift": "differs from the locked bytes",
    "missing": "is locked, but gone",
    "untracked": "is not in the lock",
    "mode": "has another exec bit than was locked",
    "line-endings": "differs from the locked bytes in its line endings only",
    "unlocked": "has not been approved",
}


def describe_mismatch(mismatch: Mismatch) -> str:
    """What is the matter with the file, as the rest of a sentence that starts with its name."""
    return f"{_STATES[mismatch.state]}. {mismatch.hint}".rstrip()


def unit_causes(verdict: Verdict) -> list[str]:
    """The reasons for a refusal that are neither a finding nor a mismatch."""
    causes = [f"The skill nested in it at {path} is refused." for path in verdict.refused_nested]
    causes += [violation.message for violation in verdict.violations]
    if "trifecta" in verdict.reasons:
        causes.append(
            f"Trifecta mode is `enforce`. {verdict.trifecta.cause} {verdict.trifecta.remedy}".rstrip()
        )
    return causes


def remedy(project: Project, verdict: Verdict) -> str:
    """The next step for a refused unit. It names the unit's path and rule ids, and no text from inside it."""
    path = argument(project, verdict.path)
    reason = verdict.reasons[0]
    if project.user and is_lockable(verdict) and (plugin := pending_update(verdict.path, project.lock())):
        diff, lock = (project.command(f"{words} {argument(project, plugin)}") for words in ("diff", "lock"))
        return f"Its plugin was updated. Run `{diff}` to review the change, then `{lock}` to approve it."
    if reason == "policy":
        if ban := next((each for each in verdict.violations if each.kind != "unsigned"), None):
            return ban.remedy
        if "changed" not in verdict.reasons:
            return f"An approver reviews it, then runs `{project.command(f'lock --sign KEY {path}')}`."
    if "changed" in verdict.reasons:
        return _for_a_change(project, verdict)
    if reason == "unread":
        # `lock` would hold an instruction file to the lock from then on.
        then = "verify" if verdict.unit.traits.is_ambient and not verdict.integrity else "lock"
        return f"Mend what could not be read, then run `{project.command(f'{then} {path}')}`."
    if reason == "blocked":
        rule = next(finding.rule for finding in verdict.findings if finding.severity == "block")
        remove = f"Remove what was found (`skillvouch explain {rule}` says why)."
        if project.foreign or (os.path.isabs(verdict.path) and not project.user):
            return f"Do not install it as it is. {remove}"
        # `scan` also judges a file or folder that is no unit, and that has nothing to hang a waiver on.
        units = find_units(project.root, [project.location(verdict.path)], agents_own=project.user)
        if verdict.path not in (unit.path for unit in units):
            return remove
        return f"{remove} For a false alarm: `{project.command(f'waive {path} {rule} --reason TEXT')}`."
    if reason == "unlocked":
        return f"Review it, then run `{project.command(f'lock {path}')}`."
    if reason == "trifecta":
        return f"Run `{project.command(f'fence {path}')}` to close a leg."
    return f"Run `{project.command(f'verify {argument(project, verdict.refused_nested[0])}')}`."


def _for_a_change(project: Project, verdict: Verdict) -> str:
    """What would throw the change away comes last."""
    path, can_lock = argument(project, verdict.path), verdict.reasons[0] == "changed"
    approve = "lock" if verdict.results.current.is_present else "lock --prune"
    runtime, lock, edit, review, fix = (
        project.command(f"{verb} {path}") for verb in ("runtime", approve, "edit", "diff", "verify --fix")
    )
    if can_lock and _only_links_changed(verdict):
        return f"Put the link back as it was, or run `{lock}` to approve the change."
    # No hook refuses settings for a change, so there is nothing to draft.
    may_draft = verdict.reasons == ("changed",) and not verdict.unit.traits.configures_agent
    from skillvouch.pipeline.drafts.authorship import likely_author

    author = likely_author(verdict, project.lock().get(verdict.path)) if may_draft else "other"
    if author == "both":
        return (
            f"Part of the change came with a commit. Run `{review}` to review it, then `{lock}` to approve "
            f"it, or `{edit}` to let agents use it while you work."
        )
    if author == "other":
        or_lock = f"`{lock}` to approve it, or " if can_lock else ""
        return f"Run `{review}` to review the change, then {or_lock}`{fix}` to undo it."
    state = f"If the skill wrote this as it ran, run `{runtime}`. " if author == "skill" else ""
    return (
        f"{state}If the change is yours, run `{lock}` to approve it, or `{edit}` to let agents use it while "
        f"you work. Otherwise `{review}` shows it, and `{fix}` undoes it."
    )


def approving(project: Project, verdicts: Iterable[Verdict]) -> str:
    """The command that approves every change to these units, their removal included."""
    all_there = all(verdict.results.current.is_present for verdict in verdicts)
    return project.command("lock" if all_there else "lock --prune")


def _only_links_changed(verdict: Verdict) -> bool:
    """A link to the unit is named `../x`, and so is a file outside its folder that it refers to."""
    return all(
        mismatch.file.startswith("../") and mismatch.hint.startswith(("The link ", "To put the link "))
        for mismatch in verdict.integrity
    )


def refusal(project: Project, verdict: Verdict) -> Refused:
    causes = [str(finding) for finding in verdict.findings if finding.severity == "block"]
    causes += [f"{m.state}: {m.file} {describe_mismatch(m)}" for m in verdict.integrity]
    causes += unit_causes(verdict)
    if len(causes) > _MOST_CAUSES:
        causes[_MOST_CAUSES:] = [f"and {len(causes) - _MOST_CAUSES} more"]
    lines = [visible(f"{verdict.path} is refused:"), *(f"  {visible(cause)}" for cause in causes)]
    return Refused("\n".join(lines), visible(remedy(project, verdict)), verdict)


def argument(project: Project, path: str) -> str:
    """The unit with this key, in a command that the user will paste."""
    return quoted(unit_argument(project, path))


def quoted(word: str) -> str:
    """`word` as one argument of a command that the user will paste."""
    from shlex import quote

    return quote(f"./{word}" if word.startswith("-") else word)
