"""What the gate says. The model reads refusals, so they hold no excerpt or message from a skill.

A unit's path is needed for the command that mends it, and is shown only when it is plainly a path.
Otherwise the command names the unit by its id. Its files are named as `file_names` allows.
"""

import os
import re
from collections.abc import Callable, Iterable

from skillvouch.agents.events import Request
from skillvouch.agents.locations import Location, Workspace
from skillvouch.base import userdirs
from skillvouch.base.errors import ConfigError, LockError, SkillvouchError
from skillvouch.base.files import write_atomic
from skillvouch.base.paths import ancestors, git_root, is_within
from skillvouch.base.results import Finding
from skillvouch.gate.file_names import what_changed
from skillvouch.pipeline.drafts.authorship import Author, likely_author
from skillvouch.pipeline.installed.verdicts import JudgedUnit
from skillvouch.pipeline.project import Project, without_settings
from skillvouch.pipeline.trusted_configs import has_untrusted_settings
from skillvouch.trust.plugins import pending_update
from skillvouch.trust.policy import in_brief
from skillvouch.trust.session import HeldVersion, RefusedVersion, is_lockable
from skillvouch.units.model import Unit

DAMAGED_SESSION = "skillvouch refused this because its record of this session is damaged. Restart the agent."
_NO_APPROVALS = "the lock or a skillvouch.toml cannot be read, so nothing counts as approved"
_SHOWN = 5


def _plain(text: str) -> str:
    return (
        text if re.fullmatch(r"(?:[A-Za-z]:|/)?(?:(?!-)[\w.@+-]{1,64}(?:/|\Z)){1,16}", text, re.ASCII) else ""
    )


def _unit(path: str, kind: str) -> str:
    kind = {"instructions": "file of instructions", "settings": "settings file"}.get(kind, kind)
    return f"the {kind} {path}" if _plain(path) else f"a {kind} with an unusual name"


def _command(project: Project, words: str, workspace: Workspace) -> str:
    """A command that works both where the session began and where it is now."""
    roots = {without_settings(folder, folder).root for folder in (workspace.cwd, workspace.start)}
    if project.user or roots == {project.root}:
        return f"`{project.command(words)}`"
    return _command_in(project.root, words, workspace)


def _command_in(folder: str, words: str, workspace: Workspace) -> str:
    from shlex import quote

    # The folders that the session is in are the user's own. One further down may be named by anyone.
    known = next((above for above in ancestors(folder) if _holds_session(above, workspace)), "")
    rest = folder[len(known) :].replace(os.sep, "/").strip("/")
    if (rest and not _plain(rest)) or "`" in folder or not folder.isprintable():
        return f"`skillvouch {words}` (run in the unit's own project)"
    return f"`skillvouch -C {quote(folder.replace(os.sep, '/'))} {words}`"


def _holds_session(folder: str, workspace: Workspace) -> bool:
    return is_within(workspace.cwd, folder) or is_within(workspace.start, folder)


def _on_unit(project: Project, path: str, words: str, workspace: Workspace) -> str:
    from skillvouch.pipeline.selection import unit_argument, unit_id

    arguments = {unit_argument(project, path, folder) for folder in (workspace.cwd, workspace.start)}
    same_everywhere = arguments <= {path, f"./{path}"} and _plain(path)
    return _command(project, f"{words} {arguments.pop() if same_everywhere else unit_id(path)}", workspace)


def _rules(findings: Iterable[Finding], severity: str) -> str:
    # A project's own pattern file chooses its rule ids.
    rules = dict.fromkeys(_plain(found.rule) or "?" for found in findings if found.severity == severity)
    return ", ".join(list(rules)[:_SHOWN])


def causes(judged: JudgedUnit) -> str:
    verdict = judged.verdict
    if not verdict.results.digest:
        return "checking it failed"
    phrases = {
        "unread": "it could not be read in full",
        "blocked": f"the scan blocks it ({_rules(verdict.findings, 'block')})",
        "unlocked": _NO_APPROVALS if judged.without_lock else "it is unlocked, so nobody has approved it",
        "changed": f"it differs from the lock {what_changed(verdict.integrity)}",
        "policy": in_brief(verdict.violations),
        "trifecta": "it holds all three legs of the lethal trifecta, and the mode is enforce",
        "nested": "a skill nested in it is refused",
    }
    return "; ".join(phrases[reason] for reason in verdict.reasons)


