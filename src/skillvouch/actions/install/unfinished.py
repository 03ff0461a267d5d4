"""Installs that were cut short, noted so that their half-written files do not pass for local edits."""

import json
import os

from skillvouch.base.digests import digest_of
from skillvouch.base.files import write_atomic
from skillvouch.base.userdirs import state_dir
from skillvouch.lock.lockfile import Lock
from skillvouch.pipeline.project import Project


def listed(project: Project) -> dict[str, str]:
    """The digest of what was being installed, by unit path."""
    try:
        with open(_path(project), "rb") as file:
            return dict(json.load(file))
    except (OSError, ValueError, TypeError):
        return {}


def pending(project: Project, lock: Lock) -> list[str]:
    """The listed units whose lock entry was written, so that only their files remain to be."""
    digests = {path: entry.origin.digest for path, entry in lock.items() if entry.origin}
    return [path for path, digest in listed(project).items() if digests.get(path) == digest]


def begin(project: Project, path: str, digest: str) -> None:
    write_atomic(_path(project), json.dumps(listed(project) | {path: digest}).encode())


def end(project: Project, path: str) -> None:
    installs = listed(project)
    if installs.pop(path, None) is None:
        return
    if installs:
        write_atomic(_path(project), json.dumps(installs).encode())
    else:
        os.unlink(_path(project))


def _path(project: Project) -> str:
    return os.path.join(state_dir(), "unfinished", digest_of(os.fsencode(project.lock_path))[-32:])
