"""Copying an upload's members into a private folder, refusing any that could land somewhere else."""

import errno
import os
import stat
from collections.abc import Iterable, Iterator

from skillvouch.actions.upload.members import Member, Rejected
from skillvouch.base import limits
from skillvouch.base.files import storage_error
from skillvouch.base.paths import posix_name, prefixes
from skillvouch.lock.lockfile import is_safe_name
from skillvouch.units.export import link_stays_inside, write_link, write_new


def unpack(members: Iterable[Member], root: str, most_names: int, most_bytes: int) -> list[str]:
    """Gives the paths of the regular files. Raises `Rejected`."""
    files = []
    for member in checked(members, most_names, most_bytes):
        path = os.path.join(root, *member.name.split("/"))
        _write(path, member)
        files += [path] if stat.S_ISREG(member.mode) else []
    if not files:
        raise Rejected("unreadable", ".", "The upload holds no files.")
    return files


def checked(members: Iterable[Member], most_names: int, most_bytes: int) -> Iterator[Member]:
    """The files and links, under tidy names that are safe to write. Raises `Rejected`."""
    taken: dict[str, tuple[str, bool]] = {}
    size = 0
    for count, (written, mode, data) in enumerate(members, 1):
        is_folder = stat.S_ISDIR(mode) and not data
        name = "/".join(part for part in written.split("/") if part not in ("", "."))
        if name or not is_folder:
            _check_name(written, name)
            _claim(name, is_folder, taken)
        size += len(data)
        if len(data) > limits.FILE_BYTES:
            raise Rejected("over-limit", name, f"The file has more than {limits.FILE_BYTES:,} bytes.")
        if size > most_bytes or max(count, len(taken)) > most_names:
            message = f"The upload has more than {most_bytes:,} bytes, or {most_names:,} files and folders."
            raise Rejected("over-limit", ".", message)
        if not is_folder:
            _check_type(name, mode, data)
            yield Member(name, mode, data)


def _check_type(name: str, mode: int, data: bytes) -> None:
    if stat.S_ISLNK(mode):
        if not (link_stays_inside(name, data.decode("utf-8", "replace")) and data and 0 not in data):
            raise Rejected("link-leaves-project", name, "This link leads out of the upload.")
    elif not stat.S_ISREG(mode):
        raise Rejected("unreadable", name, "It is a device, a pipe, a hard link or a folder with content.")


def _check_name(written: str, name: str) -> None:
    if written.startswith("/") or "\\" in name or name[1:2] == ":" or not is_safe_name(name):
        raise Rejected("unreadable", ".", f"The name {written[:200]!a} is not a path inside the upload.")
    if name.encode("utf-8", "replace").decode() != name:
        raise Rejected("unreadable", ".", f"The name {written[:200]!a} is not valid UTF-8.")
    if name.count("/") >= limits.FOLDER_DEPTH:
        raise Rejected("over-limit", name, f"Folders nest more than {limits.FOLDER_DEPTH} deep.")


def _claim(name: str, is_folder: bool, taken: dict[str, tuple[str, bool]]) -> None:
    """Only a folder may be named twice. So nothing is replaced, and nothing is written through a link."""
    for path in prefixes(name):
        # macOS and Windows ignore letter case, and Windows drops dots and spaces at the end.
        folded = posix_name(path).casefold().rstrip(". ")
        if folded in taken and (taken[folded] != (path, True) or not (is_folder or path != name)):
            message = "Another name in the upload is the same, or is the same on macOS or Windows."
            raise Rejected("name-collision", path, message)
        taken[folded] = (path, is_folder or path != name)


def _write(path: str, member: Member) -> None:
    name, mode, data = member
    try:
        if stat.S_ISREG(mode):
            write_new(path, data, bool(mode & stat.S_IXUSR))
        else:
            write_link(path, data.decode("utf-8", "replace"))
    except OSError as error:
        if error.errno in (errno.ENAMETOOLONG, errno.EEXIST, errno.EILSEQ, errno.EINVAL):
            raise Rejected("unreadable", name, f"It cannot be unpacked: {error.strerror}.") from None
        raise storage_error(error, "The upload", os.path.dirname(path)) from error
