"""The answer to an event that concerns a unit. Whether a unit may load is `trust.decide`'s to say."""

import time
from contextlib import suppress
from functools import cached_property

from skillvouch.agents.base import Agent
from skillvouch.agents.events import Answer, Event, Request
from skillvouch.agents.locations import Loadable, Surroundings
from skillvouch.base import audit, limits
from skillvouch.base.errors import SkillvouchError, StorageError
from skillvouch.gate import messages
from skillvouch.gate.gaps import UNKNOWN
from skillvouch.gate.session import DamagedSession, Session, Sighting, Unscanned, first_time
from skillvouch.pipeline.installed.autoload import has_unsafe_listing, is_run_by_hooks, runs_by_itself
from skillvouch.pipeline.installed.declared import declared_by
from skillvouch.pipeline.installed.judging import Judged, Judging
from skillvouch.pipeline.installed.names import Names, is_bundled, role_of
from skillvouch.pipeline.installed.timed import OutOfTime, TimedJudge
from skillvouch.pipeline.project import Project
from skillvouch.trust.verdict import decide


class _Denied(Exception):
    def __init__(self, reason: str, cause: str, *units: Judged) -> None:
        self.reason, self.cause, self.units = reason, cause, units


class Gate:
    def __init__(self, agent: Agent, event: Event, around: Surroundings) -> None:
        self._agent, self._event, self._around = agent, event, around
        self._judging = Judging(agent, around.start, time.monotonic() + limits.HOOK_SCAN_SECONDS)
        self._loading: dict[str, Judged] = {}

    @cached_property
    def _session(self) -> Session:
        return Session(self._agent, self._event, self._around.start)

    @cached_property
    def _names(self) -> Names:
        self._around.opened = self._session.opened
        return Names(self._agent, self._agent.entries(self._around))

    def answer(
        self, requests: list[Request], reads: list[Loadable], opened: list[str], question: str, guarded: bool
    ) -> Answer:
        try:
            self._check_units(requests, reads, opened)
            if question and not self._agent.can_ask:
                raise _Denied(messages.question(question, can_ask=False), "protected")
            answer = self._guard() if guarded else Answer()
        except _Denied as denial:
            return self._deny(denial)
        except OutOfTime as slow:
            reason = messages.too_slow(slow.unit, slow.project, self._judging.source, self._around)
            return self._deny(_Denied(reason, "unscanned"))
        except DamagedSession:
            return self._deny(_Denied(messages.DAMAGED_SESSION, "error"))
        except SkillvouchError as error:
            project = self._judging.bare_project(self._judging.source.owner)
            return self._deny(_Denied(messages.no_answer(error, project, self._around), "error"))
        if answer.outcome == "deny":
            return answer
        notice = "\n".join(filter(None, [answer.notice, *map(self._let_load, self._loading.values())]))
        if question:
            self._log("needs-approval", cause="protected", action=question)
            return Answer(
                "ask", f"{messages.question(question, can_ask=True)} {answer.reason}".strip(), notice
            )
        return Answer(answer.outcome, answer.reason, notice)

    def _check_units(self, requests: list[Request], reads: list[Loadable], opened: list[str]) -> None:
        try:
            self._check_autoload(opened)
            self._check_names(requests)
            self._admit([judged for entry in reads for judged in self._judging(entry)])
        finally:
            # Whatever the answer, what was seen must not be forgotten.
            remembered = "_session" not in vars(self) or self._remember()
        if not remembered:
            raise _Denied(messages.unrecorded(), "error")

    def _remember(self) -> bool:
        if self._session.save():
            return True
        with suppress(OutOfTime, SkillvouchError):
            if self._session.on_disk is None:
                self._record_installed([])
        return self._session.mark_gap()

    def _check_autoload(self, opened: list[str]) -> None:
        """Stop what would load by itself."""
        stage = self._event.stage
        new = [folder for folder in opened if folder not in self._session.opened]
        if stage in ("tool", "typed") and not new:
            return
        self._session.mark_latest()
        try:
            seen = self._record_installed(new, only_new=stage == "tool")
        except OutOfTime:
            # A prompt is stopped, but here the agent has read the rest already.
            if stage in ("start", "change"):
                self._session.mark_gap(UNKNOWN)
            raise
        if stage == "start":
            return
        self._stop_for(seen)
        for folder in new:
            self._session.open_folder(folder)

    def _stop_for(self, seen: list[tuple[Judged, bool]]) -> None:
        stopping = []
        for judged, listing in seen:
            for whole in self._scanned_if_hooks_run(judged):
                hooks = runs_by_itself(whole)
                stopping += [(whole, hooks)] if hooks or listing else []
        if stopping:
            units = [judged for judged, _ in stopping]
            raise _Denied(messages.stop(stopping, self._around), "standing", *units)
        if self._event.stage == "prompt":
            for sighting in self._session.sightings.values():
                if sighting.listed:
                    raise _Denied(messages.stale(sighting), "cached")
            if self._session.lost_a_listing():
                raise _Denied(messages.unrecorded(), "cached")

    def _record_installed(self, new: list[str], *, only_new: bool = False) -> list[tuple[Judged, bool]]:
        """Note the state of everything that the agent has read, each with whether its listing is unsafe.

        No body is scanned, so that a large skill cannot hold up a prompt.
        """
        self._around.opened = [*self._session.opened, *new]
        self._names = names = Names(self._agent, self._agent.entries(self._around))
        won, seen, versions = names.won(), [], set()
        for entry in {(entry.kind, entry.path): entry for entry in names.entries}.values():
            if only_new and entry.source.owner not in new:
                continue
            for judged in self._judging.despite_errors(entry, listing_only=True):
                listing = has_unsafe_listing(judged, self._judging.deadline)
                is_reread = self._agent.rereads_skills and not entry.source.plugin
                kept = listing and self._event.stage == "start" and not is_reread
                answers_to = won.get(entry.path, [])
                version = self._session.observe(judged, role_of(entry), answers_to, listed=kept)
                versions.add((entry.path, judged.verdict.unit.location, version, *answers_to))
                seen.append((judged, listing))
        if not only_new:
            self._session.on_disk = versions
        return seen

    def _scanned_if_hooks_run(self, judged: Judged) -> list[Judged]:
        """A plugin's hooks run without an activation, so here a stop depends on the whole scan."""
        if not judged.unscanned or judged.verdict.refused or not is_run_by_hooks(judged):
            return [judged]
        return self._judging.despite_errors(judged.entry)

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
            if found or request.certain:
                self._check_cached(request.role, name, found)
            else:
                self._check_sightings(request.role, name, [])
            pending += [inner for judged in found for inner in self._agent_loads_with(judged)]

    def _check_cached(self, role: str, name: str, found: list[Judged]) -> None:
        """The agent may serve any version that was on disk in this session."""
        complete = self._session.is_complete()
        if not complete and self._session.on_disk is None:
            self._record_installed([])
            complete = self._session.is_complete()
        self._check_sightings(role, name, found)
        if not complete:
            raise _Denied(messages.unrecorded(), "cached")

    def _check_sightings(self, role: str, name: str, found: list[Judged]) -> None:
        projects = {judged.verdict.unit.location: judged.project for judged in found}
        held: list[Sighting | Unscanned] = [*self._session.sightings.values()]
        held += self._session.unscanned.values()
        for seen in held:
            if seen.location in projects or (seen.role == role and name in seen.names):
                if not (isinstance(seen, Unscanned) and self._passes_scan(seen, projects.get(seen.location))):
                    raise _Denied(messages.stale(seen), "cached")
                self._session.mark_scanned(seen)

    def _passes_scan(self, earlier: Unscanned, project: Project | None) -> bool:
        """Scan the text of an earlier version. Once its unit is gone, only the user's own settings count."""
        project = project or self._judging.project(None)
        snapshot = earlier.snapshot()
        if snapshot is None:
            return False
        with suppress(OutOfTime):
            results = TimedJudge(project, None, self._judging.deadline).results(snapshot)
            return not decide(results, project.policy()).refused
        return False

    def _resolve(self, request: Request, *, indirect: bool) -> list[Loadable]:
        entries = self._names.resolve(request)
        if entries or not request.certain:
            return entries
        if is_bundled(self._agent, request, self._judging.project(self._around.start).config.hook_bundled):
            return []
        self._around.opened = self._agent.folders_below(self._around)
        if entries := Names(self._agent, self._agent.entries(self._around)).resolve(request):
            return entries
        raise _Denied(messages.unknown(request, indirect=indirect), "unknown-name")

    def _plugin_run_by(self, judged: Judged) -> list[Judged]:
        """A skill's load-time shell can run its plugin's scripts, and no hook sees that."""
        source = judged.entry.source
        if not source.plugin or b"PLUGIN_ROOT" not in (judged.text or b""):
            return []
        return self._judging(Loadable("plugin", source.plugin, source.prefix, source))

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
            reason = messages.refusal(refused, self._around, to_model=self._event.stage == "tool")
            raise _Denied(reason, "verdict", *refused)
        self._loading |= {judged.verdict.unit.location: judged for judged in found}

    def _guard(self) -> Answer:
        config = self._judging.project(self._around.start).config
        if not config.hook_guard:
            return Answer()
        from skillvouch.gate.guarding import guard_call

        try:
            return guard_call(self._agent, self._event, config, self._session.guard_path)
        except (OSError, StorageError) as error:
            raise _Denied(messages.unguarded(error), "error") from None

    def _let_load(self, judged: Judged) -> str:
        """Log the load, and give any warning that the user has not seen."""
        verdict = judged.verdict
        self._log("warned" if verdict.findings else "allowed", judged)
        new = [found for found in verdict.findings if first_time(verdict.unit.location, found.fingerprint)]
        return messages.warning(judged, new, self._around) if new else ""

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
