"""`skillvouch edit`: what a draft allows, when it ends, and who may open one."""

import json
import os
import shutil
import time
from pathlib import Path

import pytest

import skillvouch
from pasting import follow
from signing import Key
from skillvouch.base import userdirs
from support import ATTACK, PDF, Repo

FILE = f"{PDF}/SKILL.md"


def edit(hooked, *arguments):
    return hooked.repo.run("edit", *(arguments or ["pdf"]), expect=0).stdout


def listed(hooked, *scope):
    return [draft["path"] for draft in hooked.repo.json(*scope, "list")["drafts"]]


def loads(hooked, name="pdf"):
    hooked.start()
    return hooked.activate(name).outcome == "allow"


@pytest.fixture
def drafting(claude):
    """A committed, locked skill with an open draft and one line that is not committed."""
    claude.skill(body="\n\n".join(f"Step {n}." for n in range(9)), files={"run.sh": "echo one\n"})
    claude.lock()
    claude.repo.commit()
    edit(claude)
    claude.drift(claude.repo.path / FILE)
    return claude


@pytest.fixture
def teammate(drafting, tmp_path):
    """A clone that commits under the very same name and address."""
    clone = drafting.repo.clone(tmp_path / "teammate")
    drafting.repo.git("remote", "add", "origin", clone.path)
    return clone


@pytest.mark.parametrize("is_new", [False, True], ids=["changed", "new"])
def test_a_draft_may_be_read_run_and_loaded(hooked, is_new):
    file = hooked.skill(files={"run.sh": "true\n"})
    if not is_new:
        hooked.lock()
    hooked.start()
    hooked.drift(file)
    assert hooked.prompt().outcome == "allow" and hooked.activate().outcome == "deny"
    hooked.drift(file)
    edit(hooked)
    hooked.drift(file)
    replies = [hooked.activate(), hooked.read(file), hooked.shell(f"sh {file.parent}/run.sh")]
    assert [reply.outcome for reply in replies] == ["allow"] * 3
    edit(hooked, "--stop", "pdf")
    assert hooked.activate().outcome == hooked.read(file).outcome == "deny"


def test_a_draft_counts_only_in_the_hooks(drafting):
    repo = drafting.repo
    assert loads(drafting)
    repo.run("verify", "--strict", expect=1)
    repo.run("activate", "pdf", expect=1)
    with pytest.raises(skillvouch.Refused):
        skillvouch.discover(repo.path).activate("pdf")
    assert repo.git("status", "--porcelain") == f"M {FILE}"


def test_a_draft_is_still_scanned(drafting):
    clean = drafting.drift(drafting.repo.path / FILE, ATTACK)
    assert "the scan blocks it" in drafting.activate().reason
    assert "differs from the lock" not in drafting.activate().reason
    assert "still refused (blocked)" in edit(drafting)
    (drafting.repo.path / FILE).write_bytes(clean)
    assert "Restart the agent" in drafting.activate().reason
    drafting.send("ConfigChange")
    assert drafting.activate().outcome == "allow"


def test_a_draft_excuses_nothing_else(drafting):
    drafting.skill("other")
    assert not loads(drafting, "other")
    drafting.repo.write("skillvouch.toml", '[trifecta]\nmode = "enforce"\n')
    assert "trifecta" in drafting.activate().reason


def test_a_draft_is_for_one_folder(drafting, tmp_path):
    drafting.cwd = shutil.copytree(drafting.repo.path, tmp_path / "copy")
    assert not loads(drafting)


def test_a_unit_that_is_not_written_yet(claude):
    assert "not written yet" in edit(claude, ".claude/skills/notes")
    edit(claude, ".claude/commands/ship.md")
    assert listed(claude) == [".claude/commands/ship.md", ".claude/skills/notes"]
    claude.skill("notes")
    claude.repo.write(".claude/commands/ship.md", "Ship it.\n")
    claude.repo.commit("The first commit")
    assert loads(claude, "notes") and loads(claude, "ship")
    for typo in ("nots", "docs/notes"):
        assert "not written yet" in claude.repo.run("edit", typo, expect=2).stderr


def test_a_draft_of_ones_own_skill_outside_git(claude):
    file = claude.skill(user=True)
    edit(claude, "--user", "pdf")
    claude.drift(file)
    assert loads(claude) and listed(claude, "--user") == [PDF] and listed(claude) == []
    claude.lock("--user")
    claude.drift(file)
    assert not loads(claude)


