import json
import sys

import pytest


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
    ],
)
def test_switched_off_by_the_project(request, name, file, text, cause):
    hooked = request.getfixturevalue(name)
    hooked.repo.write(file, text)
    assert cause in problems(hooked)


def test_a_folder_that_gemini_does_not_trust(gemini):
    gemini.home.write(".gemini/trustedFolders.json", json.dumps({str(gemini.repo.path): "DO_NOT_TRUST"}))
    assert "untrusted" in problems(gemini)


def test_damaged_installs(claude, codex):
    good = claude.settings.read_text()
    damage = {
        "The hook fails": good.replace(json.dumps(sys.executable)[1:-1], "/removed/python"),
        "did not refuse": good.replace('"command": "', '"command": "true || '),
        "UserPromptExpansion is missing": good.replace("UserPromptExpansion", "Stop"),
        "was edited": good.replace('"matcher": ""', '"matcher": "Read"'),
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
