"""`hook install` and `hook uninstall` over several agents."""

import sys
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from skillvouch.actions.doctor import bom_problems, refused_units
from skillvouch.actions.hooks.install import SettingsChange, chosen_agents, install, uninstall
from skillvouch.actions.keep_locked import keeping_locked
from skillvouch.agents import registry
from skillvouch.agents.base import Agent
from skillvouch.base.errors import SkillvouchError
from skillvouch.base.paths import is_within
from skillvouch.base.userdirs import home
from skillvouch.pipeline.installed.verdicts import JudgedUnit
from skillvouch.units.root import find_root


class HookSetup(NamedTuple):
    changes: dict[Agent, SettingsChange]
    errors: list[SkillvouchError]
    """One agent's broken settings do not keep the gate from the others."""
    notes: Mapping[Agent, list[str]] = {}
    caution: str = ""
    lock_notes: Sequence[str] = ()
    refused: Sequence[JudgedUnit] = ()


def install_hooks(cwd: str, names: Sequence[str] = (), in_project: bool = False) -> HookSetup:
    here = find_root(cwd)
    root = here if in_project else None
    done = _for_each(chosen_agents(names, root), root, install)
    if done.errors:
        return done
    notes = {
        agent: [*bom_problems(agent, at.path), agent.after_install, agent.caveat(in_project=in_project)]
        for agent, at in done.changes.items()
    }
    caution = ""
    if in_project:
        caution = "The command names this machine's Python: each teammate runs `hook install --project` too."
    elif is_within(sys.prefix, here) and not is_within(home(), here):
        caution = "skillvouch runs from inside this project: deleting it there stops every prompt."
    return done._replace(notes=notes, caution=caution, refused=refused_units(list(done.changes), cwd))


def uninstall_hooks(cwd: str, names: Sequence[str] = (), in_project: bool = False) -> HookSetup:
    root = find_root(cwd) if in_project else None
    return _for_each(chosen_agents(names, root) if names else registry.load_all(), root, uninstall)


def _for_each(
    agents: list[Agent], root: str | None, step: Callable[[Agent, str | None], SettingsChange]
) -> HookSetup:
    done = HookSetup({}, [])
    with keeping_locked(root, [agent.settings_path(root) for agent in agents]) as lock_notes:
        for agent in agents:
            try:
                done.changes[agent] = step(agent, root)
            except SkillvouchError as error:
                done.errors.append(error)
    return done._replace(lock_notes=lock_notes)
