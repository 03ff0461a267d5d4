"""The guard at run time. One guard follows one task, which is one model context.

In enforce mode it keeps these invariants:
- No call gives the task its third leg, and none sends data out of a task that has all three,
  unless the approval callback returned True for that very call.
- An unknown tool holds all three legs.
- A refused call adds no leg, and nothing takes a leg away.
- Neither a failing callback nor a failing log turns a refusal into a pass.
"""

import threading
from collections.abc import Callable, Iterable, Mapping
from fnmatch import fnmatchcase
from typing import Any, Literal, NamedTuple

from skillvouch.base import audit
from skillvouch.base.errors import ConfigError, SkillvouchError
from skillvouch.base.results import LEGS, Leg
from skillvouch.config import Config, EgressRow, Mode
from skillvouch.trifecta.baseline import Baseline, Step
from skillvouch.trifecta.chain import ChainResult, check_chain, suppliers_among
from skillvouch.trifecta.egress import AllowList, host_of, is_data_url
from skillvouch.trifecta.legs import EXTERNAL, WORDS, listed, union
from skillvouch.trifecta.registry import Tool, load_registry
from skillvouch.trust.refusal import Refused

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


class Guard:
    """Decides each tool call of one task. Safe to share between threads; docs/guard.md has examples."""

    def __init__(
        self,
        *,
        approve: Callable[[Decision], bool] | None = None,
        scope: Iterable[str] | None = None,
        egress: Iterable[EgressRow | str] = (),
        baseline: Iterable[Iterable[Step]] | None = None,
        tools: Mapping[str, Iterable[Leg]] = {},
        mode: Mode = "enforce",
        state: Mapping[str, Any] | None = None,
        source: str = "guard",
    ) -> None:
        if mode not in ("enforce", "warn", "off"):
            raise ConfigError(f"{mode!r} is not a guard mode.", "Use enforce, warn or off.")
        self._mode = mode
        self._approve = approve
        self._scope = None if scope is None else _several(scope)
        self._egress = AllowList([egress] if isinstance(egress, str | EgressRow) else egress)
        self._baseline = None if baseline is None else Baseline(baseline)
        self._registry = load_registry(tools)
        self._source = source
        self._lock = threading.RLock()
        self._history: list[tuple[str, str | None]] = []
        self._used: dict[str, tuple[Leg, ...]] = {}
        self._previous: str | None = None
        self._departure: str | None = None
        if state is not None:
            self._restore(state)

    @classmethod
    def from_config(cls, config: Config, **options: Any) -> "Guard":
        """A guard with the settings' tools, mode and egress list. `options` are the constructor's."""
        return cls(**{"tools": config.tools, "mode": config.guard_mode, "egress": config.egress, **options})

    @property
    def legs(self) -> tuple[Leg, ...]:
        """The legs that the task has used so far."""
        with self._lock:
            return union(*self._used.values())

    @property
    def history(self) -> list[tuple[str, str | None]]:
        """The tool and host of each call this guard let through: one run for a `baseline`."""
        with self._lock:
            return list(self._history)

    @property
    def state(self) -> dict[str, Any]:
        """The task so far as JSON data. `Guard(state=...)` carries on from it, in any process."""
        with self._lock:
            used = {name: list(legs) for name, legs in self._used.items()}
            return {"used": used, "previous": self._previous, "departure": self._departure}

    def check_chain(self, tools: Iterable[str], *, hold_out_unknown: bool = False) -> ChainResult:
        """Judge a whole tool list before the agent starts, and log the result."""
        result = check_chain(_several(tools), self._registry, self._mode, hold_out_unknown=hold_out_unknown)
        audit.record("chain", **result._asdict())
        return result

    def preview(self, tool: str, destination: str | None = None, method: str | None = None) -> Decision:
        """What a call would meet. Asks nobody, changes nothing and logs nothing."""
        with self._lock:
            return self._judge(tool, destination, method)

    def check(self, tool: str, destination: str | None = None, method: str | None = None) -> Decision:
        """Decide a call that is about to run, and count its legs if it may."""
        # The lock is held while the callback waits, so what was approved is still what happens.
        with self._lock:
            decision = self._judge(tool, destination, method)
            if decision.outcome == "needs-approval":
                decision = self._ask(decision)
            self.commit(decision)
            return decision

    def require(self, tool: str, destination: str | None = None, method: str | None = None) -> Decision:
        """`check`, raising `Refused` unless the call may run."""
        decision = self.check(tool, destination, method)
        if not decision:
            raise Refused(f"{decision.tool} was refused: {decision.reason}.", _REMEDIES[decision.cause])
        return decision

    def commit(self, decision: Decision) -> None:
        """Count and log a previewed call, for a host that asks for approval by itself.

        A call that still needs approval is counted, since the host may go on to run it.
        """
        host = host_of(decision.destination) if decision.destination else None
        with self._lock:
            if self._baseline and not self._departure:
                self._departure = self._baseline.departure(self._previous, decision.tool, host)
            if decision.outcome != "allowed":
                self._log(decision, host)
            if decision.outcome != "refused":
                self._used[decision.tool] = union(self._used.get(decision.tool, ()), decision.legs)
                self._previous = decision.tool
                self._history.append((decision.tool, host))

    def _judge(self, name: str, destination: str | None, method: str | None) -> Decision:
        tool = self._registry.lookup(name)
        # Whatever destination a shell or a delegate names, it can reach others.
        bound = tool.kind not in ("shell", "delegate")
        is_listed = (
            destination is not None and self._egress.allows(destination, method) if self._egress else False
        )
        legs = tuple(leg for leg in tool.legs if not (leg == EXTERNAL and is_listed and bound))
        call = Decision("allowed", tool.name, destination, method, legs)
        if self._mode == "off":
            return call
        outcome: Outcome = "refused"
        objection = self._prohibition(name, call, is_listed)
        if objection is None:
            outcome, objection = "needs-approval", self._doubt(tool, call)
        if objection is None:
            return call
        cause, reason = objection
        return call._replace(
            outcome="warned" if self._mode == "warn" else outcome, cause=cause, reason=reason
        )

    def _prohibition(self, name: str, call: Decision, is_listed: bool) -> tuple[Cause, str] | None:
        """What no approval can override."""
        if self._scope is not None and not any(
            name == entry or fnmatchcase(call.tool, entry) for entry in self._scope
        ):
            return "scope", "it is outside this guard's scope"
        if call.destination is None:
            return None
        if is_data_url(call.destination):
            return "egress", "`data:` URLs are never allowed"
        if self._egress and not is_listed:
            host = host_of(call.destination) or "its destination"
            return "egress", f"this call to {host} is not on the egress allow-list"
        return None

    def _doubt(self, tool: Tool, call: Decision) -> tuple[Cause, str] | None:
        """What needs approval."""
        before = self.legs
        if union(before, call.legs) == LEGS and (before != LEGS or EXTERNAL in call.legs):
            if tool.kind == "unknown":
                return "trifecta", "it is not in the tool registry, so it holds all three legs"
            sources = "; ".join(
                f"{WORDS[leg]} from {listed(by)}" for leg, by in self._suppliers(call).items()
            )
            return "trifecta", f"with it the task holds the lethal trifecta ({sources})"
        if self._egress and call.destination is None and EXTERNAL in call.legs and tool.kind != "shell":
            return "egress", "it names no destination to compare with the egress allow-list"
        if self._baseline:
            host = host_of(call.destination) if call.destination else None
            if departure := self._departure or self._baseline.departure(self._previous, call.tool, host):
                return "deviation", f"the task has left its baseline ({departure})"
        return None

    def _ask(self, call: Decision) -> Decision:
        if self._approve is None:
            return call._replace(outcome="refused")
        try:
            answer = self._approve(call)
        except Exception as error:
            note = f"the approval callback raised {type(error).__name__}"
        else:
            # Only True: a coroutine that nobody awaited, or the string "no", is truthy too.
            if answer is True:
                return call._replace(outcome="approved")
            note = "it was not approved"
        return call._replace(outcome="refused", reason=f"{call.reason}, and {note}")

    def _suppliers(self, call: Decision) -> dict[Leg, tuple[str, ...]]:
        return suppliers_among([Tool(*used) for used in (*self._used.items(), (call.tool, call.legs))])

    def _log(self, call: Decision, host: str | None) -> None:
        chain = list(dict.fromkeys([*self._used, call.tool]))
        suppliers = self._suppliers(call)
        audit.record(
            self._source,
            call.outcome,
            tool=call.tool,
            host=host,
            cause=call.cause,
            reason=call.reason,
            chain=chain,
            evaluated=chain,
            held_out={},
            legs=list(suppliers),
            offending=suppliers if len(suppliers) == len(LEGS) else {},
            mode=self._mode,
        )

    def _restore(self, state: Mapping[str, Any]) -> None:
        try:
            used = {str(name): tuple(legs) for name, legs in state["used"].items()}
            self._previous, self._departure = state["previous"], state["departure"]
            valid = all(leg in LEGS for legs in used.values() for leg in legs)
        except (KeyError, TypeError, AttributeError):
            valid = False
        if not valid:
            raise SkillvouchError(
                "The guard's saved state is damaged.", "Start the task again with a new guard."
            )
        self._used = used


_REMEDIES: dict[Cause, str] = {
    "scope": "Leave this call to the role or phase whose scope has the tool.",
    "egress": "Pass the call's URL and method, and list the destination under `egress` if it is trusted.",
    "trifecta": "Approve the call, tag an unknown tool, or split the task into a reader and an actor.",
    "deviation": "Approve the call, or add this run to the baseline if it is normal.",
}


def _several(names: Iterable[str]) -> tuple[str, ...]:
    """A lone string is one name, not its letters."""
    return (names,) if isinstance(names, str) else tuple(names)
