"""What an approver signs about a lock entry, and which keys have signed it."""

import json
from binascii import a2b_base64

from skillvouch.base import cache
from skillvouch.config import SIGNATURE_NAMESPACE
from skillvouch.lock.entry import Entry


def statement(path: str, entry: Entry) -> bytes:
    """The signed message. Users' locks hold signatures of it, so how it is made must not change."""
    origin = {key: value for key, value in entry.origin._asdict().items() if value} if entry.origin else {}
    fields = {
        "path": entry.signed_as or path,
        "kind": entry.kind,
        "resources": entry.resources,
        "executable": sorted(entry.executable),
        "links": dict(entry.links),
        "via": dict(entry.via),
        "absent": sorted(entry.absent),
        "runtime": sorted(entry.runtime),
        "origin": origin,
    }
    return json.dumps(fields, sort_keys=True, separators=(",", ":")).encode()


def signed_by(path: str, entry: Entry, *, use_cache: bool = True) -> dict[str, bytes]:
    """Each of the entry's signatures that is good, with the key that made it."""
    message = statement(path, entry) if entry.signatures else b""
    keys = {signature: _key(signature, message, use_cache) for signature in entry.signatures}
    return {signature: key for signature, key in keys.items() if key}


def with_signatures_of(old: Entry | None, path: str, new: Entry) -> Entry:
    """`new`, with the signatures of the entry that it replaces if they still describe it."""
    if old is None or not old.signatures:
        return new
    kept = new._replace(signatures=old.signatures, runtime=old.runtime)
    return kept if statement(path, kept) == statement(path, old) else new


def _key(signature: str, message: bytes, use_cache: bool) -> bytes:
    # Only the arithmetic is cached. Whether the key is listed, revoked or expired is asked at every check.
    if use_cache:
        return cache.cached(("signature", signature, message), lambda: _verified(signature, message))
    return _verified(signature, message)


def _verified(signature: str, message: bytes) -> bytes:
    from skillvouch.lock.sshsig import signing_key

    try:
        return signing_key(a2b_base64(signature, strict_mode=True), message, SIGNATURE_NAMESPACE) or b""
    except ValueError:
        return b""
