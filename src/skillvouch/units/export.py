"""Writing files that are held in memory to a private, temporary folder."""

import os
import posixpath
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager

from skillvouch.base.files import storage_error
from skillvouch.units.model import Snapshot


@contextmanager
def private_folder() -> Iterator[str]:
    """An empty folder with mode 0700, which is removed on the way out."""
    try:
        folder = tempfile.TemporaryDirectory(prefix="skillvouch-")
    except OSError as error:
        raise storage_error(error, "A private folder", tempfile.tempdir or "the temporary folder") from error
    with folder as path:
        yield os.path.realpath(path)


def export(snapshot: Snapshot, top: str) -> str:
    """Write a unit under `top`, deep enough for its shared `../` files to fit. Gives the unit's folder."""
    levels = 1 + max(name.split("/").count("..") for name in snapshot.files)
    folder = os.path.join(top, *[*["_"] * levels, *snapshot.unit.folder.split(os.sep)[1:]][-levels:])
    for name, file in snapshot.files.items():
        write_new(os.path.normpath(os.path.join(folder, name)), file.data, file.executable)
    # What a link reaches is among the files already, unless it is one of the unit's own folders.
    for name, target in snapshot.links.items():
        if link_stays_inside(name, target) and not os.path.lexists(os.path.join(folder, name)):
            write_link(os.path.join(folder, name), target)
    return folder


def write_new(path: str, data: bytes, executable: bool) -> None:
    os.makedirs(os.path.dirname(path), exist_ok=True)
    with open(path, "xb") as file:
        file.write(data)
    os.chmod(path, 0o700 if executable else 0o600)


def write_link(path: str, target: str) -> None:
    os.makedirs(os.path.dirname(path), exist_ok=True)
    os.symlink(target, path)


def link_stays_inside(name: str, target: str) -> bool:
    """Told from the text alone. A `..` after a name is out, since that name may itself be a link."""
    parts = [part for part in target.split("/") if part not in ("", ".")]
    ups = parts.count("..")
    is_relative = not (posixpath.isabs(target) or "\\" in target or target[1:2] == ":")
    return is_relative and ".." not in parts[ups:] and ups <= name.count("/")
