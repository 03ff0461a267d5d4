"""The answer to an event that concerns a unit: it gathers the facts, and `trust` decides."""

import time
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property

from skillvouch.agents.base import Agent
from skillvouch.agents.events import Answer, Event, Request
from skillvouch.agents.locations import Loadable, Workspace
from skillvouch.agents.plugin_sessions import SessionPlugins
from skillvouch.base import audit, limits
from skillvouch.base.errors import SkillvouchError, StorageError
from skillvouch.base.lazy import LazyModule
from skillvouch.gate.session import DamagedSession, Session, first_time, kept_snapshot
from skillvouch.pipeline.installed.autoload import has_unsafe_listing, is_run_by_hooks, runs_by_itself
from skillvouch.pipeline.installed.declared import declared_by
from skillvouch.pipeline.installed.names import NameIndex, is_bundled, role_of
from skillvouch.pipeline.installed.timed import OutOfTime, TimedJudge
from skillvouch.pipeline.installed.verdicts import InstalledUnits, JudgedUnit
from skillvouch.pipeline.project import Project, without_settings
from skillvouch.trust.session import UNKNOWN, UnscannedVersion, held_against
from skillvouch.trust.verdict import decide

TYPE_CHECKING = False
if TYPE_CHECKING:
    from skillvouch.gate import messages
else:
    messages = LazyModule("skillvouch.gate.messages")


class _Denied(Exception):
    def __init__(self, reason: str, cause: str, *units: JudgedUnit) -> None:
        self.reason, self.cause, self.units = reason, cause, units


