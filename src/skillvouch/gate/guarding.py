"""The optional per-call guard, with a session as its task."""

import json
import os

from skillvouch.actions.guard import Guard
from skillvouch.agents.base import Agent
from skillvouch.agents.events import Answer, Event
from skillvouch.base import limits
from skillvouch.base.files import exclusive, read_regular, write_atomic
from skillvouch.config import Config
from skillvouch.gate.session import DamagedSession


def guard_call(agent: Agent, event: Event, config: Config, state_path: str) -> Answer:
    if event.tool.endswith(agent.delegates) and not event.tool.startswith("mcp"):
        return Answer()
    url = event.arguments.get("url")
    destination = url if isinstance(url, str) else None
    call = (event.tool, destination, "GET" if destination and not event.tool.startswith("mcp") else None)
    # One lock for all sessions, so that no lock file is left behind for each.
    with exclusive(os.path.dirname(state_path)):
        guard = Guard.from_config(config, state=_load(state_path), source="hook")
        if agent.can_ask:
            guard.commit(decision := guard.preview(*call))
        else:
            decision = guard.check(*call)
        write_atomic(state_path, json.dumps(guard.state).encode(), mode=0o600, durable=False)
    if decision.outcome == "needs-approval":
        return Answer("ask", f"skillvouch asks before this call, because {decision.reason}.")
    if decision.outcome == "refused":
        remedy = "Make the call in a new session, or change `[guard]` or `[tools]` in skillvouch.toml."
        return Answer("deny", f"skillvouch refused this call, because {decision.reason}. {remedy}")
    warned = decision.outcome == "warned"
    return Answer(notice=f"skillvouch let this call pass, although {decision.reason}." if warned else "")


def _load(path: str) -> dict[str, object] | None:
    try:
        return dict(json.loads(read_regular(path, limits.SETTINGS_BYTES)[0]))
    except FileNotFoundError:
        return None
    except (ValueError, TypeError):
        raise DamagedSession from None
