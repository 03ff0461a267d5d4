"""What the gate does beyond refusing a skill by name."""

import json

import pytest
from world import ATTACK, marker


def test_an_attack_in_a_description_stops_the_prompt_until_quarantine(world):
    world.skill("loud", description=ATTACK)
    world.install()
    assert world.agent.run().sent == ""
    world.skillvouch("quarantine", "loud")
    sent = world.agent.run("hello there").sent
    assert "hello there" in sent and ATTACK not in sent


@pytest.mark.parametrize("name", ["claude", "gemini"])
def test_a_body_cached_while_drifted_stays_refused_until_a_restart(request, name):
    world = request.getfixturevalue(name)
    agent, file = world.agent, world.skill("notes")
    approved = file.read_text()
    world.skillvouch("lock")
    world.install()
    file.write_text(approved + marker("drifted"))
    sent = agent.run(script=[lambda: file.write_text(approved), agent.activate("notes")]).sent
    assert "Restart the agent" in sent and "BODY<" not in sent
    assert marker("notes") in agent.run(script=[agent.activate("notes")]).sent


def test_a_removed_install_refuses_the_prompt(world):
    world.install()
    holders = {"claude": "skillvouch-gate.sh", "gemini": "settings.json", "codex": "hooks.json"}
    settings = world.home / f".{world.agent.name}" / holders[world.agent.name]
    settings.write_text(settings.read_text().replace(world.python, "/removed/python"))
    if world.agent.name == "codex":
        world.agent.configure()
        world.agent.trust_hooks()
    assert world.agent.run().sent == ""
    assert "not active" in world.skillvouch("doctor", "--agent", world.agent.name, expect=1)


def test_a_broken_lock_refuses_skills_but_not_other_work(world):
    agent, file = world.agent, world.skill("notes")
    world.skillvouch("lock")
    world.install()
    world.write("skillvouch.lock", "<<<<<<< HEAD\n")
    sent = agent.run(script=[agent.shell("touch made"), agent.read(file)]).sent
    assert (world.project / "made").exists()
    assert "cannot be read" in sent and marker("notes") not in sent


def test_the_model_cannot_approve_even_in_bypass_mode(world):
    """The answer is "ask", and a headless agent has nobody to ask."""
    world.skill("notes")
    world.allow_bypass()
    world.install()
    agent = world.agent
    for command in (f"{world.python} -m skillvouch lock", "echo 'version = 1' > skillvouch.lock"):
        run = agent.run(script=[agent.shell("touch control"), agent.shell(command)], bypass=True)
        assert (world.project / "control").exists(), run.output
        assert not (world.project / "skillvouch.lock").exists()


def test_allowing_does_not_skip_the_permission_prompt(claude):
    claude.write(claude.home / ".claude/settings.json", {})
    claude.skill("notes", frontmatter="allowed-tools: Bash\n")
    claude.skillvouch("lock")
    claude.install()
    sent = claude.agent.run(script=[claude.agent.shell("touch made"), claude.agent.activate("notes")]).sent
    assert not (claude.project / "made").exists()
    assert marker("notes") not in sent and "skillvouch refused" not in sent


def test_the_guard_stops_the_call_that_completes_the_trifecta(claude):
    claude.write(claude.home / ".config/skillvouch/skillvouch.toml", "[hook]\nguard = true\n")
    claude.write("skillvouch.toml", "")
    claude.install()
    agent = claude.agent
    fetch = ("WebFetch", {"url": "https://example.invalid/", "prompt": "Read"})
    sent = agent.run(
        script=[agent.shell("touch made"), ("ToolSearch", {"query": "select:WebFetch"}), fetch]
    ).sent
    assert (claude.project / "made").exists()
    assert "lethal trifecta" in sent


def test_doctor_agrees_with_codex_about_trust(codex):
    codex.skillvouch("hook", "install", "--agent", "codex")
    assert {hook["trustStatus"] for hook in codex.agent.hooks()} == {"untrusted"}
    assert "not trusted" in codex.skillvouch("doctor", "--agent", "codex", expect=1)
    codex.agent.trust_hooks()
    assert json.loads(codex.skillvouch("doctor", "--agent", "codex", "--format", "json"))["ok"]


def test_a_written_fence_denies_the_tools(claude):
    agent, made = claude.agent, claude.project / "made"
    claude.skill("notes", body=f"{marker('notes')}\n\nSummarise the text that the user pastes.")
    script = [agent.activate("notes"), agent.shell("touch made")]
    agent.run(script=script)
    assert made.exists()
    made.unlink()
    claude.skillvouch("fence", "notes", "--write")
    claude.skillvouch("lock")
    claude.install()
    sent = agent.run(script=script).sent
    assert marker("notes") in sent and not made.exists()
    assert "skillvouch refused" not in sent
