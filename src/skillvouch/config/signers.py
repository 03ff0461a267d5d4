"""OpenSSH's `allowed_signers` files and revocation lists, as ssh-keygen(1) describes them.

A stranger's config may name any file as one of these, so no error quotes a line.
"""

import re
import time
from binascii import a2b_base64
from collections.abc import Iterator
from fnmatch import fnmatchcase

from skillvouch.base.errors import ConfigError
from skillvouch.base.ssh_wire import pack, take, unpack
from skillvouch.base.text import decode
from skillvouch.config import SIGNATURE_NAMESPACE, NamedFile, Signer

_WORD = r'(?:[^ \t\r"]|"[^"]*")+'
_OPTION = r'(?i)(?:(cert-authority)|(namespaces|valid-after|valid-before)="([^"]*)")(?:,(?!\Z)|\Z)'
_TIME = r"(\d{8}|\d{12}|\d{14})(Z|UTC)?"
_SIGNER_HELP = "Each line is `NAME KEY-TYPE KEY`: a name such as an e-mail address, then the `.pub` file."
_REVOKED_HELP = "List one public key on each line, or make the file with `ssh-keygen -k`."
_KRL_MAGIC = b"SSHKRL\n\0\0\0\0\1"
_KRL_COUNTERS = 24
_KRL_CERTIFICATES, _KRL_KEYS, _KRL_SIGNATURE = 1, 2, 4
_KRL_DIGEST_BYTES = {3: 20, 5: 32}
"""By section: SHA-1 and SHA-256."""


def allowed_signers(file: NamedFile) -> tuple[Signer, ...]:
    """The keys that may sign approvals. Git's file will do: other namespaces and CAs are left out."""
    signers = []
    for number, words in _lines(file):
        try:
            if signer := _signer(words):
                signers.append(signer)
        except ValueError as error:
            raise ConfigError(f"{file.path}: line {number} {error}.", _SIGNER_HELP) from None
    return tuple(signers)


def revoked_keys(file: NamedFile) -> frozenset[bytes]:
    """Whole keys, and SHA-1 or SHA-256 digests of keys."""
    if file.data.startswith(_KRL_MAGIC):
        try:
            return frozenset(_binary_list(file.data))
        except ValueError:
            raise ConfigError(f"{file.path} is a damaged revocation list.", _REVOKED_HELP) from None
    keys = set()
    for number, words in _lines(file):
        if (key := public_key(words)) is None:
            raise ConfigError(f"{file.path}: line {number} is not a public key.", _REVOKED_HELP)
        keys.add(key)
    return frozenset(keys)


def public_key(words: list[str]) -> bytes | None:
    """The key that a line's words start with, as `ssh-ed25519 AAAA…`."""
    try:
        key = a2b_base64(words[1], strict_mode=True)
        kind, *fields = unpack(key) if "-cert-" not in words[0] else (b"",)
    except (ValueError, IndexError):
        return None
    if not fields or kind != words[0].encode():
        return None
    # Zeros in front of a number spell the same RSA key, which a revocation must not miss.
    return pack(kind, *map(_shortest_number, fields)) if kind == b"ssh-rsa" else key


def _shortest_number(data: bytes) -> bytes:
    number = int.from_bytes(data)
    return number.to_bytes(number.bit_length() // 8 + 1)


def _lines(file: NamedFile) -> Iterator[tuple[int, list[str]]]:
    # Not `splitlines`: what OpenSSH and a reviewer see as the rest of a comment must not list a key.
    for number, line in enumerate(decode(file.data).split("\n"), 1):
        if line.strip() and not line.lstrip().startswith("#"):
            yield number, re.findall(f'{_WORD}|"', line)


def _signer(words: list[str]) -> Signer | None:
    key, options = public_key(words[1:]), ""
    if key is None:
        key, options = public_key(words[2:]), "".join(words[1:2])
    if key is None:
        raise ValueError("lacks a name in front of its key" if public_key(words) else "holds no public key")
    given, name = _options(options), words[0].strip('"')
    is_for_nobody = all(not each or each.startswith("!") for each in name.split(","))
    if is_for_nobody or "cert-authority" in given or not _has_our_namespace(given.get("namespaces", "*")):
        return None
    after, before = given.get("valid-after"), given.get("valid-before")
    period = (0.0 if after is None else _moment(after), float("inf") if before is None else _moment(before))
    return Signer(name, key, *period)


def _options(text: str) -> dict[str, str]:
    given: dict[str, str] = {}
    while text:
        if not (option := re.match(_OPTION, text, re.ASCII)):
            raise ValueError('has an option other than namespaces="…", valid-after="…" and valid-before="…"')
        name, text = (option[1] or option[2]).lower(), text[option.end() :]
        if name in given:
            raise ValueError(f"has `{name}` twice")
        given[name] = option[3] or ""
    return given


def _has_our_namespace(namespaces: str) -> bool:
    # OpenSSH's patterns have `*` and `?`, and no brackets.
    patterns = namespaces.replace("[", "[[]").split(",")
    matching = [each for each in patterns if fnmatchcase(SIGNATURE_NAMESPACE, each.removeprefix("!"))]
    return bool(matching) and not any(each.startswith("!") for each in matching)


def _moment(text: str) -> float:
    from datetime import UTC, datetime

    try:
        if written := re.fullmatch(_TIME, text, re.ASCII | re.IGNORECASE):
            moment = datetime(*time.strptime(written[1].ljust(14, "0"), "%Y%m%d%H%M%S")[:6])
            return (moment.replace(tzinfo=UTC) if written[2] else moment).timestamp()
    except (ValueError, OverflowError, OSError):
        pass
    raise ValueError("has a time that is not YYYYMMDD[HHMM[SS]][Z]")


def _binary_list(data: bytes) -> Iterator[bytes]:
    _reserved, rest = take(data[len(_KRL_MAGIC) + _KRL_COUNTERS :])
    _comment, rest = take(rest)
    while rest:
        kind, (section, rest) = rest[0], take(rest[1:])
        if kind == _KRL_KEYS:
            yield from unpack(section)
        elif kind in _KRL_DIGEST_BYTES:
            digests = unpack(section)
            if any(len(digest) != _KRL_DIGEST_BYTES[kind] for digest in digests):
                raise ValueError("a digest has the wrong length")
            yield from digests
        elif kind == _KRL_SIGNATURE:
            _signature, rest = take(rest)
        elif kind != _KRL_CERTIFICATES:
            raise ValueError("an unknown section may revoke something")
