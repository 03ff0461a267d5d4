"""Whatever skillvouch replaces or removes is kept here first, outside every skill folder."""

import os
import shutil
import stat
import time
from collections.abc import Iterator
from contextlib import contextmanager

from skillvouch.base.files import storage_error
from skillvouch.base.paths import is_within
from skillvouch.base.userdirs import data_dir

RUN_NAME = r"\d{8}-\d{6}-[0-9a-f]{6}"
"""What one run's folder is called."""


def backups_folder() -> str:
    return os.path.join(data_dir(), "backups")


class Backup:
    """One run's backup folder. It is made when the first thing is put in it."""

    def __init__(self) -> None:
        self._folder = os.path.join(backups_folder(), time.strftime("%Y%m%d-%H%M%S-") + os.urandom(3).hex())

    @property
    def path(self) -> str | None:
        """None while nothing has been backed up."""
        return self._folder if os.path.isdir(self._folder) else None

    def copy(self, path: str, name: str) -> str:
        """Keep what is at `path` under the POSIX path `name`, and say where."""
        with self._storing():
            target = self._place(name)
            _copy(path, target)
        return target

    def move(self, path: str, name: str) -> str:
        """Like `copy`, and the original goes once the copy is whole."""
        with self._storing():
            target = self._place(name)
            try:
                os.rename(path, target)
                return target
            except OSError:
                _copy(path, target)
        remove(path)
        return target

    @contextmanager
    def _storing(self) -> Iterator[None]:
        """Tell a backup that cannot be written from an original that cannot be read."""
        try:
            yield
        except OSError as error:
            # Only a failed write names no file.
            failed = error.filename2 or error.filename or self._folder
            if is_within(failed, self._folder) or is_within(self._folder, failed):
                raise storage_error(error, "The backup", self._folder) from error
            raise

    def _place(self, name: str) -> str:
        os.makedirs(self._folder, mode=0o700, exist_ok=True)
        parts = [part.replace(":", "") if os.name == "nt" else part for part in name.split("/")]
        *folders, last = [part for part in parts if part not in ("", ".", "..")] or ["root"]
        place = self._folder
        for folder in folders:
            place = os.path.join(place, folder)
            # A link or file that was backed up earlier may have this name.
            while os.path.islink(place) or os.path.isfile(place):
                place += "~"
        os.makedirs(place, exist_ok=True)
        place = os.path.join(place, last)
        while os.path.lexists(place):
            place += "~"
        return place


def remove(path: str) -> None:
    """Delete a file, a link or a whole folder, following no link."""
    if os.path.isdir(path) and not os.path.islink(path):
        shutil.rmtree(path)
    else:
        os.unlink(path)


def _copy(source: str, target: str) -> None:
    mode = os.lstat(source).st_mode
    if stat.S_ISLNK(mode):
        os.symlink(os.readlink(source), target)
    elif stat.S_ISDIR(mode):
        os.mkdir(target)
        for name in os.listdir(source):
            _copy(os.path.join(source, name), os.path.join(target, name))
    elif stat.S_ISREG(mode):
        with open(source, "rb") as original, open(target, "xb") as copy:
            shutil.copyfileobj(original, copy)
            copy.flush()
            os.fsync(copy.fileno())
        shutil.copymode(source, target)
    # A pipe, socket or device holds no bytes to keep.
