"""The hook and `doctor`."""

import json
import os
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

import skillvouch
from skillvouch.actions.hooks.command import process_arguments
from skillvouch.agents import registry
from skillvouch.agents.events import Event
from skillvouch.gate.run import answer

FILE = ".claude/skills/pdf/SKILL.md"
BASH = r"C:\Program Files\Git\bin\bash.exe"


@pytest.fixture
def drifted(project):
    project.skill()
    project.run("lock")
    project.skill(body="Changed.")
    return project


def test_no_spelling_of_a_path_gets_past_the_gate(drifted, monkeypatch):
    agent, root = registry.load("claude"), drifted.path.as_posix()
    drive, rest = root[0].lower(), root[3:]
    monkeypatch.setenv("Project", str(drifted.path))

    def outcome(tool, **arguments):
        return answer(agent, Event(drifted.event(tool, **arguments).encode(), agent.stages)).outcome

    commands = [
        f"cat '{root}/{FILE}'",
        f"cat '{root.upper()}/{FILE.upper()}'",
        f"cat '/{drive}/{rest}/{FILE}'",
        f"cat '/mnt/{drive}/{rest}/{FILE}'",
        f"cd '/{drive}/{rest}/.claude/skills/pdf' && cat SKILL.md",
        f'Get-Content "$env:Drive/{rest}/{FILE}"',
        rf'Get-Content -Path:"${{env:PROJECT}}\{Path(FILE)}"',
        rf"gc $env:Unknown\{Path(FILE)}",
        rf'cmd /c type "%project%\{Path(FILE)}"',
        rf"Get-Content '\\?\{drifted.path / FILE}'",
        f"python -c \"print(open(r'{Path(FILE)}').read())\"",
    ]
    monkeypatch.setenv("Drive", f"{drive}:")
    assert [each for each in commands if outcome("PowerShell", command=each) != "deny"] == []
    for path in (f"{root}/{FILE}", f"/{drive}/{rest}/{FILE}", str(Path(FILE)), f"{FILE}::$DATA"):
        assert outcome("Read", file_path=path) == "deny", path
    assert outcome("Bash", command=f"echo x > '/{drive}/{rest}/skillvouch.lock'") == "ask"
    assert outcome("Bash", command=f"cat '/{drive}/{rest}/notes.md'; date +%Y%m%d") == "allow"


def check_hook(project, command, refused):
    def status(event):
        return subprocess.run(command, input=event.encode(), capture_output=True, timeout=60).returncode

    assert status(project.event("Skill", skill="pdf")) == refused
    assert status("not an event") == refused
    project.run("lock")
    assert status(project.event("Skill", skill="pdf")) == 0


def test_the_launcher_refuses(drifted):
    package = Path(skillvouch.__file__).parent
    launcher = [sys.executable, "-I", "-S", package / "agents/gate/launch.py"]
    folders = [package.parent, sysconfig.get_path("purelib")]
    check_hook(drifted, [*launcher, "claude", "--refusal-status=77", *folders], refused=77)


@pytest.mark.skipif(not os.path.exists(BASH), reason="needs Git Bash")
def test_the_installed_hook_refuses_through_git_bash(drifted):
    drifted.run("hook", "install", "--agent", "claude")
    settings = json.loads((Path.home() / ".claude/settings.json").read_text())
    handler = settings["hooks"]["PreToolUse"][0]["hooks"][0]
    check_hook(drifted, process_arguments(registry.load("claude"), handler), refused=2)


def test_doctor_runs_no_program_from_the_project(project):
    project.run("hook", "install", "--agent", "claude")
    before = project.run("doctor", "--agent", "claude", expect=None).stdout
    for name in ("sh", "bash", "powershell", "pwsh", "claude", "git"):
        shutil.copy(Path(os.environ["SYSTEMROOT"], "system32/hostname.exe"), project.path / f"{name}.exe")
    assert project.run("doctor", "--agent", "claude", expect=None).stdout == before


def test_doctor_finds_a_gate_that_needs_no_shell_active(project):
    project.run("hook", "install", "--agent", "opencode")
    assert "active" in project.run("doctor", "--agent", "opencode").stdout
