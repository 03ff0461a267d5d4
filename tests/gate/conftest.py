"""The installed hook, fed with events that the real agents sent (see e2e/record.py)."""

import json
import os
import subprocess
from functools import partial
from pathlib import Path
from typing import NamedTuple

import pytest

import in_process
from skillvouch.actions.hooks.command import process_arguments
from skillvouch.actions.hooks.install import install
from skillvouch.agents import registry
from skillvouch.agents.base import REFUSED
from skillvouch.gate.run import run
from support import Repo

SKILLS = {"claude": ".claude/skills", "gemini": ".gemini/skills", "codex": ".agents/skills"}


class Reply(NamedTuple):
    outcome: str
    reason: str = ""
    notice: str = ""


class Hooked:
    """One agent with the gate installed, in one project."""

    def __init__(self, name, repo, home):
        self.name, self.repo, self.home, self.skills = name, repo, Repo(home), SKILLS[name]
        self.agent = registry.load(name)
        self.session, self.cwd, self.env = "first", repo.path, {}
        self.recorded = json.loads((Path(__file__).parent / "events" / f"{name}.json").read_text())
        self.settings = Path(install(self.agent).path)

    def skill(self, folder="pdf", *, user=False, **options):
        """Write a skill, and return its SKILL.md."""
        owner = self.home if user else self.repo
        return owner.skill(f"{self.skills}/{folder}", **options) / "SKILL.md"

    def lock(self, *arguments):
        self.repo.run("lock", *arguments, expect=0)

    def configure(self, text):
        from skillvouch.pipeline.project import user_config_path

        self.home.write(user_config_path(), text)

    def handler(self):
        return json.loads(self.settings.read_text())["hooks"]["SessionStart"][0]["hooks"][0]

    def command(self):
        return self.handler()["command"]

    def shell_text(self):
        """The command in the settings, or the script that it names."""
        return Path(self.command()).read_text() if "args" in self.handler() else self.command()

    def launch(self, data, command=None):
        """Start the installed hook as the agent would, or another command through the agent's shell."""
        if in_process.enabled and not command:
            answer = partial(run, self.name, REFUSED)
            return in_process.run(answer, [], cwd=self.cwd, input=data, env=self.env)
        handler, command = self.handler(), command or self.command()
        handler = handler if command == handler["command"] else {"command": command}
        return subprocess.run(
            process_arguments(self.agent, handler),
            input=data,
            cwd=self.cwd,
            env=os.environ | self.env | handler.get("env", {}),
            capture_output=True,
        )

    def feed(self, data, command=None):
        """Run the hook and read its answer as the agent would. Anything an agent would misread fails here."""
        done = self.launch(data, command)
        if done.returncode and not done.stdout.startswith(b"{"):
            assert done.returncode == 2 and done.stderr
            assert bool(done.stdout) == self.agent.prefers_stdout
            return Reply("failed", done.stderr.decode())
        reply = json.loads(done.stdout or "{}")
        specific = reply.get("hookSpecificOutput", {})
        decision = specific.get("permissionDecision") or reply.get("decision")
        assert decision in (None, "deny", "block", "ask")
        outcome = {None: "allow", "block": "deny"}.get(decision, decision)
        reason = specific.get("permissionDecisionReason") or reply.get("reason", "")
        assert bool(reason) == bool(decision)
        if done.returncode:
            assert outcome == "deny" or (outcome == "ask" and self.agent.prefers_stdout)
            assert (done.returncode, done.stderr.decode().splitlines()) == (2, reason.splitlines())
        else:
            assert not done.stderr
        return Reply(outcome, reason, reply.get("systemMessage", ""))

    def event(self, recording, **fields):
        return self.recorded[recording] | {"session_id": self.session, "cwd": str(self.cwd)} | fields

    def send(self, recording, **fields):
        return self.feed(json.dumps(self.event(recording, **fields)).encode())

    def call(self, tool, **arguments):
        recording = tool if tool in self.recorded else self.agent.shell_tools[0]
        return self.send(recording, tool_name=tool, tool_input=arguments)

    def start(self, source="startup"):
        return self.send("SessionStart", source=source)

    def prompt(self, text="hello"):
        return self.send("BeforeAgent" if self.name == "gemini" else "UserPromptSubmit", prompt=text)

    def shell(self, command):
        return self.call(self.agent.shell_tools[0], command=command)

    def activate(self, name="pdf"):
        if self.name == "codex":
            return self.prompt(f"Use ${name} for this.")
        return (
            self.call("Skill", skill=name)
            if self.name == "claude"
            else self.call("activate_skill", name=name)
        )

    def read(self, path):
        if self.name == "codex":
            return self.shell(f"cat '{path}'")
        return self.call("Read" if self.name == "claude" else "read_file", file_path=str(path))

    def write(self, path):
        if self.name == "codex":
            return self.call(
                "apply_patch", command=f"*** Begin Patch\n*** Update File: {path}\n+x\n*** End Patch"
            )
        return self.call("Write" if self.name == "claude" else "write_file", file_path=str(path), content="x")

    @staticmethod
    def drift(file, line="One more line."):
        """Change a file, and return what it held."""
        before = file.read_bytes()
        file.write_bytes(before + f"\n{line}\n".encode())
        return before


@pytest.fixture(params=list(SKILLS))
def hooked(request, repo, home):
    return Hooked(request.param, repo, home)


@pytest.fixture
def claude(repo, home):
    return Hooked("claude", repo, home)


@pytest.fixture
def gemini(repo, home):
    return Hooked("gemini", repo, home)


@pytest.fixture
def codex(repo, home):
    return Hooked("codex", repo, home)
