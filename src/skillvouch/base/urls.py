"""One spelling for an origin's URL, or for a glob over such URLs."""

import posixpath
import re

from skillvouch.base.quick_typing import NamedTuple

_URL = r"(?s)([^:/]+)://([^/]*)(.*)"
_SCP_STYLE = r"(?s)([^/:]{2,}):(.*)"
_LOCAL = r"[/\\]|\.\.?(?:[/\\]|\Z)|[A-Za-z]:[/\\]"
_AUTHORITY = r"(?:[^@?#\\]*@)?([\w.*?-]+|\[[0-9a-f:.]+\])(?::([0-9]{0,5}|\*))?"
_DEFAULT_PORTS = {"https": "443", "http": "80", "ssh": "22"}
_SSH_SCHEMES = ("git+ssh", "ssh+git")


class Place(NamedTuple):
    """A normalised URL. https and ssh reach the same repository, so both have the scheme `https`."""

    scheme: str
    host: str
    port: str
    path: str


def normalised(url: str, *, is_glob: bool = False) -> Place | None:
    """None for a URL that git, a server and this function might each read differently."""
    if not url.isprintable():
        return None
    if re.match(_LOCAL, url):
        return _local(url)
    if parts := re.fullmatch(_URL, url):
        scheme, authority, path = parts[1].lower(), parts[2], parts[3]
    elif parts := re.fullmatch(_SCP_STYLE, url):
        scheme, authority, path = "ssh", parts[1], parts[2]
    else:
        scheme, (authority, _, path) = "https", url.partition("/")
    if scheme == "file":
        return _local(_decoded(path)) if authority.lower() in ("", "localhost") else None
    return _remote("ssh" if scheme in _SSH_SCHEMES else scheme, authority.lower(), path, is_glob)


def _remote(scheme: str, authority: str, path: str, is_glob: bool) -> Place | None:
    parts = re.fullmatch(_AUTHORITY, authority, re.ASCII)
    if parts is None or (not is_glob and re.search(r"[*?]", authority)):
        return None
    # Git decodes any other URL before it splits it, and takes what stands in brackets for the host.
    if scheme not in ("https", "http") and re.search(r"[%\[].*@", authority):
        return None
    if scheme in ("https", "http") and not is_glob:
        path = re.split(r"[?#]", path)[0]
    path = _decoded(path).lower()
    folders = [folder for folder in path.split("/") if folder not in ("", ".")]
    # Some servers take `..;x` for `..`, and some decode twice.
    if re.search(r"\\|%[0-9a-f]{2}", path) or any(folder.partition(";")[0] == ".." for folder in folders):
        return None
    port = (parts[2] or "").lstrip("0")
    return Place(
        "https" if scheme == "ssh" else scheme,
        parts[1].rstrip("."),
        "" if port == _DEFAULT_PORTS.get(scheme) else port,
        _without_git("/".join(folders)),
    )


def _local(path: str) -> Place:
    path = re.sub(r"^/(?=[A-Za-z]:/)", "", re.sub(r"[/\\]+", "/", path))
    path = _without_git(posixpath.normpath(path))
    # `./*` stands for what is in the project, and not for every path there is.
    return Place("file", "", "", path if re.match(_LOCAL, path) else f"./{path}")


def _without_git(path: str) -> str:
    return path.removesuffix("/.git").removesuffix(".git")


def _decoded(path: str) -> str:
    if "%" not in path:
        return path
    from urllib.parse import unquote

    return unquote(path)
