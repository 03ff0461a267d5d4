"""Refusing a prompt, or a call into a folder, for the instruction files that would come with it."""

from skillvouch.agents.base import Agent
from skillvouch.agents.events import Event, text
from skillvouch.agents.locations import Loadable, Workspace
from skillvouch.base.lazy import LazyModule
from skillvouch.base.quick_typing import NamedTuple
from skillvouch.gate.session import Session, first_time
from skillvouch.pipeline.installed.instructions import judge_instructions
from skillvouch.pipeline.installed.verdicts import InstalledUnits, JudgedUnit

TYPE_CHECKING = False
if TYPE_CHECKING:
    from skillvouch.gate import messages
else:
    messages = LazyModule("skillvouch.gate.messages")

_ROLE = "instructions"
_READ_AT_START = "read at start"
"""Stands for a name in the session's record. The agent keeps such a version until it is restarted."""


class Outcome(NamedTuple):
    reason: str = ""
    """Why to refuse, or "" not to."""
    refused: tuple[JudgedUnit, ...] = ()
    notices: tuple[str, ...] = ()


def check_instructions(
    agent: Agent,
    event: Event,
    workspace: Workspace,
    entries: list[Loadable],
    units: InstalledUnits,
    session: Session | None,
) -> Outcome:
    """`session` is None for a tool call, which brings in a file as it is now."""
    refused, passed = list[JudgedUnit](), list[JudgedUnit]()
    prompt = text(event.fields, "prompt") if event.stage == "prompt" else None
    harmless = set()
    for judged, stops in judge_instructions(agent.name, entries, units, prompt):
        (refused if stops else passed).append(judged)
        if session and event.stage == "start" and stops:
            session.observe(judged, _ROLE, [_READ_AT_START])
        elif session and not (stops or judged.entry.location.plugin):
            session.observe(judged, _ROLE, [])
            harmless.add((judged.verdict.unit.location, judged.version))
    if event.stage == "start":
        return Outcome()
    if refused:
        return Outcome(messages.instructions(refused, workspace, to_model=not session), tuple(refused))
    for version, earlier in session.refused.items() if session else ():
        if earlier.role == _ROLE and _READ_AT_START in earlier.names and version not in harmless:
            return Outcome(messages.earlier_instructions(earlier))
    return Outcome(notices=tuple(filter(None, (_new_warnings(judged, workspace) for judged in passed))))


def _new_warnings(judged: JudgedUnit, workspace: Workspace) -> str:
    unit = judged.verdict.unit
    findings = judged.verdict.findings if judged.entry.kind == "instructions" else ()
    new = [
        found
        for found in findings
        if found.severity == "warn" and first_time(unit.location, found.fingerprint)
    ]
    return messages.warning(judged, new, workspace) if new else ""
