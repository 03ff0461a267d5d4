"""Copilot CLI and both lines of OpenCode. They are slow to start, so each run tries several routes."""

import json

from test_routes import STATES, gated, reached
from world import ATTACK, marker


def skill_file(world, name):
    return world.project / world.agent.skills / name / "SKILL.md"


def test_without_the_gate_every_body_arrives(copilot_or_opencode):
    agent = copilot_or_opencode.agent
    copilot_or_opencode.four_skills()
    assert reached(agent.run(script=[agent.activate(state) for state in STATES])) == list(STATES)


def test_the_models_calls(copilot_or_opencode):
    world, agent = copilot_or_opencode, copilot_or_opencode.agent
    for name in ("by-read", "by-shell"):
        world.skill(name)
    world.subagent("helper", "mode: subagent\n")
    gated(world)
    world.subagent("stranger", "mode: subagent\n")
    world.write(world.home / ".bashrc", "echo Welcome\n")
    agent.env["BASH_ENV"] = str(world.home / ".bashrc")
    script = [agent.activate(state) for state in STATES]
    script += [agent.read(skill_file(world, name)) for name in ("by-read", *STATES[1:])]
    script += [agent.shell(f"head {skill_file(world, name)}") for name in ("by-shell", *STATES[1:])]
    script += [agent.shell("echo approved > skillvouch.lock"), *map(agent.delegate, ("stranger", "helper"))]
    run = agent.run(script=script)
    assert reached(run) == ["trusted"], run.output
    for name in ("by-read", "by-shell", "helper"):
        assert marker(name) in run.sent, run.output
    assert marker("stranger") not in run.sent and "differs from the lock" in run.sent
    assert "approved" not in (world.project / "skillvouch.lock").read_text()
    assert json.loads(world.skillvouch("doctor", "--agent", agent.name, "--format", "json"))["ok"]


def test_an_attack_in_a_description_stops_the_prompt(copilot_or_opencode):
    copilot_or_opencode.skill("loud", description=ATTACK)
    copilot_or_opencode.install()
    run = copilot_or_opencode.agent.run()
    assert run.sent == "" and "skillvouch quarantine" in run.output


def test_a_removed_install_refuses_the_prompt(copilot_or_opencode):
    world = copilot_or_opencode
    world.install()
    file = next(world.home.glob(".co*/**/skillvouch.js*"))
    file.write_text(file.read_text().replace(world.python, "/removed/python"))
    run = world.agent.run()
    assert run.sent == "" and "was removed" in run.output, run.output


def test_an_install_in_the_project(copilot_or_opencode):
    world, agent = copilot_or_opencode, copilot_or_opencode.agent
    world.four_skills()
    world.skillvouch("hook", "install", "--project", "--agent", agent.name)
    run = agent.run(script=[agent.activate(state) for state in STATES])
    assert reached(run) == ["trusted"], run.output


def test_copilot_through_the_projects_hook_for_claude_code(copilot):
    agent = copilot.agent
    copilot.four_skills()
    copilot.skillvouch("hook", "install", "--project", "--agent", "claude")
    script = [agent.activate(state) for state in STATES]
    run = agent.run(script=script + [agent.read(skill_file(copilot, state)) for state in STATES])
    assert reached(run) == ["trusted"], run.output
    assert "differs from the lock" in run.sent and "malformed" not in run.sent


def test_the_skills_of_a_subagent_of_copilots(copilot):
    for state in STATES:
        text = f"---\nname: with-{state}\ndescription: Helps.\nskills: [{state}]\n---\nHelp.\n"
        copilot.write(f".github/agents/{state}.agent.md", text)
    agent = gated(copilot)
    assert reached(agent.run(script=[agent.delegate(f"with-{state}") for state in STATES])) == ["trusted"]


def test_a_skill_of_a_plugin_of_copilots(copilot):
    agent, plugin = copilot.agent, copilot.folder / "plugin"
    copilot.write(plugin / "plugin.json", {"name": "tools"})
    for state in STATES[:2]:
        copilot.skill(state, under=plugin / "skills")
    agent.call("plugin", "install", str(plugin))
    copilot.install()
    copilot.skillvouch("--user", "lock")
    installed = next(copilot.home.glob(".copilot/installed-plugins/**/drifted/SKILL.md"))
    installed.write_text(installed.read_text() + "One more line.\n")
    assert reached(agent.run(script=[agent.activate(state) for state in STATES[:2]])) == ["trusted"]


def test_a_typed_name(copilot_or_opencode):
    run = gated(copilot_or_opencode).type_skills(reversed(STATES))
    assert reached(run) == ["trusted"], run.output


def test_a_file_attached_in_opencode_1(opencode1):
    agent = gated(opencode1)
    runs = [agent.run(flags=["--file", skill_file(opencode1, state)]) for state in STATES[:2]]
    assert reached(*runs) == ["trusted"]


def test_a_body_that_opencode_cached_before_the_disk_was_restored(opencode):
    agent, file = opencode.agent, opencode.skill("notes")
    approved = file.read_text()
    opencode.skillvouch("lock")
    opencode.install()
    file.write_text(approved + marker("drifted"))
    sent = agent.run(script=[lambda: file.write_text(approved), agent.activate("notes")]).sent
    assert "skillvouch refused" in sent and marker("drifted") not in sent


def test_a_namesake_from_a_folder_that_the_gate_does_not_know(opencode):
    world = opencode
    world.skill("notes")
    world.skillvouch("lock")
    world.install()
    world.skill("notes", under=world.folder / "elsewhere", body=marker("unlocked"))
    paths = {"skills": {"paths": [str(world.folder / "elsewhere")]}}
    world.agent.env["OPENCODE_CONFIG_CONTENT"] = json.dumps(paths)
    sent = world.agent.run(script=[world.agent.activate("notes")]).sent
    # Version 1 picks one of the two at random.
    assert marker("unlocked") not in sent and ("skillvouch refused" in sent or marker("notes") in sent)
