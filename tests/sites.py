"""Web servers on loopback, and the archives that they serve."""

import datetime
import hashlib
import io
import json
import ssl
import tarfile
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from ipaddress import ip_address

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

SCHEMA = "https://schemas.agentskills.io/discovery/0.2.0/schema.json"
INDEX = "/.well-known/agent-skills/index.json"


class Site:
    """`pages` maps a path to its bytes, or to the `str` that it redirects to."""

    def __init__(self, certificate=None):
        self.pages, self.asked, self.logins = {}, [], []
        site = self

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                site.asked.append(self.path)
                site.logins.append(self.headers["Authorization"])
                page = site.pages.get(self.path.partition("?")[0])
                body = page if isinstance(page, bytes) else b""
                self.send_response(404 if page is None else 302 if isinstance(page, str) else 200)
                if isinstance(page, str):
                    self.send_header("Location", page)
                self.send_header("Content-Length", str(len(body)))
                self.end_headers()
                self.wfile.write(body)

            do_CONNECT = do_GET

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        if certificate:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(certificate)
            self._server.socket = context.wrap_socket(self._server.socket, server_side=True)
        self.port = self._server.server_port
        self.url = f"{'https' if certificate else 'http'}://127.0.0.1:{self.port}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()

    def publish(self, skills, at=INDEX):
        """An index of `{name: bytes}`. A dict in place of the bytes is the entry itself."""
        entries = []
        for name, data in skills.items():
            if isinstance(data, bytes):
                self.pages[f"{at.removesuffix('index.json')}{name}.bin"] = data
                kind = "skill-md" if data.startswith(b"---") else "archive"
                data = {"type": kind, "url": f"{name}.bin", "digest": digest(data)}
            entries.append({"name": name, "description": "A skill.", **data})
        self.pages[at] = json.dumps({"$schema": SCHEMA, "skills": entries}).encode()


def digest(data):
    return f"sha256:{hashlib.sha256(data).hexdigest()}"


def zipped(files):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    return buffer.getvalue()


def tarred(files):
    """Files under `scripts/` are executable."""
    with tarfile.open(fileobj=(buffer := io.BytesIO()), mode="w:gz") as archive:
        for name, text in files.items():
            member = tarfile.TarInfo(name)
            member.size, member.mode = len(text), 0o755 if "scripts/" in name else 0o644
            archive.addfile(member, io.BytesIO(text.encode()))
    return buffer.getvalue()


def write_certificate(path, hosts):
    """A self-signed one for these hosts and for loopback, with its key."""
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.datetime.now(datetime.UTC)
    name, day = x509.Name.from_rfc4514_string("CN=test"), datetime.timedelta(days=1)
    names = [*map(x509.DNSName, hosts), x509.IPAddress(ip_address("127.0.0.1"))]
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, now - day, now + day)
    signed = builder.add_extension(x509.SubjectAlternativeName(names), False).sign(key, hashes.SHA256())
    pem, plain = serialization.Encoding.PEM, serialization.NoEncryption()
    path.write_bytes(
        signed.public_bytes(pem) + key.private_bytes(pem, serialization.PrivateFormat.PKCS8, plain)
    )
    return path
