"""The shell command that an agent runs as its hook."""

import os
import shlex
import sys
from importlib.util import find_spec

from skillvouch.agents import load_all
from skillvouch.agents.base import Agent
from skillvouch.shipped import PACKAGE_DIR

_LAUNCHER = os.path.join(PACKAGE_DIR, "agents", "gate", "launch.py")
# Where these are, the other dependencies are too.
_DEPENDENCIES = ("yaml", "regex", "pyromark", "filelock", "platformdirs", "git")
_USER_VARIABLES = (
    "HOME",
    "USERPROFILE",
    *(f"XDG_{kind}_HOME" for kind in ("CONFIG", "DATA", "STATE", "CACHE")),
)
_FAILED = (
    "Refused: the skillvouch gate failed, hung or was removed. Run skillvouch doctor, "
    "or reinstall skillvouch, or delete this hook from the settings."
)


def is_ours(command: object) -> bool:
    return isinstance(command, str) and "skillvouch/agents/gate/launch.py" in command.replace("\\", "/")


def hook_command(agent: Agent, *, for_project: bool) -> str:
    """Agents let a call through when a hook crashes or is missing, so any failure becomes exit 2."""
    words = [sys.executable, "-I", "-S", _LAUNCHER, agent.name, *_import_folders()]
    if not for_project:
        words += _pinned_variables()
    if os.name != "nt":
        fallback = shlex.quote(f'echo "{_FAILED}" >&2; exit 2')
        return f"{' '.join(map(_quoted, words))} || /bin/sh -c {fallback}"
    if agent.windows_shell == "sh":
        call = " ".join(_quoted(word.replace("\\", "/")) for word in words)
        return f'{call} || {{ echo "{_FAILED}" >&2; exit 2; }}'
    call = " ".join("'" + word.replace("'", "''") + "'" for word in words)
    fallback = f"[Console]::Error.WriteLine('{_FAILED}'); exit 2"
    return f"try {{ & {call}; if ($?) {{ exit 0 }} }} catch {{}}; {fallback}"


def shell_arguments(agent: Agent, command: str) -> list[str]:
    """How the agent runs `command`."""
    if os.name != "nt":
        return ["/bin/sh", "-c", command]
    return (
        ["sh", "-c", command]
        if agent.windows_shell == "sh"
        else ["powershell", "-NoProfile", "-Command", command]
    )


def _quoted(word: str) -> str:
    # Gemini CLI expands `$NAME` in its settings, inside quotes too.
    return shlex.quote(word).replace("$", "$''")


def _import_folders() -> list[str]:
    packages = [PACKAGE_DIR]
    for spec in map(find_spec, _DEPENDENCIES):
        packages += spec.submodule_search_locations or () if spec else ()
    return list(dict.fromkeys(os.path.dirname(os.path.abspath(package)) for package in packages))


def _pinned_variables() -> list[str]:
    """An empty value unsets its variable."""
    names = [*_USER_VARIABLES, *(agent.home_variable for agent in load_all())]
    names.remove("HOME" if os.name == "nt" else "USERPROFILE")
    return [f"{name}={os.environ.get(name, '')}" for name in names]
