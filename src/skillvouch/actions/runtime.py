"""`runtime`: leaving the files that a unit writes as it runs out of its lock entry and its scan."""

import os
from collections.abc import Sequence
from glob import escape
from typing import NamedTuple

from skillvouch.actions.approve import approve, plan_approval
from skillvouch.base import audit
from skillvouch.base.errors import SkillvouchError
from skillvouch.base.paths import is_outside, is_within, key_of
from skillvouch.base.settings_files import editing_toml
from skillvouch.lock.runtime import is_dependency, may_be_state, says_what_runs
from skillvouch.pipeline import trusted_configs
from skillvouch.pipeline.drafts.authorship import saved_state
from skillvouch.pipeline.judge import Judge
from skillvouch.pipeline.project import Project, open_project
from skillvouch.pipeline.selection import Selector, unit_id
from skillvouch.trust.verdict import Results, Verdict, decide
from skillvouch.units.kinds.skill import is_skill_file
from skillvouch.units.model import Unit
from skillvouch.units.scope import Scope
from skillvouch.units.scripts import script_language


class LeftOut(NamedTuple):
    unit: Unit
    paths: list[str]
    needs_trust: bool
    """The config has other settings that hooks withhold, so they withhold this one too."""
    relocked: bool
    needs_lock: bool


def leave_out(project: Project, query: str, names: Sequence[str] = ()) -> LeftOut:
    """List `names` under the unit's `runtime` or, with none, the files that look like its saved state."""
    unit = Selector(project, project.units(project.lock())).one(query)
    if unit.is_file:
        raise SkillvouchError(f"{unit.path} is a single file.", "Only a folder can have runtime paths.")
    verdict = decide(_judged(project, unit), project.policy())
    paths = [_inside(unit, name) for name in names] or _guessed(verdict)
    _check_what_is_hidden(project, verdict, paths)
    needs_trust = not project.user and trusted_configs.has_untrusted_settings(
        trusted_configs.project_for_hooks(project.root)
    )
    _write(project.config_path, unit.path, paths)
    audit.record("runtime", "approved", root=project.root, unit=unit.path)
    if not (project.user or needs_trust):
        trusted_configs.trust(project, trusted_configs.config_bytes(project) or b"")
    project = open_project(project.root, user=project.user)._replace(directory=project.directory)
    results = _judged(project, unit)
    relocked = _only_lost_runtime_files(project, results) and _relock(project, results)
    return LeftOut(unit, paths, needs_trust, relocked, bool(results.integrity) and not relocked)


def _judged(project: Project, unit: Unit) -> Results:
    lock = project.lock()
    return Judge(project, lock)(Selector(project, project.units(lock)).one(unit_id(unit.path)))


def _guessed(verdict: Verdict) -> list[str]:
    paths = set(saved_state(verdict).values())
    if not paths:
        raise SkillvouchError(
            f"No file of {verdict.path} that differs from the lock looks like saved state.",
            "Name the files or folders that it writes, relative to its folder.",
        )
    # The setting holds patterns, and a file named `*.json` must not stand for others.
    return sorted(map(escape, paths))


def _check_what_is_hidden(project: Project, verdict: Verdict, paths: list[str]) -> None:
    """The command also trusts what it writes, so it takes no instructions or code out of sight."""
    unit, current, scope = verdict.unit, verdict.results.current, Scope((), tuple(paths))
    locked = project.lock().get(unit.path)
    shipped = {*locked.resources, *locked.links} if locked else set()
    own = [name for name in (*current.resources, *current.links) if not is_outside(name)]
    own += [key_of(unit.location, location) for location in unit.nested]
    blocked = {finding.file for finding in verdict.findings if finding.severity == "block"}
    for name in (name for name in own if not scope.owns(name) and not is_dependency(name)):
        if name in blocked:
            cause = "the scan blocks"
        elif name not in current.resources or name in current.links:
            cause = "is a link or another unit"
        elif name in current.executable or says_what_runs(name) or script_language(name, ""):
            cause = "can run, or says what runs"
        elif name in shipped and not may_be_state(name):
            cause = "is locked, and is not data"
        else:
            continue
        raise SkillvouchError(
            f"That would leave {unit.path_of(name)}, which {cause}, out of the lock and the scan.",
            "Name only what the skill writes as it runs. To leave it out all the same, list it under "
            f"`runtime` in {project.config_path} yourself.",
        )


def _inside(unit: Unit, name: str) -> str:
    """A path from the unit's folder, or one from the working directory that leads into it."""
    typed = os.path.join(os.path.realpath(os.path.dirname(name)), os.path.basename(name))
    path = os.path.normpath(typed if is_within(typed, unit.location) else os.path.join(unit.location, name))
    key = key_of(unit.location, path)
    if key == "." or not is_within(path, unit.location) or is_skill_file(key):
        raise SkillvouchError(
            f"{name} cannot be a runtime path of {unit.path}.",
            "Name a file or folder inside it, other than its SKILL.md.",
        )
    return key


def _write(config: str, unit: str, paths: list[str]) -> None:
    with editing_toml(config) as document:
        settings = document.setdefault("units", {unit: {}}).setdefault(unit, {})
        listed = settings.setdefault("runtime", [])
        listed.extend(path for path in dict.fromkeys(paths) if path not in listed)


def _only_lost_runtime_files(project: Project, results: Results) -> bool:
    scope = project.scope(results.unit)
    return bool(results.integrity) and all(
        state == "missing" and not scope.owns(file) for file, state, _ in results.integrity
    )


def _relock(project: Project, results: Results) -> bool:
    """Drop those files from the entry. No bytes are approved that were not before."""
    plan = plan_approval(project, [unit_id(results.unit.path)])
    same = [verdict for verdict in plan.accepted if verdict.results.digest == results.digest]
    same = [verdict for verdict in same if verdict.path == results.unit.path]
    return bool(same) and approve(plan._replace(verdicts=same)).ok
