"""Reading what people paste: a forge's page, a shorthand from a README, a git URL or a download."""

import re
from collections.abc import Callable
from typing import Literal, NamedTuple
from urllib.parse import parse_qs, unquote

from skillvouch.base.paths import prefixes
from skillvouch.lock.urls import host_of, is_web_url, names_loopback, not_a_source, remote_url

ARCHIVE_SUFFIXES = (".zip", ".skill", ".tar", ".tgz", ".tar.gz", ".tar.bz2", ".tar.xz")

_FORGES = ("github.com", "gitlab.com", "codeberg.org", "bitbucket.org")
_REPOSITORY = r"(?P<url>https://[^/]+/[^/]+/[^/]+)"
_PAGES = (
    # GitLab, whose groups nest
    r"(?P<url>https://.+?)/-/(?:tree|blob|commits?|tags|releases)/(?P<rest>.+)",
    # Gitiles
    r"(?P<url>https://.+?)/\+/(?P<rest>.+)",
    # SourceHut
    r"(?P<url>https://[^/]+/~[^/]+/[^/]+)/tree/(?P<ref>.+?)/item/(?P<path>.+)",
    # Gitea and Forgejo
    rf"{_REPOSITORY}/src/(?:branch|tag|commit)/(?P<rest>.+)",
    # GitHub, and those that copied it
    rf"{_REPOSITORY}/(?:tree|blob|commits|releases/tag)/(?P<rest>.+)",
    # Also a common name for a skill.
    rf"{_REPOSITORY}/commit/(?P<rest>[^/]+(?<!\.md))",
    r"(?P<url>https://bitbucket\.org/[^/]+/[^/]+)/src/(?P<rest>.+)",
)
_BITBUCKET_SERVER = re.compile(r"(https://.+?)/(projects|users)/([^/]+)/repos/([^/]+)(?:/browse/?(.*))?")
_SHORTHAND = re.compile(r"(?:github:)?([A-Za-z0-9][\w-]*/\w[\w.-]*)(?:/([^@:]*))?(?:@(.+))?")
_GITLAB_SHORTHAND = re.compile(r"gitlab:(\w[\w.-]*(?:/\w[\w.-]*)+)(?:@(.+))?")
_BROWSER_PARAMETER = re.compile(r"(?:tab|ref_type|utm_\w+)=")
_DOWNLOAD = re.compile(r"(?i)/\.well-known/|/-/(?:raw|archive)/|/index\.json$|\.md$")


class Address(NamedTuple):
    url: str
    kind: Literal["git", "download", "either"] = "git"
    """Of `either`, only the server can tell."""
    ref: str = ""
    path: str = ""
    skill: str = ""
    ref_and_path: str = ""
    """The end of a page's URL, where only the repository knows which slashes are the ref's."""

    def settled(self, has_ref: Callable[[str], bool]) -> "Address":
        """With the ref told apart from what follows it."""
        if rest := self.ref_and_path:
            ref = next(filter(has_ref, reversed(prefixes(rest))), rest.partition("/")[0])
            # Without a ref, it is HEAD that is followed.
            return self._replace(ref="" if ref == "HEAD" else ref, path=rest[len(ref) + 1 :], ref_and_path="")
        if "@" in self.ref and not self.skill and not has_ref(self.ref):
            ref, _, skill = self.ref.rpartition("@")
            return self._replace(ref=ref, skill=skill)
        return self


def parse_address(text: str) -> Address:
    """For anything but a local path. `#REF` and `#REF@SKILL` may follow."""
    source, _, fragment = text.strip().partition("#")
    if match := _GITLAB_SHORTHAND.fullmatch(source):
        url = f"https://gitlab.com/{match[1].removesuffix('.git')}.git"
        return Address(url, ref=fragment, skill=match[2] or "")
    if match := _SHORTHAND.fullmatch(source):
        path = (match[2] or "").strip("/")
        return Address(remote_url(match[1]), ref=fragment, path=path, skill=match[3] or "")
    if source.partition("/")[0] in _FORGES:
        source = f"https://{source}"
    if not is_web_url(source):
        return Address(remote_url(source), ref=fragment)
    if not host_of(source):
        raise not_a_source(source)
    # A page's fragment is a heading or a line.
    if page := _page(source):
        return page._replace(ref=page.ref or fragment) if "/_git/" in source and "?" not in source else page
    kind = kind_of(source)
    base, _, query = source.partition("?")
    if query and (
        kind == "git" or (kind == "either" and all(map(_BROWSER_PARAMETER.match, query.split("&"))))
    ):
        # A repository's front page. On one of its tabs, the fragment is a heading.
        source, fragment = base, "" if "tab" in parse_qs(query) else fragment
    if kind == "download" and not fragment.startswith("sha256"):
        return Address(source, kind)
    return Address(source, kind, "" if fragment == "readme" else unquote(fragment))


def kind_of(url: str) -> Literal["git", "download", "either"]:
    """What a URL holds, as far as its spelling tells."""
    base = url.partition("?")[0].rstrip("/")
    if not is_web_url(url) or (base.endswith(".git") and not url.lower().startswith("http:")):
        return "git"
    host, _, path = base.partition("//")[2].partition("/")
    # On a forge, `owner/name.md` is a repository.
    if host in _FORGES and (path.count("/") == 1 or (host == "gitlab.com" and "/-/" not in path)):
        return "download" if path.startswith("api/") or "/uploads/" in path else "git"
    is_plain = url.lower().startswith("http:") and names_loopback(url)
    is_file = path.lower().endswith(ARCHIVE_SUFFIXES) or _DOWNLOAD.search(f"/{path}")
    return "download" if is_file or is_plain or not path else "either"


def _page(url: str) -> Address | None:
    base, _, query = url.partition("?")
    base, parameters = base.rstrip("/"), {name: values[0] for name, values in parse_qs(query).items()}
    if base.endswith(".git") or "/-/raw/" in base:
        return None
    if "/_git/" in base:
        # Azure Repos: GB, GT or GC, for a branch, tag or commit.
        return Address(
            base, ref=parameters.get("version", "")[2:], path=parameters.get("path", "").strip("/")
        )
    if match := _BITBUCKET_SERVER.fullmatch(base):
        owner = f"~{match[3]}" if match[2] == "users" else match[3]
        url = f"{match[1]}/scm/{owner}/{match[4]}.git"
        return Address(url, ref=parameters.get("at", ""), path=unquote(match[5] or ""))
    match = next(filter(None, (re.fullmatch(page, base) for page in _PAGES)), None)
    if match is None or "/.well-known/" in match["url"]:
        return None
    if base.lower().endswith(ARCHIVE_SUFFIXES):
        page = base.removeprefix(match["url"])
        return Address(match["url"] + re.sub(r"^(/-)?/(?:blob|src)/", r"\1/raw/", page), "download")
    parts = {name: unquote(value) for name, value in match.groupdict().items()}
    return Address(
        match["url"], "git", parts.get("ref", ""), parts.get("path", ""), "", parts.get("rest", "")
    )
