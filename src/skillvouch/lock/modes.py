"""Filesystems without exec bits, where every file looks executable or none does."""

import os
import stat
from functools import cache

from skillvouch.lock.entry import Entry
from skillvouch.units.model import Snapshot


def with_known_modes(snapshot: Snapshot, locked: Entry | None, root: str) -> Snapshot:
    """Where the disk cannot say which files are executable, the lock's list stands."""
    listed = locked.executable if locked else ()
    if all(file.executable == (name in listed) for name, file in snapshot.files.items()) or has_exec_bits(
        root
    ):
        return snapshot
    return snapshot._replace(files={n: f._replace(executable=n in listed) for n, f in snapshot.files.items()})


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
