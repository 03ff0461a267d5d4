"""Finding the commit that a lock entry names: the newest that touched the unit and holds its bytes."""

import os
import posixpath
from collections import Counter
from collections.abc import Iterable, Mapping
from itertools import filterfalse

from skillvouch.base.digests import digest_of
from skillvouch.base.git import GitError, Repository, TreeFile, widened
from skillvouch.base.paths import is_outside, posix_name, prefixes
from skillvouch.lock.entry import Entry
from skillvouch.units.model import Unit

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
    paths = {n: posixpath.normpath(f"{folder}/{n}") for n in entry.resources if not entry.link_above(n)}
    return {name: path for name, path in paths.items() if not is_outside(path)}


def pathspecs(repository: Repository, unit: Unit, entry: Entry) -> list[str]:
    """The unit's own path and its shared files. For the project root, only the parts that it covers."""
    if unit.path != ".":
        names = (name for name in entry.resources if is_outside(name) or unit.traits.is_ambient)
        shared = (repository.relative(os.path.join(unit.folder, name)) for name in names)
        return list(dict.fromkeys([repository.relative(unit.location), *filterfalse(is_outside, shared)]))
    tops = {name.split("/")[0] for name in entry.resources}
    return sorted(repository.relative(os.path.join(unit.location, top)) for top in tops)


def _in_repository(repository: Repository, entries: dict[Unit, Entry]) -> dict[Unit, str]:
    head = repository.commit("HEAD")
    if head is None:
        return {}
    history = repository.history(head) if any(entry.revision for entry in entries.values()) else set()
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

    specs = {unit: pathspecs(repository, unit, wanted[unit]) for unit in tracked}
    owners: dict[str, list[Unit]] = {}
    for unit in tracked:
        for spec in specs[unit]:
            owners.setdefault(posix_name(spec), []).append(unit)
    pending, in_head = set(tracked), {unit for unit in tracked if holds(tree, unit)}
    looked_at: Counter[Unit] = Counter()
    found: dict[Unit, str] = {}
    walk = repository.edits(head, paths=[spec for unit in tracked for spec in specs[unit]])
    while pending and (edit := next(walk, None)):
        commit, parents = edit
        if touched := pending.intersection(*(_owners_of(changed, owners) for changed in parents or [{}])):
            files = repository.tree(commit, widened(spec for unit in touched for spec in specs[unit]))
            ids = {files[p].id for unit in touched for p in paths[unit].values() if p in files}
            digests |= _digests(repository, ids.difference(digests))
            # A branch whose changes a merge threw away may hold the bytes too, among others.
            outdated = in_head & _owners_of((p for p in files if files[p] != tree.get(p)), owners)
            found |= {unit: commit for unit in touched - outdated if holds(files, unit)}
            looked_at.update(touched - in_head)
            pending -= {unit for unit in touched if unit in found or looked_at[unit] >= _COMMITS_LOOKED_AT}
    return found


def _owners_of(changed: Iterable[str], owners: dict[str, list[Unit]]) -> set[Unit]:
    return {unit for path in changed for spec in (".", *prefixes(path)) for unit in owners.get(spec, ())}


def _digests(repository: Repository, ids: set[str]) -> dict[str, str]:
    return {object_id: digest_of(data) for object_id, data in repository.blobs(ids)}
