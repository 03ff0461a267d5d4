"""Origins that are on this machine. A lock that came from elsewhere may name one only if the user has too."""

import os
from contextlib import suppress
from shlex import quote

from skillvouch.base.digests import digest_of
from skillvouch.base.files import write_atomic
from skillvouch.base.git import GitError, Repository
from skillvouch.base.userdirs import state_dir
from skillvouch.lock.entry import Origin
from skillvouch.lock.urls import ForbiddenUrl, is_web_url, leads_inward, looks_like_url, without_credentials
from skillvouch.pipeline.project import Project


def remember_typed(project: Project, url: str) -> None:
    """Note that the user gave `url` to `add`, if it has become an origin that a lock alone may not name."""
    is_locked = any(entry.origin and entry.origin.url == url for entry in project.lock().values())
    if is_locked and (is_web_url(url) or _is_file(url)) and not os.path.exists(_record(url)):
        write_atomic(_record(url), b"")


def check_locked(project: Project, origin: Origin) -> None:
    """A stranger's lock must not make us ask a local service, or show a private file as a new version."""
    url = origin.url
    if project.user or os.path.exists(_record(url)) or not (is_web_url(url) or _is_file(url)):
        return
    if not _was_written_here(project) and (_is_file(url) or leads_inward(url)):
        shown = without_credentials(url)
        skill = "" if origin.path in ("", ".") else f" --skill {quote(origin.path)}"
        raise ForbiddenUrl(
            f"Its origin {shown} is on this machine or its local link, and only the lock names it.",
            f"If it is yours, run `{project.command(f'add {quote(shown)}{skill}')}` once.",
        )


def _is_file(url: str) -> bool:
    return os.path.isabs(url) and os.path.isfile(url)


def _was_written_here(project: Project) -> bool:
    """Whether the project is a repository with no remote on another machine."""
    with suppress(GitError):
        if repository := Repository.containing(project.root):
            query = ("config", "--local", "-z", "--get-regexp", r"^remote\..*\.url$")
            rows = os.fsdecode(repository.run(*query, succeeds=(0, 1))).split("\0")
            remotes = (row.partition("\n")[2] for row in rows)
            return not any(looks_like_url(url) and not url.startswith("file:") for url in remotes)
    return False


def _record(url: str) -> str:
    return os.path.join(state_dir(), "typed-origins", digest_of(os.fsencode(url))[-32:])
