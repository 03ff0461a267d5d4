"""Reading `skillvouch.lock`. It comes with a stranger's repository, so every name and id is checked."""

import os
from collections.abc import Iterable

from skillvouch.base import cache, limits
from skillvouch.base.errors import LockError
from skillvouch.base.files import read_regular
from skillvouch.base.paths import is_outside, names_git_folder, posix_name
from skillvouch.base.quick_typing import Any
from skillvouch.base.tables import Table
from skillvouch.base.text import decode
from skillvouch.lock.entry import Entry, Origin
from skillvouch.units.kinds import KINDS

LOCK_NAME = "skillvouch.lock"
VERSION = 2
"""The newest format. Version 1 is written whenever it can hold every entry."""
CONFLICT_MARKERS = ("<<<<<<<", "|||||||", "=======", ">>>>>>>")

Lock = dict[str, Entry]
"""Entries by unit path."""

_HEX = frozenset("0123456789abcdef")
_ORIGIN = Entry._fields.index("origin")
_KEYS = [field for field in Entry._fields if field != "signed_as"]
_MOST_SIGNATURES = 64
_MERGE = "Run `skillvouch lock` to merge the two sides."
_REMEDY = "Restore it from git, or move it aside and run `skillvouch lock` after reviewing the skills."


def read_lock(path: str, *, absolute_keys: bool = False) -> Lock | None:
    """None when there is no lock. One that is there and cannot be understood is an error."""
    if not os.path.lexists(path):
        return None
    try:
        data, _ = read_regular(path, limits.SETTINGS_BYTES)
    except OSError as error:
        raise LockError(f"{path} cannot be read: {error.strerror}.", _REMEDY) from None
    return parse_lock(data, path, absolute_keys=absolute_keys)


def parse_lock(data: bytes, path: str, *, absolute_keys: bool = False) -> Lock:
    """Validate a lock. `absolute_keys` is for the user's own, whose units may lie outside home."""
    key = cache.key("lock", data, str(absolute_keys))
    rows = cache.load(key)
    if rows is None:
        rows = _validated(_table(data, path), path, absolute_keys)
        cache.save(key, rows)
    return {
        unit: Entry._make((*row[:_ORIGIN], row[_ORIGIN] and Origin(*row[_ORIGIN]), *row[_ORIGIN + 1 :]))
        for unit, row in rows.items()
    }


def is_object_id(text: str) -> bool:
    return len(text) in (40, 64) and _HEX.issuperset(text)


def is_safe_name(name: str) -> bool:
    """A relative POSIX path that stays below the folder it is joined to, on this platform."""
    parts = name.split("/")
    if "\0" in name or not {"", ".", ".."}.isdisjoint(parts):
        return False
    return os.name != "nt" or not ("\\" in name or ":" in name or any(part[-1] in ". " for part in parts))


def _table(data: bytes, path: str) -> Table:
    try:
        return Table.parse(data, path, LockError, _REMEDY)
    except LockError as error:
        if any(line.startswith(CONFLICT_MARKERS) for line in decode(data).split("\n")):
            raise LockError(error.message, _MERGE) from None
        raise


def _validated(file: Table, path: str, absolute_keys: bool) -> dict[str, tuple[Any, ...]]:
    version = file.get("version", int)
    if version > VERSION:
        message = f"{path} has format version {version}, from a newer skillvouch; this one reads {VERSION}."
        raise LockError(message, "Upgrade skillvouch.")
    if version < 1:
        raise file.fault("version", f"must be between 1 and {VERSION}")
    units = file.only("version", "skills").table("skills")
    rows = {}
    for written in units.values:
        unit = posix_name(written)
        if not (unit == "." or _is_safe_key(unit, absolute_keys)):
            raise units.fault(written, "is not a path inside the project")
        if unit in rows:
            raise units.fault(written, "is listed twice, in two Unicode forms")
        rows[unit] = _entry(units.table(written), unit, absolute_keys)
    return rows


