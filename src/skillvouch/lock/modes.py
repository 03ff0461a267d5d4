"""Filesystems without exec bits, where every file looks executable or none does."""

import os
import stat
from functools import cache

from skillvouch.base.paths import git_root, key_of, posix_name
from skillvouch.lock.entry import Entry
from skillvouch.units.model import Snapshot


def with_known_modes(snapshot: Snapshot, locked: Entry | None, root: str) -> Snapshot:
    """Where the disk cannot say which files are executable, the lock says, and git does for new files."""
    listed, known = (set(locked.executable), locked.resources) if locked else (set(), {})
    executable = {name for name, file in snapshot.files.items() if file.executable}
    as_listed = executable == listed & snapshot.files.keys()
    if (as_listed and snapshot.files.keys() <= known.keys()) or has_exec_bits(root):
        return snapshot
    new = {name: file for name, file in snapshot.files.items() if name not in known}
    listed.update(name for name, file in new.items() if _is_staged_executable(file.disk_path))
    return snapshot._replace(files={n: f._replace(executable=n in listed) for n, f in snapshot.files.items()})


def _is_staged_executable(path: str) -> bool:
    top = git_root(path) if path else None
    if top is None:
        return False
    try:
        index = os.stat(os.path.join(top, ".git", "index")).st_mtime_ns
    except OSError:
        index = 0
    return key_of(top, path) in _staged_executables(top, index)


@cache
def _staged_executables(top: str, index_time: int) -> frozenset[str]:
    """`index_time` only keeps a process that lives long from an outdated answer."""
    from skillvouch.base.git import EXECUTABLE_MODE, GitError, Repository

    try:
        rows = Repository(top, os.path.join(top, ".git")).run("ls-files", "--stage", "-z")
    except GitError:
        return frozenset()
    staged = (row.partition("\t") for row in os.fsdecode(rows).split("\0"))
    return frozenset(posix_name(name) for details, _, name in staged if details.startswith(EXECUTABLE_MODE))


@cache
def has_exec_bits(folder: str) -> bool:
    """Whether the filesystem keeps exec bits. It is probed, since an attacker could set `core.fileMode`."""
    if os.name == "nt":
        return False
    import tempfile

    try:
        with tempfile.TemporaryFile(dir=folder) as probe:
            before = os.fstat(probe.fileno()).st_mode
            if before & stat.S_IXUSR:
                return False
            os.chmod(probe.fileno(), stat.S_IRWXU)
            return bool(os.fstat(probe.fileno()).st_mode & stat.S_IXUSR)
    except OSError:
        return True
