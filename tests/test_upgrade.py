"""What the first release stored keeps working after an upgrade in place."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from support import ATTACK, PDF, ROOT, Repo

pytestmark = [pytest.mark.packaging, pytest.mark.real_process]

RELEASE = "db74b78"
SETTINGS = {
    "claude": ".claude/settings.json",
    "gemini": ".gemini/settings.json",
    "codex": ".codex/hooks.json",
}
DOCUMENTED_IMPORTS = """
import skillvouch
from skillvouch import *
from skillvouch.config import EgressRow
from skillvouch.project import open_project

assert Guard.from_config(open_project(".").config).check("fs.read")
guard = Guard(egress=[EgressRow("a.invalid", methods=("GET",))])
assert guard.check("web.fetch", "https://a.invalid/", "GET")
assert discover(".").activate("pdf").read("a.md") == b"Never committed.\\n"
print(*skillvouch.__all__)
"""


class Installation:
    """A virtual environment, and the project and home directory that it is used in."""

    def __init__(self, venv, project, home):
        self.bin, self.project, self.home = venv / "bin", project, home
        subprocess.run([sys.executable, "-m", "venv", venv], check=True)

    def run(self, program, *arguments, expect=0):
        command = [self.bin / program, *arguments]
        done = subprocess.run(command, cwd=self.project.path, capture_output=True, text=True, input="")
        assert done.returncode == expect, done.stdout + done.stderr
        return done.stdout

    def install(self, source):
        self.run("pip", "install", "-q", "--upgrade", source)

    def __call__(self, *arguments, expect=0):
        return self.run("skillvouch", *arguments, expect=expect)

    def refuses(self, agent, skill, session="new"):
        """Whether the command in the agent's settings refuses to load a skill."""
        recording, fields = {
            "claude": ("Skill", {"tool_input": {"skill": skill}}),
            "gemini": ("activate_skill", {"tool_input": {"name": skill}}),
            "codex": ("UserPromptSubmit", {"prompt": f"Use ${skill} for this."}),
        }[agent]
        done = self.hook(agent, recording, session_id=session, **fields)
        refused = '"deny"' in done.stdout or '"block"' in done.stdout
        assert refused or (done.returncode, done.stderr) == (0, "")
        assert not refused or skill in done.stdout
        return refused

    def hook(self, agent, recording, **fields):
        event = json.loads((ROOT / f"tests/gate/events/{agent}.json").read_text())[recording]
        hooks = json.loads((self.home / SETTINGS[agent]).read_text())["hooks"]
        handler = hooks[event["hook_event_name"]][0]["hooks"][0]
        command = handler["command"]
        return subprocess.run(
            [command, *handler["args"]] if "args" in handler else ["sh", "-c", command],
            input=json.dumps(event | fields | {"cwd": str(self.project.path)}),
            cwd=self.project.path,
            env=os.environ | handler.get("env", {}),
            capture_output=True,
            text=True,
        )


@pytest.fixture
def release(tmp_path):
    checkout = Repo(ROOT)
    absent = subprocess.run(["git", "cat-file", "-e", RELEASE], cwd=ROOT, capture_output=True).returncode
    if absent and checkout.git("rev-parse", "--is-shallow-repository") == "true":
        pytest.skip(f"this shallow clone lacks the commit {RELEASE}")
    checkout.git("archive", "--prefix=release/", "-o", tmp_path / "release.tar.gz", RELEASE)
    return tmp_path / "release.tar.gz"


def store_everything(skillvouch, project, upstream):
    for agent in SETTINGS:
        skillvouch("hook", "install", "--agent", agent)
    project.skill()
    project.skill(".claude/skills/quoted", body=ATTACK)
    project.skill(".agents/skills/notes")
    project.write(".claude/commands/ship.md", "Ship it.\n")
    project.commit()
    project.write(f"{PDF}/a.md", "Never committed.\n")
    skillvouch("waive", "quoted", "ignore-instructions", "--reason", "A quoted example.")
    skillvouch("lock")
    skillvouch("add", upstream.path.as_uri(), "--yes")
    project.skill(".claude/skills/personal")
    skillvouch("lock", "--local", "personal")
    assert skillvouch.refuses("claude", "quoted", session="untrusted")
    skillvouch("trust")
    project.skill(".claude/skills/poisoned", body=ATTACK)
    skillvouch("quarantine", "poisoned")
    # This session starts while the skill is edited, so its agent holds a body that nobody approved.
    project.skill(body="Edited.")
    skillvouch.hook("claude", "SessionStart", session_id="stale", source="startup")
    project.skill()


def test_everything_that_the_release_stored_works_after_an_upgrade(release, repo, home, tmp_path):
    upstream = Repo.create(tmp_path / "upstream")
    upstream.skill("skills/added", files={"run.sh": "echo 1\n"}).joinpath("run.sh").chmod(0o755)
    upstream.commit()
    skillvouch = Installation(tmp_path / "venv", repo, home)
    skillvouch.install(release)
    store_everything(skillvouch, repo, upstream)
    names = set(skillvouch.run("python", "-c", DOCUMENTED_IMPORTS).split())
    lock, log = repo.read("skillvouch.lock"), home / ".local/state/skillvouch/audit/audit.jsonl"
    entries = log.read_bytes()

    skillvouch.install(ROOT)
    assert set(skillvouch.run("python", "-c", DOCUMENTED_IMPORTS).split()) >= names | {"scan"}

    # The lock, the local lock and the waiver.
    units = json.loads(skillvouch("verify", "--strict", "--format", "json"))["units"]
    assert {Path(unit["path"]).stem for unit in units} == {
        "pdf",
        "quoted",
        "notes",
        "ship",
        "added",
        "personal",
    }
    skillvouch("lock")
    assert repo.read("skillvouch.lock") == lock

    # The trust record, the session's state and the hooks, as the release installed them.
    assert not skillvouch.refuses("claude", "quoted")
    assert skillvouch.refuses("claude", "pdf", session="stale")
    loads = {"claude": "pdf", "gemini": "notes", "codex": "notes"}
    assert not any(skillvouch.refuses(agent, skill) for agent, skill in loads.items())
    repo.write(f"{PDF}/a.md", "Edited.\n")
    repo.skill(".agents/skills/notes", body="Edited.")
    assert all(skillvouch.refuses(agent, skill) for agent, skill in loads.items())
    skillvouch("doctor", "--agent", "claude")

    # Only the store has these bytes.
    skillvouch("verify", "--fix")
    assert repo.read(f"{PDF}/a.md") == "Never committed.\n"

    # `update` would keep a skill whose stored digest made it look edited.
    upstream.skill("skills/added", body="Second version.")
    upstream.commit()
    skillvouch("update", "--yes")
    assert "Second version." in skillvouch("activate", "added")

    skillvouch("quarantine", "--undo", "poisoned")
    assert ATTACK in repo.read(".claude/skills/poisoned/SKILL.md")
    skillvouch("remove", "poisoned", "--yes")

    skillvouch("audit", "verify")
    assert log.read_bytes().startswith(entries) and log.read_bytes() != entries != b""

    for agent, settings in SETTINGS.items():
        skillvouch("hook", "uninstall", "--agent", agent)
        assert not (home / settings).exists() or "skillvouch" not in (home / settings).read_text()

    # A teammate who has not upgraded reads the lock that was rewritten.
    assert repo.read("skillvouch.lock") != lock
    skillvouch.install(release)
    assert set(skillvouch.run("python", "-c", DOCUMENTED_IMPORTS).split()) == names
    skillvouch("verify", "--strict")
