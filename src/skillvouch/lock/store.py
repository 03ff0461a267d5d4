"""Approved bytes by digest, in the user's data folder: the way back where git has none."""

import os

from skillvouch.base import limits
from skillvouch.base.digests import digest_of
from skillvouch.base.files import read_regular, storage_error, write_atomic
from skillvouch.base.userdirs import data_dir
from skillvouch.units.model import Snapshot


def keep(snapshot: Snapshot) -> None:
    try:
        for file in snapshot.files.values():
            if fetch(file.digest) is None:
                write_atomic(_path(file.digest), file.data, mode=0o600, durable=False)
    except OSError as error:
        raise storage_error(error, "The approved bytes", os.path.join(data_dir(), "store")) from error


def fetch(digest: str) -> bytes | None:
    try:
        data, _ = read_regular(_path(digest), limits.FILE_BYTES)
    except OSError:
        return None
    return data if digest_of(data) == digest else None


def _path(digest: str) -> str:
    digits = digest.removeprefix("sha256:")
    return os.path.join(data_dir(), "store", digits[:2], digits[2:])
