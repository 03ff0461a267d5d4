"""The answer to an event that concerns a unit. Whether a unit may load is `trust.decide`'s to say."""

from functools import cached_property

from skillvouch import audit
from skillvouch.agents.base import Agent
from skillvouch.agents.gate import wording
from skillvouch.agents.gate.declared import declared_by
from skillvouch.agents.gate.events import Answer, Event, Request
from skillvouch.agents.gate.judging import Judged, Judging
from skillvouch.agents.gate.names import Names, is_bundled, role_of
from skillvouch.agents.gate.session import DamagedSession, Session, first_time
from skillvouch.agents.gate.shelves import Entry, Surroundings
from skillvouch.agents.gate.standing import has_unsafe_listing, runs_by_itself
from skillvouch.errors import SkillvouchError


class _Denied(Exception):
    def __init__(self, reason: str, cause: str, *units: Judged) -> None:
        self.reason, self.cause, self.units = reason, cause, units


class Gate:
    def __init__(self, agent: Agent, event: Event, around: Surroundings) -> None:
        self._agent, self._event, self._around = agent, event, around
        self._judging = Judging(agent)
        self._loading: dict[str, Judged] = {}

    @cached_property
    def _session(self) -> Session:
        return Session(self._agent, self._event, self._around.start)

    @cached_property
    def _names(self) -> Names:
        self._around.opened = self._session.opened
        return Names(self._agent, self._agent.entries(self._around))

    def answer(
        self, requests: list[Request], reads: list[Entry], opened: list[str], question: str, guarded: bool
    ) -> Answer:
        try:
            self._check_standing(opened)
            self._check_names(requests)
            self._admit([judged for entry in reads for judged in self._judging(entry)])
            if question and not self._agent.can_ask:
                raise _Denied(wording.question(question, can_ask=False), "protected")
            answer = self._guard() if guarded else Answer()
        except _Denied as denial:
            return self._deny(denial)
        except DamagedSession:
            return self._deny(_Denied(wording.DAMAGED_SESSION, "error"))
        except SkillvouchError as error:
            return self._deny(_Denied(wording.no_answer(error), "error"))
        if answer.outcome == "deny":
            return answer
        notice = "\n".join(filter(None, [answer.notice, *map(self._let_load, self._loading.values())]))
        if question:
            self._log("needs-approval", cause="protected", action=question)
            return Answer(
                "ask", f"{wording.question(question, can_ask=True)} {answer.reason}".strip(), notice
            )
        return Answer(answer.outcome, answer.reason, notice)

    def _check_standing(self, opened: list[str]) -> None:
        """Note the state of everything that the agent has read, and stop what would load by itself."""
        stage = self._event.stage
        new = [folder for folder in opened if folder not in self._session.opened]
        if stage in ("tool", "typed") and not new:
            return
        self._session.mark_latest()
        self._around.opened = [*self._session.opened, *new]
        self._names = names = Names(self._agent, self._agent.entries(self._around))
        won, stopping = names.won(), []
        for entry in {(entry.kind, entry.path): entry for entry in names.entries}.values():
            if stage == "tool" and entry.shelf.owner not in new:
                continue
            for judged in self._judging.despite_errors(entry):
                hooks, listing = runs_by_itself(judged), has_unsafe_listing(judged)
                is_reread = self._agent.rereads_skills and not entry.shelf.plugin
                kept = listing and stage == "start" and not is_reread
                self._session.observe(judged, role_of(entry), won.get(entry.path, []), listed=kept)
                stopping += [(judged, hooks)] if hooks or listing else []
        if stage == "start":
            return
        if stopping:
            units = [judged for judged, _ in stopping]
            raise _Denied(wording.stop(stopping, self._event.cwd), "standing", *units)
        for sighting in self._session.sightings.values():
            if sighting.listed and stage == "prompt":
                raise _Denied(wording.stale(sighting), "cached")
        for folder in new:
            self._session.open_folder(folder)

    def _check_names(self, requests: list[Request]) -> None:
        """Follow each name to all that it loads: a forked skill's subagent, and that one's skills."""
        pending, followed = list(requests), set()
        for request in pending:
            name = self._agent.fold(request.role, request.name)
            if (request.role, name) in followed:
                continue
            followed.add((request.role, name))
            found = []
            for entry in self._resolve(request, indirect=request not in requests):
                for judged in self._judging(entry, must_exist=True):
                    self._session.observe(judged, request.role, [name])
                    found += [judged, *self._plugin_run_by(judged)]
            self._admit(found)
            locations = {judged.verdict.unit.location for judged in found}
            for seen in self._session.sightings.values():
                if seen.location in locations or (seen.role == request.role and name in seen.names):
                    raise _Denied(wording.stale(seen), "cached")
            pending += [inner for judged in found for inner in self._agent_loads_with(judged)]

    def _resolve(self, request: Request, *, indirect: bool) -> list[Entry]:
        entries = self._names.resolve(request)
        if entries or not request.certain:
            return entries
        if is_bundled(self._agent, request, self._judging.project(self._around.start).config.hook_bundled):
            return []
        self._around.opened = self._agent.folders_below(self._around)
        if entries := Names(self._agent, self._agent.entries(self._around)).resolve(request):
            return entries
        raise _Denied(wording.unknown(request, indirect=indirect), "unknown-name")

    def _plugin_run_by(self, judged: Judged) -> list[Judged]:
        """A skill's load-time shell can run its plugin's scripts, and no hook sees that."""
        shelf = judged.entry.shelf
        if not shelf.plugin or b"PLUGIN_ROOT" not in (judged.text or b""):
            return []
        return self._judging(Entry("plugin", shelf.plugin, shelf.prefix, shelf))

    def _agent_loads_with(self, judged: Judged) -> list[Request]:
        if not self._agent.preloads or judged.entry.kind == "plugin":
            return []
        declared = declared_by(judged.text or b"")
        if judged.entry.kind == "subagent":
            return [Request("skill", name) for name in declared.skills]
        if declared.fork_agent is None:
            return []
        return [Request("subagent", declared.fork_agent or self._agent.default_subagent)]

    def _admit(self, found: list[Judged]) -> None:
        if refused := [judged for judged in found if judged.verdict.refused]:
            reason = wording.refusal(refused, self._event.cwd, to_model=self._event.stage == "tool")
            raise _Denied(reason, "verdict", *refused)
        self._loading |= {judged.verdict.unit.location: judged for judged in found}

    def _guard(self) -> Answer:
        config = self._judging.project(self._around.start).config
        if not config.hook_guard:
            return Answer()
        from skillvouch.agents.gate.guarding import guard_call

        return guard_call(self._agent, self._event, config, self._session.guard_path)

    def _let_load(self, judged: Judged) -> str:
        """Log the load, and give any warning that the user has not seen."""
        verdict = judged.verdict
        self._log("warned" if verdict.findings else "allowed", judged)
        new = [found for found in verdict.findings if first_time(verdict.unit.location, found.fingerprint)]
        return wording.warning(judged, new, self._event.cwd) if new else ""

    def _deny(self, denial: _Denied) -> Answer:
        for judged in denial.units or (None,):
            self._log("refused", judged, cause=denial.cause)
        return Answer("deny", denial.reason)

    def _log(self, decision: str, judged: Judged | None = None, **details: object) -> None:
        if judged:
            verdict = judged.verdict
            rules = sorted({found.rule for found in verdict.findings})
            details |= {
                "unit": verdict.path,
                "root": judged.project.root,
                "reasons": verdict.reasons,
                "rules": rules,
            }
        audit.record("hook", decision, agent=self._agent.name, event=self._event.name, **details)
