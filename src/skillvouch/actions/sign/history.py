"""Finding the version of a unit that was last signed, which a re-lock has taken out of the lock."""

import os
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain, islice
from typing import NamedTuple

from skillvouch.actions.changes.base import Base
from skillvouch.base.errors import LockError, SkillvouchError
from skillvouch.base.git import GitError, Repository
from skillvouch.config import PolicyTable
from skillvouch.lock.entry import Entry
from skillvouch.lock.lockfile import Lock, parse_lock
from skillvouch.lock.signatures import signed_by
from skillvouch.pipeline.project import Project
from skillvouch.trust.policy import approving_keys

_DEFAULT_BRANCHES = (
    *(f"refs/remotes/origin/{name}" for name in ("HEAD", "main", "master")),
    *(f"refs/heads/{name}" for name in ("main", "master")),
)
_COMMITS_LOOKED_AT = 500


class Signed(NamedTuple):
    entry: Entry
    by: str


def last_signed(project: Project, paths: Iterable[str], own_key: bytes, lock: Lock) -> dict[str, Signed]:
    """For each unit that has one, the newest entry that this approver or a known one signed."""
    names = approving_keys(_known_policies(project), time.time()) | {own_key: "you"}
    wanted = set(paths)
    found = {}
    for version in chain([lock], _committed_locks(project, wanted)):
        for path in wanted & version.keys():
            keys = signed_by(path, version[path]).values()
            if signers := sorted({names[key] for key in keys if key in names}):
                found[path] = Signed(version[path], " and ".join(signers))
                wanted.remove(path)
        if not wanted:
            break
    return found


def _known_policies(project: Project) -> list[PolicyTable]:
    """With the default branch's approvers: the change under review may have listed its author, and signed."""
    revoking = [policy._replace(approvers=None) for policy in project.config.policies]
    with suppress(SkillvouchError):
        repository = Repository.containing(project.root)
        if repository and (branch := next(filter(repository.commit, _DEFAULT_BRANCHES), None)):
            return [*Base(project, branch).project.config.policies, *revoking]
    return [*project.user_config.policies, *revoking]


def _committed_locks(project: Project, wanted: set[str]) -> Iterator[Lock]:
    """Newest first, those that may have a signature for a unit in `wanted`, which shrinks meanwhile."""
    path = os.path.realpath(project.lock_path)
    repository = Repository.containing(os.path.dirname(path))
    if repository is None:
        return
    # What cannot be read is shown as never signed, which hides nothing.
    with suppress(GitError):
        edits = islice(repository.edits("HEAD", paths=[repository.relative(path)]), _COMMITS_LOOKED_AT)
        ids = (blob for _, parents in edits for changed in parents[:1] for blob in changed.values() if blob)
        for _, data in repository.blobs(ids):
            if b"signatures" in data and any(unit.encode(errors="replace") in data for unit in wanted):
                with suppress(LockError):
                    yield parse_lock(data, path, absolute_keys=project.user)