def _is_safe_key(key: str, absolute_keys: bool) -> bool:
    if absolute_keys and os.path.isabs(key):
        key = os.path.splitdrive(key)[1][1:]
    return is_safe_name(key) and not names_git_folder(key)


def _entry(table: Table, unit: str, absolute_keys: bool) -> tuple[Any, ...]:
    table.only(*_KEYS)
    kind = table.choice("kind", KINDS, "skill")
    resources, links = _by_name(table.table("resources"), shared=True), _by_name(table.table("links"))
    own = {name for name in (*resources, *links) if not is_outside(name)}
    for name, digest in resources.items():
        if not (digest.startswith("sha256:") and len(digest) == 71 and _HEX.issuperset(digest[7:].lower())):
            raise table.table("resources").fault(name, "is not `sha256:` and 64 hex digits")
    resources = {name: digest.lower() for name, digest in resources.items()}
    if not own:
        raise table.fault("resources", "is missing")
    if fault := KINDS[kind].lock_fault(unit, own):
        raise table.fault("resources", fault)
    executable = tuple(sorted(set(map(posix_name, table.strings("executable")))))
    if not resources.keys() >= set(executable):
        raise table.fault("executable", "names a file that `resources` does not")
    via = table.table("via")
    for link in via.values:
        if not _is_safe_key(link, absolute_keys):
            raise via.fault(link, "is not a path inside the project")
    origin = None
    if "origin" in table.values:
        origin = _origin(table.table("origin").only("url", "ref", "commit", "path", "digest"))
    via_links = {link: via.get(link, str) for link in via.values}
    return (
        kind,
        resources,
        executable,
        links,
        via_links,
        _object_id(table, "revision"),
        origin,
        _absent(table),
        _signatures(table),
        tuple(sorted(set(table.strings("runtime")))),
        table.get("unmerged", bool, False),
        "",
    )


def _signatures(table: Table) -> tuple[str, ...]:
    """One that is damaged is no error here: it just approves nothing."""
    signatures = tuple(sorted(set(table.strings("signatures"))))
    if len(signatures) > _MOST_SIGNATURES:
        raise table.fault("signatures", f"holds more than {_MOST_SIGNATURES}")
    return signatures


def _absent(table: Table) -> tuple[str, ...]:
    names = tuple(sorted(set(map(posix_name, table.strings("absent")))))
    if not all(map(_is_shared_name, names)):
        raise table.fault("absent", "must hold paths that start with `../`")
    return names


def _is_shared_name(name: str) -> bool:
    """Whether it is a safe `../` name. It is only compared with the unit's references, never opened."""
    inner = name
    while is_outside(inner):
        inner = inner.removeprefix("../")
    return inner != name and is_safe_name(inner) and not names_git_folder(inner)


def _by_name(table: Table, *, shared: bool = False) -> dict[str, str]:
    for name in table.values:
        is_inside = is_safe_name(name) and name.lower().split("/")[0] != ".git"
        if not is_inside and not (shared and _is_shared_name(name)):
            raise table.fault(name, "is not a path inside the unit")
        if "\0" in table.get(name, str):
            raise table.fault(name, "holds a NUL character")
    if clash := _first_clash(table.values):
        raise table.fault(clash, "differs from another name only by letter case or Unicode form")
    return dict(sorted((posix_name(name), value) for name, value in table.values.items()))


def _first_clash(names: Iterable[str]) -> str | None:
    seen: dict[str, str] = {}
    return next((name for name in names if seen.setdefault(posix_name(name).casefold(), name) != name), None)


def _object_id(table: Table, key: str) -> str:
    text = table.get(key, str, "").lower()
    if text and not is_object_id(text):
        raise table.fault(key, "is not a full git commit id")
    return text


def _origin(table: Table) -> tuple[str, ...]:
    path = table.get("path", str, "")
    if path not in ("", ".") and not is_safe_name(path):
        raise table.fault("path", "is not a path inside a repository")
    url, ref, digest = table.get("url", str), table.get("ref", str, ""), table.get("digest", str, "")
    return url, ref, _object_id(table, "commit"), path, digest
