import json
import random
import shutil

import pytest

from support import PDF, Repo, tree

KIT = "https://git.invalid/acme/kit"


@pytest.fixture
def forge(source, home):
    """The source, under the addresses that a forge would give it."""
    aliases = "".join(f"insteadOf = {url}\n" for url in (KIT, "https://github.com/acme/kit.git", "work:kit"))
    (home / ".gitconfig").write_text(f'[url "{source.path.as_uri()}"]\n{aliases}')
    source.skill("skills/other")
    source.commit()
    return source


@pytest.mark.parametrize(
    "pasted",
    [
        [f"{KIT}/tree/fix/typo/skills/pdf"],
        [f"{KIT}/-/blob/fix/typo/skills/pdf/scripts/fill.py"],
        [f"{KIT}/tree/fix/typo/.claude/skills/pdf"],
        [f"{KIT}/tree/main/skills", "--skill", "pdf", "--ref", "fix/typo"],
        ["acme/kit#fix/typo@pdf"],
        ["acme/kit/skills/pdf#fix/typo"],
        ["work:kit#fix/typo", "--skill", "skills/pdf/SKILL.md"],
    ],
)
def test_a_pasted_address_installs_that_skill_at_that_ref(repo, forge, pasted):
    forge.git("checkout", "-qb", "fix/typo")
    forge.write("skills/pdf/old.md", "Mended.")
    forge.link(".claude/skills", "../skills")
    forge.commit()
    forge.git("checkout", "-q", "main")
    repo.run("add", *pasted, "--yes", expect=0)
    assert (list(repo.lock()), repo.read(f"{PDF}/old.md")) == ([PDF], "Mended.")
    assert repo.lock()[PDF]["origin"].items() >= {"ref": "fix/typo", "path": "skills/pdf"}.items()
    assert "up to date" in repo.run("update", expect=0).stdout


def test_a_page_of_no_skill_is_an_error(repo, forge):
    assert "It has: other, pdf" in repo.run("add", f"{KIT}/tree/main/skills/pfd", "--yes", expect=2).stderr


@pytest.mark.parametrize(("protocol", "is_partial"), [("2", True), ("0", False)])
def test_only_what_the_skill_needs_is_fetched_where_the_server_can(
    repo, forge, home, tmp_path, protocol, is_partial
):
    forge.write("skills/other/video.bin", random.Random(0).randbytes(500_000))
    forge.write("data/forms.md", "Forms.")
    forge.link("docs", "data")
    forge.link("skills/pdf/references", "../../docs")
    forge.commit()
    forge.git("config", "uploadpack.allowFilter", "true")
    # The first protocol filters too, but hands out no blob by its id.
    repo.git("config", "--global", "protocol.version", protocol)
    received = tmp_path / "received"
    repo.run("add", KIT, "--skill", "pdf", "--yes", env={"GIT_TRACE_PACKFILE": str(received)}, expect=0)
    assert repo.read(f"{PDF}/references/forms.md") == "Forms."
    assert (received.stat().st_size < 20_000) == is_partial


@pytest.mark.parametrize("condition", ["gitdir:PROJECT/", "hasconfig:remote.*.url:https://git.invalid/**"])
def test_the_users_conditional_git_config_counts_and_the_projects_does_not(repo, source, home, condition):
    odd = '[odd "a \\" b"]\nflag\ntext = "a\\n\\\\ # b"\n'
    (home / "work").write_text(f'{odd}[url "{source.path.as_uri()}"]\ninsteadOf = {KIT}.git\n')
    condition = condition.replace("PROJECT", repo.path.as_posix())
    nowhere = '[url "file:///absent/"]\ninsteadOf = https://git.invalid/\n'
    (home / ".gitconfig").write_text(f'{nowhere}[includeIf "{condition}"]\npath = work\n')
    repo.git("config", "url.file:///the-projects.insteadOf", f"{KIT}.git")
    repo.run("add", f"{KIT}.git", "--yes", expect=0)
    repo.run("update", expect=0)


