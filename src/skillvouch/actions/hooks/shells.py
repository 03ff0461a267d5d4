"""The shell in which an agent starts a hook. None comes from the working directory, which may be a clone."""

import errno
import os
from typing import Any

from skillvouch.agents.base import Agent
from skillvouch.base.programs import find_program


def git_bash() -> str | None:
    """Where Claude Code finds it on Windows. A `bash` on PATH may be WSL's."""
    git = find_program("git") or ""
    roots = [
        *(os.path.join(os.environ.get(name, ""), "Git") for name in ("PROGRAMFILES", "PROGRAMFILES(X86)")),
        os.path.dirname(os.path.dirname(git)),
        os.path.dirname(os.path.dirname(os.path.dirname(git))),
    ]
    paths = [
        os.environ.get("CLAUDE_CODE_GIT_BASH_PATH", ""),
        *(os.path.join(r, "bin", "bash.exe") for r in roots),
    ]
    return next((path for path in paths if os.path.isabs(path) and os.path.isfile(path)), None)


def shell_arguments(agent: Agent, handler: dict[str, Any], command: str, *, windows: bool) -> list[str]:
    if not windows:
        return [_found(find_program(agent.posix_shell()), agent.posix_shell()), "-c", command]
    if agent.windows_shell == "sh" and handler.get("shell") != "powershell":
        return [_found(git_bash(), "Git Bash"), "-c", command]
    powershell = _found(find_program("pwsh") or find_program("powershell"), "PowerShell")
    piped = f"$input | {command}; exit $LASTEXITCODE" if agent.windows_shell == "pipeline" else command
    return [powershell, "-NoProfile", "-NonInteractive", "-Command", piped]


def _found(path: str | None, name: str) -> str:
    if not path:
        raise FileNotFoundError(errno.ENOENT, "it was not found", name)
    return path
