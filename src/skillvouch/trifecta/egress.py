"""The egress allow-list. A destination that two URL parsers could read differently is on no list."""

from collections.abc import Iterable
from typing import NamedTuple

from skillvouch.base.errors import ConfigError
from skillvouch.config import EgressRow

_DEFAULT_PORTS = {"https": 443, "http": 80}
_HOST_CHARACTERS = frozenset("abcdefghijklmnopqrstuvwxyz0123456789-._:")
_C0_AND_SPACE = "".join(map(chr, range(0x21)))


class Destination(NamedTuple):
    host: str
    port: int | None
    """None for the scheme's own port."""
    segments: tuple[str, ...] | None
    """None when a server might resolve the path to somewhere else."""


class AllowList:
    def __init__(self, rows: Iterable[EgressRow | str]) -> None:
        self._rows = [_parse_row(EgressRow(row) if isinstance(row, str) else row) for row in rows]

    def __bool__(self) -> bool:
        return bool(self._rows)

    def allows(self, url: str, method: str | None) -> bool:
        target = parse(url)
        if target is None:
            return False
        return any(
            (target.host.endswith(row.host) if row.host.startswith(".") else target.host == row.host)
            and target.port == row.port
            and (not methods or (method or "").upper() in methods)
            and (not row.segments or (target.segments or ())[: len(row.segments)] == row.segments)
            for row, methods in self._rows
        )


def is_data_url(url: str) -> bool:
    # Browsers drop leading controls, and tabs and newlines anywhere.
    return "".join(url.lstrip(_C0_AND_SPACE).split())[:5].lower() == "data:"


def host_of(url: str) -> str | None:
    """The one part of a destination that may be logged."""
    from urllib.parse import urlsplit

    try:
        host = urlsplit(url.replace("\\", "/")).hostname or ""
    except ValueError:
        return None
    return host.removesuffix(".")[:253] if host and _HOST_CHARACTERS.issuperset(host) else None


def parse(url: str) -> Destination | None:
    """An http or https URL without credentials, backslashes or control characters."""
    from urllib.parse import urlsplit

    if "\\" in url or not url.isprintable() or url != url.strip():
        return None
    try:
        parts = urlsplit(url)
        port = parts.port
    except ValueError:
        return None
    host = host_of(url)
    if parts.scheme not in _DEFAULT_PORTS or not host or "@" in parts.netloc or not parts.netloc.isascii():
        return None
    if "" in host.split(".") or ("[" in parts.netloc and not parts.netloc.startswith("[")):
        return None
    return Destination(host, None if port == _DEFAULT_PORTS[parts.scheme] else port, _segments(parts.path))


def _segments(path: str) -> tuple[str, ...] | None:
    import unicodedata
    from urllib.parse import unquote

    # Servers differ in how often they decode, and in whether `..;` or `.. ` climbs.
    decoded = unicodedata.normalize("NFKC", unquote(unquote(unquote(path))))
    if unquote(decoded) != decoded or not decoded.isprintable() or "\ufffd" in decoded:
        return None
    if any(segment.strip().startswith("..") for segment in decoded.replace("\\", "/").split("/")):
        return None
    return tuple(path.split("/")[1:])


def _parse_row(row: EgressRow) -> tuple[Destination, frozenset[str]]:
    """A host of `*.example.invalid` comes back as `.example.invalid`."""
    host = row.host.removeprefix("*.")
    parsed = None if set(host) & set("/?#") else parse(f"https://{host}/{row.path.strip('/')}".rstrip("/"))
    if parsed is None or parsed.segments is None or set(row.path) & set("?#") or isinstance(row.methods, str):
        raise ConfigError(
            f"The egress row for {row.host!r} cannot be used.",
            'Give a bare ASCII host (host = "api.example.com", with a port if needed), a list of methods, '
            "and a path without `..` or a query.",
        )
    if host != row.host:
        parsed = parsed._replace(host="." + parsed.host)
    return parsed, frozenset(method.upper() for method in row.methods)
