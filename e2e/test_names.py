"""The gate resolves a name to the unit that the agent really loads."""

import json
import re

import pytest
from world import marker


def sent_for(world, name, **options):
    agent = world.agent
    if agent.name == "codex":
        return agent.run(f"Use ${name}", **options).sent
    return agent.run(script=[agent.activate(name)], **options).sent


def test_the_frontmatter_name(world):
    file = world.skill("declared", folder="folder")
    world.skillvouch("lock")
    world.install()
    assert marker("declared") in sent_for(world, "declared")
    file.write_text(file.read_text() + "One more line.\n")
    assert marker("declared") not in sent_for(world, "declared")


@pytest.mark.parametrize(("name", "winner"), [("claude", "user"), ("gemini", "project")])
def test_precedence(request, name, winner):
    world = request.getfixturevalue(name)
    files = {
        "user": world.skill("notes", under=world.home / world.agent.skills, body=marker("user")),
        "project": world.skill("notes", body=marker("project")),
    }
    world.skillvouch("lock", *(["--user"] if winner == "user" else []))
    world.install()
    assert re.findall(r"BODY<(\w+)>", sent_for(world, "notes")) == [winner]
    world.skillvouch("lock", *([] if winner == "user" else ["--user"]))
    files[winner].write_text(files[winner].read_text() + "One more line.\n")
    assert "BODY<" not in sent_for(world, "notes")


def test_a_users_command_beats_the_projects(claude):
    claude.write(claude.home / ".claude/commands/notes.md", marker("user"))
    claude.write(".claude/commands/notes.md", marker("project"))
    claude.skillvouch("--user", "lock")
    claude.install()
    assert re.findall(r"BODY<(\w+)>", sent_for(claude, "notes")) == ["user"]


@pytest.mark.parametrize("name", ["claude", "codex"])
def test_a_session_started_in_a_subfolder(request, name):
    world = request.getfixturevalue(name)
    world.four_skills()
    world.install()
    below = world.write("src/deep/file.txt", "").parent
    assert marker("trusted") in sent_for(world, "trusted", cwd=below)
    assert marker("drifted") not in sent_for(world, "drifted", cwd=below)


def test_a_nested_projects_skills(claude):
    agent = claude.agent
    claude.skill("trusted", under="web/.claude/skills")
    claude.skillvouch("lock")
    claude.skill("unlocked", under="web/.claude/skills")
    claude.install()
    opening = agent.read(claude.write("web/index.html", "<p>"))
    sent = agent.run(script=[opening, agent.activate("trusted"), agent.activate("unlocked")]).sent
    assert marker("trusted") in sent and marker("unlocked") not in sent


def test_a_plugins_skill_and_hooks(world):
    agent, market = world.agent, world.folder / "market"
    plugin = world.home / ".gemini/extensions/plug" if agent.name == "gemini" else market / "plug"
    manifest = "gemini-extension.json" if agent.name == "gemini" else ".claude-plugin/plugin.json"
    world.write(plugin / manifest, {"name": "plug", "version": "1.0.0"})
    file = world.skill("inside", under=plugin / "skills")
    if agent.name != "gemini":
        listing = {"name": "mk", "owner": {"name": "x"}, "plugins": [{"name": "plug", "source": "./plug"}]}
        world.write(market / ".claude-plugin/marketplace.json", listing)
        agent.call("plugin", "marketplace", "add", str(market)).check_returncode()
        agent.call("plugin", "install" if agent.name == "claude" else "add", "plug@mk").check_returncode()
    if agent.name == "codex":
        (file,) = (world.home / ".codex/plugins").glob("**/SKILL.md")
    name = "inside" if agent.name == "gemini" else "plug:inside"
    world.install()
    assert marker("inside") not in sent_for(world, name)
    world.skillvouch("--user", "lock")
    assert marker("inside") in sent_for(world, name)
    file.write_text(file.read_text() + "One more line.\n")
    assert marker("inside") not in sent_for(world, name)
    assert agent.run().sent
    world.write(file.parents[2] / "hooks/hooks.json", {"hooks": {}})
    assert not agent.run().sent


def test_claudes_own_skills_and_subagents_load(claude):
    claude.install()
    agent = claude.agent
    start = json.loads(
        next(line for line in agent.run(flags=agent.STREAM).output.splitlines() if '"init"' in line)
    )
    assert "simplify" in start["skills"]
    for role, key in (("skills", "skill"), ("agents", "subagent_type")):
        for name in start[role]:
            call = {"tool_name": "Skill" if role == "skills" else "Agent", "tool_input": {key: name}}
            assert claude.skillvouch("hook", "run", input={"hook_event_name": "PreToolUse", **call}) == "", (
                name
            )
    assert "skillvouch" not in agent.run("/simplify", [agent.activate("simplify")]).sent


def test_geminis_own_skills_load(gemini):
    gemini.install()
    agent = gemini.agent
    sent = agent.run(script=[agent.activate("skill-creator"), agent.activate("antigravity-support")]).sent
    assert '<activated_skill name=\\"antigravity-support' in sent and "skillvouch refused" not in sent


def test_codexs_own_skills_load(codex):
    codex.install()
    codex.agent.run()
    files = sorted((codex.home / ".codex/skills/.system").glob("*/SKILL.md"))
    sent = codex.agent.run("Use $skill-creator", [codex.agent.read(file) for file in files]).sent
    assert "<name>skill-creator</name>" in sent and "skillvouch refused" not in sent
    assert all(f"name: {file.parent.name}" in sent.replace('\\"', "") for file in files)
