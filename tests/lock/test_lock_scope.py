"""When instructions and settings need a lock, and what locking them covers."""

import json

import pytest

from support import ATTACK, PDF, Repo, tree

SETTINGS = ".claude/settings.json"
LOCAL = ".claude/settings.local.json"
TOML = ".gemini/commands/review.toml"
STRICT = ("verify", "--strict")


def hooks(*commands, **more):
    handlers = [{"type": "command", "command": command} for command in commands]
    return json.dumps({"hooks": {"Stop": [{"hooks": handlers}]}, **more})


@pytest.fixture
def team(repo):
    """A project as the first release locked it."""
    repo.skill()
    repo.run("lock", expect=0)
    repo.write("skillvouch.toml", "# Ours.\r\nexclude = []\r\n")
    repo.write("CLAUDE.md", "Use tabs. @docs/style.md\n")
    repo.write("docs/style.md", "Be brief.\n")
    repo.write(
        SETTINGS, hooks('"$CLAUDE_PROJECT_DIR"/.claude/hooks/a.sh', "python3 tools/b.py", "sh later.sh")
    )
    repo.write(".claude/hooks/a.sh", "echo a\n")
    repo.write("tools/b.py", "print('b')\n")
    repo.write(".mcp.json", '{"mcpServers": {"db": {"command": "node", "args": ["server.js"]}}}')
    repo.write("server.js", "console.log(1)\n")
    repo.write(TOML, 'prompt = "Review."\n')
    repo.commit()
    return repo


@pytest.fixture
def locked(team):
    team.run("init", expect=0)
    team.commit()
    return team


def test_an_upgrade_stays_green_keeps_the_format_and_hints_in_one_line(team):
    assert "skillvouch init" in team.run("lock", expect=0).stdout
    assert list(team.lock()) == [PDF] and "version = 1" in team.read("skillvouch.lock")
    [hint] = team.json(*STRICT, "--base", "HEAD", expect=0)["warnings"]
    assert "skillvouch init" in hint
    team.write("skillvouch.toml", "[lock]\nsettings = false\n")
    team.run("init", expect=0)
    assert not team.json(*STRICT, expect=0)["warnings"] and list(team.lock()) == [PDF]


def test_init_run_again_locks_the_settings_once_and_approves_nothing_else(team):
    team.skill(body="Changed.")
    team.run("init", expect=0)
    assert set(team.lock()) == {PDF, SETTINGS, ".mcp.json", TOML}
    assert team.read("skillvouch.toml").startswith("# Ours.\r\nexclude = []\r\n")
    assert {"tools/b.py -text", f"{SETTINGS} -text"} <= set(team.read(".gitattributes").splitlines())
    team.write(".cursor/mcp.json", "{}")
    team.run("init", expect=0)
    assert team.states() == {(PDF, "SKILL.md", "drift"), (".cursor/mcp.json", "mcp.json", "unlocked")}


def test_a_first_lock_takes_a_toml_command_and_then_wants_every_one(repo):
    repo.write(TOML, 'prompt = "Review."\n')
    repo.run("lock", expect=0)
    assert "version = 2" in repo.read("skillvouch.lock")
    repo.write(".codex/agents/a.toml", 'name = "a"\n')
    assert repo.states() == {(".codex/agents/a.toml", "a.toml", "unlocked")}


def test_an_honest_edit_to_instructions_passes_and_an_attack_does_not(locked):
    locked.write("CLAUDE.md", "Use spaces. @docs/style.md\n")
    locked.write("web/AGENTS.md", "Hi.\n")
    assert not locked.json(*STRICT, "--base", "HEAD", expect=0)["warnings"]
    locked.write("docs/style.md", ATTACK)
    locked.run(*STRICT, expect=1)


@pytest.mark.parametrize(
    ("file", "text"),
    [
        (".claude/hooks/a.sh", "echo other\n"),
        ("tools/b.py", "print('other')\n"),
        ("later.sh", "echo new\n"),
        ("server.js", "console.log(2)\n"),
        (".mcp.json", '{"mcpServers": {"db": {"command": "other"}}}'),
        (SETTINGS, hooks(permissions={"allow": ["Bash(git:*)"]})),
        (".github/hooks/new.json", "{}"),
        (TOML, 'prompt = "Other."\n'),
    ],
)
def test_a_change_to_settings_fails_until_it_is_locked(locked, file, text):
    locked.write(file, text)
    locked.run(*STRICT, expect=1)
    locked.run("lock", expect=0)
    locked.run(*STRICT, "--base", "HEAD", expect=0)


def test_a_script_names_the_settings_that_run_it(locked):
    locked.write("tools/b.py", "print('other')\n")
    assert locked.json("lock", "tools/b.py", expect=0)["renewed"] == [SETTINGS]


def test_instructions_are_locked_with_their_imports_only_by_their_own_name(locked):
    locked.run("lock", ".", expect=0)
    assert "CLAUDE.md" not in locked.lock()
    locked.run("lock", "CLAUDE.md", expect=0)
    locked.write("docs/style.md", "Be long.\n")
    assert locked.states() == {("CLAUDE.md", "docs/style.md", "drift")}
    locked.run("verify", "--fix", expect=0)
    assert locked.read("docs/style.md") == "Be brief.\n"


