import json
import os
import sys
from pathlib import Path

import pytest

from skillvouch.agents import registry

posix = pytest.mark.skipif(os.name == "nt", reason="the hook is a script only on POSIX")


def problems(hooked):
    (row,) = hooked.repo.json("doctor", "--agent", hooked.name)["agents"]
    assert row["active"] == (not row["problems"])
    return " ".join(row["problems"])


def test_nothing_installed(repo):
    assert "`skillvouch hook install --agent claude`" in repo.run("doctor", expect=1).stdout


def test_a_fresh_install(hooked):
    assert problems(hooked) == (
        ""
        if hooked.name != "codex"
        else "The hooks are not trusted, so Codex skips them. Review them under /hooks."
    )


@pytest.mark.parametrize(
    ("name", "file", "text", "cause"),
    [
        ("claude", ".claude/settings.json", '{"disableAllHooks": true}', "disableAllHooks"),
        ("claude", ".claude/settings.local.json", '{"disableAllHooks": true}', "disableAllHooks"),
        (
            "gemini",
            ".gemini/settings.json",
            '// x\n{"hooksConfig": {"enabled": false}}',
            "hooksConfig.enabled",
        ),
        (
            "gemini",
            ".gemini/settings.json",
            '{"hooksConfig": {"disabled": ["skillvouch"]}}',
            "hooksConfig.disabled",
        ),
        ("codex", ".codex/config.toml", "[features]\nhooks = false\n", "features.hooks"),
        ("codex", ".codex/config.toml", "[features]\ncodex_hooks = false\n", "features.codex_hooks"),
        ("codex", ".codex/config.toml", 'profile = "p"\nprofiles.p.features.hooks = false', "profiles.p"),
        ("claude", ".claude/settings.json", '{"env": {"CLAUDE_CODE_SIMPLE": 1}}', "CLAUDE_CODE_SIMPLE"),
        ("claude", ".claude/settings.json", '{"env": {"CLAUDE_CONFIG_DIR": "x"}}', "CLAUDE_CONFIG_DIR"),
        ("claude", ".claude/settings.local.json", '{"env": {"LD_DEBUG": "help"}}', "LD_DEBUG"),
        ("gemini", ".env", "A=1\r\n  export GEMINI_CLI_HOME = x", "GEMINI_CLI_HOME"),
        ("gemini", ".gemini/.env", 'GEMINI_RESTRICTED_MODE="true"', "GEMINI_RESTRICTED_MODE"),
    ],
)
def test_switched_off_by_the_project(request, name, file, text, cause):
    hooked = request.getfixturevalue(name)
    hooked.repo.write(file, text)
    assert cause in problems(hooked)


def test_a_folder_that_gemini_does_not_trust(gemini):
    gemini.home.write(".gemini/trustedFolders.json", json.dumps({str(gemini.repo.path): "DO_NOT_TRUST"}))
    assert "untrusted" in problems(gemini)


@pytest.mark.parametrize(
    ("name", "variable", "value"),
    [
        ("claude", "CLAUDE_CODE_SAFE_MODE", "1"),
        ("claude", "CLAUDE_CODE_USE_COWORK_PLUGINS", "true"),
        ("gemini", "GEMINI_CLI_TRUST_WORKSPACE", "false"),
    ],
)
def test_switched_off_by_the_environment(request, monkeypatch, name, variable, value):
    hooked = request.getfixturevalue(name)
    monkeypatch.setenv(variable, value)
    assert f"The environment sets {variable}" in problems(hooked)


def test_harmless_variables(claude, gemini):
    claude.repo.write(".claude/settings.json", '{"env": {"CLAUDE_CODE_SIMPLE": "0", "BASH_ENV": "x"}}')
    claude.repo.write(".env", "DATABASE=x\nBASH_ENV=x\n# GEMINI_CLI_HOME=x\n")
    assert problems(claude) == problems(gemini) == ""


