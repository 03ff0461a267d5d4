"""An agent's folders, wherever its variables put them, are the same for every command and for the gate."""

import json
import os
import shutil

import pytest

from skillvouch.actions.hooks.install import install
from support import ATTACK, Repo, skill_text


def move(hooked, monkeypatch, parent):
    """Give the agent's folder another place and name."""
    monkeypatch.setenv(hooked.agent.home_variable, str(parent.resolve() / "moved away"))
    hooked.settings = hooked.repo.path / install(hooked.agent).path
    return Repo(hooked.settings.parent)


def test_a_search_through_a_moved_folder(hooked, monkeypatch, tmp_path):
    moved = move(hooked, monkeypatch, tmp_path)
    file = moved.skill("skills/pdf") / "SKILL.md"
    searches = [
        f"grep -r . '{moved.path}'",
        f"grep -r . '{moved.path}/skills'",
        f"grep -r --include=SKILL.md . '{moved.path.parent}'",
    ]
    hooked.lock("--user")
    assert {hooked.shell(search).outcome for search in searches} == {"allow"}
    hooked.drift(file)
    assert all("differs from the lock" in hooked.shell(search).reason for search in searches)
    assert hooked.write(hooked.settings).outcome != "allow"


@pytest.mark.parametrize("in_home", [True, False])
def test_add_installs_in_the_moved_folder(hooked, monkeypatch, home, tmp_path, in_home):
    shutil.rmtree(hooked.settings.parent)
    moved = move(hooked, monkeypatch, home if in_home else tmp_path)
    source = Repo.create(tmp_path / "source")
    source.skill("pdf")
    source.commit()
    hooked.repo.run("--user", "add", str(source.path), "--yes", expect=0)
    assert (moved.path / "skills/pdf/SKILL.md").exists()
    hooked.repo.run("--user", "verify", "--strict", expect=0)
    assert hooked.activate().outcome == "allow"
    hooked.drift(moved.path / "skills/pdf/SKILL.md")
    assert hooked.activate().outcome == "deny"
    hooked.repo.run("--user", "verify", "--fix")
    hooked.repo.run("--user", "verify", "--strict", expect=0)
    hooked.repo.run("--user", "remove", "pdf", expect=0)
    assert not (moved.path / "skills/pdf").exists()


@pytest.mark.parametrize("in_settings", [False, True])
@pytest.mark.parametrize("variable", ["CACHE_DIR", "SEED_DIR", "DIRS"])
def test_moved_plugins(claude, tmp_path, monkeypatch, variable, in_settings):
    store = Repo(tmp_path.resolve() / "store")
    root = store.path / "cache/market/plug/1"
    store.write(root / ".claude-plugin/plugin.json", '{"name": "plug"}')
    file = store.skill(root / "skills/pdf") / "SKILL.md"
    if variable == "CACHE_DIR":
        store.write(
            "installed_plugins.json", json.dumps({"plugins": {"plug@market": [{"installPath": str(root)}]}})
        )
    values = {"CACHE_DIR": str(store.path), "SEED_DIR": f"absent{os.pathsep}{store.path}", "DIRS": str(root)}
    env = {f"CLAUDE_CODE_PLUGIN_{variable}": values[variable]}
    if in_settings:
        claude.settings.write_text(json.dumps(json.loads(claude.settings.read_text()) | {"env": env}))
    else:
        monkeypatch.setenv(*env, *env.values())
    search = root if variable == "DIRS" else store.path
    assert "unlocked" in claude.activate("plug:pdf").reason
    assert "unlocked" in claude.call("Grep", pattern=".", path=str(search)).reason
    claude.lock("--user")
    assert claude.activate("plug:pdf").outcome == claude.prompt().outcome == "allow"
    assert claude.call("Grep", pattern=".", path=str(search)).outcome == "allow"
    file.write_text(f"---\nname: pdf\ndescription: {ATTACK}\n---\nGo.\n")
    assert "description" in claude.prompt().reason


def test_the_records_of_moved_plugins_and_the_hooks_script_are_protected(claude, tmp_path):
    claude.env = {"CLAUDE_CODE_PLUGIN_CACHE_DIR": str(tmp_path / "store")}
    for path in (tmp_path / "store/installed_plugins.json", claude.home.path / ".claude/skillvouch-gate.sh"):
        assert claude.write(path).outcome == "ask"


def test_a_search_through_the_plugins_in_their_usual_place(codex):
    root = ".codex/plugins/cache/market/plug/1"
    codex.home.write(f"{root}/.codex-plugin/plugin.json", '{"name": "plug"}')
    codex.home.skill(f"{root}/skills/pdf")
    for folder in (".codex", ".codex/plugins", ".codex/plugins/cache/market"):
        assert "unlocked" in codex.shell(f"grep -r . ~/{folder}").reason


def test_a_linked_extension_can_be_locked(gemini, tmp_path):
    source = Repo(tmp_path.resolve() / "extension")
    source.write("gemini-extension.json", '{"name": "mine"}')
    source.write("skills/pdf/SKILL.md", skill_text())
    record = {"type": "link", "source": str(source.path)}
    gemini.home.write(".gemini/extensions/mine/.gemini-extension-install.json", json.dumps(record))
    assert gemini.activate().outcome == "deny"
    gemini.lock("--user")
    assert gemini.activate().outcome == "allow"


@pytest.mark.skipif(os.name == "nt", reason="quotes for sh")
@pytest.mark.parametrize("name", ["my project", "work (old), 2", "it's"])
def test_a_path_with_unusual_characters_in_a_program(codex, tmp_path, name):
    project = Repo.create(tmp_path.resolve() / name)
    file = project.skill(".agents/skills/pdf") / "SKILL.md"
    codex.cwd = project.path
    escaped = str(file).replace(" ", "\\\\ ")
    for code in (f'open("{file}")', f'os.system("cat {escaped} | head")'):
        assert codex.shell(f"python3 <<'E'\n{code}\nE").outcome == "deny", code
    assert codex.call("mcp__files__read", uri=file.as_uri()).outcome == "deny"
    assert codex.shell(f"python3 <<'E'\nopen(\"{project.path}/README.md\")\nE").outcome == "allow"
    codex.cwd = codex.repo.path
    assert codex.shell(f"node <<'E'\nfs.readFileSync(`{file}`)\nE").outcome == "deny"
