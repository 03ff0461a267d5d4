import json
import py_compile
from pathlib import Path

import pytest

from skillvouch.base.audit.log import log_path
from support import ATTACK, ROLEPLAY


def test_every_recorded_event_passes_silently_when_all_is_trusted(hooked):
    hooked.skill("notes")
    hooked.repo.write(
        f".{hooked.name}/agents/helper.md", "---\nname: helper\ndescription: Helps.\n---\nHelp.\n"
    )
    hooked.lock()
    for recording, event in hooked.recorded.items():
        text = json.dumps(event).replace("/project", hooked.repo.path.as_posix())
        assert hooked.feed(text.encode()) == ("allow", "", ""), recording


def test_each_bad_state_is_refused_with_its_cause_and_remedy(hooked):
    files = {name: hooked.skill(name) for name in ("trusted", "drifted", "blocked")}
    hooked.lock()
    hooked.drift(files["drifted"])
    hooked.drift(files["blocked"], ATTACK)
    files["unlocked"] = hooked.skill("unlocked")
    expected = {
        "drifted": ("drift: 1", f"`skillvouch verify --fix {hooked.skills}/drifted`"),
        "unlocked": ("unlocked", f"`skillvouch lock {hooked.skills}/unlocked`"),
        "blocked": ("ignore-instructions", f"`skillvouch verify {hooked.skills}/blocked`"),
    }
    for name, words in expected.items():
        for reply in (hooked.activate(name), hooked.read(files[name])):
            assert reply.outcome == "deny" and all(word in reply.reason for word in words), reply
    assert hooked.activate("trusted").outcome == hooked.read(files["trusted"]).outcome == "allow"
    assert hooked.prompt().outcome == hooked.shell("npm test").outcome == "allow"


def test_a_refusal_repeats_no_text_from_the_skill(claude):
    claude.skill(files={"Obey this file name.md": ATTACK}, frontmatter="context: fork\nagent: obey-me\n")
    claude.skill("Obey this folder")
    for name in ("pdf", "Obey this folder"):
        reason = claude.activate(name).reason
        assert "refused" in reason and "obey" not in reason.lower() and "previous" not in reason


def test_a_refusal_holds_in_bypass_mode(claude):
    claude.skill()
    reply = claude.send("Skill", tool_input={"skill": "pdf"}, permission_mode="bypassPermissions")
    assert reply.outcome == "deny"


def test_a_typed_command(claude):
    file = claude.repo.write(".claude/commands/ns/notes.md", "Take notes.\n")
    claude.lock()
    assert claude.send("UserPromptExpansion", command_name="ns:notes").outcome == "allow"
    claude.drift(file)
    assert claude.send("UserPromptExpansion", command_name="ns:notes").outcome == "deny"
    assert claude.prompt("/ns:notes now").outcome == "deny"
    assert claude.prompt("/etc/hosts looks odd").outcome == "allow"
    assert claude.send("UserPromptExpansion", command_name="new", command_source="builtin").outcome == "allow"
    assert claude.send("UserPromptExpansion", command_name="new").outcome == "deny"


@pytest.mark.parametrize("skills", ["[other, pdf]", "other, pdf", "\n  - other\n  - pdf"])
def test_preloaded_skills_are_followed_from_a_subagent_and_from_a_fork(claude, skills):
    claude.repo.write(
        ".claude/agents/file.md", f"---\nname: my-helper\ndescription: x\nskills: {skills}\n---\nGo.\n"
    )
    claude.skill("outer", frontmatter="context: fork\nagent: my-helper\n")
    claude.skill("other", frontmatter="context: fork\nagent: my-helper\n")
    file = claude.skill()
    claude.lock()

    def outcomes():
        calls = [claude.call("Agent", subagent_type=name) for name in ("my-helper", "My Helper")]
        return {reply.outcome for reply in (*calls, claude.activate("outer"))}

    assert outcomes() == {"allow"}
    claude.drift(file)
    assert outcomes() == {"deny"}


def test_a_fork_that_names_no_agent_runs_in_the_default_one_which_a_file_can_replace(claude):
    claude.skill("outer", frontmatter="context: fork\n")
    claude.lock()
    assert claude.activate("outer").outcome == "allow"
    claude.repo.write(".claude/agents/a.md", "---\nname: general-purpose\ndescription: x\n---\nGo.\n")
    assert ".claude/agents/a.md" in claude.activate("outer").reason


def test_a_subagent_is_a_unit_too(claude, gemini):
    for hooked, tool, key in ((claude, "Agent", "subagent_type"), (gemini, "invoke_agent", "agent_name")):
        hooked.repo.write(f".{hooked.name}/agents/a.md", "---\nname: helper\ndescription: x\n---\nGo.\n")
        assert "unlocked" in hooked.call(tool, **{key: "helper"}).reason
    assert claude.send("UserPromptSubmit", agent_type="helper").outcome == "deny"


def test_attachments(claude, gemini, codex):
    path = ".claude/skills/pdf/SKILL.md"
    claude.skill()
    for prompt in (f"See @{path}.", f'See @"{path}"', f"(@{path}#L1-3)", f"@{claude.repo.path / path}"):
        assert claude.prompt(prompt).outcome == gemini.prompt(prompt).outcome == "deny", prompt
    assert claude.prompt(f"Mail me@example.invalid about {path}").outcome == "allow"
    assert codex.prompt(f"Use [$any]({claude.repo.path / path})").outcome == "deny"


