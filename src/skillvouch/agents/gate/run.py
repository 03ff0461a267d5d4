"""One event in, one answer out. Whatever goes wrong on the way is a refusal."""

from __future__ import annotations

import faulthandler
import json
import os
import sys

from skillvouch import agents, userdirs
from skillvouch.agents.gate import files, protected
from skillvouch.agents.gate.events import Answer, Event, MalformedEvent, Request
from skillvouch.agents.gate.shelves import Surroundings, ancestors
from skillvouch.files import read_regular
from skillvouch.limits import SETTINGS_BYTES

TYPE_CHECKING = False
if TYPE_CHECKING:
    from skillvouch.agents.base import Agent

WATCHDOG_SECONDS = 20
AGENT_TIMEOUT_SECONDS = 30
"""Longer than the watchdog, because most agents let a call through when their own timeout ends a hook."""
REFUSED = 2


def run(agent_name: str) -> int:
    """Answer the event on stdin, and return the exit code."""
    with open(os.devnull, "w") as nowhere:
        # This timer needs no signal and no GIL. It exits 1, which the installed command turns into 2.
        faulthandler.dump_traceback_later(WATCHDOG_SECONDS, exit=True, file=nowhere)
        try:
            agent = agents.load(agent_name)
            event = Event(sys.stdin.buffer.read(), agent.stages)
            if reply := agent.reply(event, answer(agent, event)):
                print(json.dumps(reply), flush=True)
        except MalformedEvent as fault:
            return _fail(f"the agent's event is malformed: {fault}")
        except BaseException as error:
            if os.environ.get("SKILLVOUCH_TRACEBACK"):
                sys.excepthook(type(error), error, error.__traceback__)
            # An error's text may quote a skill.
            return _fail(f"the gate crashed with {type(error).__name__}")
        finally:
            faulthandler.cancel_dump_traceback_later()
    return 0


def _fail(cause: str) -> int:
    print(f"skillvouch refused this because {cause}.", file=sys.stderr, flush=True)
    return REFUSED


def answer(agent: Agent, event: Event) -> Answer:
    around = Surroundings([event.cwd, *agent.start_folders()])
    touch = files.touched(agent, event)
    requests = agent.requests(event)
    # `activate` would print a skill under the project's own waivers, trusted or not.
    requests += [Request("skill", name, certain=False) for name in protected.activated_names(touch)]
    entries = files.entries_read(touch, around)
    opened = agent.folders_opened(touch, around)
    question = protected.question(touch, around) if event.stage == "tool" else ""
    guarded = event.stage == "tool" and _may_be_guarded(around)
    if event.stage == "tool" and not (requests or entries or opened or question or guarded):
        return Answer()
    from skillvouch.agents.gate.decide import Gate

    return Gate(agent, event, around).answer(requests, entries, opened, question, guarded)


def _may_be_guarded(around: Surroundings) -> bool:
    """Whether a config might turn the guard on. Parsing them to be sure would slow every call."""
    for folder in (userdirs.config_dir(), *ancestors(around.start)):
        try:
            settings = read_regular(os.path.join(folder, "skillvouch.toml"), SETTINGS_BYTES)[0]
        except OSError:
            continue
        settings = settings.replace(b"\0", b"").lower()
        if b"hook" in settings and b"guard" in settings:
            return True
    return False
