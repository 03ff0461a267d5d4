import errno
import os
import subprocess
import sys
from pathlib import Path

import pytest

from skillvouch.actions import fence
from skillvouch.base.errors import SkillvouchError
from skillvouch.pipeline.project import open_project
from support import tree

NOTES = ".claude/skills/notes"
FILE = f"{NOTES}/SKILL.md"
LINE = "disallowed-tools: WebFetch, WebSearch, Bash, PowerShell, Monitor"
BEFORE = "\ufeff---\r\n# Mine.\r\ndescription: Sums up.\r\nname: notes\r\n---\r\nSummarise the file.\r\n"
AFTER = BEFORE.replace("notes\r\n", f"notes\r\n{LINE}\r\n")

# Dies, as if killed, just before or after the Nth file is moved into place.
KILLED = """
import os, sys
from skillvouch.actions.fence import write_fences
from skillvouch.pipeline.project import open_project
project = open_project()
units, replace, steps = project.units(project.lock()), os.replace, iter(range(int(sys.argv[1])))
def dying(source, target):
    if ".cache" in target:
        return replace(source, target)
    if next(steps, None) is None:
        os._exit(9)
    replace(source, target)
os.replace = dying
write_fences(project, units)
"""


@pytest.fixture
def notes(repo):
    repo.write(FILE, BEFORE).chmod(0o640)
    repo.run("lock", expect=0)
    return repo


def test_without_write_it_shows_a_diff_and_changes_nothing(notes):
    before = tree(notes.path)
    assert f"\n+{LINE}\n" in notes.run("fence", expect=0).stdout
    assert tree(notes.path) == before


def test_write_changes_no_other_byte_keeps_a_backup_and_renews_the_lock(notes):
    mode = (notes.path / FILE).stat().st_mode
    unit = notes.units("fence", "--write", "notes")[NOTES]
    assert (notes.read(FILE), (notes.path / FILE).stat().st_mode) == (AFTER, mode)
    assert (unit["lock"], Path(unit["backup"]).read_bytes()) == ("renewed", BEFORE.encode())
    assert notes.units("verify", "--strict", expect=0)[NOTES]["trifecta"]["fence"] == "effective"

    done = tree(notes.path)
    assert notes.units("fence", "--write")[NOTES]["outcome"] == "fenced"
    assert tree(notes.path) == done

    notes.write(FILE, "Gone.")
    notes.run("verify", "--fix", expect=0)
    assert notes.read(FILE) == AFTER


@pytest.mark.parametrize(("name", "text"), [(FILE, BEFORE + "Be brief."), (f"{NOTES}/extra.md", "Be brief.")])
def test_a_fence_does_not_approve_an_earlier_change(notes, name, text):
    notes.write(name, text)
    lock = notes.read("skillvouch.lock")
    assert notes.units("fence", "--write")[NOTES]["lock"] == "not-intact"
    notes.run("fence", "--write", expect=0)
    assert LINE in notes.read(FILE)
    assert notes.read("skillvouch.lock") == lock


def test_a_fence_written_by_hand_is_not_approved(notes):
    notes.write(FILE, AFTER)
    notes.run("fence", "--write", expect=0)
    assert notes.states() == {(NOTES, "SKILL.md", "drift")}


def test_an_unlocked_command_is_fenced_and_stays_unlocked(repo):
    repo.write(".claude/commands/poem.md", "Write a haiku.\n")
    assert repo.units("fence", "--write")[".claude/commands/poem.md"]["lock"] == "unlocked"
    assert repo.read(".claude/commands/poem.md") == f"---\n{LINE}\n---\nWrite a haiku.\n"
    assert not (repo.path / "skillvouch.lock").exists()


def test_a_personal_skill_is_renewed_in_the_users_lock(repo):
    repo.write(FILE, BEFORE)
    repo.write(".gitignore", NOTES)
    repo.run("lock", "--local", "notes", expect=0)
    assert repo.units("fence", "--write")[NOTES]["lock"] == "renewed"
    assert repo.states() == set()


def test_it_never_writes_through_a_link(repo):
    repo.write("texts/notes.md", BEFORE)
    repo.link(FILE, "../../../texts/notes.md")
    unit = repo.units("fence", "--write")[NOTES]
    assert (unit["outcome"], unit["line"], repo.read("texts/notes.md")) == ("by-hand", LINE, BEFORE)


def test_it_never_writes_outside_the_project(repo):
    outside = repo.write("../elsewhere/SKILL.md", BEFORE)
    repo.link(NOTES, outside.parent.resolve())
    assert [unit["outcome"] for unit in repo.json("fence", "--write")["units"]] == ["by-hand"]
    assert outside.read_bytes() == BEFORE.encode()


def test_user_scope(repo, home):
    (home / NOTES).mkdir(parents=True)
    (home / FILE).write_bytes(BEFORE.encode())
    repo.run("--user", "lock", expect=0)
    assert repo.units("--user", "fence", "--write")[NOTES]["lock"] == "renewed"
    repo.run("--user", "verify", "--strict", expect=0)


@pytest.mark.parametrize("writes_done", range(4))
@pytest.mark.parametrize(("recovery", "text"), [(("fence", "--write"), AFTER), (("verify", "--fix"), BEFORE)])
def test_a_kill_at_any_write_is_recovered(notes, writes_done, recovery, text):
    killed = subprocess.run([sys.executable, "-c", KILLED, str(writes_done)], cwd=notes.path)
    assert killed.returncode == 9
    assert notes.read(FILE) in (BEFORE, AFTER)
    notes.run(*recovery, expect=0)
    assert (notes.read(FILE), notes.states()) == (text, set())


@pytest.mark.parametrize("full_at", ["SKILL.md", "skillvouch.lock"])
@pytest.mark.real_process
def test_a_full_disk_is_reported_and_the_next_run_finishes(notes, monkeypatch, full_at):
    def replace(source, target, real=os.replace):
        if target.endswith(full_at):
            raise OSError(errno.ENOSPC, "No space left on device")
        real(source, target)

    monkeypatch.setattr(os, "replace", replace)
    project = open_project(notes.path)
    try:
        error = fence.write_fences(project, project.units())[0].error
    except SkillvouchError as raised:
        error = str(raised)
    assert "No space left" in error
    notes.run("fence", "--write", expect=0)
    assert (notes.read(FILE), notes.states()) == (AFTER, set())
