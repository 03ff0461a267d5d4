"""The bytes that known locks need. Whatever cannot be read is an error, never an empty lock."""

import hashlib
import os
import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from skillvouch.base.errors import SkillvouchError
from skillvouch.base.git import GitError, Repository
from skillvouch.base.paths import posix_name
from skillvouch.base.userdirs import data_dir
from skillvouch.lock import store
from skillvouch.lock.known_locks import KnownLock, digests_in, known_locks
from skillvouch.lock.lockfile import LOCK_NAME, read_lock

_DIGEST = re.compile(rb"sha256:[0-9a-f]{64}")


class Needs(NamedTuple):
    by_lock: dict[str, set[str]]
    """For a project's lock, with what its other branches, its worktrees and its history need."""
    missing: list[KnownLock]
    """Locks that are nowhere to be found: deleted, moved, or on a disk that is not mounted."""


def find_needs(roots: Iterable[str]) -> Needs:
    """`roots` are projects to count beside the recorded ones."""
    needs = Needs({path: _on_disk(path, absolute_keys=True) for path in _users_locks()}, [])
    recorded = {known.path: known for known in known_locks()}
    for path in sorted({*recorded, *(os.path.join(root, LOCK_NAME) for root in roots)}):
        digests = _on_disk(path) | _in_git(path)
        if os.path.lexists(path):
            needs.by_lock[path] = digests
        elif digests:
            # It is on another branch, or has moved within its repository.
            needs.by_lock[path] = digests.union(recorded[path].digests if path in recorded else ())
        elif path in recorded:
            needs.missing.append(recorded[path])
    return needs


def _users_locks() -> Iterator[str]:
    for folder in filter(os.path.lexists, (data_dir(), os.path.join(data_dir(), "local"))):
        yield from (
            os.path.join(folder, name) for name in sorted(os.listdir(folder)) if name.endswith(".lock")
        )


def _on_disk(path: str, *, absolute_keys: bool = False) -> set[str]:
    try:
        os.lstat(path)
    except (FileNotFoundError, NotADirectoryError):
        return set()
    return digests_in(read_lock(path, absolute_keys=absolute_keys) or {})


def _in_git(path: str) -> set[str]:
    # A lock may be a link, and then git holds its text under the target's name.
    files = {path, os.path.realpath(path)}
    try:
        return {digest for file in files for digest in _in_repository(file)}
    except GitError as error:
        message = f"The other branches of {path} cannot be read: {error.message.rstrip('.')}."
        raise SkillvouchError(message, error.remedy or "Mend the repository.") from None


def _in_repository(path: str) -> Iterator[str]:
    """From every branch, tag, stash and worktree, from the index, and from earlier commits."""
    repository = Repository.containing(os.path.dirname(path))
    if repository is None:
        return
    name = repository.relative(path)
    commits = set(repository.run("rev-list", "--no-walk", "--all").decode().split())
    if repository.commit("refs/stash"):
        commits.update(repository.run("rev-list", "--walk-reflogs", "refs/stash", "--").decode().split())
    staged = repository.run("ls-files", "--stage", "--", name).decode(errors="replace").splitlines()
    ids = {*_blob_ids(repository, commits, name), *(row.split()[1] for row in staged)}
    blobs = dict(repository.blobs(ids))
    if absent := ids - blobs.keys():
        fetch = repository.command("cat-file", "-p", min(absent))
        raise GitError("git lacks a version of it", f"In a partial clone, `{fetch}` fetches it.")
    yield from _named_in(blobs.values())
    yield from _not_in_git(repository, _named_in(_earlier_versions(repository, name)))
    for row in repository.run("worktree", "list", "--porcelain").splitlines():
        if row.startswith(b"worktree "):
            yield from _on_disk(os.path.join(os.fsdecode(row.removeprefix(b"worktree ")), name))


def _named_in(locks: Iterable[bytes]) -> set[str]:
    # Not parsed: a commit may hold a conflict or a newer format, which nobody here can mend.
    return {digest.decode() for data in locks for digest in _DIGEST.findall(data.replace(b"\0", b"").lower())}


def _earlier_versions(repository: Repository, name: str) -> Iterator[bytes]:
    edits = repository.edits("--all", "--reflog", "--full-history", paths=[name])
    ids = {changed.get(posix_name(name), "") for _, parents in edits for changed in parents}
    return (data for _, data in repository.blobs(ids - {""}))


def _not_in_git(repository: Repository, digests: set[str]) -> set[str]:
    """Where git ignores a unit, going back to an earlier commit needs the store."""
    algorithm = repository.run("rev-parse", "--show-object-format").decode().strip()
    by_id = {
        hashlib.new(algorithm, b"blob %d\0%b" % (len(data), data), usedforsecurity=False).hexdigest(): digest
        for digest in digests
        if (data := store.fetch(digest)) is not None
    }
    return {*by_id.values()} - {by_id[object_id] for object_id, _ in repository.blobs(by_id)}


def _blob_ids(repository: Repository, commits: Iterable[str], name: str) -> set[str]:
    """Each commit against the empty tree. Unlike a look-up by name, this fails when a tree is absent."""
    empty = repository.run("hash-object", "-t", "tree", "--stdin").decode().strip()
    asked = "".join(f"{commit}^{{tree}}\n" for commit in commits).encode()
    rows = repository.run("cat-file", "--batch-check=%(objectname)", stdin=asked).decode().splitlines()
    if any(" " in row for row in rows):
        raise GitError("git lacks the files of a branch", "In a partial clone, fetch them first.")
    pairs = "".join(f"{empty} {tree}\n" for tree in set(rows)).encode()
    added = repository.run("diff-tree", "--stdin", "-r", "--no-abbrev", "--", name, stdin=pairs)
    return {row.split()[3].decode() for row in added.splitlines() if row.startswith(b":")}
