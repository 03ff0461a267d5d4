"""Fetching from a remote: only into a scratch bare repository, only over https, ssh or file."""

import os
import re
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager

from skillvouch.base.errors import SkillvouchError
from skillvouch.base.files import storage_error
from skillvouch.base.git import GitError, Repository, run_git

_URL = re.compile(r"(?:https|ssh)://(?:[^-/@\s][^/@\s]*@)?[\w\[][^/@\s]*/\S+|file:///.+", re.IGNORECASE)
_SCP_STYLE = re.compile(r"\w[\w.-]*@\w[\w.-]*:[^-:\s]\S*")
_GITHUB = re.compile(r"[A-Za-z0-9][\w-]*/\w[\w.-]*")
_REF = re.compile(r"\w[\w./+@-]*")
_FETCH = ("fetch", "--quiet", "--no-tags", "--no-recurse-submodules")
_WHOLE_HISTORY = "--depth=2147483647"
_CREDENTIALS = re.compile(r"^(https://)[^/@]*@", re.IGNORECASE)


def looks_like_url(source: str) -> bool:
    return bool(re.match(r"[A-Za-z][\w+.-]+:(?://|:)", source) or _SCP_STYLE.fullmatch(source))


def remote_url(source: str) -> str:
    """The URL for a git URL, `owner/repo` or an absolute path. Anything else is an error."""
    if _GITHUB.fullmatch(source):
        return f"https://github.com/{source.removesuffix('.git')}.git"
    if source.isprintable() and (
        _URL.fullmatch(source) or _SCP_STYLE.fullmatch(source) or os.path.isabs(source)
    ):
        return source
    raise SkillvouchError(
        f"{without_credentials(source)} is not a source that skillvouch fetches from.",
        "Give an https, ssh or file URL, `owner/repo` for GitHub, or a folder that exists.",
    )


def without_credentials(url: str) -> str:
    """A token in a URL must reach neither the lock nor a log."""
    return _CREDENTIALS.sub(r"\1", url)


@contextmanager
def fetched(url: str, ref: str = "", *, history: bool = False) -> Iterator[tuple[Repository, str]]:
    """A repository that holds `ref` (by default the remote's HEAD), and that commit's id."""
    url = remote_url(url)
    if ref and (not _REF.fullmatch(ref) or ".." in ref):
        raise SkillvouchError(f"{ref} is not a valid ref.", "Give a branch, a tag or a commit id.")
    with _scratch_folder() as scratch:
        with _explained(url, scratch):
            repository = _scratch_repository(scratch, url)
            commit = _fetch(repository, url, ref or "HEAD", _WHOLE_HISTORY if history else "--depth=1")
        if commit is None:
            message = (
                f"{without_credentials(url)} has no {f'branch, tag or commit {ref}' if ref else 'commits'}."
            )
            raise GitError(message, "`git ls-remote` lists its refs; name one with --ref.")
        yield repository, commit


def fetch_blob(url: str, object_id: str) -> bytes:
    """One blob that a partial clone lacks. Git's own lazy fetch would obey the clone's config."""
    try:
        url = remote_url(url)
    except SkillvouchError as error:
        raise GitError(error.message) from None
    with _scratch_folder() as scratch, _explained(url, scratch):
        repository = _scratch_repository(scratch, url)
        _over_network(repository, *_FETCH, "--", url, f"{object_id}:refs/wanted")
        for _, data in repository.blobs([object_id]):
            return data
        raise GitError("the file is too large.")


def _scratch_folder() -> "tempfile.TemporaryDirectory[str]":
    return tempfile.TemporaryDirectory(prefix="skillvouch-", ignore_cleanup_errors=True)


@contextmanager
def _explained(url: str, scratch: str) -> Iterator[None]:
    """Tell a full disk from an address that cannot be reached."""
    try:
        yield
    except GitError as error:
        if error.errno:
            cause = OSError(error.errno, os.strerror(error.errno))
            raise storage_error(cause, "What was fetched", os.path.dirname(scratch)) from None
        message = f"{without_credentials(url)} could not be fetched: {error.message}"
        raise GitError(
            message, error.remedy or "Check the address, and that `git ls-remote` reaches it."
        ) from None


def _scratch_repository(scratch: str, url: str) -> Repository:
    def create(object_format: str) -> Repository:
        folder = os.path.join(scratch, object_format)
        options = ("--quiet", "--bare", "--template=", f"--object-format={object_format}")
        run_git("-C", scratch, f"--git-dir={folder}", "init", *options)
        return Repository(folder, folder)

    # Asked from inside a scratch repository, so that the project's own git config plays no part.
    repository = create("sha1")
    first_id = _over_network(repository, "ls-remote", "--", url).partition(b"\t")[0]
    return create("sha256") if len(first_id) == 64 else repository


def _fetch(repository: Repository, url: str, ref: str, depth: str) -> str | None:
    try:
        _over_network(repository, *_FETCH, depth, "--", url, f"+{ref}:refs/wanted")
        return repository.commit("refs/wanted")
    except GitError as error:
        if not re.fullmatch(r"[0-9a-fA-F]{7,64}", ref):
            if "find remote ref" in error.message:
                return None
            raise
    # A server need not hand out a commit by its id, and none does by a short one.
    every_ref = ("+refs/heads/*:refs/heads/*", "+refs/tags/*:refs/tags/*")
    _over_network(repository, *_FETCH, _WHOLE_HISTORY, "--", url, *every_ref)
    return repository.commit(ref)


def _over_network(repository: Repository, *arguments: str) -> bytes:
    may_prompt = os.environ.get("GIT_TERMINAL_PROMPT", "1") if sys.stdin and sys.stdin.isatty() else "0"
    return repository.run(*arguments, GIT_ALLOW_PROTOCOL="https:ssh:file", GIT_TERMINAL_PROMPT=may_prompt)
