"""Checking a skill's publisher signature on the bytes that were judged. The cryptography is cached."""

import os
import time
from collections.abc import Callable, Iterable

from skillvouch.base import cache
from skillvouch.base.paths import is_outside, posix_name, prefixes
from skillvouch.config import NamedFile
from skillvouch.lock.lockfile import Lock
from skillvouch.lock.publisher import SIGNATURE_FILE, Signature, publisher_of
from skillvouch.pipeline.project import Project
from skillvouch.trust.publishers import publisher_violations, requiring_signature
from skillvouch.trust.verdict import Results
from skillvouch.units.model import Resource, Snapshot, Unit


def with_publisher(
    results: Results,
    snapshot: Snapshot,
    project: Project,
    lock: Lock,
    read_whole: Callable[[Unit], Iterable[Snapshot]],
    *,
    use_cache: bool,
) -> Results:
    """A signature covers a whole folder, so `read_whole` gives the skills nested in one."""
    unit, policies = snapshot.unit, project.config.policies
    if not results.current.is_present:
        return results
    added = next((key for key in reversed(prefixes(unit.path)) if key in lock and lock[key].origin), None)
    requiring = requiring_signature(policies, lock[added].origin if added else None)
    if SIGNATURE_FILE in snapshot.files or not (requiring and added):
        top = unit
    else:
        top = Unit(added, lock[added].kind, project.location(added))
    others = read_whole(top) if unit.nested or top.path != unit.path else ()
    files, links, left_out = _joined(top, [*others, snapshot])
    if SIGNATURE_FILE in files:
        pinned = [file for policy in policies for file in policy.publishers]
        signature = _signature(files[SIGNATURE_FILE].data, pinned, use_cache)
        digests = {name: file.digest for name, file in files.items()}
        results = results._replace(publisher=publisher_of(signature, digests, links, left_out))
    violations = publisher_violations(requiring, results.publisher)
    return results._replace(violations=(*results.violations, *violations))


def _joined(top: Unit, parts: list[Snapshot]) -> tuple[dict[str, Resource], list[str], list[str]]:
    """Files, links and runtime paths by their names in `top`. A later part wins."""
    files: dict[str, Resource] = {}
    links: list[str] = []
    left_out: list[str] = []
    for part in parts:
        folder = posix_name(os.path.relpath(part.unit.folder, top.folder))
        prefix = "" if folder == "." else f"{folder}/"
        files |= {
            prefix + name: file for name, file in part.files.items() if not (prefix and is_outside(name))
        }
        links += [prefix + name for name in part.links]
        left_out += [prefix + name for name in part.left_out]
    return files, links, left_out


def _signature(data: bytes, pinned: list[NamedFile], use_cache: bool) -> Signature:
    # Certificates expire, so a result is good for its day only.
    key = cache.key("publisher", time.strftime("%Y-%m-%d"), data, *(file.data for file in pinned))
    if use_cache and (row := cache.load(key)):
        return Signature._make(row)
    from datetime import UTC, datetime

    from skillvouch.lock.oms import read_signature

    signature = read_signature(data, pinned, datetime.now(UTC))
    if use_cache:
        cache.save(key, tuple(signature))
    return signature
