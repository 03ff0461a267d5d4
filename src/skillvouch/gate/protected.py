"""Where the gate's own files are, and whether a call reaches them. `trust.approval` says what follows."""

import os

from skillvouch.agents import registry
from skillvouch.agents.events import FileAccess
from skillvouch.agents.locations import Workspace
from skillvouch.base import userdirs
from skillvouch.base.paths import RealPaths, is_within
from skillvouch.base.policy_files import SYSTEM_FILE, may_name_files, outer_files
from skillvouch.base.shipped import PACKAGE_DIR, patterns_dir
from skillvouch.trust import approval


def question(access: FileAccess, workspace: Workspace) -> str:
    """The first thing in a call that the user must agree to, or "" when there is none."""
    questions = [approval.to_run(arguments) for arguments in access.skillvouch_calls]
    real = RealPaths()

    def forms(*paths: str) -> set[str]:
        """Each path as written and as resolved."""
        return {
            os.path.normcase(form(path)) for path in paths for form in (os.path.normpath, real.__getitem__)
        }

    if changed := [*forms(*access.writes, *access.removes)]:
        places, names = _protected(workspace)
        places = {form: what for place, what in places.items() for form in forms(place)}
        removed = forms(*access.removes)
        changed += [at for at in places for top in removed if is_within(at, top) and os.path.lexists(at)]
        questions += [approval.to_change(path, places, names) for path in changed]
    if access.reads:
        private = forms(userdirs.state_dir(), userdirs.data_dir())
        questions += [approval.to_read(path, private) for path in forms(*access.reads)]
    return next(filter(None, questions), "")


def own_folders() -> list[str]:
    return [userdirs.config_dir(), userdirs.data_dir(), userdirs.state_dir(), userdirs.cache_dir()]


def activated_names(access: FileAccess) -> list[str]:
    calls = [call for call in access.skillvouch_calls if "activate" in call]
    return [name for call in calls for name in call[call.index("activate") + 1 :]]


def _protected(workspace: Workspace) -> tuple[dict[str, str], set[str]]:
    """Particular files and folders, and the names of the agents' settings files."""
    places, names = dict.fromkeys((*own_folders(), PACKAGE_DIR, patterns_dir()), approval.OWN_FILES), set()
    for folder in (userdirs.config_dir(), *workspace.projects):
        places |= {os.path.join(folder, name): what for name, what in approval.PROJECT_FILES.items()}
    configs = [place for place in places if place.endswith(".toml")]
    places |= dict.fromkeys(_policy_files(configs), "a policy, or the keys that it lists")
    for agent in registry.load_all():
        files = (agent.settings_name, *agent.other_settings)
        folders = (agent.home(), *map(agent.folder, workspace.projects))
        settings = [os.path.join(folder, name) for folder in folders for name in files]
        settings += [path for project in workspace.projects for path in agent.project_settings(project)]
        places |= dict.fromkeys((*agent.outside_settings(), *settings), approval.HOOK_SETTINGS)
        names |= {f".{agent.name}/{name}".lower() for name in files}
    return places, names


def _policy_files(configs: list[str]) -> list[str]:
    files = [SYSTEM_FILE, *outer_files()]
    if naming := list(filter(may_name_files, (*outer_files(), *configs))):
        from skillvouch.config.file import files_named_in

        files += files_named_in(naming)
    return files
