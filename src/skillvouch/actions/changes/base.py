"""Judging a pull request by the settings of the commit it is based on, so that it cannot waive itself."""

import os
import posixpath
from collections.abc import Sequence
from functools import cached_property

from skillvouch.actions.changes.base_policy import (
    configs_left_behind,
    require_changed_submodules,
    with_shipped_runtime,
)
from skillvouch.actions.changes.compare import Change, Meaning, Reviewer, new_findings
from skillvouch.actions.judging import read_again
from skillvouch.base.digests import digest_of
from skillvouch.base.errors import ConfigError, SkillvouchError
from skillvouch.base.git import LINK_MODE, GitError, Repository
from skillvouch.base.paths import posix_name, prefixes
from skillvouch.base.results import Finding
from skillvouch.config import CONFIG_NAME, Settings
from skillvouch.config.file import parse_settings
from skillvouch.lock.entry import Entry, Origin
from skillvouch.lock.lockfile import LOCK_NAME, Lock, parse_lock
from skillvouch.lock.provenance import Provenance, provenance
from skillvouch.lock.remote import fetch_blob
from skillvouch.pipeline.judge import Judge
from skillvouch.pipeline.policy import with_base_origins
from skillvouch.pipeline.project import Project
from skillvouch.trust.settings import for_change
from skillvouch.trust.verdict import Verdict, decide
from skillvouch.units.model import Resource, Snapshot, Unit

_MOST_LINKS = 8


