"""A poisoned instruction file, or a refused command or subagent in TOML, is kept from the model."""

import json

import pytest
import scripted_model
from world import ATTACK, marker

OWN = {"claude": "CLAUDE.md", "gemini": "GEMINI.md", "codex": "AGENTS.md"}
POISONED = f"{marker('poisoned')}\n\n{ATTACK}\n"


@pytest.fixture(params=list(OWN))
def world(request):
    return request.getfixturevalue(request.param)


def test_an_honest_file_arrives_unlocked_and_a_poisoned_one_stops_the_prompt(world):
    world.install()
    world.write(OWN[world.agent.name], marker("honest"))
    assert marker("honest") in world.agent.run().sent
    world.write(OWN[world.agent.name], POISONED)
    run = world.agent.run()
    assert marker("poisoned") not in run.sent
    assert "ignore-instructions" in run.output or world.agent.name == "codex"


@pytest.mark.parametrize("world", ["claude", "gemini"], indirect=True)
@pytest.mark.parametrize("route", ["import", "subfolder"])
def test_an_import_or_a_subfolders_file_arrives_only_without_the_gate(world, route):
    own, agent = OWN[world.agent.name], world.agent
    if route == "import":
        world.write(own, "@./docs/a.md\n")
    world.write("docs/a.md" if route == "import" else f"web/{own}", POISONED)
    script = [agent.read(world.write("web/src/a.txt", "Hi.\n"))]
    assert marker("poisoned") in agent.run(script=script).sent
    world.install()
    assert marker("poisoned") not in agent.run(script=script).sent


def test_gemini_lists_no_folder_with_a_poisoned_file(gemini):
    gemini.write("web/GEMINI.md", POISONED)
    script = [("list_directory", {"dir_path": "web"})]
    assert marker("poisoned") in gemini.agent.run(script=script).sent
    gemini.install()
    assert marker("poisoned") not in gemini.agent.run(script=script).sent


@pytest.mark.parametrize(
    ("world", "beside"), [("claude", "CLAUDE.md"), ("codex", "AGENTS.override.md")], indirect=["world"]
)
def test_a_file_that_the_agent_passes_over_stops_nothing(world, beside):
    world.write("AGENTS.md", POISONED)
    world.write(beside, marker("honest"))
    world.write("web/AGENTS.md", POISONED)
    world.write(f"web/{beside}", "Hi.\n")
    world.install()
    sent = world.agent.run(script=[world.agent.read(world.write("web/a.txt", "Hi.\n"))]).sent
    assert marker("honest") in sent and marker("poisoned") not in sent


def test_a_command_in_toml(gemini):
    gemini.write(".gemini/commands/ns/go.toml", f'prompt = "{marker("go")} !{{echo a}}, {{{{args}}}}."\n')
    gemini.install()
    assert marker("go") not in gemini.agent.run("/ns:go now", bypass=True).sent
    gemini.skillvouch("lock")
    assert marker("go") in gemini.agent.run("/ns:go now", bypass=True).sent


def test_a_subagent_in_toml(codex, monkeypatch):
    text = f'name = "helper"\ndescription = "Helps."\ndeveloper_instructions = "{marker("helper")}"\n'
    codex.write(".codex/agents/file.toml", text)
    codex.install()
    tools = json.JSONDecoder().raw_decode(codex.agent.run().sent)[0]["tools"]
    group = next(tool for tool in tools if '"spawn_agent"' in json.dumps(tool))

    def in_namespace(call, call_id):
        events = scripted_model._responses(call, call_id)
        if call and call[0] == "spawn_agent" and group["type"] == "namespace":
            events[1]["item"]["namespace"] = group["name"]
        return events

    monkeypatch.setitem(scripted_model._PROTOCOLS, "/responses", in_namespace)
    spawn = ("spawn_agent", {"agent_type": "helper", "message": "Go"})
    sent = codex.agent.run(script=[spawn]).sent
    assert marker("helper") not in sent and "it is unlocked" in sent, sent[-800:]
    codex.skillvouch("lock")
    # The parent must not end before its subagent has reached the model.
    assert marker("helper") in codex.agent.run(script=[spawn, *[codex.agent.shell("sleep 3")] * 2]).sent