def remedy(judged: JudgedUnit, workspace: Workspace) -> str:
    project, verdict, reasons = judged.project, judged.verdict, judged.verdict.reasons

    def command(words: str) -> str:
        return _on_unit(project, verdict.path, words, workspace)

    if judged.without_lock:
        advice = f"{_command(project, 'verify', workspace)} names the fault."
    elif not {"blocked", "unread", "nested", "policy"}.isdisjoint(reasons):
        advice = f"{command('verify')} shows what was found."
        advice += f" {command('verify --fix')} restores the approved files." if "changed" in reasons else ""
    elif is_lockable(verdict) and (plugin := pending_update(verdict.path, judged.lock)):
        diff, lock = (_on_unit(project, plugin, words, workspace) for words in ("diff", "lock"))
        advice = f"Its plugin was updated. {diff} shows what changed, and {lock} approves all of it."
    elif "changed" in reasons:
        advice = _for_a_change(judged, command)
    elif "unlocked" in reasons:
        advice = _for_a_new_unit(judged, command)
    else:
        advice = f"{command('fence')} proposes a fence."
    if has_untrusted_settings(project):
        trust = _command(project, "trust", workspace)
        advice += f" The project's waivers and looser settings count only after {trust}."
    return advice


def _author(judged: JudgedUnit) -> Author:
    """A plugin that the agent has installed is in no repository, and yet is not the user's work."""
    location, plugin = judged.verdict.unit.location, judged.entry.location.plugin
    author = likely_author(judged.verdict, judged.lock.get(judged.verdict.path))
    return "other" if author == "user" and plugin and not git_root(location) else author


def _for_own_work(command: Callable[[str], str]) -> str:
    return (
        f"If it is the user's own work, {command('edit')} lets agents here use it while it is being "
        f"written, and {command('lock')} approves it as it is."
    )


def _for_a_new_unit(judged: JudgedUnit, command: Callable[[str], str]) -> str:
    author = _author(judged)
    if author == "both":
        return _for_shared_work(command)
    return _for_own_work(command) if author == "user" else f"After a review, {command('lock')} approves it."


def _for_shared_work(command: Callable[[str], str]) -> str:
    return (
        f"Part of that came with a commit, which may be someone else's: {command('diff')} shows all of it. "
        f"After a review, {command('edit')} lets agents here use it while it is being written, and "
        f"{command('lock')} approves it as it is."
    )


def _for_a_change(judged: JudgedUnit, command: Callable[[str], str]) -> str:
    author = _author(judged)
    undo = f"{command('verify --fix')} goes back to the approved files, and keeps a backup."
    if author == "both":
        return _for_shared_work(command)
    if author == "other":
        approve = command("lock" if judged.verdict.results.current.is_present else "lock --prune")
        return f"{command('diff')} shows the change, and {approve} approves it. Or {undo}"
    state = f"If the skill wrote that as it ran, {command('runtime')} leaves it out of the lock for good. "
    own = f"{_for_own_work(command)} Otherwise {command('diff')} shows the change, and {undo}"
    return state + own if author == "skill" else own


def refusal(refused: list[JudgedUnit], workspace: Workspace, *, to_model: bool) -> str:
    lines = [
        f"skillvouch refused {_unit(judged.verdict.path, judged.verdict.kind)}: {causes(judged)}. "
        f"{remedy(judged, workspace)}"
        for judged in refused[:_SHOWN]
    ]
    closing = ["Tell the user, and do not load it another way."] if to_model else []
    return "\n".join([*lines, *_more(refused), *closing])


def stop(stopping: list[tuple[JudgedUnit, bool]], workspace: Workspace) -> str:
    """Each unit comes with whether it is its hooks, rather than its description, that stop the prompt."""
    lines = []
    for judged, hooks in stopping[:_SHOWN]:
        how = (
            "has hooks that run"
            if judged.entry.kind == "plugin"
            else "is used by its plugin's hooks, which run"
        )
        why = f"{how} by themselves" if hooks else "has a description that the model would read at once"
        quarantine = _on_unit(judged.project, judged.verdict.path, "quarantine", workspace)
        lines.append(
            f"skillvouch stopped here: {_unit(judged.verdict.path, judged.verdict.kind)} {why}, and "
            f"{causes(judged)}. {remedy(judged, workspace)} {quarantine} moves it out "
            "of the agent's reach; restart the agent after that."
        )
    return "\n".join([*lines, *_more(stopping)])


def _more(items: list[JudgedUnit] | list[tuple[JudgedUnit, bool]]) -> list[str]:
    return [f"The same goes for {len(items) - _SHOWN} more."] if len(items) > _SHOWN else []


