"""The command that an agent runs as its hook.

Agents let a call through when a hook crashes or is missing, so a shell stands around the launcher and
turns every failure into exit 2.
"""

import os
import re
import shlex
import sys
from importlib.util import find_spec
from typing import Any, NamedTuple

from skillvouch.agents.base import SCRIPT_NAME, STATUS_OPTION, Agent
from skillvouch.agents.registry import load_all
from skillvouch.base import userdirs
from skillvouch.base.digests import digest_of
from skillvouch.base.shipped import PACKAGE_DIR

_LAUNCHER = os.path.join(PACKAGE_DIR, "agents", "gate", "launch.py")
# Where these are, the other dependencies are too.
_DEPENDENCIES = ("yaml", "regex", "pyromark", "filelock", "platformdirs", "git")
_USER_VARIABLES = (
    "HOME",
    "USERPROFILE",
    *(f"XDG_{kind}_HOME" for kind in ("CONFIG", "DATA", "STATE", "CACHE")),
)
# Python heeds these even under -I, and they lead it to another standard library.
_INTERPRETER_VARIABLES = "PYTHONEXECUTABLE __PYVENV_LAUNCHER__"
# A refusal that has given its reason. Python itself exits 2 when the launcher is gone.
_EXPLAINED = 77
_FAILED = (
    "Refused: the skillvouch gate failed, hung or was removed. Run skillvouch doctor, "
    "or reinstall skillvouch, or delete this hook from the settings."
)


class HookCommand(NamedTuple):
    command: str
    script: str = ""
    """For an agent that starts hooks without a shell: the text of the file that `command` names."""


def is_ours(command: object) -> bool:
    return isinstance(command, str) and (
        is_script(command) or "skillvouch/agents/gate/launch.py" in command.replace("\\", "/")
    )


def is_script(command: str) -> bool:
    return command.endswith(f"/{SCRIPT_NAME}")


def script_path(agent: Agent, settings: str) -> str:
    """A project's script is kept out of the project, where a checkout could replace it."""
    if settings == agent.settings_path():
        return os.path.join(agent.home(), SCRIPT_NAME)
    return os.path.join(userdirs.data_dir(), "hooks", digest_of(os.fsencode(settings))[-32:], SCRIPT_NAME)


def hook_command(agent: Agent, settings: str) -> HookCommand:
    """What the settings file at this path should run."""
    words = [sys.executable, "-I", "-S", _LAUNCHER, agent.name, f"{STATUS_OPTION}={_EXPLAINED}"]
    words += _import_folders()
    if settings == agent.settings_path():
        words += _pinned_variables()
    if os.name == "nt":
        return HookCommand(_windows_command(agent, words))
    if not agent.exec_form_since:
        # The agent's own shell may be any, fish included, so it gets one plain command.
        return HookCommand(" ".join(map(_quoted, [*_posix_shell(), "-c", _wrapped(agent), "sh", *words])))
    # A script with no arguments, because a version that ignores `args` must still run the gate: given a
    # bare `sh` or `python`, it would run the event as a program.
    header = f"#!{' '.join(_posix_shell())}\n# Written by `skillvouch hook install`.\n"
    return HookCommand(script_path(agent, settings), f"{header}{_wrapped(agent, shlex.join(words))}\n")


def first_release_command(agent: Agent) -> str:
    """What the first release wrote in a project's settings, on POSIX, for this copy of skillvouch."""
    words = [sys.executable, "-I", "-S", _LAUNCHER, agent.name, *_import_folders()]
    fallback = shlex.quote(f'echo "{_FAILED}" >&2; exit 2')
    return f"{' '.join(map(_quoted, words))} || /bin/sh -c {fallback}"


def process_arguments(agent: Agent, handler: dict[str, Any]) -> list[str]:
    """How the agent starts a handler from its settings."""
    command = handler["command"]
    if "args" in handler:
        return [command]
    if os.name != "nt":
        return [agent.posix_shell(), "-c", command]
    return (
        ["sh", "-c", command]
        if agent.windows_shell == "sh"
        else ["powershell", "-NoProfile", "-Command", command]
    )


def _wrapped(agent: Agent, call: str = '"$@"') -> str:
    streams = ("", " >&2") if agent.prefers_stdout else (" >&2",)
    complaint = "; ".join(f'echo "$failed"{stream}' for stream in streams)
    return (
        f"unset {_INTERPRETER_VARIABLES}; {call}; case $? in 0) exit 0;; {_EXPLAINED}) exit 2;; esac; "
        f'failed="{_FAILED}"; {complaint}; exit 2'
    )


def _posix_shell() -> list[str]:
    """Where `sh` is bash, only -p keeps it from taking options and functions from the environment."""
    may_be_bash = sys.platform == "darwin" or "bash" in os.path.realpath("/bin/sh")
    return ["/bin/sh", "-p"] if may_be_bash else ["/bin/sh"]


def _windows_command(agent: Agent, words: list[str]) -> str:
    if agent.windows_shell == "sh":
        return _wrapped(agent, " ".join(_quoted(word.replace("\\", "/")) for word in words))
    call = " ".join("'" + word.replace("'", "''") + "'" for word in words)
    return (
        f"try {{ & {call}; if ($?) {{ exit 0 }}; if ($LASTEXITCODE -eq {_EXPLAINED}) {{ exit 2 }} }} "
        f"catch {{}}; [Console]::Error.WriteLine('{_FAILED}'); exit 2"
    )


def _quoted(word: str) -> str:
    # Gemini CLI expands `$NAME` in its settings, inside quotes too.
    return re.sub(r"\$(?=[\w{])", "$''", shlex.quote(word))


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
