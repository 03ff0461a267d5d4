"""Every command that a refusal suggests does what it says when it is pasted into a shell."""

import os
import shutil

import pytest

from pasting import follow, suggested, type_in
from skillvouch.pipeline.selection import unit_id
from support import ATTACK, PDF, Repo

pytestmark = pytest.mark.skipif(os.name == "nt", reason="uses sh")

ODD = ["two words", 'it\'s "$HOME"', "-rf", "résumé", "back`tick`", "zero\u200bwidth", "new\nline"]
POISONED = f"---\nname: pdf\ndescription: {ATTACK}\n---\n"


def refusal(repo, *arguments, cwd="."):
    done = repo.run(*arguments, cwd=cwd, expect=1)
    return done.stdout + done.stderr


@pytest.mark.parametrize("path", [*(f"{name}/pdf" for name in ODD), "-rf", "pdf"])
def test_the_cli_names_an_odd_path(repo, path):
    repo.skill("other/pdf")
    repo.run("lock", expect=0)
    file = repo.skill(path, name="pdf") / "SKILL.md"
    cwd = repo.path / "other"
    follow(refusal(repo, "verify", "--strict", cwd=cwd), "lock", cwd)
    file.write_text(file.read_text() + "One more line.\n")
    advice = refusal(repo, "verify", "--strict")
    assert "One more line." in follow(advice, "diff", repo.path)
    follow(advice, "verify --fix", repo.path)
    assert "One more line." not in file.read_text()


@pytest.mark.parametrize("name", ODD)
def test_the_hook_names_an_odd_path_without_showing_it(claude, name):
    claude.repo.skill(f"{claude.skills}/{name}", name="pdf")
    claude.skill("other")
    reason = claude.activate().reason
    assert name not in reason
    follow(reason, "lock", claude.cwd)
    assert (claude.activate().outcome, claude.activate("other").outcome) == ("allow", "deny")


def test_no_unit_can_claim_the_id_of_another(repo):
    repo.skill("two words")
    repo.skill(unit_id("two words"))
    repo.run("lock", unit_id("two words"), expect=0)
    assert list(repo.lock()) == ["two words"]


def test_a_path_does_not_mean_its_twin_in_the_working_directory(claude):
    repo, cwd = claude.repo, claude.repo.path / "web"
    repo.skill(name="outer")
    repo.skill(f"web/{PDF}", name="inner")
    claude.cwd = cwd
    follow(claude.activate("outer").reason, "lock", cwd)
    assert list(repo.lock()) == [PDF]
    claude.drift(repo.path / PDF / "SKILL.md")
    follow(refusal(repo, "activate", "outer", cwd=cwd), "lock", cwd)
    assert list(repo.lock()) == [PDF] and claude.activate("outer").outcome == "allow"


@pytest.mark.parametrize("user", [False, True], ids=["project", "user"])
def test_each_reason_in_the_hook(claude, user):
    claude.cwd = cwd = claude.repo.write("src/file", "").parent
    file = claude.skill(user=user)

    def reason():
        claude.start()
        return claude.activate().reason

    follow(reason(), "lock", cwd)
    approved = claude.drift(file)
    follow(reason(), "verify --fix", cwd)
    assert file.read_bytes() == approved
    claude.drift(file)
    follow(reason(), "lock", cwd)
    assert reason() == ""
    claude.drift(file, ATTACK)
    details, restore = suggested(reason())
    assert "ignore-instructions" in type_in(details, cwd)
    type_in(restore, cwd)
    inner = claude.skill("pdf/inner", user=user)
    assert "pdf/inner" in follow(reason(), "verify", cwd)
    shutil.rmtree(inner.parent)
    file.write_text(POISONED)
    follow(claude.prompt().reason, "quarantine", cwd)
    assert claude.prompt().outcome == "allow"


@pytest.mark.parametrize("scope", [(), ("--user",)], ids=["project", "user"])
def test_each_reason_in_the_cli(repo, home, scope):
    owner, cwd = Repo(home) if scope else repo, repo.write("src/file", "").parent
    folder = owner.skill(".claude/skills/my pdf", body=ATTACK)

    def advice(*command):
        return refusal(repo, *scope, *command, cwd=cwd)

    blocked = advice("lock")
    follow(blocked, "explain", cwd)
    follow(follow(blocked, "waive", cwd), "lock", cwd)
    owner.skill(".claude/skills/my pdf/inner")
    follow(follow(advice("activate", "my pdf"), "verify", cwd), "lock", cwd)
    shutil.rmtree(folder / "inner")
    follow(advice("verify", "--strict", "inner"), "lock", cwd)
    os.mkfifo(folder / "pipe")
    unread = advice("lock")
    (folder / "pipe").unlink()
    follow(unread, "lock", cwd)
    repo.run(*scope, "verify", "--strict", expect=0)