def instructions(refused: list[JudgedUnit], workspace: Workspace, *, to_model: bool) -> str:
    when = "with this call" if to_model else "with the prompt"
    lines = [
        f"skillvouch stopped here: {_unit(judged.verdict.path, judged.verdict.kind)} would reach the model "
        f"{when}, and {causes(judged)}. {remedy(judged, workspace)}"
        for judged in refused[:_SHOWN]
    ]
    closing = ["Tell the user, and do not read it another way."] if to_model else []
    return "\n".join([*lines, *_more(refused), *closing])


def earlier_instructions(seen: RefusedVersion) -> str:
    return (
        f"skillvouch stopped here: {_unit(seen.path, seen.role)} was refused when this session began, and "
        "the agent still holds that text. Restart the agent."
    )


def earlier_version(seen: HeldVersion) -> str:
    version = "that nobody approved" if isinstance(seen, RefusedVersion) else "that has not passed the scan"
    return (
        f"skillvouch refused {_unit(seen.path, seen.role)}: a version {version} was on disk during "
        "this session, and the agent may still hold that text. Restart the agent"
        + (", or try again in a few seconds if it has just changed back." if seen.reloads else ".")
    )


def too_slow(unit: Unit, project: Project, location: Location, workspace: Workspace) -> str:
    # `verify` does not find an administrator's units, and scans under settings that hooks may withhold.
    if not (location.managed or has_untrusted_settings(project)):
        command = _on_unit(project, unit.path, "verify", workspace)
    elif location.owner is None or location.owner == workspace.start == workspace.cwd:
        command = "`skillvouch doctor`"
    else:
        command = _command_in(location.owner, "doctor", workspace)
    fault = _write_fault(userdirs.cache_dir())
    return (
        f"skillvouch refused {_unit(unit.path, unit.kind)}: scanning it takes longer than a hook may. "
        + (f"No scan can be kept, because {fault}. Mend that first. " if fault else "")
        + f"{command} scans it once and keeps the result; then try again."
    )


def unrecorded() -> str:
    folder = os.path.join(userdirs.state_dir(), "sessions")
    fault = _write_fault(folder)
    cause = (
        f"{fault}. Mend that, then restart the agent."
        if fault
        else f"its record in {folder} is damaged or incomplete, as after a full disk. Restart the agent."
    )
    return (
        f"skillvouch refused this: it cannot tell which versions of skills the agent holds, because {cause}"
    )


def unguarded(error: Exception) -> str:
    cause = _write_fault(os.path.join(userdirs.state_dir(), "sessions")) or (
        f"{userdirs.state_dir()} cannot be used ({getattr(error, 'strerror', None) or type(error).__name__})"
    )
    return f"skillvouch refused this call: the guard cannot record it, because {cause}. Mend that first."


def _write_fault(folder: str) -> str:
    """Why one of skillvouch's own folders cannot be written, or "" if it can."""
    probe = os.path.join(folder, f"probe-{os.getpid()}")
    try:
        write_atomic(probe, b"probe", durable=False)
        os.unlink(probe)
    except FileExistsError:
        return f"{folder} cannot be written (Not a directory)"
    except OSError as error:
        return f"{folder} cannot be written ({error.strerror})"
    return ""


def unknown(request: Request, *, indirect: bool) -> str:
    """The name is left out: where it is `indirect`, it comes from a skill."""
    what = f"it would load a {request.role} whose name" if indirect else f"the {request.role}'s name"
    return (
        f"skillvouch refused this: {what} stands for no unit that it can check. `skillvouch list` and "
        "`skillvouch --user list` show the units. If the agent itself supplies it, the user can add the name "
        "to `[hook] bundled` in their skillvouch.toml."
    )


def warning(judged: JudgedUnit, findings: list[Finding], workspace: Workspace) -> str:
    unit = _unit(judged.verdict.path, judged.verdict.kind)
    details = _on_unit(judged.project, judged.verdict.path, "verify", workspace)
    return f"skillvouch: {unit} loads with a warning ({_rules(findings, 'warn')}). {details} shows it."


def question(action: str, *, can_ask: bool) -> str:
    if can_ask:
        return f"skillvouch: the agent wants to {action}. That decides which skills load, so it is up to you."
    return (
        f"skillvouch refused this: only the user may {action}, and this agent cannot ask them. "
        "The user can do it in their own terminal or editor."
    )


def unreadable(error: SkillvouchError, project: Project, workspace: Workspace) -> str:
    """The error's own text may quote the project's files."""
    what = {LockError: "the lock (skillvouch.lock)", ConfigError: "a skillvouch.toml"}.get(
        type(error), "a file"
    )
    return (
        f"skillvouch refused this because {what} cannot be read, so nothing counts as approved. "
        f"{_command(project, 'verify', workspace)} names the fault and what mends it."
    )
