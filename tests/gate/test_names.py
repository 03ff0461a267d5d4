import pytest

from support import ATTACK


@pytest.mark.parametrize(("name", "user_wins"), [("claude", True), ("gemini", False)])
def test_only_the_winner_of_a_name_counts(request, name, user_wins):
    hooked = request.getfixturevalue(name)
    files = {user: hooked.skill(user=user) for user in (True, False)}
    hooked.lock(*(["--user"] if user_wins else []))
    assert hooked.start().outcome == hooked.activate().outcome == "allow"
    hooked.lock(*([] if user_wins else ["--user"]))
    hooked.drift(files[user_wins])
    assert hooked.activate().outcome == "deny"


def test_codex_lists_both_skills_of_a_name(codex):
    codex.skill()
    codex.lock()
    codex.skill(user=True)
    assert "`skillvouch --user lock .agents/skills/pdf`" in codex.activate().reason


@pytest.mark.parametrize("written", ["pdf", '"\\x70df"', ">-\n  pdf"])
def test_the_frontmatter_name_however_it_is_written(hooked, written):
    hooked.skill("folder", name=written)
    assert "unlocked" in hooked.activate().reason


def test_in_claude_a_folder_beats_a_frontmatter_name_and_a_command(claude):
    claude.skill()
    claude.lock()
    claude.skill("other", name="pdf", user=True)
    claude.home.write(".claude/commands/pdf.md", "Unlocked.\n")
    assert {claude.activate(name).outcome for name in ("pdf", " /pdf ")} == {"allow"}


def test_a_skill_among_the_commands(claude):
    claude.repo.write(".claude/commands/pdf/skill.md", "Fill in forms.\n")
    notes = claude.repo.write(".claude/commands/pdf/notes.md", "More.\n")
    assert claude.activate().outcome == "deny"
    claude.lock()
    assert claude.activate().outcome == claude.read(notes).outcome == "allow"


def test_a_decoy_that_gemini_would_skip_shields_nothing(gemini):
    gemini.repo.write(".gemini/skills/pdf/SKILL.md", "---\nname: pdf\n---\nNo description, so not loaded.\n")
    gemini.skill("cased")
    gemini.lock()
    gemini.skill(user=True)
    gemini.skill("other", name="CASED", user=True)
    assert gemini.activate().outcome == gemini.activate("cased").outcome == "deny"


def test_the_source_that_claude_reports_is_checked_too(claude):
    claude.skill(user=True)
    claude.lock("--user")
    claude.skill()
    outcomes = [
        claude.send("UserPromptExpansion", command_name="pdf", command_source=source).outcome
        for source in ("userSettings", "projectSettings")
    ]
    assert outcomes == ["allow", "deny"]


def test_unknown_and_bundled_names(claude, gemini):
    assert claude.activate("simplify").outcome == gemini.activate("skill-creator").outcome == "allow"
    assert (
        claude.call("Agent", prompt="Go").outcome
        == claude.call("Agent", subagent_type="Explore").outcome
        == "allow"
    )
    for name in ("new-one", "", "../x", "skill-creator"):
        assert "[hook] bundled" in claude.activate(name).reason
    claude.configure('[hook]\nbundled = ["new-one"]\n')
    assert claude.activate("new-one").outcome == "allow"
    claude.skill("simplify")
    assert claude.activate("simplify").outcome == "deny"


def test_codexs_own_skills_need_a_clean_scan_but_no_lock(codex):
    own, other = (
        codex.home.skill(f".codex/skills/.system/{name}") / "SKILL.md" for name in ("imagegen", "new")
    )
    assert codex.activate("imagegen").outcome == codex.read(own).outcome == "allow"
    assert codex.read(other).outcome == "deny"
    codex.drift(own, ATTACK)
    assert codex.read(own).outcome == "deny"


def test_sessions_in_a_subfolder_in_home_and_after_a_cd(claude):
    claude.skill()
    claude.skill("mine", user=True)
    claude.lock()
    claude.lock("--user")
    claude.cwd = claude.repo.write("src/deep/file", "").parent
    assert claude.activate().outcome == "allow"
    claude.cwd = claude.home.path
    assert claude.prompt().outcome == claude.activate("mine").outcome == "allow"
    assert claude.activate().outcome == "deny"
    claude.env["CLAUDE_PROJECT_DIR"] = str(claude.repo.path)
    assert claude.activate().outcome == "allow"


def test_skills_in_folders_further_down(claude):
    file = claude.repo.skill("apps/web/.claude/skills/pdf") / "SKILL.md"
    claude.lock()
    assert {claude.activate(name).outcome for name in ("pdf", "apps/web:pdf")} == {"allow"}
    claude.drift(file)
    assert all("drift" in claude.activate(name).reason for name in ("pdf", "apps/web:pdf"))
    claude.repo.skill("apps/web/.claude/skills/simplify")
    assert claude.read(claude.repo.write("apps/web/index.html", "")).outcome == "allow"
    assert claude.activate("simplify").outcome == "deny"


def test_a_skill_cannot_vouch_for_itself(claude):
    folder = claude.skill().parent
    claude.lock()
    lock = claude.repo.read("skillvouch.lock").replace(".claude/skills/pdf", ".")
    (claude.repo.path / "skillvouch.lock").unlink()
    (folder / "skillvouch.lock").write_text(lock)
    claude.cwd = folder
    assert claude.activate().outcome == claude.read("SKILL.md").outcome == "deny"


def test_the_aliases_of_bundled_skills(claude):
    names = ("design-sync", "checkup", "proactive", "routines")
    assert {claude.activate(name).outcome for name in names} == {"allow"}
    claude.skill("checkup")
    assert claude.activate("checkup").outcome == "deny"
