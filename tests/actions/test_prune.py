import json
import os
import shutil
import time
from pathlib import Path

import pytest

from skillvouch.actions.prune.plan import Limits, plan_prune, prune
from skillvouch.base import userdirs
from skillvouch.base.digests import digest_of
from skillvouch.lock import store
from support import PDF, Repo, tree

NOW = ("prune", "--older-than", "0")


def approve(repo, body, *flags, path=PDF):
    """Lock a version of the skill, and return its digest."""
    file = repo.skill(path, body=body) / "SKILL.md"
    repo.run("lock", *flags, expect=0)
    return digest_of(file.read_bytes())


def stored(*digests):
    return [store.fetch(digest) is not None for digest in digests]


@pytest.fixture
def elsewhere(tmp_path):
    return Repo(tmp_path / "elsewhere")


def test_it_shows_asks_and_removes_only_what_no_lock_needs(repo, elsewhere):
    old, new = approve(repo, "One."), approve(repo, "Two.")
    before = tree(userdirs.data_dir())
    assert "1 stored file" in elsewhere.run(*NOW, "--dry-run", expect=0).stdout
    assert "Would remove" in elsewhere.run(*NOW, input="n\n", expect=1).stderr
    assert "--yes" in elsewhere.run(*NOW, expect=2).stderr
    assert tree(userdirs.data_dir()) == before
    assert "Removed 1 stored file" in elsewhere.run(*NOW, input="y\n", expect=0).stdout
    assert stored(old, new) == [False, True]
    repo.skill(body="Three.")
    repo.run("verify", "--fix", expect=0)


def test_by_default_only_what_is_a_month_old_goes(repo):
    digests = [approve(repo, body) for body in ("One.", "Two.", "Three.")]
    month_ago = time.time() - 31 * 24 * 3600
    assert repo.json("prune", "--yes")["kept"]["recent"]["store"]["count"] == 2
    for file in Path(store.folder()).glob("*/*"):
        os.utime(file, (month_ago, month_ago))
    approve(repo, "Two.")
    approve(repo, "Three.")
    assert repo.json("prune", "--yes")["removed"]["store"]["count"] == 1
    assert stored(*digests) == [False, True, True]


def test_the_users_own_locks_count(repo, home, elsewhere):
    digests = [approve(Repo(home), "Mine.", "--user"), approve(repo, "Personal.", "--local")]
    elsewhere.run(*NOW, "--yes", "--unaccounted", expect=0)
    assert all(stored(*digests))


def test_branches_tags_stashes_the_index_and_worktrees_count(repo, elsewhere, tmp_path):
    repo.write(".gitignore", ".claude/\n")
    forgotten = approve(repo, "Never committed.")
    needed = []
    for ref in ("refs/heads/topic", "refs/tags/v1", "refs/remotes/origin/main", "HEAD"):
        needed.append(approve(repo, f"At {ref}."))
        repo.git("update-ref", ref, repo.commit())
    for number in range(2):
        needed.append(approve(repo, f"Stash {number}."))
        repo.git("stash", "-q")
    needed.append(approve(repo, "In a worktree."))
    repo.git("worktree", "add", "-q", "--detach", tmp_path / "worktree")
    shutil.copy(repo.path / "skillvouch.lock", tmp_path / "worktree")
    needed.append(approve(repo, "Staged."))
    repo.git("add", "-A")
    approve(repo, "Latest.")
    elsewhere.run(*NOW, "--yes", expect=0)
    assert all(stored(*needed)) and stored(forgotten) == [False]


@pytest.mark.parametrize("ignored", [True, False])
def test_an_earlier_commit_can_still_be_restored(repo, elsewhere, ignored):
    repo.write(".gitignore", ".claude/\n" if ignored else "")
    digests, commits = zip(*((approve(repo, f"Take {n}."), repo.commit()) for n in range(3)), strict=True)
    repo.git("reset", "-q", "--hard", commits[1])
    approve(repo, "Take 1.")
    elsewhere.run(*NOW, "--yes", "--unaccounted", expect=0)
    assert stored(*digests) == [ignored, True, ignored]
    for commit in commits:
        repo.git("checkout", "-qf", commit)
        repo.skill(body="Drift.")
        repo.run("verify", "--fix", expect=0)


def test_a_project_that_has_moved_within_its_repository_keeps_its_bytes(repo, elsewhere):
    repo.write("web/skillvouch.toml", "")
    approve(Repo(repo.path / "web"), "One.")
    repo.commit()
    digest = approve(Repo(repo.path / "web"), "Not committed.")
    (repo.path / "web").rename(repo.path / "app")
    elsewhere.run(*NOW, "--yes", expect=0)
    assert stored(digest) == [True]


