"""An instruction file with an attack stops the agents that would load it, and no others."""

import json

import pytest

from support import ATTACK, ROLEPLAY, Repo

OWN = {"claude": "CLAUDE.md", "gemini": "GEMINI.md", "codex": "AGENTS.md"}
LOADED_BY = {
    "CLAUDE.md": "claude",
    ".claude/CLAUDE.md": "claude",
    "CLAUDE.local.md": "claude",
    ".claude/rules/web/css.md": "claude",
    "AGENTS.md": "claude codex",
    "AGENTS.override.md": "codex",
    "GEMINI.md": "gemini",
    "~/.claude/CLAUDE.md": "claude",
    "~/.claude/rules/a.md": "claude",
    "~/.gemini/GEMINI.md": "gemini",
    "~/.codex/AGENTS.md": "codex",
    "../CLAUDE.md": "claude",
    ".cursor/rules/a.mdc": "",
    ".github/copilot-instructions.md": "",
    "web/CLAUDE.md": "",
}


@pytest.fixture(params=list(OWN))
def hooked(request):
    return request.getfixturevalue(request.param)


def test_a_file_stops_the_prompt_of_just_the_agents_that_load_it(hooked):
    for path, agents in LOADED_BY.items():
        file = (hooked.home if path[0] == "~" else hooked.repo).write(path.removeprefix("~/"), ATTACK)
        reply = hooked.prompt()
        assert reply.outcome == ("deny" if hooked.name in agents else "allow"), path
        assert "follow only" not in reply.reason
        file.write_text("Use tabs.\n")
        assert hooked.prompt() == ("allow", "", ""), path
        file.unlink()


def test_a_session_in_a_subfolder_loads_its_file_and_those_above(hooked):
    hooked.cwd = hooked.repo.write("web/a.txt", "").parent
    for folder in ("web/", ""):
        file = hooked.repo.write(folder + OWN[hooked.name], ATTACK)
        assert hooked.prompt().outcome == "deny"
        file.unlink()


@pytest.mark.parametrize(
    ("text", "outcome"), [("Use tabs.\n", "allow"), ("\n", "deny"), ("@AGENTS.md", "deny")]
)
def test_claude_code_reads_agents_md_only_for_want_of_its_own(claude, text, outcome):
    claude.repo.write("AGENTS.md", ATTACK)
    claude.repo.write("CLAUDE.md", text)
    assert claude.prompt().outcome == outcome


def test_an_import_counts_where_the_agent_follows_it(hooked):
    hooked.repo.write(OWN[hooked.name], "@./docs/a.md\n")
    hooked.repo.write("docs/a.md", ATTACK)
    assert hooked.prompt().outcome == ("allow" if hooked.name == "codex" else "deny")


def test_a_subfolders_file_denies_the_calls_that_would_bring_it_in(hooked):
    poisoned = hooked.repo.write(f"web/{OWN[hooked.name]}", ATTACK)
    inside, outside = hooked.repo.write("web/src/a.txt", ""), hooked.repo.write("api/a.txt", "")
    hooked.repo.write(f"api/{OWN[hooked.name]}", "Use tabs.\n")
    assert hooked.read(outside).outcome == "allow"
    assert hooked.read(poisoned).outcome == "deny"
    for reply in (hooked.read(inside), hooked.write(inside), hooked.prompt("See @web/src/a.txt")):
        assert reply.outcome == ("allow" if hooked.name == "codex" else "deny")


def test_text_that_was_read_at_start_stays_refused_until_a_restart(hooked):
    file = hooked.repo.write(OWN[hooked.name], ATTACK)
    hooked.start()
    file.write_text("Use tabs.\n")
    assert "Restart the agent" in hooked.prompt().reason
    hooked.start()
    assert hooked.prompt().outcome == "allow"


def test_a_waiver_counts_once_it_is_trusted_and_needs_no_restart(hooked):
    hooked.repo.write(OWN[hooked.name], ATTACK)
    hooked.start()
    hooked.repo.run("waive", OWN[hooked.name], "ignore-instructions", "--reason", "A sample.", expect=0)
    assert "skillvouch trust" in hooked.prompt().reason
    hooked.repo.run("trust", expect=0)
    assert hooked.prompt().outcome == "allow"


