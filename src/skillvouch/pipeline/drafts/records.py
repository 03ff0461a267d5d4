"""The records of `skillvouch edit`, one file for each draft in the user's state folder.

Each is sealed with the audit key, so a file that anything else wrote there, or copied there, is no draft.
"""

import os
from contextlib import suppress

from skillvouch.base import limits, userdirs
from skillvouch.base.digests import digest_of
from skillvouch.base.errors import StorageError
from skillvouch.base.files import read_regular, storage_error, write_atomic
from skillvouch.trust.drafts import Draft


def save(draft: Draft) -> None:
    import json

    body = json.dumps(draft).encode()
    try:
        if not (seal := _seal(body)):
            message = f"The audit log in {userdirs.state_dir()} cannot be written, and a draft needs its key."
            raise StorageError(message, "Make that folder writable, then run the command again.")
        write_atomic(_file(draft.root, draft.path), seal + b"\n" + body, mode=0o600)
    except OSError as error:
        raise storage_error(error, "The draft", _folder()) from error


def load(root: str, path: str) -> Draft | None:
    draft = _read(_file(root, path))
    return draft if draft and (draft.root, draft.path) == (root, path) else None


def load_all() -> list[Draft]:
    names = os.listdir(_folder()) if os.path.isdir(_folder()) else []
    return sorted(filter(None, (_read(os.path.join(_folder(), name)) for name in names)))


def remove(root: str, path: str) -> None:
    with suppress(FileNotFoundError, NotADirectoryError):
        os.unlink(_file(root, path))


def _read(file: str) -> Draft | None:
    with suppress(OSError, ValueError, TypeError):
        seal, _, body = read_regular(file, limits.SETTINGS_BYTES)[0].partition(b"\n")
        import hmac
        import json

        if seal and hmac.compare_digest(seal, _seal(body)):
            return Draft(*json.loads(body))
    return None


def _seal(body: bytes) -> bytes:
    import hmac

    from skillvouch.base.audit.log import read_key

    key = read_key()
    return hmac.digest(key, b"draft\0" + body, "sha256").hex().encode() if key else b""


def _folder() -> str:
    return os.path.join(userdirs.state_dir(), "drafts")


def _file(root: str, path: str) -> str:
    return os.path.join(_folder(), digest_of(ascii((root, path)).encode())[-32:])
