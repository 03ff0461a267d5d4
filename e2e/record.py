"""Record the events that the real agents send to hooks, for tests/gate/ to replay without Node."""

import json
import re
import sys
import tempfile
import time
from pathlib import Path

from clients import Claude, Codex, Copilot, Gemini, OpenCode1, OpenCode2
from world import World

from skillvouch.actions.hooks.plugin import plugin_text
from skillvouch.agents import registry

EVENTS = Path(__file__).resolve().parent.parent / "tests" / "gate" / "events"


def edit_until_noticed(file, log):
    for _ in range(10):
        if "ConfigChange" not in log.read_text():
            file.write_text(file.read_text() + "More.\n")
            time.sleep(6)


def log_hooks(world, log):
    protocol = registry.load(world.agent.name)
    settings = world.home / f".{protocol.name}" / protocol.settings_name
    hooks = {
        event: [protocol.hook_group(event, f"cat >> {log}; echo >> {log}", 30)] for event in protocol.stages
    }
    before = json.loads(settings.read_text()) if settings.exists() else {}
    world.write(settings, {**before, **protocol.settings_header, "hooks": hooks})


def log_plugin(world, log):
    """The gate's own plugin makes the events, so it is given a program that logs them and allows."""
    command = ["sh", "-c", f"""cat >> {log}; echo >> {log}; echo '{{"decision": "allow"}}'"""]
    protocol = registry.load(world.agent.name)
    plugin = world.home / ".config/opencode" / protocol.settings_name
    world.write(plugin, plugin_text(protocol, command).decode())


def key_of(event):
    """Its tool or its name. Copilot's events have no name, but only the first has a `source`."""
    unnamed = "sessionStart" if "source" in event else "userPromptSubmitted"
    return event.get("tool_name") or event.get("toolName") or event.get("hook_event_name", unnamed)


def record(client, folder):
    world = World(folder, client)
    agent, log = world.agent, world.folder / "log"
    file = world.skill("notes")
    world.subagent("helper", "mode: subagent\n" if agent.name == "opencode" else "")
    (log_plugin if agent.name == "opencode" else log_hooks)(world, log)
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
        events.setdefault(key_of(event), event)
    assert folder not in json.dumps(events)
    EVENTS.mkdir(parents=True, exist_ok=True)
    (EVENTS / f"{client.__name__.lower()}.json").write_text(json.dumps(events, indent=1) + "\n")


if __name__ == "__main__":
    clients = {each.__name__.lower(): each for each in (Claude, Gemini, Codex, Copilot, OpenCode1, OpenCode2)}
    for name in sys.argv[1:] or clients:
        with tempfile.TemporaryDirectory() as folder:
            record(clients[name], folder)
