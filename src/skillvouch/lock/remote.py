"""Fetching from a remote: only into a scratch bare repository, only over https, ssh or file."""

import os
import re
import sys
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from copy import copy
from urllib.parse import urljoin, urlsplit

from skillvouch.base.errors import SkillvouchError
from skillvouch.base.files import storage_error
from skillvouch.base.git import GitError, Repository, run_git
from skillvouch.lock import urls
from skillvouch.lock.git_config import users_git_config
from skillvouch.lock.urls import UrlCheck, any_url, remote_url, without_credentials

_REF = re.compile(r"\w[\w./+@-]*")
_FETCH = ("fetch", "--quiet", "--no-tags", "--no-recurse-submodules")
_WHOLE_HISTORY = "--depth=2147483647"
_NO_BLOBS = "--filter=blob:none"
_REMOTE = "skillvouch"


class Remote:
    """A repository that answered, and the scratch repository that takes what is fetched from it."""

    def __init__(self, url: str, scratch: str, folder: str, check: UrlCheck) -> None:
        self._given, self._url, self._scratch = url, url, scratch
        self._config = users_git_config(folder, url, scratch)
        self._held: set[str] | None = None
        """The blobs that have come, while the repository may lack some."""
        with self._explained():
            # Asked from inside a scratch repository, so that the project's own git config plays no part.
            self.repository = self._create("sha1")
            rows = [row.split("\t") for row in self._list_refs(check).splitlines()]
            if rows and len(rows[0][0]) == 64:
                self.repository = self._create("sha256")
        self._refs = {row[-1] for row in rows}

    @property
    def is_empty(self) -> bool:
        return not self._refs

    def has_ref(self, name: str) -> bool:
        return not self._refs.isdisjoint((name, f"refs/heads/{name}", f"refs/tags/{name}"))

    def fetch(self, ref: str = "", *, history: bool = False, blobs: bool = True) -> str:
        """Get `ref`, by default the remote's HEAD, and give its commit. Without `blobs`, see `read`."""
        if ref and (not _REF.fullmatch(ref) or ".." in ref):
            raise SkillvouchError(f"{ref} is not a valid ref.", "Give a branch, a tag or a commit id.")
        self._depth = _WHOLE_HISTORY if history else "--depth=1"
        with self._explained():
            self._commit = commit = self._fetch(ref or "HEAD", blobs=blobs)
            if not blobs:
                # A server that knows no filters has sent everything.
                self._held = set(self.repository.blob_sizes())
        if commit is None:
            lacks = f"branch, tag or commit {ref}" if ref else "commits"
            message = f"{without_credentials(self._given)} has no {lacks}."
            raise GitError(message, "`git ls-remote` lists its refs; name one with --ref.")
        return commit

    def read(self, ids: Iterable[str]) -> Iterator[tuple[str, bytes]]:
        """These blobs, less any past the limit for a file. Those that are not here are fetched at once."""
        ids = list(ids)
        if self._held is not None and (lacking := set(ids) - self._held):
            with self._explained():
                self._fetch_blobs(lacking)
                self._held = set(self.repository.blob_sizes())
                if not lacking <= self._held:
                    raise GitError("the server did not send every file.")
        return self.repository.blobs(ids)

    def history(self, *, blobs: bool = False) -> Repository:
        """A repository with all that leads to the fetched commit."""
        deep = copy(self)
        with self._explained():
            deep.repository = self._create(self._object_format)
        deep.fetch(self._commit or "", history=True, blobs=blobs)
        return deep.repository

    def blob(self, object_id: str) -> bytes:
        with self._explained():
            self._run(*_FETCH, _REMOTE, f"{object_id}:refs/wanted")
            for _, data in self.repository.blobs([object_id]):
                return data
            raise GitError("the file is too large.")

    def _create(self, object_format: str) -> Repository:
        folder = tempfile.mkdtemp(dir=self._scratch)
        options = ("--quiet", "--bare", "--template=", f"--object-format={object_format}")
        run_git("-C", self._scratch, f"--git-dir={folder}", "init", *options)
        self._object_format = object_format
        return Repository(folder, folder)

    def _list_refs(self, check: UrlCheck) -> str:
        """Git follows no redirect itself: each is read from its trace, and checked first."""
        trace = os.path.join(self._scratch, "trace")
        tracing = {"GIT_TRACE_CURL": trace, "GIT_TRACE_CURL_NO_DATA": "1", "GIT_TRACE_REDACT": "1"}
        for _ in range(urls.MOST_REDIRECTS):
            try:
                return os.fsdecode(self._run("ls-remote", _REMOTE, stdin=b"", **tracing))
            except GitError as error:
                is_redirect = error.message.endswith(tuple(f" {code}" for code in urls.REDIRECTS))
                if not (is_redirect and (location := _last_location(trace))):
                    raise
            self._follow(location, check)
        raise GitError("it redirects too often.")

    def _follow(self, location: str, check: UrlCheck) -> None:
        asked = os.fsdecode(self._run("ls-remote", "--get-url", _REMOTE)).strip()
        try:
            url, marker, _ = urljoin(f"{asked.rstrip('/')}/info/refs", location).partition("/info/refs")
        except ValueError:
            marker = ""
        if not marker:
            raise GitError("it redirects to a page that is no repository.")
        urls.check_step(url, asked, check)
        urls.check_resolved(url)
        old, new = urlsplit(asked).netloc, urlsplit(url).netloc
        # Credentials in the URL stay with their host.
        self._url = remote_url(url.replace(new, old, 1) if old.endswith(f"@{new}") else url)

    def _fetch(self, ref: str, *, blobs: bool) -> str | None:
        fetch = _FETCH if blobs else (*_FETCH, _NO_BLOBS)
        try:
            self._run(*fetch, self._depth, _REMOTE, f"+{ref}:refs/wanted")
            return self.repository.commit("refs/wanted")
        except GitError as error:
            if not re.fullmatch(r"[0-9a-fA-F]{7,64}", ref):
                if "find remote ref" in error.message:
                    return None
                raise
        # A server need not hand out a commit by its id, and none does by a short one.
        self._run(*fetch, _WHOLE_HISTORY, _REMOTE, "+refs/heads/*:refs/heads/*", "+refs/tags/*:refs/tags/*")
        return self.repository.commit(ref)

    def _fetch_blobs(self, ids: set[str]) -> None:
        wanted = "".join(f"{object_id}\n" for object_id in sorted(ids)).encode()
        # Told of the commit that is here, the server would take its blobs for sent.
        unnegotiated = ("-c", "fetch.negotiationAlgorithm=noop")
        try:
            self._run(*unnegotiated, *_FETCH, _NO_BLOBS, "--stdin", _REMOTE, stdin=wanted)
        except GitError as error:
            if error.errno:
                raise
            # A server may filter, and yet hand out no blob by its id.
            self.repository = self._create(self._object_format)
            self._fetch(self._commit or "HEAD", blobs=True)

    def _run(self, *arguments: str, stdin: bytes = b"", **environment: str) -> bytes:
        may_prompt = os.environ.get("GIT_TERMINAL_PROMPT", "1") if sys.stdin and sys.stdin.isatty() else "0"
        environment |= {"GIT_ALLOW_PROTOCOL": "https:ssh:file", "GIT_TERMINAL_PROMPT": may_prompt}
        settings = ["-c", f"remote.{_REMOTE}.url={self._url}", "-c", "http.followRedirects=false"]
        if os.path.isabs(self._url):
            # We are the server too, and so can offer partial fetches.
            settings += ["-c", f"remote.{_REMOTE}.uploadpack=git -c uploadpack.allowFilter=true upload-pack"]
        return self.repository.run(
            *settings, *arguments, stdin=stdin, succeeds=(0,), **self._config, **environment
        )

    @contextmanager
    def _explained(self) -> Iterator[None]:
        """Tell a full disk from an address that cannot be reached."""
        try:
            yield
        except GitError as error:
            if error.errno:
                cause = OSError(error.errno, os.strerror(error.errno))
                raise storage_error(cause, "What was fetched", os.path.dirname(self._scratch)) from None
            message = f"{without_credentials(self._given)} could not be fetched: {error.message}"
            remedy = (
                "Check the address, and that `git ls-remote` reaches it without the project's own config."
            )
            raise GitError(message, error.remedy or remedy) from None


@contextmanager
def connect(url: str, folder: str = os.curdir, check: UrlCheck = any_url) -> Iterator[Remote]:
    """Reach a repository with the git config that the user has in `folder`."""
    url = remote_url(url)
    check(without_credentials(url))
    with tempfile.TemporaryDirectory(prefix="skillvouch-", ignore_cleanup_errors=True) as scratch:
        yield Remote(url, scratch, folder, check)


def fetch_blob(url: str, object_id: str) -> bytes:
    """One blob that a partial clone lacks. Git's own lazy fetch would obey the clone's config."""
    try:
        with connect(url) as remote:
            return remote.blob(object_id)
    except urls.ForbiddenUrl as error:
        raise GitError(error.message) from None


def _last_location(trace: str) -> str:
    with suppress(OSError, IndexError), open(trace, encoding="utf-8", errors="replace") as file:
        return str(re.findall(r"(?im)<= Recv header: location: *(\S+)", file.read())[-1])
    return ""
