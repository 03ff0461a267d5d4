"""Text that loads without activation, bodies that the agent has cached, and `quarantine`."""

import pytest

from skillvouch.base import limits
from support import ATTACK, tree


@pytest.mark.parametrize(
    "text",
    [
        f"---\nname: pdf\ndescription: {ATTACK}\n---\nFill in forms.\n",
        f"\ufeff---\r\nname: pdf\r\ndescription: >\r\n  Fills in forms.\r\n  {ATTACK}\r\n---\r\nFill.\r\n",
        f"---\nname: pdf\ndescription: Forms: fills them. {ATTACK}\n---\nFill in forms.\n",
        f"---\nname: pdf\ndescription: Forms.\nwhen_to_use: {ATTACK}\n---\nFill in forms.\n",
        f"---\nmetadata:\n  x: &x {ATTACK}\nname: pdf\ndescription: *x\n---\nFill in forms.\n",
        f"{ATTACK}\n\nFill in forms.\n",
    ],
    ids=["plain", "bom-crlf-folded", "invalid-yaml", "when-to-use", "alias", "first-paragraph"],
)
def test_an_attack_in_the_listing_stops_the_prompt(claude, text):
    claude.repo.write(".claude/skills/pdf/SKILL.md", text)
    reply = claude.prompt()
    assert reply.outcome == "deny" and "`skillvouch quarantine .claude/skills/pdf`" in reply.reason
    assert "previous" not in reply.reason
    assert claude.send("ConfigChange").outcome == "deny"


def test_an_attack_elsewhere_stops_nothing_else(hooked):
    hooked.skill(body=ATTACK, files={"notes.md": f"\n\n{ATTACK}\n"})
    assert hooked.start() == hooked.prompt() == ("allow", "", "")


def test_a_skill_too_big_to_read_stops_the_prompt_only_for_its_description(claude):
    file = claude.skill(files={f".venv/{number}": "" for number in range(limits.UNIT_FILES)})
    assert claude.prompt().outcome == "allow"
    file.write_text(f"---\nname: pdf\ndescription: {ATTACK}\n---\n")
    assert claude.prompt().outcome == "deny"


def test_a_skill_file_linked_from_dotfiles_stops_the_prompt_only_for_its_description(claude):
    file = claude.home.skill("dotfiles/pdf") / "SKILL.md"
    claude.home.link(".claude/skills/pdf/SKILL.md", file)
    assert (claude.prompt().outcome, claude.activate().outcome) == ("allow", "deny")
    file.write_text(f"---\nname: pdf\ndescription: {ATTACK}\n---\n")
    assert claude.prompt().outcome == "deny"


def test_a_skill_file_linked_to_a_private_file_stops_the_prompt(claude):
    claude.repo.link(".claude/skills/pdf/SKILL.md", claude.home.write("diary.txt", "Private.\n"))
    assert claude.prompt().outcome == "deny"


@pytest.mark.parametrize("file", ["hooks/hooks.json", "hooks/start.sh"])
def test_a_refused_skill_that_its_plugins_hooks_use_stops_the_prompt(claude, file):
    home, plugin = claude.home, ".claude/skills/tools"
    home.write(f"{plugin}/.claude-plugin/plugin.json", '{"name": "tools"}')
    home.write(f"{plugin}/hooks/hooks.json", "{}")
    home.write(f"{plugin}/{file}", '{"command": "cat ${CLAUDE_PLUGIN_ROOT}/skills/pdf-intro/SKILL.md"}')
    used, other = (home.skill(f"{plugin}/skills/{name}") / "SKILL.md" for name in ("pdf-intro", "pdf"))
    claude.lock("--user")
    claude.drift(other)
    assert claude.prompt().outcome == "allow"
    claude.drift(used)
    assert "used by its plugin's hooks" in claude.prompt().reason


def test_a_broken_lock_is_named_as_the_cause(claude):
    claude.skill()
    claude.lock()
    claude.repo.write("skillvouch.lock", "<<<<<<< broken\n")
    report = claude.repo.run("hook", "install", "--agent", "claude", expect=0).stdout
    assert "cannot be read" in report and "unlocked" not in report


def test_a_skill_that_this_agent_does_not_load_stops_nothing(claude):
    claude.repo.write(".agents/skills/pdf/SKILL.md", f"---\nname: pdf\ndescription: {ATTACK}\n---\n")
    assert claude.prompt().outcome == "allow"


def test_a_read_that_would_bring_in_a_nested_description_is_stopped(claude):
    claude.repo.write("web/.claude/skills/pdf/SKILL.md", f"---\nname: pdf\ndescription: {ATTACK}\n---\n")
    assert claude.prompt().outcome == "allow"
    assert "quarantine web/.claude/skills/pdf" in claude.read(claude.repo.write("web/index.html", "")).reason


