import os
import shutil
from pathlib import Path

import pytest

from skillvouch.base.digests import digest_of
from support import PDF, Repo, tree

FILES = {
    "references/forms.md": "No final newline",
    "scripts/fill.py": "print('fill')\n\n",
    "assets/$HOME é.bin": bytes(range(256)) + b"\n",
    "empty.txt": "",
}


def add_skill(repo, path=PDF):
    folder = repo.skill(path, files=FILES)
    (folder / "scripts/fill.py").chmod(0o755)
    repo.link(f"{path}/guide.md", "references/forms.md")
    return tree(folder)


def damage(folder):
    (folder / "SKILL.md").write_text("My edit.")
    (folder / "scripts/fill.py").chmod(0o644)
    (folder / "references/forms.md").write_text("Another edit.")
    (folder / "empty.txt").unlink()
    (folder / "guide.md").unlink()
    shutil.rmtree(folder / "assets")
    (folder / "extra/deep").mkdir(parents=True)
    (folder / "extra/deep/new.md").write_text("Mine.")


def committed_first(repo, tmp_path):
    repo.commit()
    repo.run("lock", expect=0)
    repo.commit()
    return repo


def one_commit(repo, tmp_path):
    repo.run("lock", expect=0)
    repo.commit()
    return repo


def squashed(repo, tmp_path):
    committed_first(repo, tmp_path).git("checkout", "-q", "--orphan", "squashed")
    repo.commit("Squashed")
    return repo.clone(tmp_path / "clone", "--single-branch")


def shallow(repo, tmp_path):
    return committed_first(repo, tmp_path).clone(tmp_path / "$HOME clone", "--depth=1")


def worktree(repo, tmp_path):
    committed_first(repo, tmp_path).git("worktree", "add", "-q", tmp_path / "worktree")
    return Repo(tmp_path / "worktree")


def sha256_repository(repo, tmp_path):
    shutil.rmtree(repo.path / ".git")
    return committed_first(Repo.create(repo.path, "--object-format=sha256"), tmp_path)


@pytest.fixture
def empty_home(tmp_path):
    """An environment with no store, so that bytes can only come from git."""
    return {"HOME": str(tmp_path / "empty-home")}


@pytest.mark.parametrize(
    "history", [committed_first, one_commit, squashed, shallow, worktree, sha256_repository]
)
def test_fix_brings_back_the_tree_and_keeps_what_it_displaced(repo, tmp_path, empty_home, history):
    original = add_skill(repo)
    project = history(repo, tmp_path)
    damage(project.path / PDF)
    backup = Path(project.json("verify", "--fix", env=empty_home, expect=0)["backup"])
    assert tree(project.path / PDF) == original
    assert not (project.path / PDF / "extra").exists()
    assert (backup / PDF / "SKILL.md").read_text() == "My edit."
    assert (backup / PDF / "extra/deep/new.md").read_text() == "Mine."
    assert not backup.is_relative_to(project.path)


def test_tampering_that_was_committed_is_undone(repo, tmp_path, empty_home):
    original = add_skill(repo)
    one_commit(repo, tmp_path)
    damage(repo.path / PDF)
    repo.commit()
    repo.run("verify", "--fix", env=empty_home, expect=0)
    assert tree(repo.path / PDF) == original


def test_bytes_that_were_committed_under_another_path_are_found(repo, empty_home):
    original = add_skill(repo, "old/pdf")
    repo.commit()
    (repo.path / "old").rename(repo.path / "new")
    repo.run("lock", expect=0)
    shutil.rmtree(repo.path / "new")
    repo.run("verify", "--fix", env=empty_home, expect=0)
    assert tree(repo.path / "new/pdf") == original


@pytest.mark.parametrize("harm", [damage, shutil.rmtree])
def test_a_submodule_is_restored_from_its_own_history(repo, tmp_path, empty_home, harm):
    inner = Repo.create(tmp_path / "inner")
    original = add_skill(inner, ".")
    commit = inner.commit()
    repo.git("-c", "protocol.file.allow=always", "submodule", "add", "-q", inner.path, PDF)
    repo.run("lock", expect=0)
    assert repo.lock()[PDF]["revision"] == commit
    harm(repo.path / PDF)
    repo.run("verify", "--fix", env=empty_home, expect=0)
    assert tree(repo.path / PDF) == original


