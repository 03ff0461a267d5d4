"""Finding the commit that a lock entry names: the newest that touched the unit and holds its bytes."""

import os
import posixpath
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor

from skillvouch.discovery.units import Unit, digest_of, posix_name
from skillvouch.lock.entry import Entry
from skillvouch.lock.git import GitError, Repository, TreeFile

# For bytes that are not in HEAD, as after taking a file back to an older version.
_COMMITS_LOOKED_AT = 20


def find_revisions(entries: Mapping[Unit, Entry]) -> dict[Unit, str]:
    """Each entry's revision: its own while that is in the history, else one found, else what it was."""
    revisions = {unit: entry.revision for unit, entry in entries.items()}
    for repository, units in by_repository(entries).items():
        try:
            revisions |= _in_repository(repository, {unit: entries[unit] for unit in units})
        except GitError:
            continue  # A revision only shortens the search for bytes, so a lock can do without.
    return revisions


def by_repository(units: Mapping[Unit, object]) -> dict[Repository, list[Unit]]:
    groups: dict[Repository, list[Unit]] = {}
    for unit in units:
        if repository := Repository.containing(unit.folder):
            groups.setdefault(repository, []).append(unit)
    return groups


def tree_paths(repository: Repository, unit: Unit, entry: Entry) -> dict[str, str]:
    """The repository's path for each file that lies in the unit itself, rather than behind a link."""
    folder = posix_name(repository.relative(unit.folder))
    return {n: posixpath.normpath(f"{folder}/{n}") for n in entry.resources if not entry.link_above(n)}


def pathspecs(repository: Repository, unit: Unit, entry: Entry) -> list[str]:
    """The unit's own path. For a unit that is the project root, only the parts that it covers."""
    if unit.path != ".":
        return [repository.relative(unit.location)]
    tops = {name.split("/")[0] for name in entry.resources}
    return sorted(repository.relative(os.path.join(unit.location, top)) for top in tops)


def _in_repository(repository: Repository, entries: dict[Unit, Entry]) -> dict[Unit, str]:
    head = repository.commit("HEAD")
    if head is None:
        return {}
    history = set(repository.commits(head)) if any(entry.revision for entry in entries.values()) else set()
    wanted = {unit: entry for unit, entry in entries.items() if entry.revision not in history}
    tree = repository.tree(head) if wanted else {}
    paths = {unit: tree_paths(repository, unit, entry) for unit, entry in wanted.items()}
    tracked = [unit for unit in wanted if any(path in tree for path in paths[unit].values())]
    digests = _digests(
        repository, {tree[p].id for unit in tracked for p in paths[unit].values() if p in tree}
    )

    def holds(files: dict[str, TreeFile], unit: Unit) -> bool:
        return all(
            path in files and digests.get(files[path].id) == wanted[unit].resources[name]
            for name, path in paths[unit].items()
        )

    def candidates(unit: Unit) -> Iterator[str]:
        specs = pathspecs(repository, unit, wanted[unit])
        if holds(tree, unit):
            yield from repository.commits("-1", head, paths=specs)
        for commit in repository.commits(f"-{_COMMITS_LOOKED_AT}", head, paths=specs)[1:]:
            files = repository.tree(commit, specs)
            digests.update(
                _digests(repository, {file.id for file in files.values() if file.id not in digests})
            )
            if holds(files, unit):
                yield commit

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        found = pool.map(lambda unit: next(candidates(unit), ""), tracked)
        return {unit: commit for unit, commit in zip(tracked, found, strict=True) if commit}


def _digests(repository: Repository, ids: set[str]) -> dict[str, str]:
    return {object_id: digest_of(data) for object_id, data in repository.blobs(ids)}
