import json
import shutil
from pathlib import Path

import pytest

from support import PDF, Repo, tree


@pytest.fixture
def newer(added, source):
    """The source, after a harmless change."""
    source.skill("skills/pdf", body="See https://docs.invalid.")
    source.git("rm", "-q", "skills/pdf/old.md")
    source.commit()
    return source


def test_update_shows_the_change_and_applies_it_only_when_told(added, newer):
    before = tree(added.path)
    output = added.run("update", input="n\n", expect=1).stdout
    assert "new host: docs.invalid" in output and "+See https://docs.invalid." in output
    assert tree(added.path) == before
    backup = Path(added.json("update", "--yes", expect=0)["backup"])
    assert tree(added.path / PDF) == tree(newer.path / "skills/pdf")
    assert (backup / PDF / "old.md").read_text() == "Old.\n"
    assert "up to date" in added.run("update", "pdf", expect=0).stdout


@pytest.mark.parametrize("relocked", [False, True])
def test_local_edits_are_never_overwritten_unasked(added, newer, relocked):
    added.write(f"{PDF}/old.md", "Mine.")
    if relocked:
        added.run("lock", expect=0)
    assert "local edits" in added.run("update", "--yes", expect=1).stdout
    assert added.read(f"{PDF}/old.md") == "Mine."
    backup = Path(added.json("update", "--yes", "--force", expect=0)["backup"])
    assert (backup / PDF / "old.md").read_text() == "Mine."
    added.run("verify", "--strict", expect=0)


def test_runtime_paths_and_links_to_the_skill_outlive_an_update(added, newer):
    added.write("skillvouch.toml", f'[units."{PDF}"]\nruntime = ["state"]\n')
    state = added.write(f"{PDF}/state/saved.json", "{}")
    added.link(".agents/skills/pdf", f"../../{PDF}")
    added.run("lock", expect=0)
    added.run("update", "--yes", expect=0)
    added.run("verify", "--strict", expect=0)
    assert state.exists()


def test_nested_skills_come_and_go_with_updates(added, source):
    source.skill("skills/pdf/inner")
    source.commit()
    added.run("update", "--yes", expect=0)
    assert set(added.units("verify", "--strict", expect=0)) == {PDF, f"{PDF}/inner"}
    source.git("rm", "-rq", "skills/pdf/inner")
    source.commit()
    added.run("update", "--yes", expect=0)
    assert set(added.units("verify", "--strict", expect=0)) == {PDF}


def test_an_origin_that_is_gone_or_hostile_changes_nothing(added, source):
    text = added.read("skillvouch.lock")
    for url in ("file:///absent", "ext::sh -c true", "--upload-pack=true"):
        added.write("skillvouch.lock", text.replace(source.path.as_uri(), url))
        before = tree(added.path)
        assert "was not updated" in added.run("update", "--yes", expect=2).stderr
        assert tree(added.path) == before


def test_a_team_may_commit_only_the_lock(added, source, tmp_path):
    original = tree(added.path / PDF)
    source.skill("skills/pdf", body="Newer.")
    source.commit()
    shutil.rmtree(added.path / ".claude")
    colleague = {"HOME": str(tmp_path / "colleague")}
    assert "--fetch" in added.run("verify", "--fix", env=colleague, expect=1).stdout
    added.run("verify", "--fix", "--fetch", "--strict", env=colleague, expect=0)
    assert tree(added.path / PDF) == original


def test_remove_takes_the_unit_its_links_and_its_entry_with_a_backup(added):
    added.link(".agents/skills/pdf", f"../../{PDF}")
    added.write(f"{PDF}/mine.md", "Mine.")
    original = tree(added.path / PDF)
    added.run("remove", f"{PDF}/mine.md", expect=2)
    backup = Path(added.json("remove", "pdf", expect=0)["backup"])
    assert tree(backup / PDF) == original
    assert list(tree(added.path)) == ["skillvouch.lock"] and added.lock() == {}


@pytest.mark.parametrize("edited", [False, True])
def test_edits_to_a_skill_that_another_tool_installed_are_told_from_its_history(repo, source, edited):
    shutil.copytree(source.path / "skills/pdf", repo.path / PDF)
    if edited:
        repo.write(f"{PDF}/old.md", "Mine.")
    row = {"source": source.path.as_uri(), "sourceType": "git"}
    repo.write("skills-lock.json", json.dumps({"version": 1, "skills": {"pdf": row}}))
    repo.run("lock", expect=0)
    source.skill("skills/pdf", body="Newer.")
    source.commit()
    repo.run("update", "--yes", expect=int(edited))
    assert ("Newer." in repo.read(f"{PDF}/SKILL.md")) != edited


def test_with_nothing_new_update_names_local_edits_and_force_undoes_them(added):
    original = tree(added.path)
    added.write(f"{PDF}/old.md", "Mine.")
    assert "local edits" in added.run("update", "--yes", expect=0).stdout
    added.run("update", "--yes", "--force", expect=0)
    assert tree(added.path) == original


def test_one_origin_that_fails_does_not_hide_what_was_updated(added, newer, tmp_path):
    added.run("add", Repo(tmp_path / "plain").skill("notes"), "--yes", expect=0)
    shutil.rmtree(tmp_path / "plain")
    assert [row["outcome"] for row in added.json("update", "--yes", expect=2)["results"]] == [
        "error",
        "updated",
    ]