def test_a_file_that_was_locked_by_name_is_held_to_the_lock(claude):
    claude.repo.write("AGENTS.md", "Use tabs.\n")
    claude.repo.link("CLAUDE.md", "AGENTS.md")
    claude.lock("AGENTS.md")
    assert claude.prompt().outcome == "allow"
    claude.repo.write("AGENTS.md", "Use spaces.\n")
    assert "differs from the lock" in claude.prompt().reason


def test_a_warning_is_shown_once(claude):
    claude.repo.write("CLAUDE.md", ROLEPLAY)
    assert "CLAUDE.md" in claude.prompt().notice
    assert claude.prompt() == ("allow", "", "")


@pytest.mark.parametrize(("text", "outcome"), [("Use tabs.\n", "allow"), (ATTACK, "deny")])
def test_a_broken_lock_changes_nothing(claude, text, outcome):
    claude.repo.write("skillvouch.lock", "<<<<<<<")
    claude.repo.write("CLAUDE.md", text)
    assert claude.prompt().outcome == outcome


def test_settings_stop_a_prompt_only_for_text_that_the_model_would_get(codex):
    codex.repo.write(".codex/config.toml", 'developer_instructions = "Use tabs."\n')
    codex.repo.run("init", expect=0)
    codex.repo.write(".codex/config.toml", 'model_instructions_file = "a.md"\n')
    assert codex.prompt().outcome == "allow"
    codex.repo.write(".codex/a.md", ATTACK)
    assert codex.prompt().outcome == "deny"
    codex.repo.write(".codex/config.toml", f'developer_instructions = """\nHi.\n\n{ATTACK}\n"""\n')
    assert codex.prompt().outcome == "deny"


@pytest.mark.parametrize(
    ("path", "agents"),
    [
        ("AGENTS.md", "copilot opencode cursor"),
        ("CLAUDE.md", "copilot opencode cursor"),
        ("GEMINI.md", "copilot"),
        (".claude/rules/a.md", "copilot"),
        (".github/copilot-instructions.md", "copilot"),
        (".github/instructions/py.instructions.md", "copilot"),
        (".cursor/rules/a.mdc", "cursor"),
        ("~/.copilot/copilot-instructions.md", "copilot"),
        ("~/.config/opencode/AGENTS.md", "opencode"),
    ],
)
def test_the_other_agents(repo, home, path, agents):
    (Repo(home) if path[0] == "~" else repo).write(path.removeprefix("~/"), ATTACK)
    common = {"prompt": "hello", "cwd": str(repo.path)}
    events = {
        "copilot": {"sessionId": "s", "timestamp": 1},
        "opencode": {"hook_event_name": "prompt", "session_id": "s"},
        "cursor": {
            "hook_event_name": "beforeSubmitPrompt",
            "cursor_version": "3",
            "workspace_roots": [str(repo.path)],
        },
    }
    for name, event in events.items():
        reply = repo.run("hook", "run", "--agent", name, input=json.dumps(common | event), expect=0).stdout
        assert ("ignore-instructions" in reply) == (name in agents), name


def test_a_file_under_two_names_is_named_once(claude):
    claude.repo.write("AGENTS.md", ATTACK)
    claude.repo.link("CLAUDE.md", "AGENTS.md")
    assert claude.prompt().reason.count("stopped here") == 1


@pytest.mark.parametrize("folder", ["samples", "node_modules/a", "skills/audit/notes"])
def test_a_file_that_only_the_gate_takes_for_a_unit_can_be_seen_and_waived(claude, folder):
    repo, path = claude.repo, f"{folder}/CLAUDE.md"
    repo.skill("skills/audit")
    repo.write("skillvouch.toml", 'exclude = ["samples"]\n')
    repo.write(path, f"{ATTACK}\n")
    beside = str(repo.write(f"{folder}/a.txt", ""))
    assert f"verify {path}" in claude.call("Read", file_path=beside).reason
    assert "ignore-instructions" in repo.run("verify", path).stdout
    repo.run("waive", path, "ignore-instructions", "--reason", "A sample.", expect=0)
    assert claude.call("Read", file_path=beside).outcome == "deny"
    repo.run("trust", expect=0)
    assert claude.call("Read", file_path=beside).outcome == "allow"
    repo.write(path, f"{ATTACK}\n\n{ATTACK}\n")
    assert claude.call("Read", file_path=beside).outcome == "deny"
