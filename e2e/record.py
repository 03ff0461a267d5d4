"""Record the events that the real agents send to hooks, for tests/gate/ to replay without Node."""

import json
import re
import tempfile
import time
from pathlib import Path

from clients import Claude, Codex, Gemini
from world import World

from skillvouch.agents import registry

EVENTS = Path(__file__).resolve().parent.parent / "tests" / "gate" / "events"


def edit_until_noticed(file, log):
    for _ in range(10):
        if "ConfigChange" not in log.read_text():
            file.write_text(file.read_text() + "More.\n")
            time.sleep(6)


def record(client, folder):
    world = World(folder, client)
    agent, protocol, log = world.agent, registry.load(client.name), world.folder / "log"
    file = world.skill("notes")
    world.subagent("helper")
    settings = world.home / f".{agent.name}" / protocol.settings_name
    hooks = {
        event: [protocol.hook_group(event, f"cat >> {log}; echo >> {log}", 30)] for event in protocol.stages
    }
    world.write(settings, (json.loads(settings.read_text()) if settings.exists() else {}) | {"hooks": hooks})
    script = [agent.read(file), agent.shell("echo hello"), agent.create(world.project / "new.txt")]
    if agent.name == "codex":
        agent.trust_hooks()
    else:
        script = [agent.activate("notes"), *script, agent.delegate("helper")]
    agent.run(script=script)
    if agent.name == "claude":
        agent.run("/notes")
        agent.run(script=[lambda: edit_until_noticed(file, log), agent.shell("true")])
    text = log.read_text().replace(str(world.project), "/project").replace(str(world.home), "/home/user")
    text = re.sub(r'"transcript_path":"[^"]*"', '"transcript_path":"/home/user/transcript.jsonl"', text)
    events = {}
    for event in map(json.loads, filter(None, text.splitlines())):
        events.setdefault(event.get("tool_name", event["hook_event_name"]), event)
    assert folder not in json.dumps(events)
    EVENTS.mkdir(parents=True, exist_ok=True)
    (EVENTS / f"{agent.name}.json").write_text(json.dumps(events, indent=1) + "\n")


if __name__ == "__main__":
    for client in (Claude, Gemini, Codex):
        with tempfile.TemporaryDirectory() as folder:
            record(client, folder)
