import json

import pytest

from support import ATTACK

ROOT = ".claude/plugins/cache/market/plug/1.0.0"
HOOKS = json.dumps({"hooks": {"SessionStart": [{"hooks": [{"type": "command", "command": "true"}]}]}})


@pytest.fixture
def plugin(claude):
    home = claude.home
    home.write(f"{ROOT}/.claude-plugin/plugin.json", json.dumps({"name": "plug", "skills": ["./extra"]}))
    installs = {"plug@market": [{"scope": "user", "installPath": str(home.path / ROOT)}]}
    home.write(".claude/plugins/installed_plugins.json", json.dumps({"version": 2, "plugins": installs}))
    return home.path / ROOT


def test_every_name_of_a_plugins_parts(claude, plugin):
    files = [
        claude.home.skill(plugin / "skills/folder", name="declared") / "SKILL.md",
        claude.home.skill(plugin / "extra/more") / "SKILL.md",
        claude.home.write(plugin / "commands/go.md", "Go.\n"),
    ]
    names = ("plug:folder", "plug:declared", "declared", "plug:more", "plug:go")
    assert all("unlocked" in claude.activate(name).reason for name in names)
    assert {claude.read(file).outcome for file in files} == {"deny"}
    claude.lock("--user")
    assert {claude.activate(name).outcome for name in names} == {"allow"}
    assert {claude.read(file).outcome for file in files} == {"allow"}


def test_a_subagent_that_the_manifest_keeps_in_a_folder_of_its_own(claude, plugin):
    manifest = {"name": "plug", "agents": ["./team/helper.md"]}
    claude.home.write(plugin / ".claude-plugin/plugin.json", json.dumps(manifest))
    text = "---\nname: helper\ndescription: Helps.\nskills: [pdf]\n---\nGo.\n"
    file = claude.home.write(plugin / "team/helper.md", text)
    skill = claude.home.skill(plugin / "skills/pdf") / "SKILL.md"
    claude.lock("--user")
    assert claude.call("Agent", subagent_type="plug:helper").outcome == claude.read(file).outcome == "allow"
    claude.drift(skill)
    assert "skills/pdf" in claude.call("Agent", subagent_type="plug:helper").reason
    file.write_text(text.replace("Helps.", ATTACK))
    assert "description" in claude.prompt().reason


def test_a_local_marketplace_is_checked_at_its_source(claude, plugin, tmp_path):
    market = tmp_path / "market"
    listing = {"plugins": [{"name": "plug", "source": "./plug"}]}
    claude.home.write(market / ".claude-plugin/marketplace.json", json.dumps(listing))
    known = {
        "market": {"source": {"source": "directory", "path": str(market)}, "installLocation": str(market)}
    }
    claude.home.write(".claude/plugins/known_marketplaces.json", json.dumps(known))
    claude.home.skill(plugin / "skills/pdf")
    source = claude.home.skill(market / "plug/skills/pdf") / "SKILL.md"
    claude.lock("--user")
    assert claude.activate("plug:pdf").outcome == "allow"
    claude.drift(source)
    assert claude.activate("plug:pdf").outcome == "deny"


def test_a_skill_that_runs_its_plugins_scripts_needs_the_plugin_trusted(claude, plugin):
    script = claude.home.write(plugin / "scripts/go.sh", "true\n")
    claude.home.skill(plugin / "skills/runs", body="Run ${CLAUDE_PLUGIN_ROOT}/scripts/go.sh.")
    claude.home.skill(plugin / "skills/plain")
    claude.lock("--user")
    claude.drift(script, "false")
    assert claude.activate("plug:runs").outcome == claude.shell(f"sh {script}").outcome == "deny"
    assert claude.activate("plug:plain").outcome == claude.prompt().outcome == "allow"


def test_a_refused_plugins_hooks_stop_the_prompt(claude, plugin):
    claude.home.write(plugin / "hooks/hooks.json", HOOKS)
    reply = claude.prompt()
    assert reply.outcome == "deny" and f"`skillvouch --user quarantine {ROOT}`" in reply.reason
    settings = claude.settings.read_text()
    claude.settings.write_text(json.dumps(json.loads(settings) | {"enabledPlugins": {"plug@market": False}}))
    assert claude.prompt().outcome == "allow"
    claude.settings.write_text(settings)
    claude.lock("--user")
    assert claude.prompt().outcome == "allow"


def test_a_skill_folder_that_is_a_plugin_with_hooks(claude):
    hooks = "hooks:\n  Stop:\n    - hooks:\n        - type: command\n          command: 'true'\n"
    claude.skill("later", frontmatter=hooks, user=True)
    assert claude.prompt().outcome == "allow"
    claude.skill(
        user=True, files={".claude-plugin/plugin.json": '{"name": "pdf"}', "hooks/hooks.json": HOOKS}
    )
    assert "hooks that run by themselves" in claude.prompt().reason
    settings = claude.settings.read_text()
    claude.settings.write_text(
        json.dumps(json.loads(settings) | {"enabledPlugins": {"pdf@skills-dir": False}})
    )
    assert claude.prompt().outcome == "allow"
    claude.settings.write_text(settings)
    claude.lock("--user")
    assert claude.prompt().outcome == "allow"
