"""What the model may not do to the gate without the user: change its files, or approve things."""

from __future__ import annotations

import os

from skillvouch.agents import registry
from skillvouch.base import userdirs
from skillvouch.base.paths import is_within
from skillvouch.base.shipped import PACKAGE_DIR, patterns_dir

TYPE_CHECKING = False
if TYPE_CHECKING:
    from skillvouch.agents.events import FileAccess
    from skillvouch.agents.locations import Workspace

_PROJECT_FILES = {"skillvouch.lock": "the lock", "skillvouch.toml": "skillvouch's settings"}
_HOOK_SETTINGS = "the settings that hold the gate"
_OWN_FILES = "skillvouch's own files"
_APPROVING = ("lock", "waive", "trust", "add", "update", "remove", "init", "quarantine", "hook", "fence")
_OTHER = (
    "scan",
    "verify",
    "activate",
    "list",
    "rules",
    "explain",
    "diff",
    "doctor",
    "audit",
    "trifecta",
    "chain",
)


def question(access: FileAccess, workspace: Workspace) -> str:
    """What the user must agree to, as "run `skillvouch lock`", or "" when nothing."""
    for arguments in access.skillvouch_calls:
        if command := _approving_command(arguments):
            return f"run `skillvouch {command}`"
    changed, removed = _forms(access.writes | access.removes), _forms(access.removes)
    if changed:
        guarded = _protected_places(workspace)
        for path in changed:
            if what := _by_name(path) or next((guarded[at] for at in guarded if is_within(path, at)), ""):
                return f"change {what}"
        for place, what in guarded.items():
            if any(is_within(place, path) for path in removed) and os.path.lexists(place):
                return f"change {what}"
    # These hold the audit key, and quarantined skills.
    private = _forms({userdirs.state_dir(), userdirs.data_dir()}) if access.reads else set()
    if any(is_within(path, folder) for path in _forms(access.reads) for folder in private):
        return f"read {_OWN_FILES}"
    return ""


def own_folders() -> list[str]:
    return [userdirs.config_dir(), userdirs.data_dir(), userdirs.state_dir(), userdirs.cache_dir()]


def activated_names(access: FileAccess) -> list[str]:
    calls = [call for call in access.skillvouch_calls if "activate" in call]
    return [name for call in calls for name in call[call.index("activate") + 1 :]]


def _approving_command(arguments: list[str]) -> str:
    words = [word for before, word in zip(["", *arguments], arguments, strict=False) if before != "-C"]
    command = next((word for word in words if word in _APPROVING + _OTHER), "")
    if command not in _APPROVING:
        return ""
    rest = words[words.index(command) + 1 :]
    options = [word for word in rest if word.startswith("-")]
    # Only as the first option: further on, `--help` may be another option's value.
    helps = options[:1] in (["--help"], ["-h"])
    lists = command == "quarantine" and " ".join(rest) in ("", "--format json", "--format=json")
    proposes = command == "fence" and "--write" not in rest
    return "" if helps or lists or proposes else command


def _by_name(path: str) -> str:
    """Files that matter in any folder, since any folder can be a project."""
    folder, name = os.path.split(path.lower())
    if name in _PROJECT_FILES:
        return _PROJECT_FILES[name]
    agent = os.path.basename(folder).removeprefix(".")
    if os.path.basename(folder).startswith(".") and agent in registry.NAMES:
        files = (registry.load(agent).settings_name, *registry.load(agent).other_settings)
        return _HOOK_SETTINGS if name in map(str.lower, files) else ""
    return ""


def _protected_places(workspace: Workspace) -> dict[str, str]:
    """Particular files and folders, with the targets of those that are links."""
    places = dict.fromkeys((*own_folders(), PACKAGE_DIR, patterns_dir()), _OWN_FILES)
    for folder in (userdirs.config_dir(), *workspace.projects):
        places |= {os.path.join(folder, name): what for name, what in _PROJECT_FILES.items()}
    for agent in registry.load_all():
        places |= dict.fromkeys(agent.outside_settings(), _HOOK_SETTINGS)
        for folder in (agent.home(), *map(agent.folder, workspace.projects)):
            for name in (agent.settings_name, *agent.other_settings):
                places[os.path.join(folder, name)] = _HOOK_SETTINGS
    return {form: what for place, what in places.items() for form in _forms({place})}


def _forms(paths: set[str]) -> set[str]:
    """Each path as written and as resolved."""
    return {os.path.normcase(form(path)) for path in paths for form in (os.path.normpath, os.path.realpath)}
