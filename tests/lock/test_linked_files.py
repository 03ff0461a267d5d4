"""A lock, config or .gitattributes that is a link: the user's own, or one that came with a clone."""

import shutil

import pytest

from pasting import type_remedy
from support import ATTACK, PDF, Repo, tree

WAIVE = ("waive", "pdf", "ignore-instructions", "--reason", "A sample.")


def test_the_users_lock_stays_a_link_into_their_dotfiles(home):
    user = Repo(home)
    user.skill()
    user.run("--user", "lock", expect=0)
    lock = next(home.glob("**/skillvouch.lock"))
    kept = user.write("dotfiles/approved", lock.read_bytes())
    lock.unlink()
    lock.symlink_to(kept)
    user.skill(".claude/skills/new")
    user.run("--user", "lock", expect=0)
    assert lock.is_symlink() and "skills/new" in kept.read_text()


@pytest.mark.parametrize("target, committed", [("../dotfiles/my.lock", False), ("locks/main.lock", True)])
def test_a_link_that_the_user_made_or_that_stays_in_the_project_is_written_through(repo, target, committed):
    repo.write(target, "version = 1\n")
    repo.link("skillvouch.lock", target)
    if committed:
        repo.commit()
    repo.skill()
    repo.run("lock", expect=0)
    assert (repo.path / "skillvouch.lock").is_symlink() and PDF in repo.read(target)
    if committed:
        assert repo.json("verify", "--strict", "--base", "HEAD", expect=0)["changes"][0]["state"] == "added"


@pytest.mark.parametrize("arrival", ["clone", "archive"])
@pytest.mark.parametrize(
    "name, content, body, command",
    [("skillvouch.lock", "version = 1\n", "Fine.", ["lock"]), ("skillvouch.toml", "", ATTACK, WAIVE)],
)
def test_a_strangers_link_aims_no_write_at_the_users_files(
    repo, tmp_path, arrival, name, content, body, command
):
    mine = Repo(tmp_path / "my files")
    repo.link(name, mine.write(name, content))
    repo.skill(body=body)
    repo.commit()
    if arrival == "archive":
        shutil.rmtree(repo.path / ".git")
    type_remedy(repo.run(*command, expect=2).stderr, "rm", tmp_path)
    repo.run(*command, expect=0)
    assert mine.read(name) == content and PDF in repo.read(name)


@pytest.mark.parametrize("target", [".env", ".git/empty.toml"])
def test_a_link_reaches_no_other_kind_of_file_in_the_project(repo, target):
    repo.write(target, "")
    repo.link("skillvouch.toml", target)
    repo.skill(body=ATTACK)
    repo.run(*WAIVE, expect=2)
    assert repo.read(target) == ""


def test_init_leaves_a_linked_gitattributes_alone_and_says_so(repo, tmp_path):
    mine = Repo(tmp_path / "mine")
    repo.link(".gitattributes", mine.write("notes", "Mine.\n"))
    repo.skill()
    said = repo.run("init", expect=0).stdout
    assert list(repo.lock()) == [PDF]
    type_remedy(said, "rm", tmp_path)
    assert "-text" in repo.read(".gitattributes") and tree(mine.path) == {"notes": (b"Mine.\n", False)}