def test_pointers_and_files_left_behind_are_named(repo, source):
    body = "Read ../../shared/list.md, ../other/SKILL.md and ../../absent.md. Show ![it](../../logo.png)."
    pointer = f"version https://lfs.invalid/spec/v1\noid sha256:{'1' * 64}\nsize 12345\n"
    source.skill("skills/pdf", body=f"{body}\nRun ${{PLUGIN_ROOT}}/bin/go.py.", files={"deck.pptx": pointer})
    source.skill("skills/other")
    for name in ("shared/list.md", "logo.png", "bin/go.py"):
        source.write(name, "x")
    source.commit()
    lfs, outside = repo.json("add", source.path.as_uri(), "--all", "--yes", expect=0)["warnings"]
    assert "LFS" in lfs and "deck.pptx" in lfs
    assert "refers to bin/go.py, logo.png, shared/list.md, outside" in outside


@pytest.mark.parametrize(
    ("to", "build"), [(".claude", ".claude"), (".cursor", ".cursor"), (".kiro", ".agents")]
)
def test_of_builds_for_several_agents_the_fitting_one_is_taken(repo, source, to, build):
    for agent in (".claude", ".agents", ".cursor"):
        source.skill(f"{agent}/skills/pdf", body=f"Built for {agent}.")
    source.commit()
    repo.run("add", source.path, "--all", "--to", f"{to}/skills", "--yes", expect=0)
    assert f"Built for {build}." in repo.read(f"{to}/skills/pdf/SKILL.md")


def test_all_goes_on_past_a_name_clash_and_as_resolves_it(added, tmp_path):
    second = Repo.create(tmp_path / "second")
    for path in ("a/pdf", "a/notes", "b/notes", "b/word"):
        second.skill(path, body=f"From {path}.")
    second.commit()
    said = added.run("add", second.path, "--all", "--yes", expect=2).stderr
    assert "--skill a/pdf --as NAME" in said and "--skill b/notes --as NAME" in said and "update" not in said
    assert list(added.lock()) == [".claude/skills/notes", PDF, ".claude/skills/word"]
    added.run("add", second.path, "--skill", "a/pdf", "--as", "../pdf2", "--yes", expect=2)
    added.run("add", second.path, "--skill", "a/pdf", "--as", "pdf2", "--yes", expect=0)
    second.git("mv", "a/pdf", "b/pdf")
    second.skill("b/pdf", body="Moved.")
    second.commit()
    added.run("update", "pdf2", "--yes", expect=0)
    assert "Moved." in added.read(f"{PDF}2/SKILL.md") and "Moved." not in added.read(f"{PDF}/SKILL.md")


def test_a_folder_of_the_project_is_an_origin_in_every_clone(repo, tmp_path):
    repo.skill("vendor/pdf")
    repo.commit()
    repo.run("add", "./vendor/pdf", "--yes", expect=0)
    repo.commit()
    clone = repo.clone(tmp_path / "clone")
    shutil.rmtree(repo.path)
    clone.skill("vendor/pdf", body="Newer.")
    clone.run("update", "--yes", cwd="vendor", expect=0)
    assert tree(clone.path / PDF) == tree(clone.path / "vendor/pdf")
    clone.write("skillvouch.lock", clone.read("skillvouch.lock").replace("./vendor/pdf", "./../"))
    assert "not in the project" in clone.run("update", "--yes", expect=2).stderr


def test_the_users_lock_takes_origins_from_the_global_lock_of_other_tools(repo, source, home):
    shutil.copytree(source.path / "skills/pdf", home / ".agents/skills/pdf")
    row = {"sourceType": "github", "sourceUrl": source.path.as_uri(), "pinnedRef": "main"}
    (home / ".agents/.skill-lock.json").write_text(json.dumps({"version": 3, "skills": {"pdf": row}}))
    repo.skill()
    repo.run("lock", expect=0)
    assert "origin" not in repo.lock()[PDF]
    repo.run("--user", "lock", expect=0)
    source.skill("skills/pdf", body="Newer.")
    source.commit()
    repo.run("--user", "update", "--yes", expect=0)
    assert "Newer." in (home / ".agents/skills/pdf/SKILL.md").read_text()


def test_uncommitted_changes_in_a_local_source_are_named_only_when_there_are_some(repo, source):
    assert not repo.json("add", source.path, "--yes", expect=0)["warnings"]
    source.write("skills/pdf/new.md", "New.")
    repo.run("remove", "pdf", expect=0)
    (warning,) = repo.json("add", source.path, "--yes", expect=0)["warnings"]
    assert "not committed" in warning
