"""Someone else's repository, archive or index, laid out where it can be judged. Nothing in it is run."""

import os
import posixpath
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import NamedTuple
from urllib.parse import unquote

from skillvouch.actions.install.address import Address, kind_of, parse_address
from skillvouch.actions.install.archive import check_digest, file_layout, folder_name
from skillvouch.actions.install.layout import Layout, TreeLayout
from skillvouch.actions.install.own_origins import check_locked
from skillvouch.base import limits
from skillvouch.base.errors import SkillvouchError
from skillvouch.base.files import read_regular
from skillvouch.base.git import GitError, Repository
from skillvouch.base.paths import is_git_root, is_within, key_of
from skillvouch.lock.entry import Origin
from skillvouch.lock.remote import Remote, connect
from skillvouch.lock.urls import ForbiddenUrl, is_web_url, looks_like_url, remote_url, without_credentials
from skillvouch.pipeline.project import Project, user_config
from skillvouch.trust.policy import origin_violation
from skillvouch.trust.settings import for_foreign_source
from skillvouch.units.export import private_folder


class SkillSource(NamedTuple):
    layout: Layout
    origin: Origin
    """Its `path` is set when the address named a place in the source."""
    skill: str = ""
    """The name after an `@` in the address."""
    remote: Remote | None = None

    @property
    def folder(self) -> str:
        return self.layout.folder

    @property
    def warnings(self) -> list[str]:
        return self.layout.warnings

    def history(self) -> Repository:
        """Every commit and tree that leads to this commit, for a source that has one."""
        if self.remote is None:
            raise GitError(f"{self.origin.url} is not a git repository.")
        return self.remote.history()


@contextmanager
def open_source(
    address: str, ref: str = "", project: Project | None = None, *, whole: bool = True
) -> Iterator[SkillSource]:
    """Whatever a user may paste. Unless it is `whole`, files come only as `layout.fill` asks for them."""
    with ExitStack() as stack:
        opener = _Opener(project, stack, whole)
        local, _, fragment = (address, "", "") if os.path.exists(address) else address.partition("#")
        local = _file_in(local) or os.path.expanduser(local)
        if os.path.exists(local):
            source = opener.local(os.path.realpath(local), ref or fragment)
        elif not looks_like_url(local) and (os.path.isabs(local) or local.startswith(".")):
            remedy = "Give a skill's folder, an archive, a URL or `owner/repo`."
            raise SkillvouchError(f"{local} is not a folder or a file.", remedy)
        else:
            source = opener.remote(parse_address(address), ref)
        if whole:
            source.layout.fill(["."])
        yield source


@contextmanager
def open_origin(project: Project, origin: Origin, ref: str = "") -> Iterator[SkillSource]:
    """What a lock's origin has now, at its own ref or at `ref`. Files come only as they are asked for."""
    check_locked(project, origin)
    url, ref = origin.url, ref or origin.ref
    with ExitStack() as stack:
        opener = _Opener(project, stack, whole=False)
        if url == "." or url.startswith("./"):
            path = os.path.realpath(project.location(url))
            if not (is_within(path, project.root) and os.path.exists(path)):
                raise SkillvouchError(
                    f"{url} is not in the project.", "Add the skill again from where it is."
                )
            yield opener.local(path, ref)
        elif os.path.isabs(url) and os.path.exists(url):
            yield opener.local(os.path.realpath(url), ref)
        else:
            # What came from a repository is never taken from a download instead.
            kind = "git" if origin.commit else kind_of(url)
            yield opener.remote(Address(url if is_web_url(url) else remote_url(url), kind), ref)


def foreign_project(folder: str, ours: Project) -> Project:
    """A source as a project, under our rules but none of our exemptions. Its own config is not read."""
    return Project(folder, for_foreign_source(ours.config), foreign=True, user_config=ours.user_config)


def local_url(project: Project | None, path: str) -> str:
    """A path as the lock has it: one inside the project must hold in every clone."""
    if project is None or project.user or not is_within(path, project.root):
        return path
    return posixpath.join(".", key_of(project.root, path)).removesuffix("/.")


