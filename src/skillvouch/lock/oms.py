"""Checking an OpenSSF Model Signing bundle offline, against pinned roots. Slow to import."""

import base64
import json
import warnings
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime
from typing import Any

from cryptography import x509
from cryptography.exceptions import InvalidSignature, UnsupportedAlgorithm
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.x509 import verification
from cryptography.x509.oid import ExtendedKeyUsageOID

from skillvouch.base.digests import digest_of
from skillvouch.base.errors import ConfigError
from skillvouch.base.paths import posix_name
from skillvouch.base.text import decode
from skillvouch.config import NamedFile
from skillvouch.lock.lockfile import is_safe_name
from skillvouch.lock.publisher import NO_ROOT, Signature

_PAYLOAD_TYPE = b"application/vnd.in-toto+json"
_PREDICATE_TYPE = "https://model_signing/signature/v1.0"
_HASHES = {"secp256r1": hashes.SHA256(), "secp384r1": hashes.SHA384(), "secp521r1": hashes.SHA512()}
_MOST_CERTIFICATES = 8
_MOST_SIGNATURES = 8
_LONGEST_NAME = 200
_MALFORMED = (
    *(ValueError, LookupError, TypeError, AttributeError, RecursionError, UnsupportedAlgorithm),
    *(x509.InvalidVersion, x509.DuplicateExtension, x509.UnsupportedGeneralNameType),
)


class _Fault(Exception):
    pass


def read_signature(data: bytes, pinned: Sequence[NamedFile], now: datetime) -> Signature:
    """Whatever is wrong with `data` is the signature's `fault`. Only a broken pinned file is an error."""
    stores = {digest_of(file.data): _store(file) for file in pinned}
    try:
        # The library warns, on stderr, about odd certificates.
        with warnings.catch_warnings(action="ignore"):
            bundle = json.loads(decode(data))
            leaf, *issuers = _certificates(bundle["verificationMaterial"])
            claim = _statement(json.loads(_signed_payload(bundle["dsseEnvelope"], leaf)))
            claim = claim._replace(signer=leaf.subject.rfc4514_string()[:_LONGEST_NAME])
            if fault := _leaf_fault(leaf, now):
                return claim._replace(fault=fault)
            roots = tuple(name for name, store in stores.items() if _chains(leaf, issuers, store, now))
    except _Fault as fault:
        return Signature(str(fault))
    except _MALFORMED:
        return Signature("the signature file is not a well-formed OMS bundle")
    unpinned = "its certificate leads to no pinned root" if pinned else NO_ROOT
    return claim._replace(roots=roots, fault="" if roots else unpinned)


def _store(file: NamedFile) -> verification.Store:
    try:
        return verification.Store(x509.load_pem_x509_certificates(decode(file.data).encode()))
    except _MALFORMED:
        raise ConfigError(
            f"{file.path}, which a policy names under `publishers`, is not a PEM certificate.",
            "Give the publisher's root certificate. `openssl x509 -inform der` converts a binary one.",
        ) from None


def _certificates(material: Any) -> list[x509.Certificate]:
    if "x509CertificateChain" not in material:
        raise _Fault(
            "it is signed with a bare key or through Sigstore, and only certificate chains are checked"
        )
    rows = material["x509CertificateChain"]["certificates"][:_MOST_CERTIFICATES]
    return [x509.load_der_x509_certificate(_bytes(row["rawBytes"])) for row in rows]


def _signed_payload(envelope: Any, leaf: x509.Certificate) -> bytes:
    key, payload = leaf.public_key(), _bytes(envelope["payload"])
    if not isinstance(key, ec.EllipticCurvePublicKey) or key.curve.name not in _HASHES:
        raise _Fault("its key is not ECDSA on P-256, P-384 or P-521")
    message = b"DSSEv1 %d %b %d %b" % (len(_PAYLOAD_TYPE), _PAYLOAD_TYPE, len(payload), payload)
    for signature in envelope["signatures"][:_MOST_SIGNATURES]:
        with suppress(InvalidSignature):
            key.verify(_bytes(signature["sig"]), message, ec.ECDSA(_HASHES[key.curve.name]))
            return payload
    raise _Fault("the signature does not match its own list of files")


def _statement(statement: Any) -> Signature:
    if statement["predicateType"] != _PREDICATE_TYPE:
        raise _Fault("it is not a signature of OMS version 1.0")
    serialization, rows = statement["predicate"]["serialization"], statement["predicate"]["resources"]
    if serialization["method"] != "files" or any(row["algorithm"] != "sha256" for row in rows):
        raise _Fault("it does not list whole files by SHA-256")
    resources = {posix_name(row["name"]): f"sha256:{row['digest'].lower()}" for row in rows}
    if not rows or len(resources) < len(rows) or not all(map(is_safe_name, resources)):
        raise _Fault("it lists no file, a file twice, or one outside the skill")
    return Signature(resources=resources, ignored=tuple(map(str, serialization.get("ignore_paths", ()))))


def _leaf_fault(leaf: x509.Certificate, now: datetime) -> str:
    # A bundle holds no trusted time of signing, so the certificate must be valid today.
    if not leaf.not_valid_before_utc <= now <= leaf.not_valid_after_utc:
        start, end = leaf.not_valid_before_utc.date(), leaf.not_valid_after_utc.date()
        return f"its certificate is valid only from {start} to {end}"
    return (
        ""
        if all(_signs_code(each.value) for each in leaf.extensions)
        else "its certificate may not sign code"
    )


def _signs_code(extension: x509.ExtensionType) -> bool:
    """A root may also issue certificates for servers or mail."""
    if isinstance(extension, x509.ExtendedKeyUsage):
        return ExtendedKeyUsageOID.CODE_SIGNING in extension
    return not isinstance(extension, x509.KeyUsage) or extension.digital_signature


def _chains(
    leaf: x509.Certificate, issuers: list[x509.Certificate], store: verification.Store, now: datetime
) -> bool:
    def check_usage(_: object, __: object, usage: x509.ExtendedKeyUsage | None) -> None:
        if usage is not None and not _signs_code(usage):
            raise ValueError("this authority may not vouch for code")

    # The library verifies TLS clients, so its rules for key usage are replaced by those for code.
    usage = (x509.ExtendedKeyUsage, verification.Criticality.AGNOSTIC, check_usage)
    builder = verification.PolicyBuilder().store(store).time(now)
    verifier = builder.extension_policies(
        ca_policy=verification.ExtensionPolicy.webpki_defaults_ca().may_be_present(*usage),
        ee_policy=verification.ExtensionPolicy.permit_all(),
    ).build_client_verifier()
    try:
        verifier.verify(leaf, issuers)
    except verification.VerificationError:
        return False
    return True


def _bytes(text: str) -> bytes:
    return base64.b64decode(text.replace("-", "+").replace("_", "/") + "==")
