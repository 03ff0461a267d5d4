"""One Claude Code process that takes many prompts, and puts its permission questions to the test."""

import json
import os
import queue
import signal
import subprocess
import threading
import time
from contextlib import contextmanager, suppress
from typing import NamedTuple

from clients import PATIENCE_SECONDS
from scripted_model import ScriptedModel

_FLAGS = ("-p", "--input-format", "stream-json", "--permission-prompt-tool", "stdio", "--include-hook-events")
_QUIET_SECONDS = 2


class Turn(NamedTuple):
    sent: str
    """What the model received that was new in this turn."""
    refusals: list[str]
    questions: list[str]


@contextmanager
def live_session(agent):
    with ScriptedModel([]) as model:
        env = agent.env | agent.command("", model.url, False)[1]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        arguments = [agent.program, *_FLAGS, *agent.STREAM, "--permission-mode", "default"]
        reloaded = agent.home / "reloaded"
        reloaded.touch()
        note = {"type": "command", "command": f"touch '{reloaded}'"}
        arguments += ["--settings", json.dumps({"hooks": {"ConfigChange": [{"hooks": [note]}]}})]
        process = subprocess.Popen(arguments, cwd=agent.project, env=env, start_new_session=True, **pipes)
        try:
            yield LiveSession(process, model, reloaded)
        finally:
            # Its output is closed by the thread that reads it: from here, that would wait for the read.
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            with suppress(BrokenPipeError):
                process.stdin.close()
            process.wait(PATIENCE_SECONDS)


class LiveSession:
    def __init__(self, process, model, reloaded):
        self._process, self._model, self._lines = process, model, queue.Queue()
        self._prompts, self._reloaded = 0, reloaded
        threading.Thread(target=self._listen, daemon=True).start()

    def _listen(self):
        with self._process.stdout as lines:
            for line in lines:
                self._lines.put(line)
        self._lines.put("")

    def _receive(self, deadline):
        with suppress(queue.Empty):
            line = self._lines.get(timeout=max(0, deadline - time.monotonic()))
            assert line, f"Claude Code ended during prompt {self._prompts}."
            return json.loads(line)
        raise AssertionError(f"Claude Code did not finish prompt {self._prompts} in time.")

    def _send(self, message):
        print(json.dumps(message), file=self._process.stdin, flush=True)

    def turn(self, *script):
        """Send a prompt, have the model make these calls, and say yes to every question."""
        self._prompts += 1
        prompt, earlier = f"Task number {self._prompts}.", len(self._model.requests)
        self._model.script[:] = script
        self._send({"type": "user", "message": {"role": "user", "content": prompt}})
        refusals, questions, deadline = [], [], time.monotonic() + PATIENCE_SECONDS
        while (event := self._receive(deadline))["type"] != "result":
            if event["type"] == "control_request":
                questions.append(event["request"].get("decision_reason") or "")
                yes = {"behavior": "allow", "updatedInput": event["request"]["input"]}
                response = {"subtype": "success", "request_id": event["request_id"], "response": yes}
                self._send({"type": "control_response", "response": response})
            elif event.get("subtype") == "hook_response" and event.get("exit_code"):
                refusals.append(event["stderr"])
        last = "".join(self._model.requests[earlier:][-1:])
        return Turn(last.partition(prompt)[2], refusals, questions)

    @contextmanager
    def until_reloaded(self):
        """Claude Code reads skills again some seconds after a change: sooner than a person would be back."""
        started = time.time()
        yield
        while not started < self._reloaded.stat().st_mtime < time.time() - _QUIET_SECONDS:
            assert time.time() < started + PATIENCE_SECONDS, "Claude Code did not reload its skills."
            time.sleep(0.1)
