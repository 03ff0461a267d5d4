"""What git says about where a unit's bytes on disk came from."""

import os
from collections.abc import Iterable
from contextlib import suppress
from itertools import pairwise

from skillvouch.base.digests import digest_of
from skillvouch.base.git import EXECUTABLE_MODE, GitError, Repository
from skillvouch.base.paths import is_within, posix_name
from skillvouch.lock.entry import Entry
from skillvouch.lock.revisions import pathspecs
from skillvouch.trust.drafts import Draft, Version, has_foreign_change, own_versions
from skillvouch.trust.verdict import Verdict
from skillvouch.units.model import Unit

# As the reflog words them. A merge, a rebase or a cherry-pick may carry anyone's work.
_MADE_HERE = ("commit: ", "commit (amend): ", "revert: ")
_FIRST_COMMIT = "commit (initial): "
_BEING_APPLIED = ("MERGE_HEAD", "CHERRY_PICK_HEAD")
_MOST_COMMITS = 1000


def checked_out(unit: Unit) -> str:
    repository = Repository.containing(unit.folder)
    return (repository and repository.commit("HEAD")) or ""


def is_uncommitted(verdict: Verdict) -> bool:
    """Whether a file that differs from the lock also differs from the last commit, if there is one."""
    unit, current = verdict.unit, verdict.results.current
    with suppress(GitError):
        if repository := Repository.containing(unit.folder):
            tree = repository.tree("HEAD", pathspecs(repository, unit, current))
            committed = {
                file: tree.get(posix_name(repository.relative(os.path.join(unit.folder, file))))
                for file, _, _ in verdict.integrity
            }
            blobs = repository.blobs({held.id for held in committed.values() if held})
            digests = {blob: digest_of(data) for blob, data in blobs}
            return any(
                (current.resources.get(file), file in current.executable)
                != ((digests.get(held.id), held.mode == EXECUTABLE_MODE) if held else (None, False))
                for file, held in committed.items()
            )
    return True


def git_brought_a_change(draft: Draft, unit: Unit, current: Entry) -> bool:
    """Whether the unit now holds work that was not done here since the draft was opened."""
    repository = Repository.containing(unit.folder)
    if repository is None:
        return False
    paths = _paths(repository, unit, current)
    made_here = _commits_made_here(repository)
    copied = _commits_holding(repository, draft, paths, set(current.resources.values()) - set(draft.files))
    heads = ["HEAD", *_BEING_APPLIED]
    commits = {draft.commit, *heads}.union(*made_here, *copied.values())
    version = _versions(repository, commits, paths)
    return has_foreign_change(
        own_versions(version[draft.commit], [(version[old], version[new]) for old, new in made_here]),
        [version[head] for head in heads],
        {digest: [version[commit] for commit in holders] for digest, holders in copied.items()},
    )


def _paths(repository: Repository, unit: Unit, current: Entry) -> list[str]:
    """The unit, its shared files and what its links reach, in each Unicode form that git may hold."""
    targets = (os.path.realpath(os.path.join(unit.folder, link)) for link in current.links)
    paths = pathspecs(repository, unit, current)
    paths += [repository.relative(target) for target in targets if is_within(target, repository.top)]
    if any("\n" in path or "\r" in path for path in paths):
        raise GitError("git cannot be asked about a path with a line break.")
    return sorted({*paths, *map(posix_name, paths)})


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


def _commits_holding(
    repository: Repository, draft: Draft, paths: list[str], digests: set[str]
) -> dict[str, list[str]]:
    """The commits since the draft's own, on any branch, that brought in a file with one of these digests."""
    if not digests:
        return {}
    tips = ("--ignore-missing", "--branches", "--remotes", "--tags", "FETCH_HEAD")
    since = [f"^{draft.commit}"] if draft.commit else []
    commits: dict[str, list[str]] = {}
    for commit, parents in repository.edits(f"--max-count={_MOST_COMMITS}", *tips, *since, paths=paths):
        for blob in {blob for changed in parents for blob in changed.values() if blob}:
            commits.setdefault(blob, []).append(commit)
    found = ((digest_of(data), blob) for blob, data in repository.blobs(commits))
    return {digest: commits[blob] for digest, blob in found if digest in digests}


def _versions(repository: Repository, commits: Iterable[str], paths: list[str]) -> dict[str, Version]:
    named = [commit for commit in commits if commit]
    query = "".join(f"{commit}:{'' if path == '.' else path}\n" for commit in named for path in paths)
    rows = repository.run("cat-file", "--batch-check=%(objectname)", stdin=os.fsencode(query)).splitlines()
    ids = ["" if row.endswith(b" missing") else os.fsdecode(row) for row in rows]
    versions = {commit: tuple(ids[n * len(paths) : (n + 1) * len(paths)]) for n, commit in enumerate(named)}
    return versions | {"": ("",) * len(paths)}
