"""Which text of a skill an agent keeps. The gate lets go of earlier versions on the strength of these."""

import json
import subprocess

import pytest
from clients import PATIENCE_SECONDS
from live_session import live_session
from scripted_model import ScriptedModel
from world import marker


@pytest.mark.parametrize("by", ["user", "model"])
def test_a_text_that_came_and_went_with_no_reload_is_not_served(claude, by):
    agent, file = claude.agent, claude.skill("notes")
    approved, other = file.read_text(), file.read_text().replace(marker("notes"), marker("other"))
    claude.skillvouch("lock")
    claude.install()
    with live_session(agent) as session:
        if by == "user":
            session.turn()
            file.write_text(other)
        else:
            session.turn(agent.read(file), ("Write", {"file_path": str(file), "content": other}))
        assert file.read_text() == other
        turn = session.turn(
            agent.activate("notes"), lambda: file.write_text(approved), agent.activate("notes")
        )
    assert marker("other") not in turn.sent
    # After its own write, or on a slow machine, it reloads in between: the second call is then refused too.
    assert "may still hold" in turn.refusals[1] if turn.refusals[1:] else marker("notes") in turn.sent


def test_a_reload_replaces_the_text_of_every_skill_and_command(claude):
    files = {"notes": claude.skill("notes"), "ship": claude.write(".claude/commands/ship.md", marker("ship"))}
    files["mine"] = claude.skill("mine", under=claude.home / ".claude/skills")
    approved = {file: file.read_text() for file in files.values()}
    claude.skillvouch("lock")
    claude.skillvouch("--user", "lock")
    claude.install()
    for name, file in files.items():
        file.write_text(approved[file].replace(marker(name), marker("other")))
    with live_session(claude.agent) as session:
        session.turn()
        with session.until_reloaded():
            for file, text in approved.items():
                file.write_text(text)
        turn = session.turn(*map(claude.agent.activate, files))
    assert all(marker(name) in turn.sent for name in files) and marker("other") not in turn.sent


def test_codex_reads_a_skill_anew_for_each_use(codex):
    agent, file = codex.agent, codex.skill("notes")
    approved = file.read_text()
    codex.skillvouch("lock")
    codex.install()
    file.write_text(approved.replace(marker("notes"), marker("other")))

    def send(method, number=None, **params):
        message = {"method": method, **({"id": number, "params": params} if number else {})}
        print(json.dumps(message), file=server.stdin, flush=True)

    def first(key, value):
        return next(reply for reply in map(json.loads, server.stdout) if reply.get(key) == value)

    with ScriptedModel([]) as model:
        settings = [
            word for word in agent.command("", model.url, True)[0] if word.startswith("model_provider")
        ]
        flags = [word for setting in ("model=mock", *settings) for word in ("-c", setting)]
        command = ["timeout", str(PATIENCE_SECONDS), agent.program, *flags, "app-server"]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        with subprocess.Popen(command, cwd=codex.project, env=agent.env, **pipes) as server:
            try:
                send("initialize", 1, clientInfo={"name": "e2e", "version": "1"})
                send("initialized")
                send("thread/start", 2, cwd=str(codex.project))
                thread = first("id", 2)["result"]["thread"]["id"]
                for number, prompt in ((3, "hello"), (4, "Use $notes now.")):
                    send("turn/start", number, threadId=thread, input=[{"type": "text", "text": prompt}])
                    first("method", "turn/completed")
                    file.write_text(approved)
            finally:
                server.terminate()
    assert marker("notes") in model.requests[-1] and marker("other") not in "".join(model.requests)
