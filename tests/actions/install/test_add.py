import json
import py_compile

import pytest

from skillvouch.lock.urls import remote_url, without_credentials
from support import ATTACK, PDF, ROLEPLAY, Repo, tree


def test_add_installs_and_locks_with_the_origin(added, source):
    assert tree(added.path / PDF) == tree(source.path / "skills/pdf")
    origin = {"url": source.path.as_uri(), "commit": source.git("rev-parse", "HEAD"), "path": "skills/pdf"}
    assert added.lock()[PDF]["origin"].items() >= origin.items()
    added.run("verify", "--strict", expect=0)
    assert "already installed" in added.run("add", source.path.as_uri(), expect=0).stdout


@pytest.mark.parametrize(("keys", "code"), [("y\n", 0), ("n\n", 1), ("", 2)])
def test_add_shows_findings_and_legs_then_asks(repo, source, keys, code):
    source.skill("skills/pdf", body=ROLEPLAY)
    source.commit()
    output = repo.run("add", source.path, input=keys, expect=code).stdout
    assert "unrestricted-roleplay" in output and "private_data" in output
    assert bool(tree(repo.path)) == (code == 0)


def blocked_text(source):
    source.skill("skills/pdf", body=ATTACK)


def blocked_nested(source):
    source.skill("skills/pdf/inner", body=ATTACK)


def bytecode(source):
    py_compile.compile(str(source.path / "skills/pdf/scripts/fill.py"))


def link_out(source):
    source.link("skills/pdf/settings", "../../../.env")


def self_waiving(source):
    blocked_text(source)
    source.write("skillvouch.toml", '[rules]\nignore-instructions = "off"\n')


@pytest.mark.parametrize("harm", [blocked_text, blocked_nested, bytecode, link_out, self_waiving])
def test_nothing_of_a_blocked_skill_lands(repo, source, harm):
    harm(source)
    source.commit()
    repo.run("add", source.path, "--skill", "pdf", "--yes", expect=1)
    repo.run("scan", source.path.as_uri(), expect=1)
    assert [path.name for path in repo.path.iterdir()] == [".git"]


def test_a_false_alarm_can_be_waived_while_adding(repo, source):
    blocked_text(source)
    source.commit()
    repo.run("add", source.path, "--yes", "--waive", "ignore-instructions", "--reason", "A sample.", expect=0)
    assert len(repo.units("verify", "--strict", expect=0)[PDF]["waived"]) == 1


def test_one_of_several_skills_is_chosen_by_name(repo, source):
    source.skill("skills/docx", name="word")
    source.skill(".agents/skills/docx", name="word")
    source.commit()
    assert "docx, pdf" in repo.run("add", source.path, "--yes", expect=2).stderr
    repo.run("add", source.path, "--skill", "word", "--to", "team/skills", "--yes", expect=0)
    repo.run("add", source.path, "--all", "--yes", expect=0)
    assert list(repo.lock()) == [".claude/skills/docx", PDF, "team/skills/docx"]


@pytest.mark.parametrize("ref", ["v1", "full", "short"])
def test_a_ref_is_a_tag_or_a_commit(repo, source, ref):
    commit = source.git("rev-parse", "HEAD")
    source.git("tag", "-a", "v1", "-m", "One")
    blocked_text(source)
    source.commit()
    repo.run(
        "add", source.path, "--ref", {"full": commit, "short": commit[:8]}.get(ref, ref), "--yes", expect=0
    )
    assert repo.lock()[PDF]["origin"]["commit"] == commit


def test_a_root_skill_cannot_choose_where_it_lands(repo, tmp_path):
    source = Repo.create(tmp_path / "solo", "--object-format=sha256")
    source.skill(".", name="../../escape")
    source.commit()
    repo.run("add", source.path.as_uri(), "--yes", expect=0)
    assert list(repo.lock()) == [".claude/skills/solo"]


def test_a_plain_folder_is_copied_and_a_committed_one_gets_its_repository(repo, source, tmp_path):
    repo.run("add", Repo(tmp_path / "plain").skill("notes"), "--yes", expect=0)
    repo.run("add", source.path / "skills/pdf", "--yes", expect=0)
    assert "commit" not in repo.lock()[".claude/skills/notes"]["origin"]
    assert repo.lock()[PDF]["origin"]["url"] == str(source.path)


