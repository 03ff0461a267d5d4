"""The hook commands that Windows gets. They are tried wherever PowerShell is installed."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

from skillvouch.actions.hooks import command, shells
from skillvouch.actions.hooks.install import handlers_in, install
from skillvouch.agents import registry


@pytest.fixture
def windows(monkeypatch):
    monkeypatch.setattr(command, "WINDOWS", True)


def handler_of(agent):
    hooks = json.loads(Path(install(agent).path).read_text())["hooks"]
    return handlers_in(hooks[agent.sample("x")["hook_event_name"]][0])[0]


def test_no_shell_is_taken_from_the_clone(windows, repo, monkeypatch):
    for name in ("sh.exe", "bash.exe", "bin/bash.exe", "Git/bin/bash.exe", "git", "pwsh", "powershell"):
        repo.write(name, "").chmod(0o755)
    monkeypatch.chdir(repo.path)
    for name, value in (("PATH", f".{os.pathsep}"), ("PROGRAMFILES", ""), ("PROGRAMFILES(X86)", "")):
        monkeypatch.setenv(name, value)
    monkeypatch.setenv("CLAUDE_CODE_GIT_BASH_PATH", "bash.exe")
    for handler in ({"command": "x"}, {"command": "x", "shell": "powershell"}):
        with pytest.raises(FileNotFoundError):
            command.process_arguments(registry.load("claude"), handler)


def test_claude_code_gets_git_bash_if_there_is_one(windows, repo, monkeypatch):
    bash = repo.write("../Programs/Git/bin/bash.exe", "").resolve()
    monkeypatch.setenv("PROGRAMFILES", str(bash.parents[2]))
    claude = registry.load("claude")
    assert shells.git_bash() == command.process_arguments(claude, handler_of(claude))[0] == str(bash)
    monkeypatch.setattr(command, "git_bash", lambda: None)
    assert handler_of(claude)["shell"] == "powershell"


@pytest.mark.skipif(not shutil.which("pwsh"), reason="needs PowerShell")
@pytest.mark.parametrize("name", ["claude", "copilot", "cursor"])
def test_the_powershell_command(windows, repo, monkeypatch, name):
    monkeypatch.setattr(command, "git_bash", lambda: None)
    monkeypatch.setenv("CODEX_HOME", str(repo.path / "it's \u2019 $here"))
    agent = registry.load(name)
    handler = handler_of(agent)
    repo.skill(f"{agent.skill_folders[-1]}/pdf")
    refused = agent.sample("pdf") | {"cwd": str(repo.path)}
    allowed = refused | {"tool_name": "Bash", "tool_input": {"command": "true"}}

    def run(event, gone="launch.py"):
        arguments = [word.replace("launch.py", gone) for word in command.process_arguments(agent, handler)]
        return subprocess.run(arguments, input=json.dumps(event), capture_output=True, text=True)

    assert run(allowed).returncode == 0
    done = run(refused)
    assert done.returncode == 2 and "nobody has approved it" in done.stdout
    done = run(allowed, "gone.py")
    assert done.returncode == 2
    assert name != "copilot" or json.loads(done.stdout)["decision"] == "block"