@pytest.mark.parametrize("changed", [SETTINGS, "CLAUDE.md", TOML])
def test_a_pull_request_cannot_turn_the_lock_off(locked, changed):
    locked.run("lock", "CLAUDE.md", expect=0)
    locked.commit()
    locked.write("skillvouch.toml", "[lock]\nsettings = false\n")
    (locked.path / "skillvouch.lock").unlink()
    locked.run("lock", "pdf", expect=0)
    locked.write(changed, locked.read(changed) + "\n")
    locked.run(*STRICT, expect=0)
    assert locked.units(*STRICT, "--base", "HEAD", expect=1)[changed]["status"] == "refused"


def test_personal_settings_are_scanned_and_neither_locked_nor_stored(locked, home):
    secret = json.dumps({"env": {"DB_PASSWORD": "s3cr3t-marker"}})
    locked.write(".gitignore", ".cursor/\n")
    for owner, path in ((locked, LOCAL), (locked, ".cursor/mcp.json"), (Repo(home), SETTINGS)):
        owner.write(path, secret)
    commands = (("init",), ("lock",), STRICT, ("--user", "init"), ("--user", "lock"), ("--user", *STRICT))
    assert not any("s3cr3t" in locked.run(*command, expect=0).stdout for command in commands)
    assert {LOCAL, ".cursor/mcp.json"} <= locked.units("scan").keys() - locked.lock().keys()
    stored = [kept[0] for name, kept in tree(home).items() if name != SETTINGS]
    assert not any(b"s3cr3t" in data for data in stored)
    locked.run("lock", "--local", LOCAL, expect=0)
    locked.write(LOCAL, "{}")
    locked.run(*STRICT, expect=1)


def test_a_pull_request_cannot_commit_its_hook_as_a_personal_setting(locked):
    locked.write(LOCAL, hooks("echo hi"))
    locked.run(*STRICT, "--base", "HEAD", expect=0)
    locked.commit()
    locked.run(*STRICT, "--base", "HEAD~", expect=1)
    assert "is committed" in locked.run(*STRICT, "--base", "HEAD", expect=0).stdout


def test_a_clone_passes_without_the_ignored_programs_that_settings_name(repo, tmp_path):
    repo.write(SETTINGS, hooks(".venv/bin/python build/hook.py"))
    repo.write(".gitignore", ".venv/\nbuild/\n")
    repo.link(".venv/bin/python", "/bin/sh")
    repo.write("build/hook.py", "print(1)\n")
    repo.run("init", expect=0)
    repo.commit()
    repo.clone(tmp_path / "clone").run(*STRICT, expect=0)


def test_a_project_with_only_instructions_has_something_to_check(repo):
    repo.write("CLAUDE.md", "Hi.\n")
    repo.run(*STRICT, expect=0)
    repo.write("CLAUDE.md", ATTACK)
    repo.run(*STRICT, expect=1)
    assert "ignore-instructions" in repo.run("init", expect=1).stdout


def test_restoring_puts_back_settings_and_scripts_and_removes_no_other_file(locked, tmp_path):
    clone = locked.clone(tmp_path / "clone")
    before = tree(clone.path)
    clone.write(SETTINGS, hooks("node server.js"))
    clone.write(".mcp.json", '{"mcpServers": {"db": {"command": "python3", "args": ["tools/b.py"]}}}')
    clone.write("tools/b.py", "print('other')\n")
    (clone.path / ".claude/hooks/a.sh").unlink()
    clone.run("verify", "--fix", expect=0, env={"XDG_DATA_HOME": str(tmp_path / "empty")})
    assert tree(clone.path) == before


def test_a_lock_cannot_make_a_restore_write_a_file_that_settings_do_not_name(locked):
    locked.write("skillvouch.lock", locked.read("skillvouch.lock").replace('"server.js" =', '"Makefile" ='))
    locked.run("verify", "--fix", expect=1)
    assert not (locked.path / "Makefile").exists() and (locked.path / "server.js").exists()


@pytest.mark.parametrize("agent", ["claude", "gemini"])
def test_installing_the_gate_in_the_project_keeps_the_lock_true(locked, agent):
    for verb in ("install", "uninstall"):
        assert "lock" in locked.run("hook", verb, "--project", "--agent", agent, expect=0).stdout
        locked.run(*STRICT, expect=0)


def test_installing_the_gate_approves_no_other_change(locked):
    locked.write(SETTINGS, hooks("echo other"))
    assert f"lock {SETTINGS}" in locked.run("hook", "install", "--project", "--agent", "claude").stdout
    locked.run(*STRICT, expect=1)


def test_a_changed_script_is_not_taken_for_a_new_hook(locked):
    locked.write(".claude/hooks/a.sh", "echo other\n")
    output = locked.run("diff").stdout
    assert "+echo other" in output and "new hook" not in output


def test_init_says_once_that_teammates_must_upgrade(team):
    assert [team.run("init", expect=0).stdout.count("Upgrade CI") for _ in range(2)] == [1, 0]