def test_a_draft_of_a_plugin_covers_its_skills_and_hooks(claude):
    plugin = ".claude/skills/tools"
    claude.repo.write(f"{plugin}/.claude-plugin/plugin.json", '{"name": "tools"}')
    claude.repo.write(f"{plugin}/hooks/hooks.json", "{}")
    claude.repo.skill(f"{plugin}/skills/pdf")
    assert claude.prompt().outcome == "deny"
    edit(claude, plugin)
    assert claude.prompt().outcome == claude.activate("tools:pdf").outcome == "allow"
    edit(claude, "--stop", plugin)
    assert listed(claude) == []


def test_list_and_doctor_show_open_drafts(drafting):
    repo = drafting.repo
    assert f"{PDF}  (changed, your draft)" in repo.run("list").stdout
    assert f"1 open draft, which agents here may load without a lock:\n  {PDF}" in repo.run("doctor").stdout
    report = repo.json("doctor")
    assert report["drafts"] == repo.json("edit")["drafts"] == [{"path": PDF, "root": str(repo.path)}]
    assert report["refused"] == []
    edit(drafting, "--stop")
    assert "draft" not in repo.run("list").stdout


@pytest.mark.parametrize("changed", [True, False])
def test_lock_ends_it(drafting, changed):
    if not changed:
        drafting.repo.git("restore", FILE)
    drafting.lock("pdf")
    drafting.drift(drafting.repo.path / FILE)
    assert not loads(drafting) and listed(drafting) == []
    drafting.repo.git("restore", "skillvouch.lock")
    assert not loads(drafting)


@pytest.mark.parametrize("is_new", [True, False])
def test_update_ends_it(claude, tmp_path, is_new):
    upstream = Repo.create(tmp_path / "upstream")
    upstream.skill("pdf")
    upstream.commit()
    claude.repo.run("add", upstream.path, "--yes", expect=0)
    edit(claude)
    if is_new:
        upstream.skill("pdf", body="The next version.")
        upstream.commit()
    claude.repo.run("update", "--dry-run", expect=0)
    assert listed(claude) == [PDF]
    claude.repo.run("update", "--yes", expect=0)
    claude.drift(claude.repo.path / FILE)
    assert not loads(claude)


def test_a_broken_lock_suspends_it(drafting):
    drafting.repo.write("skillvouch.lock", "not a lock\n")
    assert not loads(drafting)
    drafting.repo.git("restore", "skillvouch.lock")
    assert loads(drafting)


def test_it_outlasts_the_users_own_work_in_git(drafting, teammate):
    repo = drafting.repo
    teammate.write("README.md", "News.\n")
    teammate.commit()
    repo.git("switch", "-qc", "mine")
    steps = [
        ("stash",),
        ("stash", "pop"),
        ("commit", "-qam", "Work"),
        ("commit", "-q", "--amend", "-m", "Better"),
        ("pull", "-q", "--rebase", "origin", "main"),
        ("switch", "-q", "main"),
        ("merge", "-q", "--squash", "mine"),
        ("commit", "-qm", "Squashed"),
    ]
    for step in steps:
        repo.git(*step)
        assert loads(drafting), step
    drafting.drift(repo.path / FILE)
    assert loads(drafting) and listed(drafting) == [PDF]


@pytest.mark.parametrize(
    "steps",
    [
        ["merge --ff-only origin/main"],
        ["commit -am Mine", "merge --no-edit origin/main"],
        ["commit -am Mine", "rebase origin/main"],
        ["commit -am Mine", "merge --no-commit origin/main"],
        ["commit -am Mine", "cherry-pick origin/main"],
        ["merge --ff-only origin/main", "commit -am Mine"],
        ["merge --ff-only origin/main", "commit -a --amend -m Mine"],
        ["checkout --detach origin/main"],
        [f"restore --source origin/main {PDF}/run.sh"],
        ["cherry-pick --no-commit origin/main"],
    ],
    ids=" then ".join,
)
def test_someone_elses_change_ends_it(drafting, teammate, steps):
    repo = drafting.repo
    before = repo.git("rev-parse", "HEAD")
    teammate.write(f"{PDF}/run.sh", "echo two\n")
    teammate.commit()
    repo.git("fetch", "-q", "origin")
    assert loads(drafting)
    for step in steps:
        repo.git(*step.split())
    assert listed(drafting) == [] and not loads(drafting)
    repo.git("reset", "-q", "--hard", before)
    drafting.drift(repo.path / FILE)
    assert not loads(drafting)
    edit(drafting)
    assert loads(drafting)


