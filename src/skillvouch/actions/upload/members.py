"""Listing the files, folders and links of an upload, whatever form it came in."""

import bz2
import errno
import gzip
import io
import lzma
import os
import stat
import struct
import tarfile
import zipfile
from collections.abc import Iterator
from typing import NamedTuple

from skillvouch.base import limits
from skillvouch.base.files import read_regular
from skillvouch.units.snapshot import is_junction

# Room for the headers and padding of as many members as an archive may have.
_PACKED_BYTES = limits.ARCHIVE_BYTES + 4096 * limits.ARCHIVE_MEMBERS
_ZIP_DESCRIPTOR_BYTES = 24
_ZIP_UNICODE_PATH = 0x7075
_ZIP_UTF8 = 0x800


class Member(NamedTuple):
    name: str
    mode: int
    data: bytes = b""
    """A file's content, or a link's target."""


class Rejected(Exception):
    """The upload cannot be laid out as it is. The arguments are a `Problem`'s rule, file and message."""


def file_bytes(path: str, name: str, limit: int = _PACKED_BYTES, *, follow: bool = True) -> bytes:
    try:
        return read_regular(path, limit, follow=follow)[0]
    except OSError as error:
        raise _unreadable(name, error) from None


def folder_members(folder: str, prefix: str = "") -> Iterator[Member]:
    try:
        for child in sorted(os.listdir(folder)):
            path, name = os.path.join(folder, child), prefix + child
            status = os.lstat(path)
            # A Windows junction looks like a folder, but is a link.
            if stat.S_ISLNK(status.st_mode) or is_junction(status):
                yield Member(name, stat.S_IFLNK, os.fsencode(os.readlink(path).replace(os.sep, "/")))
            elif stat.S_ISREG(status.st_mode):
                yield Member(name, status.st_mode, file_bytes(path, name, limits.FILE_BYTES, follow=False))
            else:
                yield Member(name, status.st_mode)
                yield from folder_members(path, f"{name}/")
    except OSError as error:
        raise _unreadable(prefix.rstrip("/") or ".", error) from None


def archive_members(data: bytes) -> Iterator[Member]:
    """The format is told by content. Bytes that another unpacker could take for more files are refused."""
    try:
        yield from _zip_members(data) if data.startswith((b"PK\3\4", b"PK\5\6")) else _tar_members(data)
    except (Rejected, MemoryError):
        raise
    except Exception as error:  # Each of these libraries has its own errors for damaged input.
        message = f"The upload is damaged, or is no zip or tar archive ({error})."
        raise Rejected("unreadable", ".", message) from None


def _zip_members(data: bytes) -> Iterator[Member]:
    # Counted first, because listing a million members is itself slow.
    if data.count(b"PK\1\2") > limits.SOURCE_FILES:
        raise Rejected("over-limit", ".", f"The archive has more than {limits.ARCHIVE_MEMBERS:,} members.")
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        end = 0
        for entry in sorted(archive.infolist(), key=lambda entry: entry.header_offset):
            name, start = _zip_name(entry), entry.header_offset
            _check_adjacent(end, start)
            end = start + 30 + sum(struct.unpack_from("<HH", data, start + 26)) + entry.compress_size
            # `zipfile` inflates the other methods in one piece, however much that is.
            if entry.flag_bits & 1 or entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                raise Rejected("unreadable", name, "It is encrypted, or compressed other than by deflate.")
            mode = stat.S_IFDIR if name.endswith("/") else entry.external_attr >> 16
            # With its stated size raised, `zipfile` reads all that another unpacker would.
            entry.file_size = limits.FILE_BYTES + 2
            with archive.open(entry) as stream:
                content = stream.read(limits.FILE_BYTES + 1)
            yield Member(name, mode if stat.S_IFMT(mode) else mode | stat.S_IFREG, content)
        _check_adjacent(end, archive.start_dir)


def _check_adjacent(end: int, start: int) -> None:
    if not 0 <= start - end <= _ZIP_DESCRIPTOR_BYTES:
        raise ValueError("its members overlap, or it has some that it does not list")


def _zip_name(entry: zipfile.ZipInfo) -> str:
    name, extra = entry.orig_filename, entry.extra
    if not entry.flag_bits & _ZIP_UTF8:
        # Many tools write UTF-8 without saying so.
        guess = name.encode("cp437").decode("utf-8", "replace")
        name = name if "\ufffd" in guess else guess
    while len(extra) >= 4:
        field, size = struct.unpack_from("<HH", extra)
        if field == _ZIP_UNICODE_PATH and extra[9 : 4 + size] != name.encode():
            raise Rejected("name-collision", name, "The archive gives this file two names.")
        extra = extra[4 + size :]
    return name


def _tar_members(data: bytes) -> Iterator[Member]:
    for magic, module in ((b"\x1f\x8b", gzip), (b"BZh", bz2), (b"\xfd7zXZ", lzma)):
        if data.startswith(magic):
            with module.open(io.BytesIO(data)) as stream:
                data = stream.read(_PACKED_BYTES + 1)
            break
    if len(data) > _PACKED_BYTES:
        raise Rejected("over-limit", ".", f"The archive has more than {limits.ARCHIVE_BYTES:,} bytes.")
    with tarfile.open(fileobj=io.BytesIO(data), mode="r:") as archive:
        for entry in archive:
            if entry.issym():
                yield Member(entry.name, stat.S_IFLNK, os.fsencode(entry.linkname))
            elif entry.isfile() and (file := archive.extractfile(entry)):
                mode = stat.S_IFREG | entry.mode & 0o777
                yield Member(entry.name, mode, file.read(limits.FILE_BYTES + 1))
            else:
                yield Member(entry.name, stat.S_IFDIR if entry.isdir() else stat.S_IFIFO)
        if data[archive.offset :].strip(b"\0"):
            raise ValueError("more follows its last member")


def _unreadable(name: str, error: OSError) -> Rejected:
    rule = "over-limit" if error.errno == errno.EFBIG else "unreadable"
    return Rejected(rule, name, f"It cannot be read: {error.strerror}.")