def test_without_git_the_store_restores_and_without_either_the_file_is_named(tmp_path, empty_home):
    project = Repo(tmp_path / "plain")
    original = add_skill(project)
    project.run("lock", expect=0)
    damage(project.path / PDF)
    output = project.run("verify", "--fix", env=empty_home, expect=1).stdout
    assert f"cannot restore {PDF}/SKILL.md: There is no git repository" in output
    assert project.read(f"{PDF}/SKILL.md") == "My edit."
    project.run("verify", "--fix", expect=0)
    assert tree(project.path / PDF) == original


def test_a_link_within_the_unit_is_mended_with_its_target(repo):
    add_skill(repo)
    repo.run("lock", expect=0)
    repo.write(f"{PDF}/references/forms.md", "Edited.")
    repairs = repo.json("verify", "--fix", "--dry-run")["repairs"]
    assert [(repair["file"], repair["action"]) for repair in repairs] == [("references/forms.md", "restored")]


def test_a_damaged_store_is_not_believed(tmp_path, home):
    project = Repo(tmp_path / "plain")
    project.skill()
    project.run("lock", expect=0)
    for blob in home.glob("**/store/*/*"):
        blob.write_text("Forged.")
    project.write(f"{PDF}/SKILL.md", "My edit.")
    project.run("verify", "--fix", expect=1)
    assert project.read(f"{PDF}/SKILL.md") == "My edit."


def test_crlf_that_git_stored_as_lf_comes_back(repo, empty_home):
    notes = repo.skill(files={"notes.md": "a\r\nb\r\n"}) / "notes.md"
    repo.git("config", "core.autocrlf", "input")
    repo.commit()
    repo.run("lock", expect=0)
    notes.unlink()
    repo.run("verify", "--fix", env=empty_home, expect=0)
    assert notes.read_bytes() == b"a\r\nb\r\n"


def test_a_dry_run_changes_nothing(locked):
    locked.write(f"{PDF}/SKILL.md", "My edit.")
    before = tree(locked.path)
    assert f"would restore {PDF}/SKILL.md" in locked.run("verify", "--fix", "--dry-run", expect=1).stdout
    assert tree(locked.path) == before


def test_an_unlocked_unit_is_left_alone(locked):
    locked.skill(f"{PDF}/inner")
    before = tree(locked.path)
    locked.run("verify", "--fix", expect=1)
    assert tree(locked.path) == before


def test_commands_and_nested_skills_come_back_when_all_is_deleted(repo):
    add_skill(repo)
    repo.skill(f"{PDF}/inner")
    repo.write(".claude/commands/go.md", "Go.")
    repo.run("lock", expect=0)
    before = tree(repo.path)
    shutil.rmtree(repo.path / ".claude")
    repo.run("verify", "--fix", "--strict", expect=0)
    assert tree(repo.path) == before


@pytest.mark.parametrize("name", ["SKILL.md", "scripts", "."])
@pytest.mark.parametrize("where", ["../outside", "inside"])
def test_a_link_in_place_of_a_file_or_folder_is_replaced_not_written_through(locked, name, where):
    original = tree(locked.path / PDF)
    elsewhere = Repo((locked.path / where).resolve())
    elsewhere.write("fill.py", "Theirs.")
    place = locked.path / PDF / name
    shutil.rmtree(place) if place.is_dir() else place.unlink()
    place.symlink_to(elsewhere.path / "fill.py" if name == "SKILL.md" else elsewhere.path)
    locked.run("verify", "--fix", expect=0)
    assert tree(locked.path / PDF) == original
    assert tree(elsewhere.path) == {"fill.py": (b"Theirs.", False)}


