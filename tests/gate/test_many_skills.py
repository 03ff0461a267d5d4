"""The work of a prompt grows with the number of skills, and no faster."""

import json
import os
import pickle

import pytest

from skillvouch.agents import registry
from skillvouch.agents.events import Event
from skillvouch.base import cache
from skillvouch.gate.run import answer
from skillvouch.pipeline.judge import Judge
from skillvouch.pipeline.project import open_project
from skillvouch.units.known_folders import KnownFolders
from skillvouch.units.walk import find_units
from support import ATTACK


@pytest.mark.parametrize(("content", "most"), [({}, 3), ({"body": "Read ../guide.md first."}, 4)])
def test_the_folder_of_skills_is_not_listed_for_each_skill(repo, monkeypatch, content, most):
    for number in range(12):
        repo.skill(f".claude/skills/skill-{number}", **content)
    repo.run("lock", expect=0)
    listed, listdir = [], os.listdir
    monkeypatch.setattr(os, "listdir", lambda path: listed.append(str(path)) or listdir(path))
    agent = registry.load("claude")
    event = {"hook_event_name": "UserPromptSubmit", "session_id": "s", "cwd": str(repo.path), "prompt": "Hi."}
    assert answer(agent, Event(json.dumps(event).encode(), agent.stages)).outcome == "allow"
    assert listed.count(str(repo.path / ".claude/skills/skill-11")) >= 1
    assert listed.count(str(repo.path / ".claude/skills")) <= most


def test_locked_units_inside_another(tmp_path):
    known = KnownFolders(str(tmp_path), ["a", "a-b/c", "a/b", "a/b/c", "a0", "ab/c"])
    assert known.locked_inside("a") == ["a/b", "a/b/c"]
    assert len(known.locked_inside(".")) == 6


@pytest.fixture
def warm(claude):
    """Enough skills for their cached results to be read from one file."""
    for number in range(12):
        claude.skill(f"skill-{number}", body="Follow ../guide.md and docs/notes.md.")
    claude.lock()
    assert claude.start().outcome == claude.prompt().outcome == "allow"
    claude.repo.run("verify", "--strict", expect=0)
    return claude


def test_a_warm_pass_opens_no_cache_file_for_each_skill(warm, monkeypatch):
    loaded, load = [], cache.load
    monkeypatch.setattr(cache, "load", lambda key: loaded.append(key) or load(key))
    assert warm.prompt().outcome == "allow"
    warm.repo.run("verify", expect=0)
    assert 0 < len(loaded) < 12


def test_a_warm_pass_notices_a_change_that_keeps_size_and_time(warm):
    file = warm.skill("skill-3", frontmatter=f"when_to_use: {'x' * len(ATTACK)}\n")
    warm.lock()
    assert warm.prompt().outcome == "allow"
    before = file.stat()
    file.write_bytes(file.read_bytes().replace(b"x" * len(ATTACK), ATTACK.encode()))
    os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert "has a description" in warm.prompt().reason
    assert warm.repo.states() == {(".claude/skills/skill-3", "SKILL.md", "drift")}


@pytest.mark.parametrize("name", [".claude/skills/guide.md", "docs/notes.md"])
def test_a_warm_pass_notices_a_file_that_turns_up(warm, name):
    warm.repo.write(name, ATTACK)
    assert all("blocked" in unit["reasons"] for unit in warm.repo.units("verify").values())


def test_a_warm_pass_notices_other_rules(warm):
    warm.skill("skill-3", body=ATTACK)
    rules = {found["rule"] for unit in warm.repo.units("scan").values() for found in unit["findings"]}
    warm.repo.run("scan", expect=1)
    warm.repo.write("skillvouch.toml", "[rules]\n" + "".join(f'{rule} = "off"\n' for rule in rules))
    warm.repo.run("scan", expect=0)


def test_a_judge_asks_the_disk_anew_after_a_pass(warm):
    project = open_project(warm.repo.path)
    judge, unit = Judge(project, None), project.units()[0]
    with judge.in_one_pass(12):
        assert not judge.snapshot(unit).references
        assert pickle.loads(pickle.dumps(judge))(unit) == judge(unit)
    warm.repo.write("docs/notes.md", "Notes.")
    assert judge.snapshot(unit).references


@pytest.mark.skipif(os.name == "nt", reason="makes links")
def test_each_walk_of_a_check_notes_the_link_on_its_way(repo):
    for name in "ab":
        repo.skill(f"shared/{name}")
    repo.link(".claude/skills", "../shared")
    root = str(repo.path)
    known = KnownFolders(root)
    for name in "ab":
        (unit,) = find_units(root, [f"{root}/.claude/skills/{name}"], agents_own=True, known=known)
        assert unit.via == ((".claude/skills", "../shared"),)