def test_a_link_to_elsewhere_in_the_source_becomes_a_copy(repo, source):
    source.write("data/forms.md", "Forms.")
    source.link("skills/pdf/references", "../../data")
    source.link("skills/pdf/guide.md", "old.md")
    source.skill("skills/pdf/inner")
    source.commit()
    repo.link(".claude/skills", "../skills")
    repo.run("add", source.path, "--yes", expect=0)
    installed = tree(repo.path / "skills/pdf")
    assert (installed["references/forms.md"], installed["guide.md"]) == ((b"Forms.", False), "old.md")
    assert set(repo.units("verify", "--strict", expect=0)) == {"skills/pdf", "skills/pdf/inner"}


def test_nothing_from_the_source_or_the_projects_git_config_is_run(repo, source, tmp_path, home):
    trap = f"touch {tmp_path / 'ran'}"
    source.write(".gitattributes", "* filter=trap\n")
    source.write(".gitmodules", f'[submodule "s"]\npath = skills/pdf/s\nurl = ext::{trap}\n')
    source.git("add", "-A")
    source.git("update-index", "--add", "--cacheinfo", f"160000,{'1' * 40},skills/pdf/s")
    source.git("commit", "-qm", "Traps")
    source.write(".git/hooks/post-checkout", f"#!/bin/sh\n{trap}\n").chmod(0o755)
    source.git("config", "uploadpack.packObjectsHook", trap)
    repo.git("config", f"url.ext::{trap} .insteadOf", "file://")
    (home / ".gitconfig").write_text(f'[filter "trap"]\nsmudge = {trap}\n[protocol]\nallow = always\n')
    assert "submodule" in repo.run("add", source.path.as_uri(), "--yes", expect=0).stdout
    repo.run("add", f"ext::{trap}", "--yes", expect=2)
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        (["./absent"], "not a folder"),
        (["file:///absent/repository"], "could not be fetched"),
        (["http://git.invalid/a"], "not a source"),
        (["ssh://-oProxyCommand=x/a"], "not a source"),
        (["SOURCE", "--ref", "absent"], "no branch, tag or commit absent"),
        (["SOURCE", "--ref=--upload-pack=x"], "not a valid ref"),
        (["SOURCE", "--skill", "absent"], "It has: pdf"),
        (["SOURCE", "--to", "../outside"], "outside the project"),
        (["SOURCE", "--to", "skillvouch.lock/x"], "not a folder"),
        (["SOURCE", "--to", PDF], "inside the skill"),
        (["SOURCE"], "already exists"),
    ],
)
def test_a_bad_request_is_a_clear_error_and_changes_nothing(locked, source, arguments, named):
    before = tree(locked.path.parent)
    arguments = [source.path if word == "SOURCE" else word for word in arguments]
    assert named in locked.run("add", "--yes", *arguments, expect=2).stderr
    assert tree(locked.path.parent) == before


def test_owner_and_repo_mean_github(repo, source, home):
    (home / ".gitconfig").write_text(
        f'[url "{source.path.as_uri()}"]\ninsteadOf = https://github.com/team/skills.git\n'
    )
    repo.run("add", "team/skills", "--yes", expect=0)
    assert repo.lock()[PDF]["origin"]["url"] == "https://github.com/team/skills.git"


def test_a_token_in_a_url_is_not_kept():
    assert without_credentials(remote_url("https://me:secret@git.invalid/a")) == "https://git.invalid/a"
    assert without_credentials(remote_url("ssh://git@git.invalid/a")) == "ssh://git@git.invalid/a"


def test_lock_takes_origins_from_skills_lock_json(repo):
    repo.skill()
    repo.skill(".claude/skills/odd")
    row = {"source": "team/skills", "sourceType": "github", "ref": "v1", "skillPath": "skills/pdf/SKILL.md"}
    skills = {"pdf": row, "odd": {"source": "ext::sh", "sourceType": "git"}}
    repo.write("skills-lock.json", json.dumps({"version": 1, "skills": skills}))
    repo.run("lock", expect=0)
    assert repo.lock()[PDF]["origin"] == {
        "url": "https://github.com/team/skills.git",
        "ref": "v1",
        "path": "skills/pdf",
    }
    assert "origin" not in repo.lock()[".claude/skills/odd"]
    repo.write("skills-lock.json", '{"skills": ["another shape"]}')
    assert repo.json("lock", expect=0)["warnings"] == []


def test_a_linked_sibling_and_a_packaged_skill_become_nested_skills(repo, source):
    source.skill("skills/helper")
    source.skill("skills/pdf/node_modules/package")
    source.link("skills/pdf/helper", "../helper")
    source.commit()
    repo.run("add", source.path, "--skill", "pdf", "--yes", expect=0)
    assert list(repo.units("verify", "--strict", expect=0)) == [
        PDF,
        f"{PDF}/helper",
        f"{PDF}/node_modules/package",
    ]
