import errno
import os
import shutil
import subprocess

import pytest

from skillvouch.agents import registry
from support import PDF, tree

SHARED = ".agents/skills/pdf"
TARGET = f"../../{PDF}"


def use(repo, *agents):
    for agent in agents:
        repo.write(f".{agent}/notes.txt", "")


@pytest.fixture
def for_two(repo, source):
    use(repo, "claude", "codex", "gemini")
    source.skill("skills/pdf/inner")
    source.commit()
    repo.run("add", source.path.as_uri(), "--yes", expect=0)
    return repo


@pytest.fixture
def no_links(monkeypatch):
    """Call it to go on as Windows does without Developer Mode."""

    def refuse(*_, **__):
        raise OSError(errno.EINVAL, "A required privilege is not held by the client")

    return lambda: monkeypatch.setattr(os, "symlink", refuse)


@pytest.mark.parametrize("first", registry.NAMES)
def test_every_agent_in_use_finds_the_one_locked_unit(repo, source, first):
    agents = registry.load_all()
    (repo.path / registry.load(first).skill_folders[-1]).mkdir(parents=True)
    for agent in agents:
        os.makedirs(agent.folder(str(repo.path)), exist_ok=True)
    repo.run("add", source.path, "--yes", expect=0)
    assert len(repo.units("verify", "--strict", expect=0)) == 1
    for agent in agents:
        assert any((repo.path / folder / "pdf/SKILL.md").is_file() for folder in agent.skill_folders)


@pytest.mark.parametrize(
    ("present", "folder"),
    [(".github/skills", ".claude"), (".opencode", ".claude"), (".codex", ".codex"), (".agents", ".agents")],
)
def test_with_one_agent_a_skill_lands_where_the_first_release_put_it(repo, source, present, folder):
    (repo.path / present).mkdir(parents=True)
    repo.run("add", source.path, "--yes", expect=0)
    assert {path: "via" in entry for path, entry in repo.lock().items()} == {f"{folder}/skills/pdf": False}


def test_one_link_serves_several_agents_through_update_restore_and_remove(for_two, source, tmp_path):
    assert for_two.lock()[PDF]["via"] == {SHARED: TARGET}
    source.skill("skills/pdf", body="Newer.")
    source.commit()
    for_two.run("update", "pdf", "--yes", expect=0)
    assert "Newer." in for_two.read(f"{SHARED}/SKILL.md")
    whole = tree(for_two.path)
    for folder in (".agents", PDF):
        shutil.rmtree(for_two.path / folder)
    for_two.run("verify", "--fix", "--fetch", "--strict", env={"HOME": str(tmp_path / "colleague")}, expect=0)
    assert tree(for_two.path) == whole
    for_two.run("remove", "pdf", expect=0)
    assert not [name for name in tree(for_two.path) if "pdf" in name] and not for_two.lock()


def test_a_link_that_was_turned_away_is_turned_back_but_not_in_a_dry_run(for_two):
    (for_two.path / SHARED).unlink()
    for_two.link(SHARED, "elsewhere")
    assert "could not" not in for_two.run("verify", "--fix", "--dry-run").stdout.lower()
    assert tree(for_two.path)[SHARED] == "elsewhere"
    for_two.run("verify", "--fix", expect=0)
    assert tree(for_two.path)[SHARED] == TARGET


@pytest.mark.parametrize(
    ("link", "target"), [("src/skills/pdf", TARGET), (SHARED, "../../.git"), (".claude/hooks", "skills/pdf")]
)
def test_a_lock_cannot_make_restore_plant_any_other_link(for_two, link, target):
    (for_two.path / SHARED).unlink()
    for_two.write(
        "skillvouch.lock", for_two.read("skillvouch.lock").replace(SHARED, link).replace(TARGET, target)
    )
    for_two.run("verify", "--fix", expect=1)
    assert not os.path.lexists(for_two.path / link)


def test_adding_again_links_for_an_agent_that_came_later(repo, source):
    use(repo, "agents")
    repo.run("add", source.path, "--yes", expect=0)
    (repo.path / ".claude/skills").mkdir(parents=True)
    repo.run("add", source.path, "--yes", expect=0)
    assert {path: entry["via"] for path, entry in repo.lock().items()} == {SHARED: {PDF: f"../../{SHARED}"}}
    assert "already installed" in repo.run("add", source.path, expect=0).stdout


