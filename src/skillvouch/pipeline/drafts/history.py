"""What git says about where a unit's bytes on disk came from."""

import os
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import pairwise

from skillvouch.base import limits
from skillvouch.base.digests import digest_of
from skillvouch.base.files import read_regular
from skillvouch.base.git import GitError, Repository
from skillvouch.base.paths import is_outside, is_within, posix_name
from skillvouch.lock.entry import Entry
from skillvouch.lock.revisions import pathspecs
from skillvouch.trust.drafts import Addition, Draft, Version, borrowed_lines, own_versions
from skillvouch.units.model import Unit

# As the reflog words them. A merge, a rebase or a cherry-pick may carry anyone's work.
_MADE_HERE = ("commit: ", "commit (amend): ", "revert: ")
_FIRST_COMMIT = "commit (initial): "
_BEING_APPLIED = ("MERGE_HEAD", "CHERRY_PICK_HEAD")
_MOST_COMMITS = 1000


def starting_point(unit: Unit, current: Entry) -> tuple[dict[str, str], list[str]]:
    """The `commits` and `borrowed` of a draft that is opened now."""
    commits, borrowed = {}, set()
    for repository, paths in _paths(unit, current).items():
        commits[repository.top] = start = repository.commit("HEAD") or ""
        borrowed |= _borrowed(repository, start, paths, _commits_made_here(repository), unit, current)
    return commits, sorted(borrowed)


def git_brought_a_change(draft: Draft, unit: Unit, current: Entry) -> bool:
    """Whether the unit now holds work that was not done here since the draft was opened."""
    for repository, paths in _paths(unit, current).items():
        start, made_here = draft.commits.get(repository.top, ""), _commits_made_here(repository)
        heads = ["HEAD", *_BEING_APPLIED]
        version = _versions(repository, {start, *heads}.union(*made_here), paths)
        own = own_versions(version[start], [(version[old], version[new]) for old, new in made_here])
        if not own.issuperset(version[head] for head in heads):
            return True
        if _borrowed(repository, start, paths, made_here, unit, current).difference(draft.borrowed):
            return True
    return False


def _paths(unit: Unit, current: Entry) -> dict[Repository, list[str]]:
    """The unit, its shared files and what its links reach, in each Unicode form that git may hold."""
    own = Repository.containing(unit.folder)
    found = {own: set(pathspecs(own, unit, current))} if own else {}
    for name in (*current.resources, *current.links):
        path = os.path.realpath(os.path.join(unit.folder, name))
        repository = Repository.containing(path)
        if repository is None:
            continue
        if repository != own and is_within(repository.top, unit.location):
            found[repository] = {"."}
        elif repository != own or name in current.links or is_outside(name):
            found.setdefault(repository, set()).add(repository.relative(path))
    if any("\n" in path or "\r" in path for paths in found.values() for path in paths):
        raise GitError("git cannot be asked about a path with a line break.")
    return {repository: sorted({*paths, *map(posix_name, paths)}) for repository, paths in found.items()}


def _commits_made_here(repository: Repository) -> list[tuple[str, str]]:
    """Each with what was checked out before it, oldest first."""
    query = ("log", "--walk-reflogs", "--no-show-signature", "--format=%H %gs", "--ignore-missing")
    log = repository.run(*query, f"--max-count={_MOST_COMMITS}", "HEAD", "--")
    entries = [os.fsdecode(line).partition(" ")[::2] for line in reversed(log.splitlines())]
    return [
        ("" if how.startswith(_FIRST_COMMIT) else before, after)
        for (before, _), (after, how) in pairwise([("", ""), *entries])
        if how.startswith(_FIRST_COMMIT) or (before and how.startswith(_MADE_HERE))
    ]


def _borrowed(
    repository: Repository,
    start: str,
    paths: list[str],
    made_here: list[tuple[str, str]],
    unit: Unit,
    current: Entry,
) -> set[str]:
    """The digests of the unit's lines that others have committed since `start`, on any branch."""
    additions = list(_additions(repository, start, paths, {after for _, after in made_here}))
    if all(addition.is_made_here for addition in additions):
        return set()
    before = {file.id for file in repository.tree(start, paths).values()} if start else set()
    old = _lines(data for _, data in repository.blobs(before))
    additions = [addition._replace(lines=addition.lines - old) for addition in additions]
    new = _lines(_contents(unit, current)) - old
    return set(map(digest_of, borrowed_lines(new, additions, time.time())))


def _additions(repository: Repository, start: str, paths: list[str], own: set[str]) -> Iterator[Addition]:
    tips = ("--ignore-missing", "--branches", "--remotes", "--tags", "FETCH_HEAD", "ORIG_HEAD")
    walk = ("rev-list", "--full-history", f"--max-count={_MOST_COMMITS}", *tips, "--stdin", "--", *paths)
    commits = repository.run(*walk, stdin="\n".join([*own, *([f"^{start}"] if start else [])]).encode())
    if not commits:
        return
    patches = b"\n" + _patches(repository, commits, paths)
    # In a patch, a file's own lines all start with a sign.
    for patch in patches.split(b"\ncommit ")[1:]:
        header, *files = patch.split(b"\ndiff ")
        commit, seconds = header.decode().split()[:2]
        for file in files:
            added = (row[1:] for row in file.partition(b"\n@@")[2].split(b"\n") if row.startswith(b"+"))
            yield Addition(_lines(added), int(seconds), commit in own)


def _patches(repository: Repository, commits: bytes, paths: list[str]) -> bytes:
    compare = ("diff-tree", "--stdin", "-m", "--root", "--unified=0", "--text", "--format=commit %H %ct")
    try:
        return repository.run(*compare, "--", *paths, stdin=commits)
    except GitError:
        if repository.promisor_url() is None:
            raise
    # A partial clone lacks the files of commits that it never used, and git stops at the first of those.
    return b"".join(
        repository.run(*compare, "--", *paths, stdin=commit, succeeds=(0, 128))
        for commit in commits.splitlines(keepends=True)
    )


def _contents(unit: Unit, current: Entry) -> Iterator[bytes]:
    for name in current.resources:
        with suppress(OSError):
            yield read_regular(os.path.join(unit.folder, name), limits.FILE_BYTES)[0]


def _lines(texts: Iterable[bytes]) -> set[bytes]:
    return {line.strip() for text in texts for line in text.split(b"\n")} - {b""}


def _versions(repository: Repository, commits: Iterable[str], paths: list[str]) -> dict[str, Version]:
    named = [commit for commit in commits if commit]
    query = "".join(f"{commit}:{'' if path == '.' else path}\n" for commit in named for path in paths)
    rows = repository.run("cat-file", "--batch-check=%(objectname)", stdin=os.fsencode(query)).splitlines()
    ids = ["" if row.endswith(b" missing") else os.fsdecode(row) for row in rows]
    versions = {commit: tuple(ids[n * len(paths) : (n + 1) * len(paths)]) for n, commit in enumerate(named)}
    return versions | {"": ("",) * len(paths)}
