"""The work of a prompt grows with the number of skills, and no faster."""

import json
import os

from skillvouch.agents import registry
from skillvouch.agents.events import Event
from skillvouch.gate.run import answer
from skillvouch.units.known_folders import KnownFolders


def test_the_folder_of_skills_is_not_listed_for_each_skill(repo, monkeypatch):
    for number in range(12):
        repo.skill(f".claude/skills/skill-{number}")
    repo.run("lock", expect=0)
    listed, listdir = [], os.listdir
    monkeypatch.setattr(os, "listdir", lambda path: listed.append(str(path)) or listdir(path))
    agent = registry.load("claude")
    event = {"hook_event_name": "UserPromptSubmit", "session_id": "s", "cwd": str(repo.path), "prompt": "Hi."}
    assert answer(agent, Event(json.dumps(event).encode(), agent.stages)).outcome == "allow"
    assert listed.count(str(repo.path / ".claude/skills/skill-11")) >= 1
    assert listed.count(str(repo.path / ".claude/skills")) <= 3


def test_locked_units_inside_another(tmp_path):
    known = KnownFolders(str(tmp_path), ["a", "a-b/c", "a/b", "a/b/c", "a0", "ab/c"])
    assert known.locked_inside("a") == ["a/b", "a/b/c"]
    assert len(known.locked_inside(".")) == 6