@pytest.mark.parametrize("damaged", [False, True])
def test_a_quarantined_unit_stays(repo, damaged):
    repo.skill(body="The only copy.")
    repo.run("quarantine", "pdf", expect=0)
    (record,) = Path(userdirs.data_dir(), "quarantine").iterdir()
    whole = record.read_bytes()
    record.write_bytes(whole[:-1] if damaged else whole)
    assert "in quarantine" in repo.run(*NOW, "--yes", "--unaccounted", expect=0).stdout
    record.write_bytes(whole)
    repo.run("quarantine", "--undo", "pdf", expect=0)
    assert "The only copy." in repo.read(f"{PDF}/SKILL.md")


def test_a_project_below_the_top_on_a_branch_without_it(repo, elsewhere):
    repo.commit()
    repo.git("checkout", "-qb", "topic")
    repo.write("my web/skillvouch.toml", "")
    digest = approve(Repo(repo.path / "my web"), "One.")
    repo.commit()
    repo.git("checkout", "-q", "main")
    assert elsewhere.json(*NOW, "--yes", "--unaccounted")["missing_locks"] == []
    assert stored(digest) == [True]


@pytest.mark.parametrize("fault", ["lock", "git", "record"])
def test_what_cannot_be_read_stops_everything(repo, elsewhere, fault):
    old = approve(repo, "One.")
    approve(repo, "Two.")
    repo.commit()
    if fault == "lock":
        repo.write("skillvouch.lock", "<<<<<<< ours\n")
    elif fault == "git":
        blob = repo.git("rev-parse", "HEAD:skillvouch.lock")
        (repo.path / ".git/objects" / blob[:2] / blob[2:]).unlink()
    else:
        next(Path(userdirs.data_dir(), "projects").iterdir()).write_text("{")
    assert "Nothing was removed" in elsewhere.run(*NOW, "--yes", "--unaccounted", expect=2).stderr
    assert stored(old) == [True]


def test_a_project_that_has_moved_keeps_its_bytes(repo, elsewhere, tmp_path):
    old, new = approve(repo, "One."), approve(repo, "Two.")
    repo.path.rename(tmp_path / "moved")
    assert "Not found" in elsewhere.run(*NOW, "--yes", expect=0).stdout
    assert stored(old, new) == [True, True]
    elsewhere.run(*NOW, tmp_path, "--yes", "--unaccounted", expect=0)
    report = elsewhere.json(*NOW, "--yes", "--unaccounted")
    assert report["missing_locks"] == [] and stored(old, new) == [False, True]


def test_a_store_from_before_locks_were_recorded_is_kept(repo, elsewhere, tmp_path):
    digest = approve(repo, "One.")
    shutil.rmtree(Path(userdirs.data_dir(), "projects"))
    Path(userdirs.data_dir(), "store.journal").unlink()
    # That a recorded project has used the same bytes since does not make them that project's alone.
    other = Repo.create(tmp_path / "other")
    assert approve(other, "One.") == digest != approve(other, "Two.")
    assert "--unaccounted" in elsewhere.run(*NOW, "--yes", expect=0).stdout
    assert "may need 1 stored file" in elsewhere.run(*NOW, "--dry-run", "--unaccounted").stdout
    assert "may need" not in elsewhere.run(*NOW, "--dry-run", "--unaccounted", repo.path).stdout
    elsewhere.run(*NOW, "--yes", "--unaccounted", repo.path, expect=0)
    assert stored(digest) == [True]


def test_a_backup_goes_unless_it_holds_locked_bytes_that_the_store_lacks(repo):
    approve(repo, "One.")
    repo.skill(body="Two.")
    repo.run("verify", "--fix", expect=0)
    (backup,) = Path(userdirs.data_dir(), "backups").iterdir()
    approve(repo, "Two.")
    shutil.rmtree(store.folder())
    assert repo.json(*NOW, "--yes")["kept"]["needed"]["backups"]["count"] == 1
    approve(repo, "Two.")
    assert os.path.normpath(f"{PDF}/SKILL.md") in repo.run(*NOW, "--dry-run").stdout
    assert repo.json(*NOW, "--yes")["backups"] == [str(backup)] and not backup.exists()


def test_only_its_own_files_go(repo):
    approve(repo, "One.")
    others = [
        repo.write(Path(userdirs.cache_dir(), "sessions/mark"), ""),
        repo.write(Path(userdirs.data_dir(), "backups/notes/x"), "x"),
        repo.write(f"outside/{'0' * 62}", "x"),
    ]
    repo.link(Path(store.folder(), "00"), repo.path / "outside")
    report = json.loads(repo.run(*NOW, "--yes", "--unaccounted", "--format", "json", expect=0).stdout)
    assert report["removed"]["cache"]["count"] > 0 and all(map(Path.exists, others))


def test_bytes_that_are_locked_while_the_user_decides_are_kept(repo, monkeypatch):
    old = approve(repo, "One.")
    shown = approve(repo, "Two.")
    monkeypatch.chdir(repo.path)
    plan = plan_prune(Limits(days=0))
    approve(repo, "One.")
    prune(plan)
    assert stored(old, shown) == [True, True]
