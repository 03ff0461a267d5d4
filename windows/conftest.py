"""Tests for Windows itself, or Wine. They use the installed skillvouch, and need no git."""

import json
import os
import subprocess
import sys

import pytest

from skillvouch.base import userdirs

collect_ignore_glob = [] if os.name == "nt" else ["test_*.py"]


class Project:
    def __init__(self, path):
        self.path = path

    def write(self, name, text):
        path = self.path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text.encode())
        return path

    def skill(self, folder=".claude/skills/pdf", body="Fill in PDF forms."):
        name = folder.rpartition("/")[2]
        return self.write(
            f"{folder}/SKILL.md", f"---\nname: {name}\ndescription: Fills forms.\n---\n{body}\n"
        )

    def run(self, *arguments, expect=0, input=""):
        command = [sys.executable, "-m", "skillvouch", *map(str, arguments)]
        done = subprocess.run(command, cwd=self.path, input=input, capture_output=True, encoding="utf-8")
        assert "Traceback" not in done.stderr and expect in (None, done.returncode), done.stdout + done.stderr
        return done

    def units(self, *arguments, expect=0):
        report = json.loads(self.run(*arguments, "--format", "json", expect=expect).stdout)
        return {unit["path"]: unit for unit in report["units"]}

    def event(self, tool, **arguments):
        call = {"hook_event_name": "PreToolUse", "tool_name": tool, "tool_input": arguments}
        return json.dumps({"session_id": "one", "cwd": str(self.path), **call})


@pytest.fixture
def project(tmp_path, monkeypatch):
    """An empty project, with a space in its path, and a scratch home."""
    home = tmp_path / "home"
    home.mkdir()
    for name in ("HOME", "USERPROFILE", "APPDATA", "LOCALAPPDATA"):
        monkeypatch.setenv(name, str(home))
    # platformdirs asks Windows for its folders, and heeds only this.
    monkeypatch.setenv("WIN_PD_OVERRIDE_LOCAL_APPDATA", str(home))
    assert userdirs.data_dir().startswith(str(home)), "Upgrade platformdirs."
    folder = (tmp_path / "my project").resolve()
    folder.mkdir()
    return Project(folder)