class Base:
    """`project` is the one given, with the settings that it had at `ref`."""

    def __init__(self, project: Project, ref: str) -> None:
        repository = None if project.user else Repository.containing(project.root)
        if repository is None:
            raise SkillvouchError(
                "--base needs a project in a git repository.", "Run it there, without --user."
            )
        commit = repository.commit(ref) if ref and not ref.startswith("-") else None
        if commit is None:
            remedy = "Fetch it first. In CI, check out with the full history (`fetch-depth: 0`)."
            raise SkillvouchError(f"--base {ref} names no commit in this repository.", remedy)
        self.ref, self._repository, self._commit, self._root = ref, repository, commit, project.root
        self._files = repository.tree(commit)
        left_behind = tuple(
            policy
            for path in configs_left_behind(repository, self._files, project.root)
            for policy in self._settings(path).get("policies", ())
        )
        settings = self._settings(self._path(CONFIG_NAME))
        config = for_change(project.user_config, settings, left_behind, project.config)
        self.project = project._replace(config=config)
        ignored = (
            f"Judged with the waivers and settings of {ref}. Changes to them count once they are merged."
        )
        self.warnings = [ignored] if self.project.config != project.config else []

    def held_to_policies(self, verdicts: list[Verdict], lock: Lock) -> list[Verdict]:
        """`verdicts`, with the violations that only a comparison with the base shows."""
        require_changed_submodules(self.project, verdicts, self._repository, self._files)
        verdicts = with_base_origins(verdicts, self.project, self.lock, lock)
        return with_shipped_runtime(verdicts, self.project.config, self._repository, self._files)

    def changes(self, judge: Judge, verdicts: Sequence[Verdict], *, every_unit: bool) -> list[Change]:
        """What each change to the lock since the base means."""
        old, new = self.lock, judge.lock or {}
        units = {verdict.path: verdict.unit for verdict in verdicts}
        reviewer, changes = Reviewer(judge, old), []
        for path in sorted({*old, *new} if every_unit else units):
            before, after = old.get(path), new.get(path)
            if _without_commits(before) == _without_commits(after):
                continue
            if after is None and before:
                gone = Snapshot(Unit(path, before.kind, self.project.location(path)), {}, {})
                changes.append(reviewer.between(before, gone))
            elif after and path in units:
                change = reviewer.between(before, judge.snapshot(units[path]))
                origins = _origin_meanings(provenance(path, old), provenance(path, new))
                changes.append(change._replace(meanings=(*change.meanings, *origins)))
        return changes

    def new_findings(self, judge: Judge, verdict: Verdict) -> list[Finding]:
        """Those of its findings that the unit did not have at the base, by today's rules."""
        now = read_again(judge, verdict)
        old = self._version(judge, now)
        was = decide(judge.results(old), self.project.policy()).findings if old.files else ()
        return list(new_findings(was, verdict.findings))

    @cached_property
    def lock(self) -> Lock:
        data = self.read(LOCK_NAME)
        return {} if data is None else parse_lock(data, f"{self.ref}:{LOCK_NAME}")

    def _version(self, judge: Judge, now: Snapshot) -> Snapshot:
        """The unit as the base locked it or, where the base had not, as it was committed there."""

        def committed(name: str, file: Resource) -> Resource | None:
            data = self.read(now.unit.path_of(name))
            return None if data is None else file._replace(data=data, digest=digest_of(data))

        locked = self.lock.get(now.unit.path)
        if locked is None:
            files = {name: was for name, file in now.files.items() if (was := committed(name, file))}
            old = Snapshot(now.unit, files, {}, left_out=now.left_out)
        elif locked.same_content(Entry.of(now)):
            old = now
        else:
            old = Reviewer(judge).recovered(now, locked)
        before, after = Entry.of(old), Entry.of(now)
        changed = {name for name, _ in {*after.resources.items()} - {*before.resources.items()}}
        changed.update(name for name, _ in {*after.links.items()} - {*before.links.items()})
        return old._replace(
            problems=tuple(problem for problem in now.problems if problem.file not in changed),
            references=tuple(
                each._replace(file=was) for each in now.references if (was := committed(each.name, each.file))
            ),
        )

    def read(self, name: str) -> bytes | None:
        """A file of the base commit. Links are followed as far as they stay in that commit."""
        return self._committed(self._path(name))

    def _path(self, name: str) -> str:
        return posix_name(self._repository.relative(os.path.join(self._root, name)))

    def _committed(self, path: str) -> bytes | None:
        for _ in range(_MOST_LINKS):
            path = posix_name(posixpath.normpath(path))
            first = next((part for part in prefixes(path) if part in self._files), None)
            if first is None:
                return None
            file = self._files[first]
            if file.mode != LINK_MODE:
                return self._blob(path, file.id) if first == path else None
            target = os.fsdecode(self._blob(first, file.id))
            path = posixpath.join(posixpath.dirname(first), target) + path[len(first) :]
        raise SkillvouchError(f"{self.ref}:{path} is a loop of links.", "Mend it on the base branch.")

    def _blob(self, path: str, object_id: str) -> bytes:
        for _, data in self._repository.blobs([object_id]):
            return data
        url = self._repository.promisor_url()
        if url is None:
            remedy = f"It is too large, or the repository is damaged: `{self._repository.command('fsck')}`."
            raise SkillvouchError(f"{self.ref}:{path} cannot be read.", remedy)
        try:
            return fetch_blob(url, object_id)
        except GitError as error:
            download = self._repository.command("cat-file", "-s", object_id)
            raise GitError(
                f"This partial clone lacks {self.ref}:{path}. {error.message}",
                f"Download it with `{download}`, then run the command again.",
            ) from None

    def _settings(self, path: str) -> Settings:
        """A config that is there but cannot be read may hold a policy, so it does not pass for none."""

        def needed(name: str) -> bytes:
            data = self._committed(posixpath.join(posixpath.dirname(path), name))
            if data is None:
                cause = "leads to a file" if name == CONFIG_NAME else f"names the file {name},"
                message = f"{self.ref}:{path} {cause} which that commit lacks."
                raise ConfigError(message, "Commit that file on the base branch.")
            return data

        if not (path in self._files or self._committed(path)):
            return {}
        return parse_settings(needed(CONFIG_NAME), f"{self.ref}:{path}", needed)


def _origin_meanings(before: Provenance | None, after: Provenance | None) -> list[Meaning]:
    """An origin in a lock is only a claim, so any change to where it points is said."""
    texts = []
    if before and not after:
        texts.append(f"dropped origin: was {before.origin.url}")
    elif after and not before:
        texts.append(f"new origin: {after.origin.url}")
    elif after and before and _place(before.origin) != _place(after.origin):
        texts.append(f"new origin: {_place(after.origin)}, was {_place(before.origin)}")
    if after and after.edited:
        texts.append(f"not the origin's bytes: {after}")
    return [Meaning("origin", text) for text in texts]


def _place(origin: Origin) -> str:
    folder = f" in {origin.path}" if origin.path not in ("", ".") else ""
    return origin.url + (f" ({origin.ref})" if origin.ref else "") + folder


def _without_commits(entry: Entry | None) -> object:
    return entry and (entry._replace(revision="", origin=None), entry.origin and _place(entry.origin))
