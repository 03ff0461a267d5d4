import hashlib
from base64 import b64decode, b64encode

import pytest
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from hypothesis import given
from hypothesis import strategies as st

from signing import Key, keygen
from skillvouch.base.ssh_wire import pack
from skillvouch.lock.sshsig import signing_key

MESSAGE = b"a message"


def sign(key, *options):
    armoured = keygen("-Y", "sign", "-n", "ours", "-f", key, *options, input=MESSAGE).stdout
    return b64decode(b"".join(armoured.splitlines()[1:-1]))


@pytest.fixture(
    scope="module", params=["ed25519", "ecdsa -b 256", "ecdsa -b 384", "ecdsa -b 521", "rsa -b 2048"]
)
def key(request, tmp_path_factory):
    return Key(tmp_path_factory.mktemp("keys"), "key", *request.param.split())


@pytest.fixture(scope="module")
def signature(key):
    return sign(key)


def test_openssh_signatures_name_their_key_for_their_message_and_namespace_only(key, signature):
    public = b64decode(key.public.split()[1])
    assert signing_key(signature, MESSAGE, "ours") == public
    assert signing_key(sign(key, "-O", "hashalg=sha256"), MESSAGE, "ours") == public
    assert signing_key(signature, MESSAGE + b"!", "ours") is None
    assert signing_key(signature, MESSAGE, "git") is None


@given(at=st.integers(0, 2000), bit=st.integers(0, 7))
def test_a_damaged_signature_is_no_error_and_names_no_key(signature, at, bit):
    at %= len(signature)
    flipped = signature[:at] + bytes([signature[at] ^ 1 << bit]) + signature[at + 1 :]
    assert signing_key(flipped, MESSAGE, "ours") is None
    assert signing_key(signature[:at], MESSAGE, "ours") is None


@pytest.mark.parametrize(
    "public",
    [
        pack(b"ecdsa-sha2-nistp256", b"nistp256", b""),
        pack(b"ecdsa-sha2-nistp256", b"nistp256", b"\2" * 33),
        pack(b"ssh-rsa", b"", b""),
        pack(b"ssh-dss", b"\1", b"\1", b"\1", b"\1"),
        pack(b"sk-ssh-ed25519@openssh.com"),
        b"",
    ],
)
def test_a_signature_with_a_malformed_key_is_no_error(public):
    signature = b"SSHSIG\0\0\0\1" + pack(public, b"ours", b"", b"sha512", pack(b"kind", b"raw"))
    assert signing_key(signature, MESSAGE, "ours") is None


def test_a_short_rsa_key_does_not_count(tmp_path):
    assert signing_key(sign(Key(tmp_path, "key", "rsa", "-b", "1024")), MESSAGE, "ours") is None


def test_a_security_keys_signature_counts_as_it_does_for_openssh(tmp_path):
    private, kind, state = Ed25519PrivateKey.generate(), b"sk-ssh-ed25519@openssh.com", b"\1\0\0\0\7"
    public = pack(kind, private.public_key().public_bytes_raw(), b"ssh:")
    data = b"SSHSIG" + pack(b"ours", b"", b"sha512", hashlib.sha512(MESSAGE).digest())
    raw = private.sign(hashlib.sha256(b"ssh:").digest() + state + hashlib.sha256(data).digest())
    signature = b"SSHSIG\0\0\0\1" + pack(public, b"ours", b"", b"sha512", pack(kind, raw) + state)
    (tmp_path / "sig").write_bytes(
        b"-----BEGIN SSH SIGNATURE-----\n%s\n-----END SSH SIGNATURE-----\n" % b64encode(signature)
    )
    keygen("-Y", "check-novalidate", "-n", "ours", "-s", tmp_path / "sig", input=MESSAGE)
    assert signing_key(signature, MESSAGE, "ours") == public