class _Opener:
    def __init__(self, project: Project | None, stack: ExitStack, whole: bool) -> None:
        self._project, self._stack, self._whole = project, stack, whole

    def local(self, path: str, ref: str) -> SkillSource:
        url = local_url(self._project, path)
        self._check(url)
        if os.path.isfile(path):
            return self._file(path, url, ref)
        if _has_commits(path):
            remote = self._stack.enter_context(connect(path, self._folder()))
            return self._commit(remote, Address(path, ref=ref).settled(remote.has_ref), "", url)
        if ref:
            message = f"{url} is not the top of a git repository, so it has no refs."
            raise SkillvouchError(message, "Leave out --ref, or name the repository.")
        return SkillSource(Layout(path), Origin(url))

    def remote(self, address: Address, ref: str) -> SkillSource:
        if address.kind == "download":
            return self._download(address.url, ref or address.ref)
        try:
            remote = self._stack.enter_context(connect(address.url, self._folder(), self._check))
        except GitError as no_repository:
            if address.kind == "git":
                raise
            return self._download_instead(address.url, ref or address.ref, no_repository)
        address = address.settled(remote.has_ref)
        if address.kind == "either" and remote.is_empty:
            # Git takes any page that answers for a repository without commits.
            no_commits = GitError(f"{without_credentials(address.url)} has no commits.", "Check the address.")
            return self._download_instead(address.url, ref or address.ref, no_commits)
        return self._commit(remote, address, ref, without_credentials(address.url))

    def _commit(self, remote: Remote, address: Address, ref: str, url: str) -> SkillSource:
        ref = ref or address.ref
        commit = remote.fetch(ref, blobs=self._whole)
        folder = os.path.join(self._scratch(), folder_name(address.url))
        layout = TreeLayout(folder, remote.repository.tree(commit), remote.read)
        path = layout.real_path(posixpath.normpath(address.path)) if address.path else ""
        return SkillSource(layout, Origin(url, ref, commit, path), address.skill, remote)

    def _download_instead(self, url: str, ref: str, no_repository: GitError) -> SkillSource:
        from skillvouch.actions.install.download import DownloadError

        if ref and not ref.startswith("sha256"):
            raise no_repository
        try:
            return self._download(url, ref)
        except DownloadError as error:
            also = f" As a download: {error.message}" if error.is_answer else ""
            raise GitError(no_repository.message + also, no_repository.remedy) from None

    def _download(self, url: str, ref: str) -> SkillSource:
        from skillvouch.actions.install.web import web_layout

        digest = _pinned_digest(ref, without_credentials(url))
        layout, url, path = web_layout(url, digest, self._scratch(), self._check)
        return SkillSource(layout, Origin(url, digest, "", path))

    def _file(self, path: str, url: str, ref: str) -> SkillSource:
        try:
            data = read_regular(path, limits.ARCHIVE_BYTES)[0]
        except OSError as error:
            raise SkillvouchError(f"{url} cannot be read: {error.strerror}.", "Check the file.") from None
        if digest := _pinned_digest(ref, url):
            check_digest(data, digest, url, "the one asked for")
        return SkillSource(file_layout(data, path, self._scratch()), Origin(url, digest))

    def _check(self, url: str) -> None:
        config = self._project.config if self._project else user_config()
        if violation := origin_violation(config.policies, url):
            raise ForbiddenUrl(violation.message, violation.remedy)

    def _folder(self) -> str:
        return self._project.root if self._project else os.curdir

    def _scratch(self) -> str:
        return self._stack.enter_context(private_folder())


def _file_in(url: str) -> str:
    """The file that a `file:` URL names. Git reads those that name a repository."""
    path = unquote(url[len("file://") + (os.name == "nt") :]) if url.lower().startswith("file:///") else ""
    return path if os.path.isfile(path) else ""


def _pinned_digest(ref: str, source: str) -> str:
    """The only ref that a file has is the digest of its bytes."""
    if ref and not ref.startswith(("sha256:", "sha256=")):
        message = f"{source} is not a git repository, so it has no ref {ref}."
        raise SkillvouchError(message, "Leave out --ref, or give it the file's digest as sha256:HEX.")
    return ref.replace("=", ":", 1).lower()


def _has_commits(folder: str) -> bool:
    if is_git_root(folder):
        return bool(Repository(folder, os.path.join(folder, ".git")).commit("HEAD"))
    return all(os.path.exists(os.path.join(folder, name)) for name in ("HEAD", "objects", "refs"))
