import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import skillvouch
from skillvouch.actions.hooks.install import install, uninstall
from skillvouch.agents import registry
from skillvouch.agents.settings_file import SettingsFile
from skillvouch.base.shipped import patterns_dir
from support import Repo, tree

pytestmark = pytest.mark.real_process

THEIRS = {"matcher": "Bash", "hooks": [{"type": "command", "command": "lint é"}]}
SETTINGS = {"model": "x", "hooks": {"PreToolUse": [THEIRS], "Stop": [THEIRS]}, "big": 1.10}


def test_install_keeps_the_rest_backs_up_and_is_done_once(repo, home):
    original = json.dumps(SETTINGS, indent=4).encode()
    file = Repo(home).write(".claude/settings.json", original)
    file.chmod(0o600)
    (row,) = repo.json("hook", "install", "--agent", "claude")["agents"]
    assert Path(row["backup"]).read_bytes() == original
    assert os.name == "nt" or {path.stat().st_mode & 0o777 for path in file.parent.glob("sett*")} == {0o600}
    settings = json.loads(file.read_text())
    assert settings["model"] == "x" and settings["hooks"]["Stop"] == [THEIRS]
    assert settings["hooks"]["PreToolUse"][0] == THEIRS
    assert set(settings["hooks"]) == {"Stop", *registry.load("claude").stages}
    installed = tree(file.parent)
    assert "already installed" in repo.run("hook", "install", "--agent", "claude", expect=0).stdout
    assert tree(file.parent) == installed
    repo.run("hook", "uninstall", expect=0)
    assert file.read_bytes() == original and not list(file.parent.glob("skillvouch*"))


def test_install_finds_the_agents_and_names_what_is_now_refused(repo, home):
    repo.skill()
    Repo(home).skill(".gemini/skills/mine")
    (home / ".claude").mkdir()
    output = repo.run("hook", "install", expect=0, env={"PATH": ""}).stdout
    assert (home / ".gemini/settings.json").exists() and not (home / ".codex").exists()
    for words in (
        ".claude/skills/pdf",
        "`skillvouch lock`",
        ".gemini/skills/mine",
        "`skillvouch --user lock`",
    ):
        assert words in output
    repo.run("hook", "uninstall", expect=0)
    assert not (home / ".gemini/settings.json").exists()


def test_no_agent_or_an_unknown_one(repo):
    assert "--agent" in repo.run("hook", "install", expect=2, env={"PATH": ""}).stderr
    assert "claude, codex, gemini" in repo.run("hook", "install", "--agent", "base", expect=2).stderr


@pytest.mark.parametrize(
    "text", ["{oops", "[]", '{"hooks": []}', '{"hooks": {"PreToolUse": {}}}', "// c\n{}", b"\xff"]
)
def test_settings_that_cannot_be_parsed_are_left_alone(repo, home, text):
    file = Repo(home).write(".claude/settings.json", text)
    before = tree(file.parent)
    done = repo.run("hook", "install", "--agent", "claude", "--agent", "codex", expect=2)
    assert "settings.json" in done.stderr and "left alone" in done.stderr
    assert tree(file.parent) == before and (home / ".codex/hooks.json").exists()


def test_comments_bom_line_endings_and_a_link_all_survive_a_later_edit(home):
    original = (
        '\ufeff// Mine\r\n{\r\n\t"url": "https://a.invalid/*", /* why */\r\n\t"ui": {} // last\r\n}\r\n'
    )
    file = Repo(home).write("dotfiles/gemini.json", original)
    Repo(home).link(".gemini/settings.json", file)
    gemini = registry.load("gemini")
    install(gemini)
    written = file.read_bytes().decode()
    assert '"ui": {}, // last\r\n\t"hooks"' in written and "\n" not in written.replace("\r\n", "")
    file.write_bytes(written.replace("Mine", "Edited").encode())
    uninstall(gemini)
    assert file.read_bytes().decode() == original.replace("Mine", "Edited")
    assert (home / ".gemini/settings.json").is_symlink()


def test_a_moved_install_replaces_its_old_hooks_and_spares_their_neighbours(claude):
    command = claude.handler()["command"]
    settings = json.loads(claude.settings.read_text().replace('"command": "', '"command": "/moved'))
    settings["hooks"]["PreToolUse"][0]["hooks"].append(THEIRS["hooks"][0])
    claude.settings.write_text(json.dumps(settings))
    install(claude.agent)
    assert claude.settings.read_text().count(json.dumps(command)) == len(claude.agent.stages)
    assert "/moved" not in claude.settings.read_text()
    uninstall(claude.agent)
    ((event, (group,)),) = json.loads(claude.settings.read_text())["hooks"].items()
    assert (event, group["hooks"]) == ("PreToolUse", THEIRS["hooks"])


_JSON = st.recursive(
    st.none() | st.integers() | st.text('"\\/*,{]é\n'),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text('ab"/'), inner, max_size=3),
    max_leaves=8,
)


@given(st.dictionaries(st.text('ab"/'), _JSON, max_size=4), st.sampled_from([None, 2, "\t"]), st.data())
def test_an_edit_changes_one_member_and_no_comment(values, indent, data):
    text = "/* a */ " + json.dumps(values, indent=indent)[:-1] + " // b\n} // c"
    settings = SettingsFile(text.encode(), comments=True)
    settings.add((), [1], "new")
    assert settings.values == values | {"new": [1]}
    key = data.draw(st.sampled_from(list(settings.values)))
    settings.remove((key,))
    assert settings.values == {name: value for name, value in (values | {"new": [1]}).items() if name != key}
    assert all(comment in settings.data() for comment in (b"/* a */", b"// b\n", b"// c"))


@pytest.mark.skipif(os.name == "nt", reason="these characters cannot be in a Windows path")
def test_an_install_path_with_spaces_and_quotes(claude, tmp_path):
    folder = tmp_path / 'it\'s a "$HOME" `x` folder'
    shutil.copytree(Path(skillvouch.__file__).parent, folder / "skillvouch")
    shutil.copytree(patterns_dir(), folder / "skillvouch/patterns", dirs_exist_ok=True)
    arguments = [sys.executable, "-m", "skillvouch", "hook", "install", "--agent", "claude"]
    subprocess.run(
        arguments, env=os.environ | {"PYTHONPATH": str(folder)}, cwd=tmp_path, check=True, capture_output=True
    )
    claude.skill()
    assert "`x` folder" in claude.shell_text() and "unlocked" in claude.activate().reason
    shutil.rmtree(folder)
    assert claude.shell("true").outcome == "failed"


def test_a_project_install(repo, home, tmp_path):
    (repo.path / "src").mkdir()
    repo.run("hook", "install", "--project", "--agent", "claude", cwd="src", expect=0)
    assert not (home / ".claude").exists() and os.listdir(repo.path / ".claude") == ["settings.json"]
    repo.run("doctor", "--agent", "claude", expect=0)
    assert "does not read" in repo.run("doctor", "--agent", "claude", cwd="src", expect=1).stdout
    repo.run("hook", "uninstall", "--project", expect=0)
    repo.link(".claude/settings.json", tmp_path / "elsewhere.json")
    assert (
        "out of the project" in repo.run("hook", "install", "--project", "--agent", "claude", expect=2).stderr
    )


def test_the_gate_can_be_run_by_hand(claude):
    claude.skill("notes")
    done = claude.repo.run("hook", "run", input=json.dumps(claude.event("Skill")), expect=0)
    assert json.loads(done.stdout)["hookSpecificOutput"]["permissionDecision"] == "deny"
