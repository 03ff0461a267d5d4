"""Verifying OpenSSH's signature format (PROTOCOL.sshsig). `ssh-keygen` would take a process for each."""

import hashlib
from binascii import b2a_base64

from cryptography.exceptions import InvalidSignature, UnsupportedAlgorithm
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec, ed25519, padding, rsa
from cryptography.hazmat.primitives.asymmetric.utils import encode_dss_signature
from cryptography.hazmat.primitives.serialization import load_ssh_public_key

from skillvouch.base.ssh_wire import pack, take, unpack

_MAGIC = b"SSHSIG"
_HEADER = _MAGIC + (1).to_bytes(4)
_MESSAGE_HASHES = {b"sha256": hashlib.sha256, b"sha512": hashlib.sha512}
_RSA_HASHES = {b"rsa-sha2-256": hashes.SHA256(), b"rsa-sha2-512": hashes.SHA512()}
_CURVE_HASHES = {256: hashes.SHA256(), 384: hashes.SHA384(), 521: hashes.SHA512()}
_FLAGS_AND_COUNTER = 5
_SHORTEST_RSA_KEY = 2048


def signing_key(signature: bytes, message: bytes, namespace: str) -> bytes | None:
    """The public key that made `signature` for this message and namespace. Whose it is, it does not say."""
    try:
        key, signed_for, _reserved, hash_name, inner = unpack(signature.removeprefix(_HEADER))
        if not signature.startswith(_HEADER) or signed_for != namespace.encode():
            return None
        digest = _MESSAGE_HASHES[hash_name](message).digest()
        _verify(key, inner, _MAGIC + pack(signed_for, b"", hash_name, digest))
    # `cryptography` answers a compressed point with NotImplementedError, and an empty one with IndexError.
    except (ValueError, LookupError, NotImplementedError, InvalidSignature, UnsupportedAlgorithm):
        return None
    return key


def _verify(key: bytes, signature: bytes, data: bytes) -> None:
    kind, *fields = unpack(key)
    algorithm, rest = take(signature)
    raw, rest = take(rest)
    is_hardware = kind.startswith(b"sk-")
    if len(rest) != (_FLAGS_AND_COUNTER if is_hardware else 0) or b"-cert-" in kind or kind == b"ssh-dss":
        raise InvalidSignature
    public = load_ssh_public_key(kind + b" " + b2a_base64(key, newline=False))
    if is_hardware:
        # PROTOCOL.u2f: the token signs its application's name and its own state along with the data.
        data = hashlib.sha256(fields[-1]).digest() + rest + hashlib.sha256(data).digest()
    if isinstance(public, rsa.RSAPublicKey) and public.key_size >= _SHORTEST_RSA_KEY:
        public.verify(raw, data, padding.PKCS1v15(), _RSA_HASHES[algorithm])
    elif isinstance(public, ed25519.Ed25519PublicKey) and algorithm == kind:
        public.verify(raw, data)
    elif isinstance(public, ec.EllipticCurvePublicKey) and algorithm == kind:
        r, s = map(int.from_bytes, unpack(raw))
        public.verify(encode_dss_signature(r, s), data, ec.ECDSA(_CURVE_HASHES[public.curve.key_size]))
    else:
        raise InvalidSignature
