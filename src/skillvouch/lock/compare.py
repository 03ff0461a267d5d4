"""The integrity judge: a snapshot against its lock entry."""

import os
import posixpath
from collections.abc import Iterator

from skillvouch.base.digests import digest_of
from skillvouch.base.paths import ancestors, is_git_root, is_outside, is_under, prefixes
from skillvouch.base.results import Mismatch
from skillvouch.lock.entry import Entry
from skillvouch.lock.runtime import runtime_path
from skillvouch.units.model import Snapshot, Unit
from skillvouch.units.snapshot import UNREAD_RULES


def compare(snapshot: Snapshot, locked: Entry | None) -> tuple[Mismatch, ...]:
    unit = snapshot.unit
    if locked is None:
        return (Mismatch(snapshot.entry or ".", "unlocked"),)
    unread = {problem.file for problem in snapshot.problems if problem.rule in UNREAD_RULES}
    found = [*_via(unit, locked)]
    if locked.unmerged:
        found.append(Mismatch(snapshot.entry or ".", "unlocked", "Both sides of a merge changed the unit."))
    names = {*snapshot.files, *snapshot.links, *unread, *locked.resources, *locked.links}
    for name in sorted(names.difference(shared_but_unlocked(snapshot, locked))):
        if name not in locked.resources and name not in locked.links:
            found.append(Mismatch(name, "untracked", _runtime_hint(unit, name)))
        elif name in unread:
            found.append(Mismatch(name, "drift", "It could not be read."))
        elif name in snapshot.files or name in snapshot.links:
            found += _differences(snapshot, locked, name)
        elif any(is_under(name, path) for path in snapshot.left_out):
            found.append(Mismatch(name, "missing", "It is a runtime path now, so lock the unit again."))
        # When reading stopped early, a file that was not reached may well be there.
        elif snapshot.complete:
            found.append(Mismatch(name, "missing"))
    return tuple(found)


def is_as_locked(now: Entry, locked: Entry) -> bool:
    """A quick way to tell that `compare` would find nothing in a snapshot without problems."""
    return now.same_content(locked) and now.via == locked.via and not locked.unmerged


def shared_but_unlocked(snapshot: Snapshot, locked: Entry) -> list[str]:
    """The shared files of a unit whose entry was made before those were locked. They only warn."""
    shared = list(filter(is_outside, snapshot.files))
    return [] if shared and (locked.covers_shared or locked.traits.is_ambient) else shared


def other_line_endings(data: bytes) -> tuple[bytes, bytes]:
    """The same text with LF throughout, and with CRLF throughout."""
    unix = data.replace(b"\r\n", b"\n")
    return unix, unix.replace(b"\n", b"\r\n")


def attributes_line(unit: Unit, file: str) -> str:
    """The `.gitattributes` line that keeps git from converting the line endings of a unit's file."""
    pattern = unit.path_of(file) if unit.is_file or is_outside(file) else f"{unit.path}/**"
    if unit.path == ".":
        pattern = f"/{file.partition('/')[0]}{'/**' if '/' in file else ''}"
    return f"{pattern.replace(' ', '[[:space:]]')} -text"


def _attributes_hint(unit: Unit, file: str) -> str:
    """The project's own `.gitattributes` does not reach into a submodule."""
    folders = ancestors(os.path.normpath(os.path.join(unit.folder, file)))[1:]
    for key, folder in zip(reversed(prefixes(unit.path_of(file))[:-1]), folders, strict=False):
        if is_git_root(folder):
            inner = unit._replace(path=unit.path.removeprefix(f"{key}/"))
            return (
                f"Add to {key}/.gitattributes: {'* -text' if inner == unit else attributes_line(inner, file)}"
            )
    return f"Add to .gitattributes: {attributes_line(unit, file)}"


def via_name(unit: Unit, link: str) -> str:
    """A link to the unit, named relative to the unit like its files."""
    folder = posixpath.dirname(unit.path) if unit.is_file else unit.path
    return posixpath.relpath(posixpath.join("/", link), posixpath.join("/", folder))


def _differences(snapshot: Snapshot, locked: Entry, name: str) -> Iterator[Mismatch]:
    file, digest = snapshot.files.get(name), locked.resources.get(name)
    if snapshot.links.get(name) != locked.links.get(name):
        now = f"It is now a link to {snapshot.links[name]}." if name in snapshot.links else "It was a link."
        yield Mismatch(name, "drift", now)
    elif file is None or digest is None:
        if file or digest:
            yield Mismatch(name, "drift", "What this link reaches has changed.")
    else:
        if file.digest != digest and digest in map(digest_of, other_line_endings(file.data)):
            yield Mismatch(name, "line-endings", _attributes_hint(snapshot.unit, name))
        elif file.digest != digest:
            yield Mismatch(name, "drift")
        if file.executable != (name in locked.executable):
            yield Mismatch(name, "mode", f"It is {'now' if file.executable else 'no longer'} executable.")


def _via(unit: Unit, locked: Entry) -> Iterator[Mismatch]:
    current = dict(unit.via)
    for link in sorted({*current, *locked.via}):
        was, now = locked.via.get(link), current.get(link)
        if was is None:
            yield Mismatch(via_name(unit, link), "untracked", f"The link {link} now leads to this unit.")
        elif now is None:
            yield Mismatch(via_name(unit, link), "missing", f"To put the link back: ln -s {was} {link}")
        elif now != was:
            yield Mismatch(via_name(unit, link), "drift", f"The link {link} led to {was}, and now to {now}.")


def _runtime_hint(unit: Unit, name: str) -> str:
    if is_outside(name):
        return "The unit refers to it."
    if not (path := runtime_path(name)):
        return ""
    setting = f'runtime = ["{path}"] under [units."{unit.path}"]'
    return f"If the skill writes this as it runs, set {setting} in skillvouch.toml."
