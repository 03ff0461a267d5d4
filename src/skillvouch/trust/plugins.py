"""What an approval of one version of a plugin means for another.

Invariants:

- Two folders are versions of one plugin only if the agent's install record says so.
- A unit without an entry is compared with its entry in another version, so only approved bytes pass.
- Such a unit is refused while the plugin's own files, which it may run, differ from the approved ones.
- A manifest's version is the one thing that may differ, and only a plain version number passes for one.
- A file counts as the agent's bookkeeping only if its content is, whatever it is called.
"""

from collections.abc import Callable, Iterable, Mapping

from skillvouch.base.lazy import re
from skillvouch.base.paths import is_under
from skillvouch.base.results import Mismatch
from skillvouch.lock.entry import Entry
from skillvouch.lock.lockfile import Lock

OWN_FILES_CHANGED = "The update changed the plugin's own files, which this unit may run."
_VERSION = rb'("version"\s*:\s*")[0-9A-Za-z][\w.+-]{0,63}(")'
_START_TIME = rb'(?:\d{1,24}|"\d{1,24}"|"[A-Z][a-z]{2} [A-Z][a-z]{2} [ \d:]{8,20}")'
_BOOKKEEPING = {
    r"\.orphaned_at": rb"\d{0,20}\s{0,2}",
    r"\.in_use/\d{1,10}": rb'(?:\{"pid":\d{1,10}(?:,"procStart(?:Ft)?":%s){0,2}\})?' % _START_TIME,
}


def inherited(version: str, own: Lock, others: Mapping[str, Lock], exists: Callable[[str], bool]) -> Lock:
    """The entries that the folder `version` takes from `others`, which come latest first.

    A unit that is gone is taken only from the approval just before, so that its removal shows once.
    """
    taken: Lock = {}
    for other, entries in others.items():
        shows_removals = not (own or taken)
        for key, entry in entries.items():
            new = moved(key, other, version)
            if new not in own and new not in taken and (shows_removals or exists(new)):
                links = {moved(at, other, version): to for at, to in entry.via.items() if is_under(at, other)}
                taken[new] = entry._replace(resources=_less_marks(entry), via=links, signed_as=key)
    return taken


def _less_marks(entry: Entry) -> dict[str, str]:
    """Earlier releases locked the agent's marks with the plugin."""
    return {name: digest for name, digest in entry.resources.items() if not is_bookkeeping(name)}


def moved(key: str, old: str, new: str) -> str:
    return new + key[len(old) :]


def version_folders(key: str, entry: Entry) -> tuple[str, str]:
    """For an inherited entry: the version folder that it is used in, and the one that it was made for."""
    now, was = key.split("/"), entry.signed_as.split("/")
    depth = next(index for index, (new, old) in enumerate(zip(now, was, strict=True), 1) if new != old)
    return "/".join(now[:depth]), "/".join(was[:depth])


def pending_update(key: str, lock: Lock) -> str:
    """The version folder that holds a unit, if an update brought it and is not locked yet. Otherwise ""."""
    if key in lock and not lock[key].signed_as:
        return ""
    versions = {version_folders(at, entry)[0] for at, entry in lock.items() if entry.signed_as}
    return next((version for version in versions if is_under(key, version)), "")


def is_only_held_back(integrity: Iterable[Mismatch]) -> bool:
    """Whether a unit's own bytes are as approved, and only its plugin's are not."""
    return {mismatch.hint for mismatch in integrity} == {OWN_FILES_CHANGED}


def superseded(lock: Iterable[str], in_use: Lock) -> list[str]:
    """Of the keys of versions that are no longer installed, those that no installed version relies on."""
    needed = {entry.signed_as for entry in in_use.values()}
    return [key for key in lock if key not in needed]


def differs_only_in_version(approved: bytes, now: bytes) -> bool:
    """Both as bytes and as JSON: a key called `version` further in may choose what a server runs."""
    import json

    try:
        before, after = (json.loads(data) | {"version": None} for data in (approved, now))
    except (ValueError, TypeError, RecursionError):
        return False
    return before == after and re.sub(_VERSION, rb"\1\2", approved, count=1) == re.sub(
        _VERSION, rb"\1\2", now, count=1
    )


def is_bookkeeping(name: str, data: bytes = b"") -> bool:
    """Whether it is a mark that Claude Code leaves in a version folder. Without `data`, by its name alone."""
    return name.startswith((".orphaned_at", ".in_use/")) and any(
        re.fullmatch(named, name) and re.fullmatch(content, data) for named, content in _BOOKKEEPING.items()
    )