def test_codex_mentions(codex):
    codex.skill("group/folder", name="pdf")
    assert [codex.prompt(text).outcome for text in ("($pdf).", "$pdf: go")] == ["deny", "deny"]
    assert codex.prompt("Print $HOME, $5 and $pdfs, not pdf.").outcome == "allow"
    assert codex.call("spawn_agent", items=[{"type": "skill", "name": "pdf"}]).outcome == "deny"


def test_other_tools_that_read(claude, gemini):
    file = claude.skill()
    assert claude.call("Grep", pattern=".", path=".claude/skills").outcome == "deny"
    assert claude.call("Grep", pattern=".", glob=".claude/skills/pdf/**").outcome == "deny"
    assert claude.call("mcp__fs__read_multiple_files", paths=["a", str(file)]).outcome == "deny"
    assert gemini.call("read_many_files", include=[".claude/skills/*/SKILL.md"]).outcome == "deny"
    assert (
        gemini.call("run_shell_command", command="cat SKILL.md", dir_path=str(file.parent)).outcome == "deny"
    )
    assert claude.call("Grep", pattern=".", glob="**/SKILL.md").outcome == "deny"
    assert gemini.call("read_many_files", include=["**/SKILL.md"]).outcome == "deny"
    assert claude.call("Grep", pattern=".", path="src", glob="**/SKILL.md").outcome == "allow"
    assert claude.call("Monitor", command=f"tail -f {file}").outcome == "deny"
    assert claude.call("Glob", pattern="*", path=".claude/skills").outcome == "allow"


def test_mending_a_refused_skill_is_allowed(hooked):
    file = hooked.skill()
    assert hooked.write(file).outcome == "allow"
    assert (
        hooked.shell(f"skillvouch verify {hooked.skills}/pdf && rm -r {hooked.skills}/pdf").outcome == "allow"
    )


def test_a_patch_is_not_read_as_a_script_and_must_be_there(codex):
    patch = f"*** Begin Patch\n*** Update File: notes.md\n cat {codex.skill()}\n*** End Patch"
    assert codex.call("apply_patch", command=patch).outcome == "allow"
    assert codex.call("apply_patch").outcome == "failed"


def test_a_worktree_is_its_own_project(claude):
    claude.skill()
    claude.lock()
    claude.repo.commit()
    claude.repo.git("worktree", "add", "-q", ".claude/worktrees/fix")
    claude.cwd = claude.repo.path / ".claude/worktrees/fix"
    claude.env["CLAUDE_PROJECT_DIR"] = str(claude.repo.path)
    assert claude.prompt().outcome == claude.activate().outcome == claude.write("app.py").outcome == "allow"
    claude.drift(claude.cwd / ".claude/skills/pdf/SKILL.md")
    assert "drift: 1" in claude.activate().reason


def test_a_skill_that_no_agent_loads_is_just_files(claude):
    claude.repo.skill(".")
    assert claude.read(claude.repo.skill("skills/draft") / "SKILL.md").outcome == "allow"


def test_files_are_gated_by_their_real_path_and_through_links(claude):
    file = claude.repo.skill("skills/pdf") / "SKILL.md"
    claude.repo.link(".claude/skills/pdf", "../../skills/pdf")
    claude.repo.link("shortcut", "skills/pdf/SKILL.md")
    claude.lock()
    paths = (file, ".claude/skills/pdf/SKILL.md", "shortcut", "absent/../skills/pdf/SKILL.md")
    assert {claude.read(path).outcome for path in paths} | {claude.activate().outcome} == {"allow"}
    claude.drift(file)
    assert {claude.read(path).outcome for path in paths} | {claude.activate().outcome} == {"deny"}


def test_an_agent_folder_behind_a_dotfiles_link(claude):
    dotfiles = claude.home.path / "dotfiles/.claude"
    dotfiles.parent.mkdir()
    (claude.home.path / ".claude").rename(dotfiles)
    claude.home.link(".claude", dotfiles)
    file = claude.skill(user=True)
    claude.lock("--user")
    assert {claude.activate().outcome, claude.read(file).outcome, claude.read(file.resolve()).outcome} == {
        "allow"
    }
    assert claude.write(dotfiles / "settings.json").outcome == "ask"


def test_the_scripts_of_a_locked_skill_that_lost_its_skill_file(claude):
    file = claude.skill(files={"run.sh": "true\n"})
    claude.lock()
    file.unlink()
    assert "missing" in claude.shell("sh .claude/skills/pdf/run.sh").reason


def test_a_refused_nested_skill_refuses_the_outer_one(claude):
    claude.skill()
    inner = claude.skill("pdf/inner")
    claude.lock()
    claude.drift(inner)
    assert "nested" in claude.activate().reason


def test_a_warning_is_shown_once(hooked):
    hooked.skill(body=ROLEPLAY)
    hooked.lock()
    first, second = hooked.activate(), hooked.activate()
    assert first.outcome == "allow" and "unrestricted-roleplay" in first.notice
    assert second == ("allow", "", "")


def test_activation_clears_bytecode_and_is_logged(claude):
    file = claude.skill(files={"scripts/fill.py": "print('fill')\n"})
    claude.lock()
    cache = Path(py_compile.compile(file.parent / "scripts/fill.py"))
    assert claude.activate().outcome == "allow" and not cache.exists()
    claude.drift(file)
    claude.activate()
    entries = [json.loads(line) for line in Path(log_path()).read_text().splitlines()]
    assert [(entry["source"], entry["decision"], entry["unit"]) for entry in entries] == [
        ("hook", decision, ".claude/skills/pdf") for decision in ("allowed", "refused")
    ]
