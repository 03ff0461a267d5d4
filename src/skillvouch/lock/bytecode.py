"""Python's bytecode caches in a unit: which of them came with it, and which Python wrote here."""

import os
from collections.abc import Iterator
from contextlib import suppress

from skillvouch.base.git import committed
from skillvouch.base.paths import posix_name
from skillvouch.base.results import Problem
from skillvouch.units.model import Snapshot
from skillvouch.units.snapshot import source_of


def bytecode_problems(snapshot: Snapshot, *, is_locked: bool, is_foreign: bool) -> Iterator[Problem]:
    """Report caches that are shipped, and those of an unlocked unit, which no load will clear."""
    caches = snapshot.bytecode
    tracked = set(caches if is_foreign else committed([*caches, *map(source_of, caches)]))
    for path in caches:
        name = posix_name(os.path.relpath(path, snapshot.unit.folder))
        if path in tracked:
            yield Problem("committed-bytecode", name, "This bytecode cache comes with the skill.")
        elif not is_locked and (source_of(path) not in tracked or _is_hash_based(path)):
            yield Problem("unchecked-bytecode", name, "")


def _is_hash_based(path: str) -> bool:
    """An import never writes this kind (PEP 552), and Python may load it without a look at the source."""
    with suppress(OSError), open(path, "rb") as file:
        return any(file.read(8)[4:])
    return True