def test_a_file_in_place_of_a_folder_and_the_reverse_are_mended(locked):
    original = tree(locked.path / PDF)
    shutil.rmtree(locked.path / PDF / "scripts")
    locked.write(f"{PDF}/scripts", "A file.")
    (locked.path / PDF / "SKILL.md").unlink()
    locked.write(f"{PDF}/SKILL.md/inner.txt", "A folder.")
    locked.run("verify", "--fix", expect=0)
    assert tree(locked.path / PDF) == original


def test_nothing_is_written_through_a_link_above_the_unit_or_a_hard_link(locked, tmp_path):
    script = locked.path / PDF / "scripts/fill.py"
    script.chmod(0o644)
    os.link(script, tmp_path / "twin")
    locked.run("verify", "--fix", expect=0)
    assert not os.access(tmp_path / "twin", os.X_OK)
    shutil.rmtree(locked.path / ".claude/skills")
    locked.link(".claude/skills", Repo(tmp_path / "outside").path)
    locked.run("verify", "--fix", expect=1)
    assert tree(tmp_path / "outside") == {}


def test_what_lies_behind_a_locked_link_is_reported_not_rewritten(repo):
    repo.skill()
    repo.write("data/notes.md", "Notes.")
    repo.link(f"{PDF}/references", "../../../data")
    repo.run("lock", expect=0)
    repo.write("data/notes.md", "Edited.")
    repo.write("data/new.md", "New.")
    assert "behind the link" in repo.run("verify", "--fix", expect=1).stdout
    assert tree(repo.path / "data") == {"notes.md": (b"Edited.", False), "new.md": (b"New.", False)}


def test_a_hostile_lock_cannot_reach_the_rest_of_the_project(repo):
    repo.skill(".", files={"src/main.py": "print()", "payload": "Payload."})
    repo.commit()
    repo.run("lock", expect=0)
    digest = digest_of(b"Payload.")
    hostile = f'"Makefile" = "{digest}"\n"scripts/.git/config" = "{digest}"\n"scripts/out/x" = "{digest}"\n'
    hostile += '[skills.".".links]\n"scripts/out" = "../.."\n'
    hostile += "".join(f'[skills.{key}.resources]\n"SKILL.md" = "{digest}"\n' for key in ("src", "payload"))
    repo.write("skillvouch.lock", repo.read("skillvouch.lock") + hostile)
    before = tree(repo.path.parent)
    repo.run("verify", "--fix", expect=1)
    assert tree(repo.path.parent) == before and not (repo.path / "scripts/.git").exists()


def test_a_repositorys_own_config_runs_no_command(locked, tmp_path, empty_home):
    trap = f"touch {tmp_path / 'ran'}"
    locked.write(".gitattributes", "* filter=trap diff=trap\n")
    for key in (
        "core.fsmonitor",
        "core.pager",
        "filter.trap.clean",
        "filter.trap.smudge",
        "diff.trap.textconv",
    ):
        locked.git("config", key, trap)
    locked.git("config", "core.alternateRefsCommand", trap)
    locked.write(f"{PDF}/SKILL.md", "My edit.")
    for command in (["diff"], ["verify", "--fix", "--base", "HEAD"], ["lock"]):
        locked.run(*command, env=empty_home, expect=0)
    assert not (tmp_path / "ran").exists()


def test_without_git_installed_the_store_still_restores(locked):
    locked.write(f"{PDF}/SKILL.md", "My edit.")
    locked.run("verify", "--fix", env={"PATH": ""}, expect=0)
    locked.run("lock", env={"PATH": ""}, expect=0)


def test_a_skill_file_added_among_locked_files_is_just_untracked(locked):
    original = tree(locked.path / PDF)
    locked.skill(f"{PDF}/references")
    assert locked.states() == {(PDF, "references/SKILL.md", "untracked")}
    locked.run("verify", "--fix", expect=0)
    assert tree(locked.path / PDF) == original


def test_naming_a_plugin_restores_the_units_in_it(repo):
    repo.write("p/.claude-plugin/plugin.json", "{}")
    repo.skill("p/skills/a")
    repo.run("lock", "p", expect=0)
    original = tree(repo.path)
    shutil.rmtree(repo.path / "p")
    repo.run("verify", "--fix", "p", expect=0)
    assert tree(repo.path) == original
