"""Each command that writes is cut short at each of its writes, by a kill and by a full disk."""

import itertools
import shutil

import pytest

import skillvouch
from sabotage import cut_short
from support import ATTACK, PDF, Repo, tree

MINE = "Something only the user has."


def to_lock(repo, source):
    repo.skill()
    repo.run("lock", expect=0)
    repo.skill(body=MINE)
    return ["lock"]


def to_fix(repo, source):
    repo.skill(files={"notes.md": "Notes."})
    repo.run("lock", expect=0)
    repo.write(f"{PDF}/notes.md", MINE)
    repo.write(f"{PDF}/new.md", "New.")
    return ["verify", "--fix"]


def to_add(repo, source):
    repo.skill("skills/mine", body=MINE)
    repo.run("lock", expect=0)
    return ["add", str(source.path), "--yes"]


def to_update(repo, source):
    repo.run("add", source.path, "--yes", expect=0)
    repo.write(f"{PDF}/notes.md", MINE)
    source.skill("pdf", body="Newer.")
    source.commit()
    return ["update", "--yes", "--force"]


@pytest.mark.parametrize("fault", ["kill", "full disk"])
@pytest.mark.parametrize("prepare", [to_lock, to_fix, to_add, to_update])
def test_the_next_run_recovers_and_nothing_is_lost(tmp_path, monkeypatch, prepare, fault):
    world, saved = tmp_path.resolve() / "world", tmp_path / "saved"
    for kind in ("DATA", "STATE"):
        monkeypatch.setenv(f"XDG_{kind}_HOME", str(world / kind))
    repo, source = Repo(world / "project"), Repo.create(tmp_path / "source")
    source.skill("pdf", files={"notes.md": "Notes."})
    source.commit()
    command = prepare(repo, source)
    shutil.copytree(world, saved)
    old = tree(repo.path / PDF)
    repo.run(*command, expect=0)
    finished, new = tree(repo.path), tree(repo.path / PDF)
    for writes_allowed in itertools.count():
        shutil.rmtree(world)
        shutil.copytree(saved, world)
        done = cut_short(command, repo.path, fault, writes_allowed, [repo.path, world / "DATA"])
        if done.returncode == 0:
            break
        assert "Traceback" not in done.stderr and "bug" not in done.stderr
        catalog = skillvouch.discover(repo.path)
        assert catalog.error is None
        if PDF in [listing.path for listing in catalog]:
            assert tree(repo.path / PDF) in (old, new)
        repo.run(*command, expect=0)
        assert tree(repo.path) == finished
        assert any(MINE.encode() in data for data, _ in tree(world).values())
    assert writes_allowed > 1


def to_fence(repo, source):
    repo.skill(body="Summarise the notes in notes.md.")
    repo.run("lock", expect=0)
    return ["fence", "--write"]


def to_waive(repo, source):
    repo.skill(body=ATTACK)
    return ["waive", "pdf", "ignore-instructions", "--reason", "A sample."]


def to_init(repo, source):
    repo.skill()
    return ["init"]


@pytest.mark.parametrize("prepare", [to_lock, to_fix, to_add, to_update, to_fence, to_waive, to_init])
def test_a_folder_that_cannot_be_written_is_named_and_no_skill_is_blamed(tmp_path, monkeypatch, prepare):
    world = tmp_path.resolve()
    for kind in ("DATA", "STATE"):
        monkeypatch.setenv(f"XDG_{kind}_HOME", str(world / kind))
    repo, source = Repo(world / "project"), Repo.create(world / "source")
    source.skill("pdf", files={"notes.md": "Notes."})
    source.commit()
    command = prepare(repo, source)
    for full in (repo.path,) if prepare is to_waive else (world / "DATA", repo.path):
        done = cut_short(command, repo.path, "full disk", 0, [full])
        said = done.stdout + done.stderr
        assert done.returncode and f"Free some space on the disk that holds {full}" in said, said
        assert "unreadable" not in said and ".tmp" not in said
    blocked = Repo(world).write("a file", "")
    assert f"Move {blocked} away" in repo.run(*command, env={"XDG_STATE_HOME": str(blocked)}, expect=2).stderr
