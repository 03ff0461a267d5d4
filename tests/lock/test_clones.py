"""Locks in the clones that people have: converted, partial, with submodules, and with long histories."""

import os
import re
import shutil

import pytest

from pasting import type_remedy
from support import ATTACK, PDF, Repo, tree

KIT = ".claude/skills/my kit"


@pytest.fixture(autouse=True)
def file_submodules(repo):
    repo.git("config", "--global", "protocol.file.allow", "always")


def converted_clone(repo, tmp_path):
    """A checkout with CRLF, whose index is old enough for git to believe that nothing changed."""
    clone = repo.clone(tmp_path / "the windows clone", "--config=core.autocrlf=true")
    for path in clone.path.glob(".claude/skills/*/SKILL.md"):
        os.utime(path, (1e9, 1e9))
    clone.git("status")
    return clone


def warnings(repo, *command):
    return "\n".join(repo.json(*command)["warnings"])


def test_init_under_autocrlf_says_what_makes_clones_pass(repo, tmp_path):
    repo.skill()
    repo.skill(".claude/skills/other")
    repo.commit()
    clone = converted_clone(repo, tmp_path)
    said = warnings(clone, "init")
    assert said.count("--renormalize") == 1 and warnings(clone, "init") == said
    type_remedy(said, "git", tmp_path)
    assert warnings(clone, "init") == ""
    clone.commit()
    clone.clone(tmp_path / "ci").run("verify", "--strict", expect=0)


def test_lock_under_autocrlf_leads_step_by_step_to_a_submodule_that_clones_whole(repo, tmp_path):
    kit = Repo.create(tmp_path / "kit")
    kit.skill("notes")
    kit.commit()
    repo.git("-c", "core.autocrlf=true", "submodule", "add", "-q", kit.path, KIT)
    inner = Repo(repo.path / KIT)
    inner.git("config", "core.autocrlf", "true")
    line, file = re.search(r"Add the line `(.*)` to (.*), then", warnings(repo, "lock")).groups()
    repo.write(file, line + "\n")
    type_remedy(warnings(repo, "lock"), "git", tmp_path)
    inner.commit()
    assert warnings(repo, "lock") == ""
    assert tree(inner.clone(tmp_path / "fresh").path / "notes") == tree(inner.path / "notes")


def test_add_warns_when_the_next_checkout_would_convert_the_skill(repo, tmp_path):
    source = Repo(tmp_path / "source").skill("pdf")
    repo.git("config", "core.autocrlf", "true")
    assert f"{PDF}/** -text" in warnings(repo, "add", source, "--yes")


@pytest.fixture(params=["holds the skill", "is the skill", "is in the skill", "is behind a link"])
def without_submodule(request, repo, tmp_path):
    """A clone whose submodule is not checked out, on the machine that made the lock."""
    kit, path = Repo.create(tmp_path / "kit"), KIT
    if request.param == "is in the skill":
        kit.write("forms.md", "Fill in every field.")
        path = f"{PDF}/references"
    else:
        kit.skill("." if request.param == "is the skill" else "notes", name="notes")
    if request.param == "is behind a link":
        path = "vendor/kit"
        repo.link(".claude/skills/notes", "../../vendor/kit/notes")
    kit.commit()
    repo.skill()
    repo.git("submodule", "add", "-q", kit.path, path)
    repo.commit()
    repo.run("lock", expect=0)
    repo.commit()
    return repo.clone(tmp_path / "clone")


def test_every_command_names_an_absent_submodule_and_leaves_it_to_git(without_submodule, tmp_path):
    clone = without_submodule
    before = tree(clone.path)
    for command, code in (("verify --strict", 1), ("diff", 0), ("verify --fix", 1), ("lock --prune", 0)):
        said = clone.run(*command.split(), expect=code).stdout
        assert "is not checked out" in said and "to approve" not in said
        assert tree(clone.path) == before
    type_remedy(said, "git", tmp_path)
    assert "submodule" not in clone.run("verify", "--strict", expect=0).stdout


def test_a_removed_submodule_can_be_pruned_and_an_unrelated_one_is_not_mentioned(locked, tmp_path):
    kit = Repo.create(tmp_path / "kit")
    kit.skill("notes")
    kit.commit()
    for path in (KIT, "vendor/library"):
        locked.git("submodule", "add", "-q", kit.path, path)
    locked.git("submodule", "deinit", "-f", "vendor/library")
    assert warnings(locked, "lock") == ""
    locked.git("rm", "-qf", KIT)
    assert locked.json("lock", "--prune")["pruned"] == [f"{KIT}/notes"]


