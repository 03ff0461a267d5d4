"""Reading and writing so that a crash, a full disk or an odd file loses nothing."""

from __future__ import annotations

import errno
import os
import stat

from skillvouch.base.errors import SkillvouchError, StorageError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from contextlib import AbstractContextManager

# Non-blocking, so that opening a FIFO returns at once.
_READ = os.O_RDONLY | getattr(os, "O_NONBLOCK", 0) | getattr(os, "O_BINARY", 0)
_READ_NO_LINK = _READ | getattr(os, "O_NOFOLLOW", 0)
_CREATE = os.O_WRONLY | os.O_CREAT | os.O_EXCL | getattr(os, "O_BINARY", 0)
_LOCK_WAIT_SECONDS = 600
_GENERAL_REMEDY = "Check the path, its permissions and the free space, then run the command again."
NO_SPACE = (errno.ENOSPC, errno.EDQUOT)


def read_regular(path: str, limit: int, *, follow: bool = True) -> tuple[bytes, int]:
    """A regular file's bytes and mode. Anything else, or more than `limit` bytes, is an OSError."""
    descriptor = os.open(path, _READ if follow else _READ_NO_LINK)
    try:
        status = os.fstat(descriptor)
        if not stat.S_ISREG(status.st_mode):
            raise OSError(errno.EINVAL, "not a regular file", path)
        chunks: list[bytes] = []
        size, expected = 0, status.st_size
        while size <= limit and expected <= limit:
            chunk = os.read(descriptor, expected - size if size < expected else 4096)
            if not chunk:
                return b"".join(chunks), status.st_mode
            chunks.append(chunk)
            size += len(chunk)
        raise OSError(errno.EFBIG, f"larger than the limit of {limit:,} bytes", path)
    finally:
        os.close(descriptor)


def write_atomic(path: str, data: bytes, *, mode: int | None = None, durable: bool = True) -> None:
    """Replace `path` whole or not at all. A link there is replaced, not followed.

    The file keeps its permissions unless `mode` is given. `durable=False` skips the flush to disk,
    for files that are checked when they are read.
    """
    folder = os.path.dirname(path) or "."
    if not os.path.isdir(folder):
        os.makedirs(folder, exist_ok=True)
    if mode is None and os.path.isfile(path):
        mode = stat.S_IMODE(os.stat(path).st_mode)
    temporary = os.path.join(folder, f"{_temporary_prefix(path)}{os.urandom(6).hex()}.tmp")
    try:
        with open(os.open(temporary, _CREATE, 0o666 if mode is None else mode), "wb") as file:
            file.write(data)
            if durable:
                file.flush()
                os.fsync(file.fileno())
        if mode is not None:
            os.chmod(temporary, mode)
        os.replace(temporary, path)
    except BaseException as error:
        if os.path.lexists(temporary):
            os.unlink(temporary)
        if isinstance(error, OSError) and error.errno:
            # A failed write names no file, and a failed open names the temporary one.
            raise OSError(error.errno, error.strerror, path) from error
        raise


def explained(error: OSError) -> SkillvouchError:
    """A failed file operation in words: the path, the cause and what mends it."""
    path = error.filename2 or error.filename
    if not isinstance(path, str):
        return SkillvouchError(f"{error.strerror or error}.", _GENERAL_REMEDY)
    return SkillvouchError(f"{path}: {error.strerror}.", _remedy(error, path))


def storage_error(error: OSError, what: str, folder: str) -> StorageError:
    """For a failed write of `what` in `folder`, which is one of skillvouch's own."""
    message = f"{what} cannot be written to {folder}: {error.strerror or error}."
    return StorageError(message, _remedy(error, error.filename2 or error.filename or folder))


def _remedy(error: OSError, path: str) -> str:
    path = nearest = os.path.abspath(path)
    while not os.path.lexists(nearest) and nearest != os.path.dirname(nearest):
        nearest = os.path.dirname(nearest)
    folder = nearest if os.path.isdir(nearest) else os.path.dirname(nearest)
    if error.errno in NO_SPACE:
        return f"Free some space on the disk that holds {folder}, then run the command again."
    if error.errno in (errno.ENOTDIR, errno.EEXIST) and folder != nearest:
        return f"Move {nearest} away, since it is not a folder, then run the command again."
    if error.errno in (errno.EACCES, errno.EPERM, errno.EROFS):
        for place in (folder, os.path.dirname(path)):
            if os.path.isdir(place) and not os.access(place, os.W_OK):
                return f"Make {place} writable, then run the command again."
    return _GENERAL_REMEDY


def exclusive(path: str) -> AbstractContextManager[object]:
    """Keep other skillvouch processes from changing `path`. Re-entrant within one thread.

    The lock's own file is in the user's state folder, so that nothing is left in the project.
    """
    import hashlib

    import filelock

    from skillvouch.base.userdirs import state_dir

    folder = os.path.join(state_dir(), "locks")
    os.makedirs(folder, exist_ok=True)
    name = hashlib.sha256(os.fsencode(os.path.realpath(path))).hexdigest()[:32]
    return filelock.FileLock(os.path.join(folder, name), timeout=_LOCK_WAIT_SECONDS, is_singleton=True)


def remove_stale_temporaries(path: str) -> None:
    """Clear up after a write to `path` that was killed. Call it while holding `exclusive(path)`."""
    folder = os.path.dirname(path) or "."
    for name in os.listdir(folder) if os.path.isdir(folder) else ():
        if is_temporary(name) and name.startswith(_temporary_prefix(path)):
            os.unlink(os.path.join(folder, name))


def is_temporary(path: str) -> bool:
    """Whether a name is of the kind that a killed `write_atomic` leaves behind."""
    return os.path.basename(path).startswith(".skillvouch-") and path.endswith(".tmp")


def _temporary_prefix(path: str) -> str:
    return f".skillvouch-{os.path.basename(path)[:40]}-"