def test_a_shared_file(repo):
    repo.skill(body="Follow [the style](../shared/style.md).")
    shared = repo.write(".claude/skills/shared/style.md", "Be brief.\n")
    repo.run("lock", expect=0)
    shared.write_text("Be long.\n")
    follow(refusal(repo, "verify", "--strict"), "verify --fix", repo.path)
    assert shared.read_text() == "Be brief.\n"


def test_the_trifecta(claude):
    claude.skill()
    claude.lock()
    claude.repo.write("skillvouch.toml", '[trifecta]\nmode = "enforce"\n')
    for advice in (claude.activate().reason, refusal(claude.repo, "activate", "pdf")):
        assert "disallowed-tools" in follow(advice, "fence", claude.cwd)


def test_a_plugin(claude):
    home, plugin = claude.home, ".claude/skills/my tools"
    home.write(f"{plugin}/.claude-plugin/plugin.json", '{"name": "tools"}')
    home.write(f"{plugin}/hooks/hooks.json", "{}")
    file = home.skill(f"{plugin}/skills/pdf") / "SKILL.md"
    follow(claude.prompt().reason, "lock", claude.cwd)
    claude.drift(file)
    follow(claude.activate("tools:pdf").reason, "lock", claude.cwd)
    assert claude.prompt().outcome == claude.activate("tools:pdf").outcome == "allow"


def test_a_session_that_has_moved_into_a_nested_project(claude, tmp_path):
    claude.repo = repo = Repo.create(tmp_path.resolve() / "it's mine")
    web = Repo(repo.path / "web")
    web.write("skillvouch.lock", "version = 1\n")
    claude.lock()
    file = web.skill() / "SKILL.md"
    claude.env["CLAUDE_PROJECT_DIR"], claude.cwd = str(repo.path), web.path
    follow(claude.activate().reason, "lock", web.path)
    claude.drift(file)
    follow(claude.activate().reason, "lock", repo.path)
    assert claude.activate().outcome == "allow" and not web.lock()


def test_a_nested_project_of_its_own(claude):
    web = Repo(claude.repo.path / "web")
    web.skill(body=ATTACK)
    web.run("init", "-C", claude.repo.write("web/skillvouch.toml", "").parent, expect=1)
    web.run("waive", "pdf", "ignore-instructions", "--reason", "A sample.", expect=0)
    web.run("lock", expect=0)
    follow(claude.activate().reason, "trust", claude.cwd)
    assert claude.activate().outcome == "allow"
    web.write("skillvouch.lock", "<<<<<<< broken\n")
    assert "web/skillvouch.lock" in follow(claude.activate().reason, "verify", claude.cwd, expect=2)


@pytest.mark.parametrize("command", [("verify", "--strict"), ("activate", "pdf")])
def test_a_command_that_was_run_with_a_directory(locked, tmp_path, command):
    locked.write(f"{PDF}/notes.md", "Notes.\n")
    follow(refusal(locked, "-C", locked.path, *command, cwd=tmp_path), "lock", tmp_path)
    locked.run("verify", "--strict", expect=0)


@pytest.mark.parametrize("command", ["verify", "diff"])
def test_approving_several_changes_when_one_unit_is_gone(locked, command):
    other = locked.skill("other")
    locked.run("lock", expect=0)
    shutil.rmtree(other)
    locked.write(f"{PDF}/notes.md", "Notes.\n")
    follow(locked.run(command, expect=0).stdout, "lock", locked.path)
    locked.run("verify", "--strict", expect=0)


def test_undoing_a_quarantine(repo):
    folder = repo.skill(".claude/skills/two words")
    follow(repo.run("quarantine", folder, expect=0).stdout, "quarantine --undo", repo.path)
    assert folder.is_dir()


def test_the_step_after_a_waiver_in_a_subfolder_with_a_twin(repo):
    repo.skill(body=ATTACK, name="outer")
    repo.skill(f"web/{PDF}", name="inner")
    done = repo.run("waive", "outer", "ignore-instructions", "--reason", "A sample.", cwd="web", expect=0)
    follow(done.stdout, "lock", repo.path / "web")
    assert list(repo.lock()) == [PDF]


def test_the_advice_of_hook_install_about_an_enclosing_project(claude):
    claude.skill()
    web = claude.repo.write("web/skillvouch.toml", "").parent
    follow(claude.repo.run("hook", "install", "--agent", "claude", cwd=web, expect=0).stdout, "lock", web)
    assert claude.activate().outcome == "allow"


def test_a_skill_among_dependencies(claude):
    file = claude.repo.skill(f"node_modules/lib/{PDF}") / "SKILL.md"
    follow(claude.read(file).reason, "lock", claude.cwd)
    assert claude.read(file).outcome == "allow"


def test_a_scan_of_what_is_no_unit(repo):
    repo.write("notes/prompt.md", ATTACK)
    for command in suggested(refusal(repo, "scan", "notes/prompt.md")):
        type_in(command, repo.path)
