"""Whether a tool call may run, given what its task has done so far.

Invariants, in enforce mode:

- No call gives the task its third leg, and none sends data out of a task that has all three,
  unless the approval callback returned True for that very call.
- No approval overrides the scope or the egress allow-list.
- An unknown tool holds all three legs.
- A refused call adds no leg, and nothing takes a leg away.
"""

from fnmatch import fnmatchcase
from typing import Literal, NamedTuple

from skillvouch.base.results import LEGS, Leg
from skillvouch.config import Mode
from skillvouch.trifecta.baseline import Baseline
from skillvouch.trifecta.chain import suppliers_among
from skillvouch.trifecta.egress import AllowList, host_of, is_data_url
from skillvouch.trifecta.legs import EXTERNAL, WORDS, listed, union
from skillvouch.trifecta.registry import Tool

Outcome = Literal["allowed", "needs-approval", "approved", "warned", "refused"]
Cause = Literal["", "scope", "egress", "trifecta", "deviation"]


class Decision(NamedTuple):
    """The answer for one call, and what the approval callback is shown. True when the call may run."""

    outcome: Outcome
    tool: str
    destination: str | None
    method: str | None
    legs: tuple[Leg, ...]
    """What this call supplies."""
    cause: Cause = ""
    reason: str = ""
    """Names tools and a host, but no other argument."""

    @property
    def allowed(self) -> bool:
        return self.outcome in ("allowed", "approved", "warned")

    def __bool__(self) -> bool:
        return self.allowed


class CallPolicy(NamedTuple):
    mode: Mode
    scope: tuple[str, ...] | None
    egress: AllowList
    baseline: Baseline | None


class Task(NamedTuple):
    used: dict[str, tuple[Leg, ...]]
    """The legs that each tool has supplied."""
    previous: str | None = None
    departure: str | None = None
    """How the task first left its baseline."""

    @property
    def legs(self) -> tuple[Leg, ...]:
        return union(*self.used.values())

    def suppliers(self, call: Decision) -> dict[Leg, tuple[str, ...]]:
        return suppliers_among([Tool(*used) for used in (*self.used.items(), (call.tool, call.legs))])


def judge_call(
    policy: CallPolicy, task: Task, name: str, tool: Tool, url: str | None, method: str | None
) -> Decision:
    """`name` is what the caller calls `tool`."""
    is_listed = bool(policy.egress) and url is not None and policy.egress.allows(url, method)
    # Whatever destination a shell or a delegate names, it can reach others.
    stays_inside = is_listed and tool.kind not in ("shell", "delegate")
    legs = tuple(leg for leg in tool.legs if not (leg == EXTERNAL and stays_inside))
    call = Decision("allowed", tool.name, url, method, legs)
    if policy.mode == "off":
        return call
    forbidden = _why_refuse(policy, name, call, is_listed)
    if not (objection := forbidden or _why_to_ask(policy, task, tool, call)):
        return call
    outcome: Outcome = "warned" if policy.mode == "warn" else "refused" if forbidden else "needs-approval"
    return call._replace(outcome=outcome, cause=objection[0], reason=objection[1])


def answered(call: Decision, answer: object, note: str = "it was not approved") -> Decision:
    # Only True: a coroutine that nobody awaited, or the string "no", is truthy too.
    if answer is True:
        return call._replace(outcome="approved")
    return call._replace(outcome="refused", reason=f"{call.reason}, and {note}")


def task_after(policy: CallPolicy, task: Task, call: Decision) -> Task:
    departure = _departure(policy, task, call)
    if call.outcome == "refused":
        return task._replace(departure=departure)
    return Task(task.used | {call.tool: union(task.used.get(call.tool, ()), call.legs)}, call.tool, departure)


def _why_refuse(policy: CallPolicy, name: str, call: Decision, is_listed: bool) -> tuple[Cause, str] | None:
    if policy.scope is not None and not any(
        name == each or fnmatchcase(call.tool, each) for each in policy.scope
    ):
        return "scope", "it is outside this guard's scope"
    if call.destination is None:
        return None
    if is_data_url(call.destination):
        return "egress", "`data:` URLs are never allowed"
    if policy.egress and not is_listed:
        host = host_of(call.destination) or "its destination"
        return "egress", f"this call to {host} is not on the egress allow-list"
    return None


def _why_to_ask(policy: CallPolicy, task: Task, tool: Tool, call: Decision) -> tuple[Cause, str] | None:
    if union(task.legs, call.legs) == LEGS and (task.legs != LEGS or EXTERNAL in call.legs):
        if tool.kind == "unknown":
            return "trifecta", "it is not in the tool registry, so it holds all three legs"
        sources = "; ".join(f"{WORDS[leg]} from {listed(by)}" for leg, by in task.suppliers(call).items())
        return "trifecta", f"with it the task holds the lethal trifecta ({sources})"
    if policy.egress and call.destination is None and EXTERNAL in call.legs and tool.kind != "shell":
        return "egress", "it names no destination to compare with the egress allow-list"
    if policy.baseline and (departure := _departure(policy, task, call)):
        return "deviation", f"the task has left its baseline ({departure})"
    return None


def _departure(policy: CallPolicy, task: Task, call: Decision) -> str | None:
    if task.departure or not policy.baseline:
        return task.departure
    return policy.baseline.departure(
        task.previous, call.tool, host_of(call.destination) if call.destination else None
    )
