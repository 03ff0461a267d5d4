import shutil

import pytest
import yaml

from sites import digest
from skillvouch.lock.renaming import renamed
from support import PDF, Repo, tree

OTHER = ".claude/skills/forms"


@pytest.fixture
def second(tmp_path):
    second = Repo.create(tmp_path / "second")
    second.skill("pdf", body="Second.")
    second.commit()
    return second


def test_as_settles_a_clash_through_restore_and_update(added, second, tmp_path):
    added.run("add", second.path, "--as", "forms", "--yes", expect=0)
    assert "same name" not in added.run("verify", "--strict", expect=0).stdout
    assert "Second." in added.run("activate", "forms", expect=0).stdout
    assert "Second." not in added.run("activate", "pdf", expect=0).stdout
    whole, colleague = tree(added.path / OTHER), {"HOME": str(tmp_path / "colleague")}
    shutil.rmtree(added.path / OTHER)
    assert not added.json("outdated", env=colleague, expect=0)["units"]
    added.run("verify", "--fix", "--fetch", env=colleague, expect=0)
    assert tree(added.path / OTHER) == whole
    second.skill("pdf", body="Newer.")
    second.commit()
    added.run("update", "forms", "--yes", expect=0)
    assert added.read(f"{OTHER}/SKILL.md") == whole["SKILL.md"][0].decode().replace("Second.", "Newer.")
    assert "\nname: pdf\n" in added.read(f"{PDF}/SKILL.md")


def test_a_skill_that_would_hide_another_by_its_frontmatter_is_named(added, second):
    second.git("mv", "pdf", "forms")
    second.commit()
    (warning,) = added.json("add", second.path, "--yes", expect=0)["warnings"]
    assert "calls itself pdf" in warning


def test_another_name_does_not_get_a_skill_past_a_ban(repo, second):
    banned = digest((second.path / "pdf/SKILL.md").read_bytes())
    repo.write("skillvouch.toml", f'[policy]\ndeny = ["{banned}"]\n')
    assert "A policy forbids it" in repo.run("add", second.path, "--as", "forms", "--yes", expect=1).stdout


def test_a_signed_skill_keeps_its_bytes(repo, second):
    second.write("pdf/skill.oms.sig", "{}")
    second.commit()
    assert "still call it pdf" in repo.run("add", second.path, "--as", "forms", "--yes", expect=0).stdout
    assert tree(repo.path / OTHER) == tree(second.path / "pdf")


@pytest.mark.parametrize("name", ["forms", "123", "null"])
@pytest.mark.parametrize(
    "text", ["---\nname: pdf\na: b\n---\n", '\ufeff---\r\na: b\r\nname: "pdf" # c\r\n---\r\n']
)
def test_only_the_name_changes(text, name):
    new = renamed(f"{text}name: body\n".encode(), name).decode()
    assert yaml.safe_load(new.split("---")[1]) == {"name": name, "a": "b"}
    assert new.endswith("name: body\n") and new.count("\r\n") in (0, new.count("\n") - 1)


@pytest.mark.parametrize("text", ["name: pdf\n", "---\na: b\n---\nname: pdf\n", "---\nname: >\n  pdf\n---\n"])
def test_a_name_that_is_not_one_line_of_the_frontmatter_stays(text):
    assert renamed(text.encode(), "forms") == text.encode()
