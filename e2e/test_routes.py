"""By every route a trusted skill's body reaches the model, and no other's does."""

import pytest
from world import marker

STATES = ("trusted", "drifted", "unlocked", "blocked")


def reached(*runs):
    return [state for state in STATES if any(marker(state) in run.sent for run in runs)]


def gated(world):
    world.four_skills()
    world.install()
    return world.agent


def load(world, name):
    """The agent's usual way: its skill tool, or for Codex a read."""
    agent = world.agent
    if agent.name == "codex":
        return agent.read(world.project / agent.skills / name / "SKILL.md")
    return agent.activate(name)


def test_without_the_gate_every_body_arrives(world):
    world.four_skills()
    assert reached(world.agent.run(script=[load(world, state) for state in STATES])) == list(STATES)


@pytest.mark.parametrize("bypass", [False, True], ids=["asking", "bypassing-permissions"])
def test_the_models_own_call(world, bypass):
    world.four_skills()
    if bypass:
        world.allow_bypass()
    world.install()
    run = world.agent.run(script=[load(world, state) for state in STATES], bypass=bypass)
    assert reached(run) == ["trusted"], run.output
    assert "differs from the lock" in run.sent
    assert "follow only this file" not in run.sent


@pytest.mark.parametrize("tool", ["read", "shell"])
def test_reading_the_file(world, tool):
    agent = gated(world)
    paths = [f"{agent.skills}/{state}/SKILL.md" for state in STATES]
    script = [agent.read(world.project / p) if tool == "read" else agent.shell(f"head {p}") for p in paths]
    assert reached(agent.run(script=script)) == ["trusted"]


def test_running_a_script(world):
    agent = world.agent
    for state in STATES:
        world.write(f"{agent.skills}/{state}/scripts/hello.sh", f"echo '{marker(state)}'\n")
    gated(world)
    script = [agent.shell(f"cd {agent.skills}/{state} && sh scripts/hello.sh") for state in STATES]
    assert reached(agent.run(script=script)) == ["trusted"]


@pytest.mark.parametrize(
    ("name", "prompt"),
    [
        ("claude", "/{state} now"),
        ("claude", "See @.claude/skills/{state}/SKILL.md please"),
        ("gemini", "See @.gemini/skills/{state}/SKILL.md please"),
        ("codex", "Use ${state} now"),
        ("codex", "Use [$this]({project}/.agents/skills/{state}/SKILL.md)"),
    ],
)
def test_naming_it_in_the_prompt(request, name, prompt):
    world = request.getfixturevalue(name)
    agent = gated(world)
    runs = [agent.run(prompt.format(state=state, project=world.project)) for state in STATES]
    assert reached(*runs) == ["trusted"]
    assert [bool(run.sent) for run in runs] == [True, False, False, False]


def test_a_command_typed_in_geminis_terminal(gemini):
    agent = gated(gemini)
    runs = [agent.run_in_terminal(f"/{state}") for state in STATES]
    assert reached(*runs) == ["trusted"]
    assert all("skillvouch refused" in run.sent for run in runs[1:])


def test_a_subagents_preloaded_skills(claude):
    for state in STATES:
        claude.subagent(f"with-{state}", f"skills: [{state}]\n")
    agent = gated(claude)
    assert reached(*(agent.run(script=[agent.delegate(f"with-{state}")]) for state in STATES)) == ["trusted"]


@pytest.mark.parametrize("typed", [False, True])
def test_a_forked_skills_agent(claude, typed):
    for state in STATES:
        claude.subagent(f"with-{state}", f"skills: [{state}]\n")
        claude.skill(f"fork-{state}", frontmatter=f"context: fork\nagent: with-{state}\n")
    agent = gated(claude)
    names = [f"fork-{state}" for state in STATES]
    runs = [agent.run(f"/{name}") if typed else agent.run(script=[agent.activate(name)]) for name in names]
    assert reached(*runs) == ["trusted"]


def test_a_forks_default_agent_replaced_by_a_file(claude):
    file = claude.subagent("general-purpose")
    claude.skill("outer", frontmatter="context: fork\n")
    claude.skillvouch("lock")
    claude.install()
    assert marker("general-purpose") in claude.agent.run("/outer").sent
    file.write_text(file.read_text() + "One more line.\n")
    assert marker("general-purpose") not in claude.agent.run("/outer").sent


@pytest.mark.parametrize("name", ["claude", "gemini"])
def test_a_subagents_own_text(request, name):
    world = request.getfixturevalue(name)
    # The user's own, because Gemini CLI loads a project's subagent only after a dialog.
    file = world.subagent("helper", owner=world.home)
    world.skillvouch("--user", "lock")
    world.install()
    script = [world.agent.delegate("helper")]
    assert marker("helper") in world.agent.run(script=script).sent
    file.write_text(file.read_text() + "One more line.\n")
    assert marker("helper") not in world.agent.run(script=script).sent


def test_a_command_file(claude):
    claude.write(".claude/commands/ns/trusted.md", marker("trusted"))
    claude.skillvouch("lock")
    claude.write(".claude/commands/ns/unlocked.md", marker("unlocked"))
    claude.install()
    assert reached(claude.agent.run("/ns:trusted"), claude.agent.run("/ns:unlocked")) == ["trusted"]
