"""A publisher with a certificate chain of its own, who signs skills in the OMS format."""

import base64
import hashlib
import json
from datetime import UTC, datetime, timedelta

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

_USAGES = (
    *("digital_signature", "content_commitment", "key_encipherment", "data_encipherment", "key_agreement"),
    *("key_cert_sign", "crl_sign", "encipher_only", "decipher_only"),
)
_HASHES = {256: hashes.SHA256(), 384: hashes.SHA384(), 521: hashes.SHA512()}


def encoded(data):
    return base64.b64encode(data).decode()


class Holder:
    """A key and its certificate: a root, or issued by `issuer`."""

    def __init__(
        self, name, issuer=None, *, ca=False, days=(-9, 9), usage=None, purposes=(), curve=ec.SECP384R1
    ):
        self.key, self.name = ec.generate_private_key(curve()), x509.Name.from_rfc4514_string(f"CN={name}")
        signer, usage = issuer or self, usage or ("key_cert_sign" if ca else "digital_signature")
        start, end = (datetime.now(UTC) + timedelta(days=count) for count in days)
        builder = (
            x509.CertificateBuilder(
                signer.name, self.name, self.key.public_key(), x509.random_serial_number()
            )
            .not_valid_before(start)
            .not_valid_after(end)
            .add_extension(x509.BasicConstraints(ca, None), critical=True)
            .add_extension(x509.KeyUsage(*(each == usage for each in _USAGES)), critical=True)
        )
        if purposes:
            builder = builder.add_extension(x509.ExtendedKeyUsage(purposes), critical=False)
        self.certificate = builder.sign(signer.key, hashes.SHA384())
        self.chain = [self.certificate, *(issuer.chain if issuer else ())]
        self.pem = self.certificate.public_bytes(serialization.Encoding.PEM)

    def sign(self, folder, edit=lambda statement: None):
        """Write `skill.oms.sig` for the files that are in `folder` now."""
        files = [
            path for path in sorted(folder.rglob("*")) if path.is_file() and path.name != "skill.oms.sig"
        ]
        digests = {path.relative_to(folder).as_posix(): hashlib.sha256(path.read_bytes()) for path in files}
        whole = hashlib.sha256(b"".join(digest.digest() for digest in digests.values()))
        ignored = [".git", ".github", ".gitignore", ".gitattributes"]
        statement = {
            "_type": "https://in-toto.io/Statement/v1",
            "subject": [{"name": folder.name, "digest": {"sha256": whole.hexdigest()}}],
            "predicateType": "https://model_signing/signature/v1.0",
            "predicate": {
                "resources": [
                    {"name": name, "algorithm": "sha256", "digest": digest.hexdigest()}
                    for name, digest in digests.items()
                ],
                "serialization": {"method": "files", "hash_type": "sha256", "ignore_paths": ignored},
            },
        }
        edit(statement)
        payload, kind = json.dumps(statement).encode(), "application/vnd.in-toto+json"
        message = f"DSSEv1 {len(kind)} {kind} {len(payload)} ".encode() + payload
        signature = self.key.sign(message, ec.ECDSA(_HASHES[self.key.key_size]))
        chain = [{"rawBytes": encoded(each.public_bytes(serialization.Encoding.DER))} for each in self.chain]
        bundle = {
            "mediaType": "application/vnd.dev.sigstore.bundle.v0.3+json",
            "verificationMaterial": {"x509CertificateChain": {"certificates": chain}, "tlogEntries": []},
            "dsseEnvelope": {
                "payload": encoded(payload),
                "payloadType": kind,
                "signatures": [{"sig": encoded(signature)}],
            },
        }
        (folder / "skill.oms.sig").write_text(json.dumps(bundle))
        return bundle