def test_no_link_is_made_over_another_skill_or_with_to(repo, source):
    use(repo, "codex")
    repo.skill(".claude/skills/notes")
    repo.skill(SHARED, body="Mine.")
    source.skill("skills/word")
    source.commit()
    assert (
        f"{SHARED} already exists" in repo.run("add", source.path, "--skill", "pdf", "--yes", expect=0).stdout
    )
    repo.run("add", source.path, "--skill", "word", "--to", ".claude/skills", "--yes", expect=0)
    assert list(tree(repo.path / ".agents")) == ["skills/pdf/SKILL.md"]


def test_a_name_does_not_remove_a_skill_from_every_package(added, source):
    added.run("add", source.path.as_uri(), "--to", "web/.claude/skills", "--yes", expect=0)
    assert "ambiguous" in added.run("remove", "pdf", expect=2).stderr
    assert len(added.lock()) == 2


def test_the_users_agents_are_all_served_too(repo, source, home):
    for name in (".claude", ".codex", ".copilot", ".config/opencode"):
        (home / name).mkdir(parents=True)
    repo.run("--user", "add", source.path, "--yes", expect=0)
    assert tree(home / ".agents") == {"skills/pdf": TARGET}
    assert not tree(home / ".copilot") and not tree(home / ".config/opencode")
    repo.run("--user", "verify", "--strict", expect=0)


def test_where_no_link_can_be_made_each_becomes_a_copy(repo, source, no_links):
    use(repo, "claude", "codex")
    source.write("data/forms.md", "Forms.")
    for name, target in {
        "references": "../../data",
        "guide.md": "old.md",
        "bin": "scripts",
        "gone": "x",
    }.items():
        source.link(f"skills/pdf/{name}", target)
    source.link("host", "/")
    source.commit()
    symlink = os.symlink
    no_links()
    repo.run("scan", source.path.as_uri(), expect=0)
    repo.run("add", source.path, "--yes", expect=0)
    files = tree(repo.path / PDF)
    assert files == tree(repo.path / SHARED) and not (repo.path / SHARED).is_symlink()
    assert (files["references/forms.md"][0], files["guide.md"][0]) == (b"Forms.", b"Old.\n")
    assert files["bin/fill.py"] == files["scripts/fill.py"] == (b"print('fill')\n", True)
    repo.run("verify", "--strict", expect=0)
    os.symlink = symlink
    assert repo.run("update", "pdf", expect=0).stdout.count("up to date") == 2
    assert repo.json("remove", "pdf", expect=0)["removed"] == [SHARED, PDF]


def test_a_link_out_of_the_source_is_refused_there_too(repo, source, no_links):
    source.link("skills/pdf/settings", "../../../.env")
    source.commit()
    no_links()
    assert "leads out of the source" in repo.run("add", source.path, "--yes", expect=2).stderr


def test_an_update_turns_links_into_copies_where_none_can_be_made(repo, source, no_links):
    source.link("skills/pdf/guide.md", "old.md")
    source.commit()
    repo.run("add", source.path, "--yes", expect=0)
    no_links()
    assert "guide.md" in repo.run("update", "--yes", expect=0).stdout
    assert tree(repo.path / PDF)["guide.md"] == (b"Old.\n", False)


def test_a_clone_in_which_git_could_make_no_links_verifies(repo, source, tmp_path):
    for agent in (".claude", ".codex"):
        repo.write(f"{agent}/notes.txt", "")
    repo.run("add", source.path, "--yes", expect=0)
    repo.commit()
    clone = repo.clone(tmp_path / "clone", "-c", "core.symlinks=false")
    clone.run("verify", "--strict", expect=0)
    clone.run("lock", expect=0)
    assert clone.lock()[".claude/skills/pdf"]["via"]
    clone.run("remove", "pdf", expect=0)
    assert not (clone.path / ".agents/skills/pdf").exists()


def test_an_approver_signs_a_linked_skill_as_it_is_added_and_updated(repo, source, tmp_path):
    key = tmp_path / "key"
    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key], check=True)
    repo.write("approvers", f"ana {key.with_suffix('.pub').read_text()}")
    repo.write("skillvouch.toml", '[policy]\napprovers = "approvers"\n')
    use(repo, "claude", "codex")
    repo.run("add", source.path, "--yes", "--sign", key, expect=0)
    for body, signing, code in (("Newer.", ("--sign", key), 0), ("Newest.", (), 1)):
        source.skill("skills/pdf", body=body)
        source.commit()
        repo.run("update", "--yes", *signing, expect=0)
        repo.run("verify", "--strict", expect=code)