def commit_at(repo, monkeypatch, seconds_from_now):
    with monkeypatch.context() as patch:
        patch.setenv("GIT_COMMITTER_DATE", f"{int(time.time()) + seconds_from_now} +0000")
        repo.commit()


@pytest.mark.parametrize("dated", [-60, 10**7], ids=["earlier", "postdated"])
@pytest.mark.parametrize(
    "steps",
    [
        ["merge --squash origin/main"],
        ["merge --squash origin/main", "commit -m Mine"],
        ["cherry-pick --no-commit origin/main", "commit -m Mine"],
        [f"checkout origin/main -- {FILE}", "commit -m Mine"],
        ["merge --no-edit origin/main", "reset --soft ORIG_HEAD", "commit -m Mine"],
    ],
    ids=" then ".join,
)
def test_someone_elses_lines_end_it_under_any_commit(drafting, teammate, monkeypatch, steps, dated):
    repo = drafting.repo
    teammate.write(FILE, teammate.read(FILE).replace("Step 1.", "Theirs."))
    commit_at(teammate, monkeypatch, dated)
    repo.commit()
    repo.git("fetch", "-q", "origin")
    assert loads(drafting)
    for step in steps:
        repo.git(*step.split())
    assert not loads(drafting)
    edit(drafting)
    drafting.drift(repo.path / FILE)
    assert loads(drafting)


def test_a_fetch_does_not_end_it(drafting, teammate, monkeypatch):
    """The remote has the user's own lines, squashed, and a short one that both happened to write."""
    repo = drafting.repo
    drafting.drift(repo.path / FILE, "A line of my own that is long enough to tell.")
    commit_at(repo, monkeypatch, -60)
    teammate.write(FILE, repo.read(FILE))
    teammate.write(f"{PDF}/run.sh", "set -e\necho two\n")
    teammate.commit()
    repo.git("fetch", "-q", "origin")
    repo.write(f"{PDF}/run.sh", "set -e\necho one\n")
    assert loads(drafting)


@pytest.mark.parametrize("place", [f"{PDF}/vendor", ".claude/skills/shared"])
def test_a_pull_in_a_submodule_ends_it(drafting, tmp_path, place):
    repo, library = drafting.repo, Repo.create(tmp_path / "library")
    library.write("style.md", "Be brief.\n")
    library.commit()
    repo.git("-c", "protocol.file.allow=always", "submodule", "add", "-q", library.path, place)
    drafting.drift(repo.path / FILE, "Follow [the style](../shared/style.md).")
    edit(drafting)
    repo.write(f"{place}/mine.md", "Mine.\n")
    assert loads(drafting)
    library.write("style.md", "Be long.\n")
    library.commit()
    repo.git("-C", place, "pull", "-q")
    assert not loads(drafting)


def test_a_draft_in_a_partial_clone(drafting, tmp_path):
    repo = drafting.repo
    repo.git("config", "uploadpack.allowFilter", "true")
    repo.git("switch", "-qc", "theirs")
    repo.commit()
    repo.git("switch", "-q", "main")
    drafting.repo = clone = repo.clone(tmp_path / "partial", "--filter=blob:none")
    drafting.cwd = clone.path
    edit(drafting)
    clone.write(f"{PDF}/run.sh", "echo mine\n")
    assert loads(drafting)
    clone.git("merge", "-q", "--squash", "origin/theirs")
    assert not loads(drafting)


def test_git_is_not_asked_twice_about_the_same_bytes(drafting, monkeypatch):
    assert loads(drafting)
    monkeypatch.setattr("skillvouch.pipeline.drafts.history.git_brought_a_change", lambda *_: True)
    assert loads(drafting)
    drafting.drift(drafting.repo.path / FILE)
    assert not loads(drafting)


@pytest.mark.parametrize("change", ["deleted", "locked", "shared"])
def test_other_kinds_of_change_end_it_too(drafting, teammate, change):
    if change == "deleted":
        teammate.git("rm", "-q", f"{PDF}/run.sh")
    elif change == "locked":
        teammate.write(f"{PDF}/notes.md", "Notes.\n")
        teammate.run("lock", expect=0)
    else:
        drafting.drift(drafting.repo.path / FILE, "Follow [the style](../shared/style.md).")
        teammate.write(".claude/skills/shared/style.md", "Be brief.\n")
    teammate.commit()
    drafting.repo.git("pull", "-q", "origin", "main")
    assert not loads(drafting)


