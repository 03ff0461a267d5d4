"""The URLs that skillvouch fetches from, and where one may lead on to."""

import ipaddress
import os
import re
import socket
from collections.abc import Callable
from contextlib import suppress
from urllib.parse import urlsplit

from skillvouch.base.errors import SkillvouchError

UrlCheck = Callable[[str], None]
"""Raises for a URL that the policy forbids."""

MOST_REDIRECTS = 10
REDIRECTS = (301, 302, 303, 307, 308)

_URL = re.compile(r"(?:https|ssh)://(?:[^-/@\s][^/@\s]*@)?[\w\[][^/@\s]*/\S+|file:///.+", re.IGNORECASE)
# One letter before the colon is a Windows drive.
_SCP_STYLE = re.compile(r"(?:\w[\w.-]*@\w[\w.-]*|(?!(?:https?|ssh|file):)\w[\w.-]+):(?!//)[^-:\s]\S*")
_GITHUB = re.compile(r"[A-Za-z0-9][\w-]*/\w[\w.-]*")
_CREDENTIALS = re.compile(r"^(https?://)[^/?#]*@", re.IGNORECASE)
_SECRET_PARAMETER = re.compile(r"(?i)[\w-]*(?:token|signature|secret|password|credential|key|sig|jwt|auth)=")


class ForbiddenUrl(SkillvouchError):
    """A URL that must not be fetched. No other way to the same source is tried."""


def any_url(url: str) -> None:
    """The check where no policy applies."""


def looks_like_url(source: str) -> bool:
    if re.match(r"[A-Za-z][\w+.-]+:(?://|:)", source):
        return True
    return bool(_SCP_STYLE.fullmatch(source)) and not os.path.lexists(source)


def is_web_url(source: str) -> bool:
    return source.lower().startswith(("https://", "http://"))


def remote_url(source: str) -> str:
    """The URL for a git URL, `owner/repo` or an absolute path. Anything else is an error."""
    if _GITHUB.fullmatch(source):
        return f"https://github.com/{source.removesuffix('.git')}.git"
    if source.isprintable() and (
        _URL.fullmatch(source) or _SCP_STYLE.fullmatch(source) or os.path.isabs(source)
    ):
        return source
    raise not_a_source(source)


def not_a_source(source: str) -> ForbiddenUrl:
    return ForbiddenUrl(
        f"{without_credentials(source)} is not a source that skillvouch fetches from.",
        "Give an https, ssh or file URL, `owner/repo` for GitHub, or a folder or archive that exists.",
    )


def without_credentials(url: str) -> str:
    """A token in a URL must reach neither the lock nor a log."""
    if not is_web_url(url):
        return url
    base, _, query = _CREDENTIALS.sub(r"\1", url).partition("?")
    kept = "&".join(pair for pair in query.split("&") if not _SECRET_PARAMETER.match(pair))
    return f"{base}?{kept}" if kept else base


def host_of(url: str) -> str:
    """The host of an http(s) URL, or "" if it is not a well-formed one."""
    with suppress(ValueError):
        parts = urlsplit(url)
        if is_web_url(url) and url.isprintable() and "\\" not in parts.netloc and parts.port != 0:
            return parts.hostname or ""
    return ""


def names_loopback(url: str) -> bool:
    """Whether the URL itself says so. A name that merely resolves to loopback is a remote source's claim."""
    try:
        return ipaddress.ip_address(host_of(url)).is_loopback
    except ValueError:
        return host_of(url) == "localhost"


def check_step(url: str, came_from: str, check: UrlCheck) -> None:
    """Refuse a web URL that `came_from` must not lead to. For the URL that was given, the two are one."""
    if not host_of(url) or not (url.lower().startswith("https:") or names_loopback(url)):
        if url == came_from:
            raise not_a_source(url)
        raise _misled(came_from, url, "is not an https URL")
    if not names_loopback(came_from) and (names_loopback(url) or _is_internal(host_of(url))):
        raise _misled(came_from, url, "is on this machine or its local link")
    check(without_credentials(url))


def remote_addresses(host: str, port: int) -> list[str]:
    """What a remote source's host resolves to. Connect to these, since a second look-up may differ."""
    addresses = [str(row[4][0]) for row in socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)]
    if inner := next(filter(_is_internal, addresses), None):
        raise ForbiddenUrl(
            f"{host} resolves to {inner}, which is on this machine or its local link.",
            "If the server is your own, name it as `localhost`.",
        )
    return addresses


def check_resolved(url: str) -> None:
    """For a URL that git or a proxy connects to. Those may know hosts that this machine cannot resolve."""
    if not names_loopback(url):
        with suppress(OSError, UnicodeError):
            remote_addresses(host_of(url), 443)


def leads_inward(url: str) -> bool:
    """Whether a web URL's host is this machine or on its local link, by its spelling or by look-up."""
    try:
        check_resolved(url)
    except ForbiddenUrl:
        return True
    return _is_internal(host_of(url))


def _is_internal(host: str) -> bool:
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return host.rstrip(".").rpartition(".")[2] == "localhost"
    address = getattr(address, "ipv4_mapped", None) or address
    return address.is_loopback or address.is_unspecified or address.is_link_local


def _misled(came_from: str, url: str, fault: str) -> ForbiddenUrl:
    message = f"{without_credentials(came_from)} leads to {without_credentials(url)}, which {fault}."
    return ForbiddenUrl(message, "Do not use this source.")