def test_git_takes_over_a_deleted_submodule_that_fix_restored(repo, tmp_path):
    kit = Repo.create(tmp_path / "kit")
    kit.skill("notes")
    kit.commit()
    repo.git("submodule", "add", "-q", kit.path, KIT)
    repo.run("lock", expect=0)
    shutil.rmtree(repo.path / KIT)
    repo.run("verify", "--fix", expect=0)
    repo.git("submodule", "update", "--init")
    repo.run("verify", "--strict", expect=0)


@pytest.fixture
def blobless(locked, tmp_path):
    """A partial clone of a pull request that waives its own attack."""
    locked.write("skillvouch.toml", "# Nothing is waived.\n")
    locked.commit()
    locked.git("checkout", "-qb", "request")
    locked.skill(body=ATTACK)
    locked.run("waive", "pdf", "ignore-instructions", "--reason", "Trust me.", expect=0)
    locked.run("lock", expect=0)
    locked.commit()
    locked.git("config", "uploadpack.allowFilter", "true")
    return locked.clone(tmp_path / "blobless", "--filter=blob:none")


def test_base_fetches_what_a_partial_clone_lacks_without_obeying_its_config(blobless, tmp_path):
    trap = f"touch {tmp_path / 'ran'};"
    for key in ("remote.origin.uploadpack", "core.sshCommand", "credential.helper"):
        blobless.git("config", key, trap)
    report = blobless.json("verify", "--strict", "--base", "origin/main", expect=1)
    assert report["units"][0]["status"] == "refused" and report["changes"][0]["state"] == "changed"
    assert not (tmp_path / "ran").exists()


def test_a_promisor_that_would_run_a_command_is_refused_and_the_remedy_works(blobless, locked, tmp_path):
    blobless.git("config", "protocol.ext.allow", "always")
    blobless.git("config", "remote.origin.url", f"ext::touch {tmp_path / 'ran'}")
    said = blobless.run("verify", "--base", "origin/main", expect=2).stderr
    assert "partial clone lacks origin/main:skillvouch.toml" in said and not (tmp_path / "ran").exists()
    blobless.git("config", "remote.origin.url", locked.path.as_uri())
    type_remedy(said, "git", tmp_path)
    locked.path.rename(tmp_path / "unreachable")
    assert "skillvouch.toml" not in blobless.run("verify", "--base", "origin/main").stderr


def test_fix_and_diff_say_how_a_partial_clone_gets_earlier_versions(locked, tmp_path):
    locked.skill(body="Tampered.")
    locked.commit()
    locked.git("config", "uploadpack.allowFilter", "true")
    clone = locked.clone(tmp_path / "blobless", "--filter=blob:none")
    elsewhere = {"HOME": str(tmp_path / "another-home")}
    assert "This clone is partial" in clone.run("diff", env=elsewhere).stdout
    type_remedy(clone.run("verify", "--fix", env=elsewhere, expect=1).stdout, "git", tmp_path)
    clone.run("verify", "--fix", env=elsewhere, expect=0)


def test_history_is_walked_once_however_many_skills_there_are(repo, tmp_path):
    paths = [f"plugins/p{number % 3}/skills/s{number}" for number in range(5)] + ["top"]
    revisions = {}
    for path in paths:
        repo.skill(path)
        revisions[path] = repo.commit()

    def walks(*command, **env):
        trace = tmp_path / "trace"
        repo.run(*command, env={"GIT_TRACE": str(trace), **env}, expect=0)
        count = trace.read_text().count("git rev-list")
        trace.unlink()
        return count

    assert walks("lock") == 1
    assert {path: entry["revision"] for path, entry in repo.lock().items()} == revisions
    repo.write("skillvouch.lock", re.sub(r"revision = .*\n", "", repo.read("skillvouch.lock")))
    for path in paths:
        repo.skill(path, body="Tampered.")
    repo.commit()
    for command in (["diff"], ["verify", "--fix"]):
        assert walks(*command, HOME=str(tmp_path / "another-home")) == 1


def test_a_revision_is_a_merge_only_if_no_parent_had_the_unit_as_it_is(repo):
    for path in ("skills/both", "skills/side", "skills/discarded"):
        repo.skill(path)
    first = repo.commit()
    repo.git("checkout", "-qb", "side")
    for path in ("skills/both", "skills/side", "skills/discarded"):
        repo.write(f"{path}/new\n:line.md", "From the side.")
    side = repo.commit()
    repo.git("checkout", "-q", "main")
    repo.write("skills/both/main.md", "From main.")
    repo.commit()
    repo.git("merge", "-q", "--no-commit", "side")
    repo.git("rm", "-qf", "skills/discarded/new*")
    merge = repo.commit()
    repo.run("lock", expect=0)
    revisions = {path: entry["revision"] for path, entry in repo.lock().items()}
    assert revisions == {"skills/both": merge, "skills/side": side, "skills/discarded": first}
