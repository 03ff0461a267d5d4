"""SHA-256 digests, as the lock spells them."""

import hashlib


def digest_of(data: bytes) -> str:
    return "sha256:" + hashlib.sha256(data).hexdigest()