def test_a_skill_that_git_brings_in_place_of_one_not_written_yet(drafting, teammate):
    edit(drafting, ".claude/skills/notes")
    teammate.skill(".claude/skills/notes")
    teammate.commit()
    drafting.repo.git("pull", "-q", "origin", "main")
    assert loads(drafting) and not loads(drafting, "notes")


def test_it_outlasts_a_visit_to_a_branch_without_the_unit(drafting):
    repo = drafting.repo
    repo.commit()
    repo.git("switch", "-q", "--orphan", "empty")
    assert not loads(drafting)
    repo.git("switch", "-q", "main")
    assert loads(drafting)


def test_a_draft_does_not_lift_a_policy(drafting, tmp_path):
    key = Key(tmp_path, "approver")
    drafting.repo.write("approvers", key.line())
    drafting.repo.write("skillvouch.toml", '[policy]\napprovers = "approvers"\n')
    drafting.lock("--sign", key)
    edit(drafting)
    assert loads(drafting)
    drafting.drift(drafting.repo.path / FILE)
    assert not loads(drafting) and "still refused (policy)" in edit(drafting)


def test_a_draft_that_git_cannot_check_does_not_count(drafting):
    head = drafting.repo.read(".git/HEAD")
    drafting.repo.write(".git/HEAD", "broken\n")
    assert not loads(drafting)
    drafting.repo.write(".git/HEAD", head)
    assert loads(drafting)


@pytest.mark.parametrize(
    "command",
    [
        "skillvouch edit pdf",
        "python -m skillvouch --user edit pdf",
        "skillvouch edit -- --stop",
        "skillvouch -C -C edit pdf",
        "echo pdf | xargs skillvouch edit",
        "skillvouch runtime pdf",
    ],
)
def test_the_model_needs_the_users_consent(hooked, command):
    assert hooked.shell(command).outcome == ("ask" if hooked.agent.can_ask else "deny")
    assert hooked.shell("skillvouch edit --stop pdf").outcome == "allow"


def test_a_record_cannot_be_forged(drafting):
    (record,) = Path(userdirs.state_dir(), "drafts").iterdir()
    assert drafting.write(record).outcome == drafting.shell(f"cp x {record}").outcome == "ask"
    genuine = record.read_bytes()
    seal, body = genuine.split(b"\n")
    altered = json.dumps([*json.loads(body)[:-1], ["a line"]]).encode()
    for forged in (body, b"\n" + body, b"0" * 64 + b"\n" + body, seal + b"\n" + altered, b"", b"\xff"):
        record.write_bytes(forged)
        assert not loads(drafting) and listed(drafting) == []
    record.write_bytes(genuine)
    assert loads(drafting)


def test_a_record_does_not_serve_for_another_unit(drafting):
    folder = Path(userdirs.state_dir(), "drafts")
    (record,) = folder.iterdir()
    drafting.skill("other")
    edit(drafting, "other")
    (other,) = set(folder.iterdir()) - {record}
    other.write_bytes(record.read_bytes())
    assert not loads(drafting, "other")


def test_the_audit_log_tells_a_draft_from_an_approved_unit(drafting):
    assert loads(drafting)
    lines = Path(userdirs.state_dir(), "audit", "audit.jsonl").read_text().splitlines()
    opened, loaded = map(json.loads, lines[-2:])
    assert (opened["source"], opened["unit"], loaded["draft"]) == ("edit", PDF, True)


def test_a_state_folder_that_cannot_be_written(claude):
    claude.skill()
    shutil.rmtree(userdirs.state_dir(), ignore_errors=True)
    os.makedirs(os.path.dirname(userdirs.state_dir()), exist_ok=True)
    Path(userdirs.state_dir()).touch()
    assert userdirs.state_dir() in claude.repo.run("edit", "pdf", expect=2).stderr


def test_a_draft_of_locked_instructions(claude):
    file = claude.repo.write("CLAUDE.md", "Run the tests before a commit.\n")
    claude.lock("CLAUDE.md")
    claude.drift(file)
    claude.start()
    follow(claude.prompt().reason, "edit", claude.cwd)
    claude.drift(file)
    assert claude.prompt().outcome == "allow"
    claude.drift(file, ATTACK)
    assert claude.prompt().outcome == "deny"
