"""`edit`: opening, ending and listing this user's drafts."""

import os
from contextlib import suppress
from typing import NamedTuple

from skillvouch.actions.judging import chosen_units
from skillvouch.actions.report import Report
from skillvouch.base import audit
from skillvouch.base.errors import ConfigError, LockError, SkillvouchError, UnknownUnit
from skillvouch.base.paths import is_under, key_of
from skillvouch.lock.entry import Entry
from skillvouch.lock.lockfile import Lock
from skillvouch.pipeline.drafts import records
from skillvouch.pipeline.drafts.check import has_ended, locked_version
from skillvouch.pipeline.drafts.history import starting_point
from skillvouch.pipeline.installed.verdicts import lock_for_hooks
from skillvouch.pipeline.judge import Judge
from skillvouch.pipeline.project import Project, open_project
from skillvouch.trust.drafts import Draft
from skillvouch.trust.verdict import Verdict, decide_all
from skillvouch.units.locations import under_agent_folder
from skillvouch.units.model import Unit


class Opened(NamedTuple):
    drafts: list[Draft]
    refused: list[Verdict]
    """Those that will not load even as drafts."""


def open_drafts(project: Project, query: str) -> Opened:
    """Make a draft of the unit that `query` names, and of the units inside it."""
    lock = lock_for_hooks(project)
    judged = list(map(Judge(project, lock), _units(project, lock, query)))
    drafts = []
    for unit, current in ((results.unit, results.current) for results in judged):
        locked, start = locked_version(lock, unit.path), starting_point(unit, current)
        drafts.append(Draft(project.root, unit.path, unit.location, locked, *start))
    for draft in drafts:
        # This also makes the key that seals the record.
        audit.record("edit", "approved", root=draft.root, unit=draft.path)
        records.save(draft)
    policy = project.policy()._replace(drafts=frozenset(draft.location for draft in drafts))
    present = [results for results in judged if os.path.lexists(results.unit.location)]
    return Opened(drafts, [verdict for verdict in decide_all(present, policy) if verdict.refused])


def stop_drafts(project: Project, query: str | None) -> list[Draft]:
    """End the drafts that `query` names, or all of the project's."""
    drafts = [draft for draft in records.load_all() if draft.root == project.root]
    if query is not None:
        # A unit that has been deleted since can only be named by its path.
        typed = key_of(project.root, os.path.realpath(query))
        paths = [draft.path for draft in drafts if draft.path in (query, typed)]
        paths = paths or [unit.path for unit in _units(project, project.lock(), query)]
        drafts = [draft for draft in drafts if any(is_under(draft.path, path) for path in paths)]
    for draft in drafts:
        records.remove(draft.root, draft.path)
    return drafts


def drafts_of(project: Project) -> list[Draft]:
    """The project's open drafts. A broken lock approves nothing, and so leaves none open."""
    drafts = [draft for draft in records.load_all() if draft.root == project.root]
    try:
        lock = lock_for_hooks(project) if drafts else {}
    except LockError:
        return []
    return [draft for draft in drafts if _is_open(draft, Judge(project, lock), lock)]


def drafts_here(start: str) -> list[tuple[Project, list[Draft]]]:
    """The open drafts of the project at `start`, and of the user's own units."""
    found = {}
    for user in (False, True):
        with suppress(ConfigError):
            project = open_project(start, user=user)
            found[project.root] = (project, drafts_of(project))
    return list(found.values())


def with_open_drafts(report: Report) -> Report:
    return report._replace(fields={**report.fields, "drafts": draft_rows(drafts_of(report.project))})


def draft_rows(drafts: list[Draft]) -> list[dict[str, str]]:
    return [{"path": draft.path, "root": draft.root} for draft in drafts]


def _is_open(draft: Draft, judge: Judge, lock: Lock) -> bool:
    units = judge.project.units_at(draft.location, lock) if os.path.lexists(draft.location) else []
    unit = next((unit for unit in units if unit.location == draft.location), None)
    current = Entry.of(judge.snapshot(unit)) if unit else Entry("skill", {})
    return has_ended(draft, lock, unit or Unit(draft.path, "skill", draft.location), current) is False


def _units(project: Project, lock: Lock, query: str) -> list[Unit]:
    try:
        units, warnings = chosen_units(project, lock, [query])
    except UnknownUnit as error:
        location = os.path.realpath(project.location(query) if project.user else query)
        path = key_of(project.root, location)
        if _could_be_a_unit(path) and project.may_write(location):
            return [Unit(path, "command" if path.endswith(".md") else "skill", location)]
        remedy = f"{error.remedy} For one that is not written yet, give its path, as in .claude/skills/NAME."
        raise UnknownUnit(error.message, remedy) from None
    if not units:
        raise SkillvouchError(f"{query} is no unit that the gate checks.", " ".join(warnings))
    return units


def _could_be_a_unit(path: str) -> bool:
    *above, name = path.split("/")
    collections = ("commands", "agents") if name.endswith(".md") else ("skills",)
    return under_agent_folder(path) and bool(above) and above[-1] in collections
