"""The command that an agent runs as its hook.

Agents let a call through when a hook crashes or is missing, so a shell stands around the launcher and
turns every failure into exit 2.
"""

import json
import os
import re
import shlex
import sys
from importlib.util import find_spec
from typing import Any, NamedTuple

from skillvouch.actions.hooks.shells import git_bash, shell_arguments
from skillvouch.agents.base import REFUSED, SCRIPT_NAME, STATUS_OPTION, Agent
from skillvouch.agents.registry import load_all
from skillvouch.base import userdirs
from skillvouch.base.digests import digest_of
from skillvouch.base.shipped import PACKAGE_DIR

WINDOWS = os.name == "nt"
_LAUNCHER = os.path.join(PACKAGE_DIR, "agents", "gate", "launch.py")
# Where these are, the other dependencies are too.
_DEPENDENCIES = ("yaml", "regex", "pyromark", "filelock", "platformdirs", "git")
_USER_VARIABLES = (
    "HOME",
    "USERPROFILE",
    *(f"XDG_{kind}_HOME" for kind in ("CONFIG", "DATA", "STATE", "CACHE")),
)
# Python heeds these even under -I, and they lead it to another standard library.
INTERPRETER_VARIABLES = ("PYTHONEXECUTABLE", "__PYVENV_LAUNCHER__")
# A refusal that has given its reason. Python itself exits 2 when the launcher is gone.
EXPLAINED = 77
FAILED = (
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


def gate_arguments(agent: Agent, settings: str) -> list[str]:
    words = [sys.executable, "-I", "-S", _LAUNCHER, agent.name, f"{STATUS_OPTION}={EXPLAINED}"]
    words += _import_folders()
    if settings == agent.settings_path():
        words += _pinned_variables()
    return words


def hook_command(agent: Agent, settings: str) -> HookCommand:
    """What the settings file at this path should run."""
    words = gate_arguments(agent, settings)
    if WINDOWS:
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
    fallback = shlex.quote(f'echo "{FAILED}" >&2; exit 2')
    return f"{' '.join(map(_quoted, words))} || /bin/sh -c {fallback}"


def command_of(handler: dict[str, Any]) -> Any:
    return next((handler[key] for key in ("command", "bash", "powershell") if key in handler), None)


def is_powershell(command: str) -> bool:
    return command.startswith("try {")


def process_arguments(agent: Agent, handler: dict[str, Any]) -> list[str]:
    """How the agent starts a handler from its settings."""
    command = command_of(handler)
    return [command] if "args" in handler else shell_arguments(agent, handler, command, windows=WINDOWS)


def _wrapped(agent: Agent, call: str = '"$@"') -> str:
    complaints = ['echo "$failed"'] * agent.prefers_stdout + ['echo "$failed" >&2']
    if reply := agent.failure_reply("%s"):
        complaints.insert(
            0, f"printf {shlex.quote(json.dumps(reply))}" + ' "$failed"' * str(reply).count("%s")
        )
    return (
        f"unset {' '.join(INTERPRETER_VARIABLES)}; {call}; "
        f"case $? in 0) exit 0;; {EXPLAINED}) exit 2;; esac; "
        f'failed="{FAILED}"; {"; ".join(complaints)}; exit 2'
    )


def _posix_shell() -> list[str]:
    """Where `sh` is bash, only -p keeps it from taking options and functions from the environment."""
    may_be_bash = sys.platform == "darwin" or "bash" in os.path.realpath("/bin/sh")
    return ["/bin/sh", "-p"] if may_be_bash else ["/bin/sh"]


def _windows_command(agent: Agent, words: list[str]) -> str:
    if agent.windows_shell == "sh" and git_bash():
        return _wrapped(agent, " ".join(_quoted(word.replace("\\", "/")) for word in words))
    if agent.windows_shell == "pipeline":
        # No `try` can stand in a pipeline. Such an agent is told to refuse when the hook fails.
        status = {f"{STATUS_OPTION}={EXPLAINED}": f"{STATUS_OPTION}={REFUSED}"}
        return f"& {' '.join(_powershell_quoted(status.get(word, word)) for word in words)}"
    call = " ".join(map(_powershell_quoted, words))
    reply = agent.failure_reply(FAILED)
    said = f"[Console]::Out.WriteLine({_powershell_text(json.dumps(reply))}); " if reply else ""
    return (
        f"try {{ & {call}; if ($?) {{ exit 0 }}; if ($LASTEXITCODE -eq {EXPLAINED}) {{ exit 2 }} }} "
        f"catch {{}}; {said}[Console]::Error.WriteLine('{FAILED}'); exit 2"
    )


def _powershell_quoted(word: str) -> str:
    """PowerShell takes typographic quotes for plain ones."""
    return "'" + re.sub("['\u2018-\u201b]", r"\g<0>\g<0>", word) + "'"


def _powershell_text(text: str) -> str:
    """A double quote may be lost on PowerShell's command line."""
    return _powershell_quoted(text.replace('"', "~")) + ".Replace([char]126, [char]34)"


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
    names = [*_USER_VARIABLES, *(agent.home_variable for agent in load_all() if agent.home_variable)]
    names.remove("HOME" if os.name == "nt" else "USERPROFILE")
    return [f"{name}={os.environ.get(name, '')}" for name in names]
