"""Archives and compressed files, opened in memory and within limits."""

import io
import re
import zlib
from collections.abc import Iterator
from typing import IO

from skillvouch.base import limits
from skillvouch.scanner.budget import OverLimit

ArchiveMember = tuple[str, bytes]

_ZIP_END = b"PK\5\6"
_ZIP_END_REACH = 66_000
_COMPRESSED = re.compile(rb"\x1f\x8b\x08|BZh[1-9](?:1AY&SY|\x17rE8P)|\xfd7zXZ\0")
_UNSUPPORTED = {
    b"7z\xbc\xaf\x27\x1c": "7-Zip",
    b"Rar!\x1a\x07": "RAR",
    b"\x28\xb5\x2f\xfd": "Zstandard",
    b"\x04\x22\x4d\x18": "LZ4",
    b"MSCF\0\0\0\0": "cabinet",
}
_OLE = b"\xd0\xcf\x11\xe0"


class Unreadable(Exception):
    """The message completes "This could not be read: ..."."""


class Allowance:
    """What one file, with the archives nested in it, may still expand to."""

    def __init__(self) -> None:
        self._bytes, self._members = limits.ARCHIVE_BYTES, limits.ARCHIVE_MEMBERS

    def count(self, members: int = 1) -> None:
        self._members -= members
        if self._members < 0:
            raise OverLimit(f"it holds more than {limits.ARCHIVE_MEMBERS:,} members")

    def read(self, stream: IO[bytes] | io.BufferedIOBase) -> bytes:
        allowed = max(0, min(self._bytes, limits.FILE_BYTES))
        data = stream.read(allowed + 1)
        self._bytes -= len(data)
        if len(data) > allowed:
            limit = min(limits.FILE_BYTES if self._bytes > 0 else limits.ARCHIVE_BYTES, limits.ARCHIVE_BYTES)
            raise OverLimit(f"it expands to more than {limit >> 20} MiB")
        return data


def is_container(data: bytes) -> bool:
    """Whether the file starts as an archive. One that only ends as a zip file is also something else."""
    return (
        data.startswith((b"PK\3\4", _ZIP_END, *_UNSUPPORTED))
        or _COMPRESSED.match(data) is not None
        or _is_tar(data)
        or (data.startswith(_OLE) and "EncryptedPackage".encode("utf-16-le") in data)
    )


def ends_as_zip(data: bytes) -> bool:
    """Whether a zip reader would open it. Other files may hold the same marks by chance."""
    if data.find(_ZIP_END, max(0, len(data) - _ZIP_END_REACH)) < 0:
        return False
    end = data.rfind(_ZIP_END)
    directory = end - int.from_bytes(data[end + 12 : end + 16], "little")
    return data.startswith(b"PK\1\2", max(0, directory)) or b"PK\6\6" in data


def _is_tar(data: bytes) -> bool:
    """By the first header's checksum, since old tar files have no magic."""
    stated = data[148:156].strip(b" \0")
    return len(data) >= 512 and b"%o" % (sum(data[:148]) + 256 + sum(data[156:512])) == stated.lstrip(b"0")


def members(name: str, data: bytes, allowance: Allowance) -> Iterator[ArchiveMember]:
    """The files in a container. Raises `Unreadable` or `OverLimit`, perhaps after some have been given."""
    for magic, kind in _UNSUPPORTED.items():
        if data.startswith(magic):
            raise Unreadable(f"{kind} archives are not opened")
    if data.startswith(_OLE) and not ends_as_zip(data):
        raise Unreadable("the document is encrypted")
    try:
        if _COMPRESSED.match(data):
            allowance.count()
            inner = name.rpartition("/")[2].rpartition(".")[0] or "contents"
            yield inner, allowance.read(_decompressor(data))
        elif _is_tar(data):
            yield from _tar_members(data, allowance)
        if data.startswith(b"PK") or ends_as_zip(data):
            yield from _zip_members(data, allowance)
    except (Unreadable, OverLimit, MemoryError, RecursionError, ImportError):
        # The last three are faults of this run, and must not become a finding that can be waived.
        raise
    except Exception as error:  # Each of these libraries has its own errors for damaged input.
        raise Unreadable(f"the archive is damaged or of an unknown kind ({error})") from None


def _decompressor(data: bytes) -> io.BufferedIOBase:
    import bz2
    import gzip
    import lzma

    stream = io.BytesIO(data)
    if data.startswith(b"\x1f"):
        return gzip.GzipFile(fileobj=stream)
    return bz2.BZ2File(stream) if data.startswith(b"B") else lzma.LZMAFile(stream)


def _zip_members(data: bytes, allowance: Allowance) -> Iterator[ArchiveMember]:
    import zipfile

    # Counted first, because listing a million members is itself slow.
    listed = data.count(b"PK\1\2")
    if listed > limits.ARCHIVE_MEMBERS:
        allowance.count(listed)
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        allowance.count(len(archive.infolist()))
        for entry in archive.infolist():
            if entry.flag_bits & 1:
                raise Unreadable("the archive is encrypted")
            if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                # `zipfile` inflates these in one piece, however much that is.
                raise Unreadable("the archive uses a compression method other than deflate")
            with archive.open(entry) as stream:
                yield entry.filename, allowance.read(stream)


def _tar_members(data: bytes, allowance: Allowance) -> Iterator[ArchiveMember]:
    import tarfile

    with tarfile.open(fileobj=io.BytesIO(data), mode="r:", ignore_zeros=True) as archive:
        for entry in archive:
            allowance.count()
            stream = archive.extractfile(entry) if entry.isfile() else None
            yield entry.name, allowance.read(stream) if stream else b""


def inflate(data: bytes, limit: int) -> bytes:
    """What a gzip or zlib stream holds, or nothing if it is neither."""
    try:
        inflated = zlib.decompressobj(zlib.MAX_WBITS | 32).decompress(data, limit + 1)
    except zlib.error:
        return b""
    if len(inflated) > limit:
        raise OverLimit(f"encoded text in it expands to more than {limit >> 20} MiB")
    return inflated
