"""Someone else's repository, laid out where it can be judged. Nothing in it is run.

Files are written from git's blobs, not checked out, so no hook, filter or submodule comes into play.
"""

import os
import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from skillvouch.base import limits
from skillvouch.base.errors import SkillvouchError
from skillvouch.base.files import storage_error
from skillvouch.base.git import EXECUTABLE_MODE, LINK_MODE, SUBMODULE_MODE, Repository, TreeFile
from skillvouch.base.paths import has_link_above, is_git_root, names_git_folder
from skillvouch.lock.entry import Origin
from skillvouch.lock.lockfile import is_safe_name
from skillvouch.lock.remote import fetched, looks_like_url, remote_url, without_credentials
from skillvouch.pipeline.project import Project
from skillvouch.trust.settings import for_foreign_source

_GITHUB_PAGE = re.compile(r"(https://github\.com/[^/]+/[^/]+)/(?:tree|blob)/([^/]+)/?(.*?)(?:/?SKILL\.md)?/?")


class SkillSource(NamedTuple):
    folder: str
    origin: Origin
    """Its `path` is set when the address named one skill."""
    submodules: tuple[str, ...] = ()


@contextmanager
def open_source(address: str, ref: str = "") -> Iterator[SkillSource]:
    """`address` is a git URL, `owner/repo` or a local path. Of a repository, a commit is read."""
    path = ""
    if page := _GITHUB_PAGE.fullmatch(address):
        address, ref, path = page[1], ref or page[2], page[3]
    if os.path.isdir(address):
        address = os.path.realpath(address)
        if not _has_commits(address):
            if ref:
                message = f"{address} is not the top of a git repository, so it has no refs."
                raise SkillvouchError(message, "Leave out --ref, or name the repository.")
            yield SkillSource(address, Origin(address))
            return
    elif not looks_like_url(address) and (
        os.path.isabs(address) or address.startswith(".") or os.path.exists(address)
    ):
        raise SkillvouchError(
            f"{address} is not a folder.", "Give a skill's folder, a git URL or `owner/repo`."
        )
    url = remote_url(address)
    with (
        fetched(url, ref) as (repository, commit),
        tempfile.TemporaryDirectory(prefix="skillvouch-") as scratch,
    ):
        folder = os.path.join(os.path.realpath(scratch), _repository_name(url))
        tree = repository.tree(commit)
        try:
            _export(repository, tree, folder)
        except OSError as error:
            raise storage_error(error, "The source's files", os.path.dirname(scratch)) from error
        submodules = tuple(name for name, file in tree.items() if file.mode == SUBMODULE_MODE)
        yield SkillSource(folder, Origin(without_credentials(url), ref, commit, path), submodules)


def foreign_project(folder: str, ours: Project) -> Project:
    """A source as a project, under our rules but none of our exemptions. Its own config is not read."""
    return Project(folder, for_foreign_source(ours.config), foreign=True, user_config=ours.user_config)


def _has_commits(folder: str) -> bool:
    if is_git_root(folder):
        return bool(Repository(folder, os.path.join(folder, ".git")).commit("HEAD"))
    return all(os.path.exists(os.path.join(folder, name)) for name in ("HEAD", "objects", "refs"))


def _repository_name(url: str) -> str:
    name = re.split(r"[/:\\]", url.rstrip("/").removesuffix(".git").rstrip("/"))[-1]
    return name if is_safe_name(name) else "source"


def _export(repository: Repository, tree: dict[str, TreeFile], folder: str) -> None:
    files = {name: file for name, file in tree.items() if file.mode != SUBMODULE_MODE}
    if len(files) > limits.SOURCE_FILES:
        raise _too_large(f"{limits.SOURCE_FILES:,} files")
    names_by_id: dict[str, list[str]] = {}
    for name, file in files.items():
        if not is_safe_name(name) or names_git_folder(name):
            raise SkillvouchError(f"The source holds the unsafe path {name}.", "Do not use this source.")
        names_by_id.setdefault(file.id, []).append(name)
    os.mkdir(folder)
    links, size = {}, 0
    for object_id, data in repository.blobs(list(names_by_id)):
        for name in names_by_id.pop(object_id):
            size += len(data)
            if size > limits.SOURCE_BYTES:
                raise _too_large(f"{limits.SOURCE_BYTES:,} bytes")
            if files[name].mode == LINK_MODE:
                links[name] = os.fsdecode(data)
            else:
                _write(folder, name, data, files[name].mode == EXECUTABLE_MODE)
    # What was too large to read stands in as an empty file that is too large, which refuses its unit.
    for name in (name for names in names_by_id.values() for name in names):
        os.truncate(_write(folder, name, b"", False), limits.FILE_BYTES + 1)
    # Links come last, so that nothing is written through one.
    for name, target in links.items():
        os.symlink(target.replace("\0", "") or ".", _new_path(folder, name))


def _write(folder: str, name: str, data: bytes, executable: bool) -> str:
    path = _new_path(folder, name)
    with open(path, "xb") as file:
        file.write(data)
    os.chmod(path, 0o700 if executable else 0o600)
    return path


def _new_path(folder: str, name: str) -> str:
    path = os.path.join(folder, *name.split("/"))
    if os.path.lexists(path) or has_link_above(path):
        raise SkillvouchError(f"The source's path {name} collides with another.", "Do not use this source.")
    os.makedirs(os.path.dirname(path), exist_ok=True)
    return path


def _too_large(limit: str) -> SkillvouchError:
    return SkillvouchError(
        f"The source has more than {limit}.", "Clone it yourself, and give the skill's folder."
    )