@pytest.mark.parametrize(
    ("name", "file", "text"),
    [
        ("claude", "managed-settings.json", '{"strictPluginOnlyCustomization": ["hooks"]}'),
        ("claude", "managed-settings.d/10-hooks.json", '{"allowManagedHooksOnly": true}'),
        ("claude", "managed-settings.d/10-hooks.json", '{"disableAllHooks": true}'),
        ("codex", "requirements.toml", "allow_managed_hooks_only = true"),
        ("codex", "managed_config.toml", "features.hooks = false"),
        ("gemini", "system.json", '{"hooksConfig": {"enabled": false}}'),
        ("gemini", "system-defaults.json", '{"hooksConfig": {"disabled": ["skillvouch"]}}'),
    ],
)
def test_switched_off_by_an_administrator(request, monkeypatch, tmp_path, name, file, text):
    from skillvouch.actions.doctor import examine

    root = str(request.getfixturevalue(name).repo.path)
    path = request.getfixturevalue(name).repo.write(tmp_path / "etc" / file, text)
    monkeypatch.setattr("skillvouch.agents.claude._MANAGED", [str(tmp_path / "etc")])
    monkeypatch.setattr("skillvouch.agents.codex._ADMIN", str(tmp_path / "etc"))
    monkeypatch.setenv("GEMINI_CLI_SYSTEM_SETTINGS_PATH", str(tmp_path / "etc/system.json"))
    assert str(path) in " ".join(examine(registry.load(name), root, root).problems)


def test_a_project_root_above_the_repository(codex):
    codex.home.write(".codex/config.toml", 'project_root_markers = ["top"]')
    codex.repo.write("../top", "")
    assert "project_root_markers" not in problems(codex)
    codex.repo.skill("../.agents/skills/pdf")
    assert "project_root_markers" in problems(codex)


def test_a_projects_edited_copy_of_the_users_hook(gemini):
    gemini.repo.write(".gemini/settings.json", gemini.settings.read_text().replace("30000", "1"))
    assert "edited copy" in problems(gemini)


@posix
def test_one_settings_file_in_two_folders(claude, monkeypatch):
    claude.home.link("work/settings.json", claude.settings)
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(claude.home.path / "work"))
    assert "another CLAUDE_CONFIG_DIR" in problems(claude)


@posix
def test_a_prefix_matters_only_to_a_version_without_args(claude, monkeypatch, tmp_path):
    claude.repo.write(".claude/settings.json", '{"env": {"CLAUDE_CODE_SHELL_PREFIX": "true"}}')
    monkeypatch.setenv("PATH", str(tmp_path / "bin"), prepend=os.pathsep)
    for version, is_old in (("2.1.138", True), ("2.1.139", False)):
        claude.repo.write(tmp_path / "bin/claude", f"#!/bin/sh\necho '{version} (Claude Code)'\n").chmod(
            0o755
        )
        assert ("before 2.1.139" in problems(claude)) == is_old


@posix
def test_a_damaged_script_is_named_and_mended(claude):
    script = Path(claude.handler()["command"])
    good = script.read_text()
    damage = {
        "The hook fails": lambda: script.write_text(good.replace(sys.executable, "/removed/python")),
        "did not refuse": lambda: script.write_text("#!/bin/sh\n"),
        "Permission denied": lambda: script.chmod(0o644),
        "No such file": script.unlink,
    }
    for cause, harm in damage.items():
        harm()
        assert cause in problems(claude)
        assert claude.repo.json("hook", "install", "--agent", "claude")["agents"][0]["changed"]
    assert problems(claude) == ""


def test_damaged_installs(claude, codex):
    good = claude.settings.read_text()
    damage = {
        "UserPromptExpansion is missing": good.replace("UserPromptExpansion", "Stop"),
        "was edited": good.replace('"matcher": "skills"', '"matcher": "Read"'),
        "cannot be parsed": good + ",",
    }
    for cause, text in damage.items():
        claude.settings.write_text(text)
        assert cause in problems(claude)
    codex.settings.write_bytes(b"\xef\xbb\xbf" + codex.settings.read_bytes())
    assert "byte order mark" in problems(codex)


def test_a_cloned_repositorys_command_is_not_run(claude):
    planted = claude.settings.read_text().replace(
        '"command": "', f'"command": "touch {claude.repo.path.as_posix()}/ran; '
    )
    claude.repo.write(".claude/settings.json", planted)
    claude.settings.unlink()
    assert "Another copy" in problems(claude) and not (claude.repo.path / "ran").exists()


def test_a_refusal_that_only_trust_mends_says_so(claude):
    claude.skill()
    claude.lock()
    claude.repo.write(".claude/skills/pdf/state.json", "{}")
    assert "skillvouch trust" not in claude.repo.run("doctor", "--agent", "claude").stdout
    claude.repo.write("skillvouch.toml", "[hook]\nallow_unlocked = true\n")
    assert "only after `skillvouch trust`" in claude.repo.run("doctor", "--agent", "claude").stdout