class Gate:
    def __init__(
        self, agent: Agent, event: Event, workspace: Workspace, instructions: Sequence[Loadable] = ()
    ) -> None:
        self._instructions = list(instructions)
        self._notices: tuple[str, ...] = ()
        self._agent, self._event, self._workspace = agent, event, workspace
        self._units = InstalledUnits(agent, workspace.start, time.monotonic() + limits.HOOK_SCAN_SECONDS)
        self._plugins = SessionPlugins(agent.process_variable, event)
        workspace.loaded_plugins = self._plugins.roots
        self._loading: dict[str, JudgedUnit] = {}

    @cached_property
    def _session(self) -> Session:
        return Session(self._agent, self._event, self._workspace.start)

    @cached_property
    def _names(self) -> NameIndex:
        self._workspace.opened = self._session.opened
        return NameIndex(self._agent, self._agent.entries(self._workspace))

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
            reason = messages.too_slow(slow.unit, slow.project, self._units.location, self._workspace)
            return self._deny(_Denied(reason, "unscanned"))
        except DamagedSession:
            return self._deny(_Denied(messages.DAMAGED_SESSION, "error"))
        except SkillvouchError as error:
            project = without_settings(self._workspace.start, self._units.location.owner)
            return self._deny(_Denied(messages.unreadable(error, project, self._workspace), "error"))
        if answer.outcome == "deny":
            return answer
        notice = "\n".join(
            filter(None, [answer.notice, *self._notices, *map(self._let_load, self._loading.values())])
        )
        if question:
            self._log("needs-approval", cause="protected", action=question)
            return Answer(
                "ask", f"{messages.question(question, can_ask=True)} {answer.reason}".strip(), notice
            )
        return Answer(answer.outcome, answer.reason, notice)

    def _check_units(self, requests: list[Request], reads: list[Loadable], opened: list[str]) -> None:
        try:
            self._check_autoload(opened)
            self._check_instructions()
            self._check_names(requests)
            self._admit([judged for entry in reads for judged in self._units(entry)])
        finally:
            # Whatever the answer, what was seen must not be forgotten.
            saved = "_session" not in vars(self) or self._save_session()
        if not saved:
            raise _Denied(messages.unrecorded(), "error")

    def _check_instructions(self) -> None:
        session = self._session if self._event.stage in ("start", "prompt") else None
        if not (session or self._instructions):
            return
        from skillvouch.gate.instruction_check import check_instructions

        found = check_instructions(
            self._agent, self._event, self._workspace, self._instructions, self._units, session
        )
        if found.reason:
            raise _Denied(found.reason, "instructions", *found.refused)
        self._notices = found.notices

    def _save_session(self) -> bool:
        if self._session.save():
            return True
        with suppress(OutOfTime, SkillvouchError):
            if self._session.on_disk is None:
                self._record_installed([])
        return self._session.mark_lost_write()

    def _check_autoload(self, opened: list[str]) -> None:
        """Refuse if a description or a plugin hook, which act with no activation, is unsafe."""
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
                self._session.mark_lost_write(UNKNOWN)
            raise
        if stage == "start":
            return
        self._stop_for(seen)
        if stage == "change" and self._event.fields.get("source") == "skills":
            self._session.mark_reloaded()
        for folder in new:
            self._session.open_folder(folder)

    def _stop_for(self, seen: list[tuple[JudgedUnit, bool]]) -> None:
        stopping = []
        for judged, listing in seen:
            for whole in self._scanned_if_hooks_run(judged):
                hooks = runs_by_itself(whole)
                stopping += [(whole, hooks)] if hooks or listing else []
        if stopping:
            units = [judged for judged, _ in stopping]
            raise _Denied(messages.stop(stopping, self._workspace), "standing", *units)
        if self._event.stage == "prompt":
            for refused in self._session.refused.values():
                if refused.listed:
                    raise _Denied(messages.earlier_version(refused), "cached")
            if self._session.lost_a_listing():
                raise _Denied(messages.unrecorded(), "cached")

    def _record_installed(self, new: list[str], *, only_new: bool = False) -> list[tuple[JudgedUnit, bool]]:
        """Note the state of everything that the agent has read, each with whether its listing is unsafe.

        No body is scanned, so that a large skill cannot hold up a prompt.
        """
        self._workspace.opened = [*self._session.opened, *new]
        self._names = names = NameIndex(self._agent, self._agent.entries(self._workspace))
        self._plugins.note(names.entries)
        names_by_path, seen, on_disk = names.names_by_path(), [], []
        entries = {(entry.kind, entry.path): entry for entry in names.entries}.values()
        for judged in self._units.listed([e for e in entries if not only_new or e.location.owner in new]):
            entry, listing = judged.entry, has_unsafe_listing(judged, self._units.deadline)
            is_reread = self._agent.rereads_skills and not entry.location.plugin
            kept = listing and self._event.stage == "start" and not is_reread
            answers_to = names_by_path.get(entry.path, [])
            self._session.observe(judged, role_of(entry), answers_to, listed=kept)
            on_disk.append((judged, answers_to))
            seen.append((judged, listing))
        if not only_new:
            self._session.on_disk = on_disk
        return seen

    def _scanned_if_hooks_run(self, judged: JudgedUnit) -> list[JudgedUnit]:
        """A plugin's hooks run without an activation, so here a stop depends on the whole scan."""
        if not judged.unscanned or judged.verdict.refused or not is_run_by_hooks(judged):
            return [judged]
        return self._units.despite_errors(judged.entry)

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
                for judged in self._units(entry, must_exist=True):
                    self._session.observe(judged, request.role, [name])
                    found += [judged, *self._plugin_run_by(judged)]
            self._admit(found)
            if found or request.certain:
                self._check_cached(request.role, name, found)
            else:
                self._check_earlier_versions(request.role, name, [])
            pending += [inner for judged in found for inner in self._preloaded_by(judged)]

    def _check_cached(self, role: str, name: str, found: list[JudgedUnit]) -> None:
        """Refuse if the agent may have cached an untrusted version of this name earlier in the session."""
        complete = self._session.is_complete()
        if not complete and self._session.on_disk is None:
            self._record_installed([])
            complete = self._session.is_complete()
        self._check_earlier_versions(role, name, found)
        if not complete:
            raise _Denied(messages.unrecorded(), "cached")

    def _check_earlier_versions(self, role: str, name: str, found: list[JudgedUnit]) -> None:
        session, projects = self._session, {judged.verdict.unit.location: judged.project for judged in found}
        for seen in held_against(session.held(), role, name, projects):
            if not (
                isinstance(seen, UnscannedVersion) and self._passes_scan(seen, projects.get(seen.location))
            ):
                raise _Denied(messages.earlier_version(seen), "cached")
            session.release(seen)

    def _passes_scan(self, earlier: UnscannedVersion, project: Project | None) -> bool:
        """Scan the text of an earlier version. Once its unit is gone, only the user's own settings count."""
        project = project or self._units.project(None)
        snapshot = kept_snapshot(earlier)
        if snapshot is None:
            return False
        with suppress(OutOfTime):
            results = TimedJudge(project, None, self._units.deadline).results(snapshot)
            return not decide(results, project.policy()).refused
        return False

    def _resolve(self, request: Request, *, indirect: bool) -> list[Loadable]:
        entries = self._names.resolve(request)
        if entries or not request.certain:
            return entries
        if is_bundled(self._agent, request, self._units.project(self._workspace.start).config):
            return []
        self._workspace.opened = self._agent.folders_below(self._workspace)
        if entries := NameIndex(self._agent, self._agent.entries(self._workspace)).resolve(request):
            return entries
        raise _Denied(messages.unknown(request, indirect=indirect), "unknown-name")

    def _plugin_run_by(self, judged: JudgedUnit) -> list[JudgedUnit]:
        """A skill's load-time shell can run its plugin's scripts, and no hook sees that."""
        location = judged.entry.location
        if not location.plugin or b"PLUGIN_ROOT" not in (judged.text or b""):
            return []
        return self._units(Loadable("plugin", location.plugin, location.prefix, location))

    def _preloaded_by(self, judged: JudgedUnit) -> list[Request]:
        if not self._agent.preloads or judged.entry.kind == "plugin":
            return []
        declared = declared_by(judged.text or b"")
        if judged.entry.kind == "subagent":
            return [Request("skill", name) for name in declared.skills]
        if declared.fork_agent is None:
            return []
        return [Request("subagent", declared.fork_agent or self._agent.default_subagent)]

    def _admit(self, found: list[JudgedUnit]) -> None:
        if refused := [judged for judged in found if judged.verdict.refused]:
            reason = messages.refusal(refused, self._workspace, to_model=self._event.stage == "tool")
            raise _Denied(reason, "verdict", *refused)
        self._loading |= {judged.verdict.unit.location: judged for judged in found}

    def _guard(self) -> Answer:
        config = self._units.project(self._workspace.start).config
        if not config.hook_guard:
            return Answer()
        from skillvouch.gate.guarding import guard_call

        try:
            return guard_call(self._agent, self._event, config, self._session.guard_path)
        except (OSError, StorageError) as error:
            raise _Denied(messages.unguarded(error), "error") from None

    def _let_load(self, judged: JudgedUnit) -> str:
        """Log the load, and give any warning that the user has not seen."""
        verdict = judged.verdict
        self._log("warned" if verdict.findings else "allowed", judged)
        new = [found for found in verdict.findings if first_time(verdict.unit.location, found.fingerprint)]
        return messages.warning(judged, new, self._workspace) if new else ""

    def _deny(self, denial: _Denied) -> Answer:
        for judged in denial.units or (None,):
            self._log("refused", judged, cause=denial.cause)
        return Answer("deny", denial.reason)

    def _log(self, decision: str, judged: JudgedUnit | None = None, **details: object) -> None:
        if judged:
            verdict = judged.verdict
            rules = sorted({found.rule for found in verdict.findings})
            details |= {
                "unit": verdict.path,
                "root": judged.project.root,
                "reasons": verdict.reasons,
                "rules": rules,
            }
            details |= {"draft": True} if judged.is_draft else {}
        audit.record("hook", decision, agent=self._agent.name, event=self._event.name, **details)