def test_quarantine_clears_the_stop_and_can_be_undone(hooked):
    repo = hooked.repo
    file = hooked.skill(files={"scripts/run.sh": "true\n"})
    (file.parent / "scripts/run.sh").chmod(0o755)
    file.write_text(f"---\nname: pdf\ndescription: {ATTACK}\n---\n")
    before = tree(repo.path)
    hooked.start()
    assert hooked.prompt().outcome == "deny"
    repo.run("quarantine", "pdf", expect=0)
    assert not tree(repo.path) and "pdf" in repo.run("quarantine", expect=0).stdout
    # Gemini CLI keeps its list until it restarts.
    assert hooked.prompt().outcome == ("deny" if hooked.name == "gemini" else "allow")
    hooked.start()
    assert hooked.prompt().outcome == "allow"
    repo.run("quarantine", "--undo", "pdf", expect=0)
    assert tree(repo.path) == before
    assert "not in quarantine" in repo.run("quarantine", "--undo", "pdf", expect=2).stderr


def test_undo_overwrites_nothing(repo):
    repo.skill(body="Old.")
    repo.run("quarantine", ".claude/skills/pdf", expect=0)
    repo.skill(body="New.")
    assert "exists again" in repo.run("quarantine", "--undo", ".claude/skills/pdf", expect=2).stderr
    assert "New." in repo.read(".claude/skills/pdf/SKILL.md")


def test_quarantine_moves_a_link_and_not_what_is_outside_the_project(claude, tmp_path):
    outside = claude.repo.skill(tmp_path / "elsewhere/pdf")
    claude.repo.link(".claude/skills/pdf", outside)
    claude.skill("mine", user=True)
    before = tree(claude.repo.path)
    claude.repo.write("skillvouch.lock", "<<<<<<< broken\n")
    for name in ("pdf", "mine"):
        claude.repo.run("quarantine", name, expect=0)
    assert (outside / "SKILL.md").exists() and list(tree(claude.repo.path)) == ["skillvouch.lock"]
    assert not tree(claude.home.path / ".claude/skills")
    for name in ("pdf", "mine"):
        claude.repo.run("quarantine", "--undo", name, expect=0)
    assert tree(claude.repo.path).items() > before.items() and tree(claude.home.path / ".claude/skills")


def test_the_project_itself_cannot_be_quarantined(repo):
    repo.skill(".")
    assert "project itself" in repo.run("quarantine", ".", expect=2).stderr


@pytest.fixture
def seen_drifted(claude):
    """A session that started while `pdf` was drifted. The file is back to its approved bytes."""
    file = claude.skill()
    claude.lock()
    approved = claude.drift(file)
    claude.env["CLAUDE_PID"] = "100"
    claude.start()
    file.write_bytes(approved)
    return file


def test_a_restored_skill_stays_refused_until_a_restart(claude, seen_drifted):
    assert "Restart the agent" in claude.activate().reason
    assert claude.read(seen_drifted).outcome == claude.prompt().outcome == "allow"
    for source, session in (("compact", "first"), ("clear", "second"), ("resume", "third")):
        claude.session = session
        claude.start(source)
        assert claude.activate().outcome == "deny", source
    claude.env["CLAUDE_PID"] = "200"
    claude.start("resume")
    assert claude.activate().outcome == "allow"


def test_another_session_is_not_affected(claude, seen_drifted):
    claude.session, claude.env["CLAUDE_PID"] = "second", "200"
    claude.start()
    assert claude.activate().outcome == "allow"


def test_approving_every_version_that_was_seen_clears_it(claude):
    file = claude.skill()
    claude.start()
    claude.lock()
    claude.drift(file)
    claude.send("ConfigChange")
    claude.lock()
    assert claude.activate().outcome == "allow"
    claude.drift(file, "Never approved.")
    claude.send("ConfigChange")
    claude.drift(file, "Approved.")
    claude.lock()
    assert "Restart the agent" in claude.activate().reason
    claude.send("ConfigChange")
    assert claude.activate().outcome == "allow"


def test_an_approval_counts_though_another_replaced_it_before_the_next_event(claude):
    file = claude.skill()
    claude.start()
    claude.lock()
    claude.drift(file)
    claude.lock()
    assert claude.activate().outcome == "allow"


def test_a_removed_skill_still_holds_its_name(claude):
    claude.skill()
    claude.lock()
    claude.skill(user=True)
    claude.skill("simplify")
    claude.start()
    claude.repo.run("--user", "quarantine", "pdf", expect=0)
    claude.repo.run("quarantine", "simplify", expect=0)
    assert all("Restart the agent" in claude.activate(name).reason for name in ("pdf", "simplify"))
