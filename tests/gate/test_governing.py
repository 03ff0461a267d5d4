"""`lock`, `verify`, `activate` and the hook agree on which lock and config govern a unit."""

import pytest

from skillvouch.pipeline.project import open_project
from support import ATTACK, PDF, Repo


@pytest.fixture(params=["submodule", "package"])
def inner(request, repo, tmp_path):
    """The folder `web`, which looks like a project, has no lock and holds the skill `pdf`."""
    if request.param == "package":
        repo.write("web/skillvouch.toml", '[trifecta]\nmode = "warn"\n')
        repo.skill(f"web/{PDF}")
    else:
        library = Repo.create(tmp_path / "library")
        library.skill()
        library.commit()
        repo.git("-c", "protocol.file.allow=always", "submodule", "add", "-q", library.path, "web")
    return Repo(repo.path / "web")


def loads(claude, folder):
    """Whether `pdf` loads for someone who starts in `folder`. All three ways to ask must agree."""
    claude.cwd, claude.env["CLAUDE_PROJECT_DIR"] = folder.path, str(folder.path)
    claude.start()
    answers = {
        claude.activate().outcome == "allow",
        folder.run("activate", "pdf").returncode == 0,
        folder.run("verify", "--strict").returncode == 0,
    }
    (answer,) = answers
    return answer


def test_the_outer_lock_governs_from_outside_and_inside(claude, repo, inner):
    repo.run("lock", expect=0)
    assert loads(claude, repo) and loads(claude, inner)
    claude.drift(inner.path / PDF / "SKILL.md")
    assert not loads(claude, inner)
    inner.run("lock", expect=0)
    assert loads(claude, repo) and not (inner.path / "skillvouch.lock").exists()


def test_a_nested_lock_counts_only_for_those_who_start_there(claude, repo, inner):
    repo.skill(".claude/skills/other")
    repo.run("lock", "other", expect=0)
    inner.run("lock", expect=0)
    assert list(inner.lock()) == [PDF]
    assert loads(claude, inner) and not loads(claude, repo)


def test_a_nested_config_loosens_nothing_for_the_outer_project(claude, repo, inner):
    repo.run("lock", expect=0)
    claude.drift(inner.path / PDF / "SKILL.md", ATTACK)
    inner.write("skillvouch.toml", '[rules]\nignore-instructions = "off"\n')
    inner.run("lock", expect=1)
    assert not loads(claude, repo)


def test_a_stricter_config_or_a_personal_lock_keeps_a_folder_a_project(repo, inner):
    inner.run("lock", "--local", expect=0)
    repo.run("lock", expect=0)
    project = open_project(inner.path)
    assert project.root == str(inner.path)
    (repo.path / project.local_lock_path).unlink()
    assert open_project(inner.path).root == str(repo.path)
    inner.write("skillvouch.toml", '[trifecta]\nmode = "enforce"\n')
    assert open_project(inner.path).root == str(inner.path)


def test_without_an_outer_lock_the_hook_uses_the_nested_one(claude, inner):
    inner.run("lock", expect=0)
    assert claude.activate().outcome == "allow"


def test_a_clone_takes_nothing_from_the_folders_above_it(repo):
    clone = Repo.create(repo.path / "clone")
    clone.skill()
    repo.run("lock", expect=0)
    assert open_project(clone.path).root == str(clone.path)
    assert open_project(repo.path, owner=str(clone.path)).root == str(repo.path)


def test_a_lock_in_the_home_directory_governs_no_project(home):
    Repo(home).run("lock", expect=0)
    project = Repo.create(home / "project")
    assert open_project(home, owner=str(project.path)).root == str(project.path)
