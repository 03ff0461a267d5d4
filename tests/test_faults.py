"""Each command that writes is cut short at each of its writes, by a kill and by a full disk."""

import itertools
import shutil
import subprocess
import sys

import pytest

import skillvouch
from support import ATTACK, PDF, Repo, tree

SABOTEUR = """
import errno, os, sys
from skillvouch.cli.main import main

fault, countdown, *watched = sys.argv[1:5]
countdown = int(countdown)
del sys.argv[1:5]

def on_event(event, arguments):
    global countdown
    creates = event == "open" and arguments[2] & os.O_CREAT
    writes = creates or event in ("os.rename", "os.remove", "os.symlink")
    if writes and any(str(path).startswith(tuple(watched)) for path in arguments[:2]):
        countdown -= 1
        if countdown < 0 and fault == "kill":
            os._exit(9)
        if countdown < 0 and event != "os.remove":
            named = arguments[1] if event in ("os.rename", "os.symlink") else arguments[0]
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC), named)

sys.addaudithook(on_event)
main()
"""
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
        saboteur = [sys.executable, "-c", SABOTEUR, fault, str(writes_allowed), repo.path, world / "DATA"]
        cut_short = subprocess.run([*saboteur, *command], cwd=repo.path, capture_output=True, text=True)
        if cut_short.returncode == 0:
            break
        assert "Traceback" not in cut_short.stderr and "bug" not in cut_short.stderr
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
        saboteur = [sys.executable, "-c", SABOTEUR, "full disk", "0", full, full]
        done = subprocess.run([*saboteur, *command], cwd=repo.path, capture_output=True, text=True)
        said = done.stdout + done.stderr
        assert done.returncode and f"Free some space on the disk that holds {full}" in said, said
        assert "unreadable" not in said and ".tmp" not in said
    blocked = Repo(world).write("a file", "")
    assert f"Move {blocked} away" in repo.run(*command, env={"XDG_STATE_HOME": str(blocked)}, expect=2).stderr
