"""The library's guard: it follows one task, which is one model context. `trust.calls` judges each call."""

import threading
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from typing import Any

from skillvouch.base import audit
from skillvouch.base.errors import ConfigError, SkillvouchError
from skillvouch.base.results import LEGS, Leg
from skillvouch.config import Config, EgressRow, Mode
from skillvouch.trifecta.baseline import Baseline, Step
from skillvouch.trifecta.chain import ChainResult, check_chain
from skillvouch.trifecta.egress import AllowList, host_of
from skillvouch.trifecta.registry import load_registry
from skillvouch.trust.calls import CallPolicy, Cause, Decision, Task, answered, judge_call, task_after
from skillvouch.trust.refusal import Refused


class Guard:
    """Decides each tool call of one task. Safe to share between threads; docs/trifecta.md has examples."""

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
        self._approve = approve
        self._policy = CallPolicy(
            mode,
            None if scope is None else _several(scope),
            AllowList([egress] if isinstance(egress, str | EgressRow) else egress),
            None if baseline is None else Baseline(baseline),
        )
        self._registry = load_registry(tools)
        self._source = source
        self._lock = threading.RLock()
        self._history: list[tuple[str, str | None]] = []
        self._task = Task({}) if state is None else _restored(state)

    @classmethod
    def from_config(cls, config: Config, **options: Any) -> "Guard":
        """A guard with the settings' tools, mode and egress list. `options` are the constructor's."""
        return cls(**{"tools": config.tools, "mode": config.guard_mode, "egress": config.egress, **options})

    @property
    def legs(self) -> tuple[Leg, ...]:
        """The legs that the task has used so far."""
        return self._task.legs

    @property
    def history(self) -> list[tuple[str, str | None]]:
        """The tool and host of each call this guard let through: one run for a `baseline`."""
        with self._lock:
            return list(self._history)

    @property
    def state(self) -> dict[str, Any]:
        """The task so far as JSON data. `Guard(state=...)` carries on from it, in any process."""
        task = self._task
        return {**task._asdict(), "used": {name: list(legs) for name, legs in task.used.items()}}

    def check_chain(self, tools: Iterable[str], *, hold_out_unknown: bool = False) -> ChainResult:
        """Judge a whole tool list before the agent starts, and log the result."""
        result = check_chain(
            _several(tools), self._registry, self._policy.mode, hold_out_unknown=hold_out_unknown
        )
        audit.record("chain", **result._asdict())
        return result

    def preview(self, tool: str, destination: str | None = None, method: str | None = None) -> Decision:
        """What a call would meet. Asks nobody, changes nothing and logs nothing."""
        with self._lock:
            return judge_call(
                self._policy, self._task, tool, self._registry.lookup(tool), destination, method
            )

    def check(self, tool: str, destination: str | None = None, method: str | None = None) -> Decision:
        """Decide a call that is about to run, and count its legs if it may."""
        # The lock is held while the callback waits, so what was approved is still what happens.
        with self._lock:
            decision = self.preview(tool, destination, method)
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
            if decision.outcome != "allowed":
                self._log(decision, host)
            if decision.outcome != "refused":
                self._history.append((decision.tool, host))
            self._task = task_after(self._policy, self._task, decision)

    def _ask(self, call: Decision) -> Decision:
        if self._approve is None:
            return call._replace(outcome="refused")
        try:
            return answered(call, self._approve(call))
        except Exception as error:
            return answered(call, False, f"the approval callback raised {type(error).__name__}")

    def _log(self, call: Decision, host: str | None) -> None:
        chain = list(dict.fromkeys([*self._task.used, call.tool]))
        suppliers = self._task.suppliers(call)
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
            mode=self._policy.mode,
        )


def _restored(state: Mapping[str, Any]) -> Task:
    with suppress(KeyError, TypeError, AttributeError):
        used = {str(name): tuple(legs) for name, legs in state["used"].items()}
        if all(leg in LEGS for legs in used.values() for leg in legs):
            return Task(used, state["previous"], state["departure"])
    raise SkillvouchError("The guard's saved state is damaged.", "Start the task again with a new guard.")


_REMEDIES: dict[Cause, str] = {
    "scope": "Leave this call to the role or phase whose scope has the tool.",
    "egress": "Pass the call's URL and method, and list the destination under `egress` if it is trusted.",
    "trifecta": "Approve the call, tag an unknown tool, or split the task into a reader and an actor.",
    "deviation": "Approve the call, or add this run to the baseline if it is normal.",
}


def _several(names: Iterable[str]) -> tuple[str, ...]:
    """A lone string is one name, not its letters."""
    return (names,) if isinstance(names, str) else tuple(names)
