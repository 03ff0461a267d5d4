"""From an agent's entries to verdicts: each is judged in its own project, against that project's lock."""

import os
from typing import NamedTuple

from skillvouch import userdirs
from skillvouch.activation import admit
from skillvouch.agents.base import Agent
from skillvouch.agents.gate.consent import project_for_hooks
from skillvouch.agents.gate.events import Request
from skillvouch.agents.gate.names import is_bundled
from skillvouch.agents.gate.shelves import Entry
from skillvouch.discovery.root import find_root
from skillvouch.discovery.units import Snapshot, Unit, is_skill_file, is_within
from skillvouch.discovery.walk import key_of
from skillvouch.errors import ConfigError, LockError
from skillvouch.judge import Judge
from skillvouch.lock.lockfile import Lock
from skillvouch.project import Project, open_project
from skillvouch.trust import Verdict


class Judged(NamedTuple):
    entry: Entry
    verdict: Verdict
    project: Project
    lock: Lock
    file: str
    """The unit's file that the agent loads for this entry."""
    text: bytes | None
    """That file as it was judged, or None if it could not be read."""
    without_lock: bool = False
    """The project's lock or config is broken, so it was judged with neither."""


class Judging:
    def __init__(self, agent: Agent) -> None:
        self._agent = agent
        self._judges: dict[str | None, Judge] = {}

    def project(self, owner: str | None) -> Project:
        return open_project(user=True) if owner is None else project_for_hooks(owner)

    def __call__(self, entry: Entry, *, must_exist: bool = False) -> list[Judged]:
        """One verdict, or one for each unit in a `folder` entry, or none if the path holds no unit."""
        owner = entry.shelf.owner
        if owner not in self._judges:
            project = self.project(owner)
            self._judges[owner] = Judge(project, _lock_of(project))
        return self._judge(self._judges[owner], entry, must_exist)

    def despite_errors(self, entry: Entry) -> list[Judged]:
        """As above, but a broken lock or config approves nothing, rather than being an error."""
        try:
            return self(entry)
        except (LockError, ConfigError):
            owner = entry.shelf.owner
            bare = Project(userdirs.home(), user=True) if owner is None else Project(find_root(owner))
            return [each._replace(without_lock=True) for each in self._judge(Judge(bare, {}), entry, False)]

    def _judge(self, judge: Judge, entry: Entry, must_exist: bool) -> list[Judged]:
        project, lock = judge.project, judge.lock or {}
        # A plugin's manifest can make a command of any file, which is then locked with the plugin's rest.
        in_plugin = entry.kind in ("command", "subagent") and entry.shelf.plugin
        units = chosen = project.units_at(entry.shelf.plugin if in_plugin else entry.path, lock)
        real = os.path.realpath(entry.path)
        if entry.kind != "folder":
            chosen = [unit for unit in units if unit.location in (real, entry.path)]
            if in_plugin and not chosen:
                owners = [unit for unit in units if is_within(real, unit.location)]
                chosen = sorted(owners, key=lambda unit: len(unit.location))[-1:]
            key = key_of(project.root, entry.path)
            if not chosen and (must_exist or key in lock):
                units = chosen = [Unit(key, entry.kind, real)]
        policy = project.policy(allow_unlocked=self._needs_no_lock(entry, project))
        found = []
        for unit in chosen:
            snapshot, verdict = admit(judge, unit, units, policy)
            is_part = in_plugin and real != unit.location and is_within(real, unit.location)
            file = key_of(unit.location, real) if is_part else snapshot.entry or ""
            found.append(Judged(entry, verdict, project, lock, file, _text(snapshot, file)))
        return found

    def _needs_no_lock(self, entry: Entry, project: Project) -> bool:
        if project.config.hook_allow_unlocked or entry.shelf.managed:
            return True
        bundled = self._agent.bundled_folder()
        if not bundled or not is_within(os.path.realpath(entry.path), os.path.realpath(bundled)):
            return False
        return is_bundled(
            self._agent, Request("skill", os.path.basename(entry.path)), project.config.hook_bundled
        )


def file_alone(judged: Judged) -> Judged:
    """For a skill whose SKILL.md was not read: a huge `.venv` came first, or it is a link into dotfiles."""
    location = os.path.realpath(judged.entry.file)
    name = os.path.basename(location)
    # The agent would list the first lines of whatever a link leads to, a private key included.
    if not is_skill_file(name):
        return judged
    file = Unit(f"{judged.verdict.path}/{name}", "command", location)
    snapshot, verdict = admit(Judge(judged.project, None), file, [], judged.project.policy())
    return judged._replace(verdict=verdict, file=name, text=_text(snapshot, name))


def _text(snapshot: Snapshot, file: str) -> bytes | None:
    return snapshot.files[file].data if file in snapshot.files else None


def _lock_of(project: Project) -> Lock:
    # `skillvouch lock` without `--user`, run in the home directory, approves the same skills.
    return Project(project.root).lock() | project.lock() if project.user else project.lock()
