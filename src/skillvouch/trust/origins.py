"""Matching an origin's URL against a policy's globs, however either is spelt."""

from collections.abc import Iterable
from fnmatch import fnmatchcase

from skillvouch.base.urls import Place, normalised


def places(url: str, path: str) -> list[str]:
    """A repository's URL, then that of the folder `path` in it, so that a glob can name either."""
    return [url, f"{url.rstrip('/').removesuffix('.git')}/{path}"] if path.strip(".") else [url]


def matches(url: str, globs: Iterable[str]) -> bool:
    """For a list of what is allowed: an unclear URL matches nothing."""
    place = normalised(url)
    return place is not None and any(_fits(place, glob, loosely=False) for glob in globs)


def may_match(url: str, globs: Iterable[str]) -> bool:
    """For a list of what is forbidden: scheme and port play no part, and an unclear URL matches anything."""
    place = normalised(url)
    return any(place is None or _fits(place, glob, loosely=True) for glob in globs)


def _fits(place: Place, glob: str, *, loosely: bool) -> bool:
    if glob == "*":
        return True
    wanted = normalised(glob, is_glob=True)
    if wanted is None:
        return False
    if bool(place.host) != bool(wanted.host):
        return False
    if not loosely and not (fnmatchcase(place.scheme, wanted.scheme) and wanted.port in (place.port, "*")):
        return False
    # The host is matched apart, so that a `*` in it cannot reach into the path.
    fits_host = place.host == wanted.host or fnmatchcase(place.host, wanted.host)
    paths = (place.path, f"{place.path}/")
    return fits_host and (not wanted.path or any(fnmatchcase(path, wanted.path) for path in paths))
