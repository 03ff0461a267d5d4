"""Finding locked bytes by content. Wherever they come from, they count only if their digest is the lock's."""

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from typing import NamedTuple

from skillvouch.base import limits
from skillvouch.base.digests import digest_of
from skillvouch.base.errors import SkillvouchError
from skillvouch.base.git import GitError, Repository
from skillvouch.base.paths import ancestors, is_git_root, is_within, posix_name, prefixes
from skillvouch.lock import store
from skillvouch.lock.compare import other_line_endings
from skillvouch.lock.entry import Entry, Origin
from skillvouch.lock.renaming import renamed
from skillvouch.lock.revisions import pathspecs
from skillvouch.lock.submodules import cloned_submodules
from skillvouch.lock.urls import without_credentials
from skillvouch.units.model import Snapshot, Unit

_MOST_BYTES_SWEPT = 1024**3


class Found(NamedTuple):
    data: bytes
    source: str
    in_place: bool = False
    """A commit has it under the unit's own path."""


class Search(NamedTuple):
    found: dict[str, Found]
    """By digest."""
    cause: str
    """Why the rest was not found."""


class Sources:
    """Looks for locked bytes in the store, git and the origin. One serves a run over many units."""

    def __init__(
        self, locations: Iterable[str] = (), *, fetch: Callable[[Origin], Iterable[bytes]] | None = None
    ) -> None:
        """`locations` are those of the units that may be asked for, so that one walk serves them all."""
        self._locations, self._fetch = list(locations), fetch
        self._histories: dict[Repository, dict[str, list[str]]] = {}
        self._swept: dict[Repository, dict[str, str]] = {}

    def search(self, snapshot: Snapshot, entry: Entry, digests: Iterable[str]) -> Search:
        wanted = set(digests)
        found: dict[str, Found] = {}
        failures: list[str] = []
        candidates = self._candidates(snapshot, entry, wanted, failures)
        while wanted and (candidate := next(candidates, None)):
            # Git may hold a file with other line endings than it had when it was locked.
            for data in (candidate.data, *other_line_endings(candidate.data)):
                if (digest := digest_of(data)) in wanted:
                    wanted.remove(digest)
                    found[digest] = candidate._replace(data=data)
        return Search(found, " ".join([self._cause(snapshot.unit, entry), *failures]) if wanted else "")

    def _candidates(
        self, snapshot: Snapshot, entry: Entry, wanted: set[str], failures: list[str]
    ) -> Iterator[Found]:
        """Likely places first, and the slow sweep of a whole repository last. `wanted` shrinks meanwhile."""
        repositories = _repositories(snapshot.unit)
        searches: list[Iterable[Found]] = [
            *(_at_revision(repository, snapshot.unit, entry) for repository in repositories[:1]),
            *(self._in_history(repository, snapshot.unit, entry) for repository in repositories[:1]),
            (
                Found(data, "the local store")
                for digest in tuple(wanted)
                if (data := store.fetch(digest)) is not None
            ),
            (Found(file.data, "the file itself") for file in snapshot.files.values()),
            self._at_origin(entry.origin, snapshot.unit.default_name, failures),
            *(self._sweep(repository, wanted) for repository in repositories),
        ]
        for search in searches:
            try:
                yield from search
            except SkillvouchError as error:
                failures.append(error.message)

    def _at_origin(self, origin: Origin | None, name: str, failures: list[str]) -> Iterator[Found]:
        if origin and self._fetch:
            source = without_credentials(origin.url)
            for data in self._fetch(origin):
                yield from (Found(form, source) for form in {data, renamed(data, name)})
            if not origin.commit:
                failures.append(f"{source} has other bytes now, which `update` takes.")

    def _in_history(self, repository: Repository, unit: Unit, entry: Entry) -> Iterator[Found]:
        specs = pathspecs(repository, unit, entry)
        history = self._histories.setdefault(repository, {})
        if not all(posix_name(spec) in history for spec in specs):
            others = (at for at in self._locations if is_within(at, repository.top) and at != repository.top)
            history |= _blobs_ever_under(repository, {*specs, *map(repository.relative, others)})
        ids = dict.fromkeys(object_id for spec in specs for object_id in history[posix_name(spec)])
        yield from (Found(data, "git history", in_place=True) for _, data in repository.blobs(ids))

    def _sweep(self, repository: Repository, wanted: set[str]) -> Iterator[Found]:
        """For bytes that were committed under another path, or only ever staged."""
        if repository not in self._swept:
            self._swept[repository] = {
                digest_of(form): object_id
                for object_id, data in repository.blobs(smallest_blobs(repository))
                for form in {data, *other_line_endings(data)}
            }
        ids = [object_id for digest in wanted if (object_id := self._swept[repository].get(digest))]
        yield from (Found(data, "git") for _, data in repository.blobs(ids))

    def _cause(self, unit: Unit, entry: Entry) -> str:
        repository = Repository.containing(unit.folder)
        if repository is None:
            cause = "There is no git repository, and the local store lacks the locked bytes."
        else:
            cause = "Neither a commit nor the local store holds the locked bytes."
            if os.path.exists(os.path.join(repository.git_dir, "shallow")):
                cause += " This clone is shallow: `git fetch --unshallow` may bring them."
            cause += partial_clone_hint(unit, entry)
        return (
            f"{cause} Add --fetch to get them from the origin." if entry.origin and not self._fetch else cause
        )


def partial_clone_hint(unit: Unit, entry: Entry) -> str:
    """A sentence to append when locked bytes were not found, if the clone may never have downloaded them."""
    with suppress(GitError):
        if (repository := Repository.containing(unit.folder)) and repository.promisor_url():
            download = repository.command(
                "log", "--all", "--oneline", "--stat", "--", *pathspecs(repository, unit, entry)
            )
            return f" This clone is partial: `{download}` downloads the unit's earlier versions."
    return ""


def _repositories(unit: Unit) -> list[Repository]:
    """Those around the unit, innermost first, then their submodules, whose work trees may be gone."""
    around = [
        Repository(top, os.path.join(top, ".git")) for top in ancestors(unit.folder) if is_git_root(top)
    ]
    return around + [inner for repository in around for inner in cloned_submodules(repository)]


def _at_revision(repository: Repository, unit: Unit, entry: Entry) -> Iterator[Found]:
    for name in filter(None, (entry.revision, "HEAD")):
        if commit := repository.commit(name):
            files = repository.tree(commit, pathspecs(repository, unit, entry))
            yield from (
                Found(data, commit[:12], in_place=True)
                for _, data in repository.blobs(f.id for f in files.values())
            )


def _blobs_ever_under(repository: Repository, specs: set[str]) -> dict[str, list[str]]:
    """By NFC path, the ids of what any commit had there, newest first."""
    ids: dict[str, list[str]] = {posix_name(spec): [] for spec in specs}
    for _, parents in repository.edits("--all", "--reflog", "--full-history", paths=specs):
        for path, object_id in {row for changed in parents for row in changed.items() if row[1]}:
            for spec in ids.keys() & {".", *prefixes(path)}:
                ids[spec].append(object_id)
    return ids


def smallest_blobs(repository: Repository) -> Iterator[str]:
    total = 0
    for object_id, size in sorted(repository.blob_sizes().items(), key=lambda blob: blob[1]):
        total += size
        if size > limits.FILE_BYTES or total > _MOST_BYTES_SWEPT:
            return
        yield object_id
