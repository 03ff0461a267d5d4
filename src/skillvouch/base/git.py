"""Git as data. Only plumbing runs: `status`, `diff` and `checkout` obey a repository's own config."""

import os
import shlex
import subprocess
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple

from skillvouch.base import limits
from skillvouch.base.errors import SkillvouchError
from skillvouch.base.files import NO_SPACE
from skillvouch.base.paths import git_root, posix_name

_ENVIRONMENT = {
    "GIT_ALLOW_PROTOCOL": "none",
    "GIT_NO_LAZY_FETCH": "1",
    "GIT_NO_REPLACE_OBJECTS": "1",
    "GIT_LITERAL_PATHSPECS": "1",
    "GIT_OPTIONAL_LOCKS": "0",
}
_NO_COMMANDS = ("-c", "core.fsmonitor=false", "-c", f"core.hooksPath={os.devnull}", "-c", "gc.auto=0")
# `diff-tree --stdin` echoes a line that names no commit, and no path starts with a slash.
_END_OF_COMMIT = b"/\n"
_NO_GIT = ("git could not be started.", "Install git, and put it on PATH.")
LINK_MODE, EXECUTABLE_MODE, SUBMODULE_MODE = "120000", "100755", "160000"


class GitError(SkillvouchError):
    """Git is not installed, or it failed."""

    errno: int | None = None
    """Set when git failed for lack of space."""


class TreeFile(NamedTuple):
    mode: str
    id: str


@contextmanager
def _process(arguments: Iterable[str], environment: dict[str, str]) -> Iterator[Any]:
    try:
        from git import Git, GitCommandNotFound
    except ImportError:
        raise GitError(*_NO_GIT) from None
    # Folders are passed as arguments: GitPython would expand `$VAR` in its own working directory.
    command = [Git.GIT_PYTHON_GIT_EXECUTABLE or "git", *_NO_COMMANDS, *arguments]
    try:
        running: Any = Git().execute(
            command, as_process=True, istream=subprocess.PIPE, env=_ENVIRONMENT | environment
        )
    except GitCommandNotFound:
        raise GitError(*_NO_GIT) from None
    with running.proc as process:
        try:
            yield process
        finally:
            process.kill()


def run_git(
    *arguments: str, stdin: bytes = b"", succeeds: tuple[int, ...] = (0,), **environment: str
) -> bytes:
    with _process(arguments, environment) as process:
        output, complaint = process.communicate(stdin)
    if process.returncode not in succeeds:
        lines = complaint.decode(errors="replace").strip().splitlines() or [
            f"exit status {process.returncode}"
        ]
        error = GitError("git: " + next((line for line in lines if line.startswith("fatal")), lines[-1]))
        own = [line.rstrip() for line in lines if not line.startswith("remote:")]
        error.errno = next((n for n in NO_SPACE for line in own if line.endswith(os.strerror(n))), None)
        raise error
    return bytes(output)


class Repository(NamedTuple):
    top: str
    git_dir: str

    @classmethod
    def containing(cls, path: str) -> "Repository | None":
        """The innermost repository, so a submodule before the project that holds it."""
        top = git_root(path)
        return cls(top, os.path.join(top, ".git")) if top else None

    def run(
        self, *arguments: str, stdin: bytes = b"", succeeds: tuple[int, ...] = (0,), **environment: str
    ) -> bytes:
        return run_git(*self._prefix(), *arguments, stdin=stdin, succeeds=succeeds, **environment)

    def relative(self, path: str) -> str:
        return os.path.relpath(path, self.top).replace(os.sep, "/")

    def commit(self, name: str) -> str | None:
        """The id of the commit that a ref or id names."""
        query = ("rev-parse", "--quiet", "--verify", "--end-of-options", f"{name}^{{commit}}")
        return self.run(*query, succeeds=(0, 1)).decode().strip() or None

    def history(self, commit: str) -> set[str]:
        return set(self.run("rev-list", commit, "--").decode().split())

    def edits(self, *options: str, paths: Iterable[str]) -> Iterator[tuple[str, list[dict[str, str]]]]:
        """Each commit that touched `paths`, newest first, in one walk that goes no further than is read.

        With it comes, for each parent, the new blob id of each NFC path that differs: "" where it is gone.
        The walk ends early where a partial clone lacks a tree.
        """
        limit = ("--", *widened(paths))
        compare = ("diff-tree", "--stdin", "-r", "-m", "-z", "--root", "--no-renames", "--no-abbrev")
        with (
            suppress(BrokenPipeError),
            _process([*self._prefix(), "rev-list", *options, *limit], {}) as walk,
            _process([*self._prefix(), *compare, *limit], {}) as differ,
        ):
            for line in walk.stdout:
                os.write(differ.stdin.fileno(), line + _END_OF_COMMIT)
                rows = bytearray(b"\0")
                while not rows.endswith(b"\0" + _END_OF_COMMIT):
                    if not (more := differ.stdout.readline()):
                        return
                    rows += more
                yield line.decode().strip(), _by_parent(bytes(rows).split(b"\0")[1:-1])

    def tree(self, commit: str, paths: Iterable[str] = ()) -> dict[str, TreeFile]:
        """The files of a commit, by NFC path from the repository's top."""
        files = {}
        for row in self.run("ls-tree", "-r", "-z", "--full-tree", commit, "--", *paths).split(b"\0")[:-1]:
            details, _, name = row.partition(b"\t")
            mode, _, object_id = details.decode().split()
            files[posix_name(os.fsdecode(name))] = TreeFile(mode, object_id)
        return files

    def blobs(self, ids: Iterable[str]) -> Iterator[tuple[str, bytes]]:
        """Each blob in turn, passing over those that are absent or past the limit for a file."""
        pending = iter(ids)
        # Git gives up when a partial clone lacks an object, so start it again for the rest.
        for first in pending:
            with _process([*self._prefix(), "cat-file", "--batch"], {}) as process:
                object_id: str | None = first
                while object_id:
                    os.write(process.stdin.fileno(), f"{object_id}\n".encode())
                    header = process.stdout.readline().split()
                    if not header or (len(header) == 3 and int(header[2]) > limits.FILE_BYTES):
                        break
                    if len(header) == 3:
                        data = process.stdout.read(int(header[2]) + 1)[:-1]
                        if header[1] == b"blob":
                            yield object_id, data
                    object_id = next(pending, None)

    def blob_sizes(self) -> dict[str, int]:
        """Every blob in the object database, whether or not a commit holds it."""
        rows = (
            self.run("cat-file", "--batch-all-objects", "--batch-check", "--unordered").decode().splitlines()
        )
        return {row[0]: int(row[2]) for row in map(str.split, rows) if row[1] == "blob"}

    def promisor_url(self) -> str | None:
        """Where a partial clone gets the objects that it lacks. None for a clone that is whole."""
        query = ("config", "-z", "--get-regexp", r"^(remote\..*\.(promisor|url)|extensions\.partialclone)$")
        rows = os.fsdecode(self.run(*query, succeeds=(0, 1))).split("\0")
        settings = {key: value for key, _, value in (row.partition("\n") for row in reversed(rows))}
        urls = [f"{key.removesuffix('promisor')}url" for key in settings if key.endswith(".promisor")]
        urls.append(f"remote.{settings.get('extensions.partialclone')}.url")
        return next((settings[key] for key in urls if key in settings), None)

    def command(self, *words: str) -> str:
        """A git command for the user to type, from any folder."""
        return shlex.join(["git", "-C", self.top, *words])

    def _prefix(self) -> list[str]:
        # Named outright, because a git hook passes on its own repository in the environment.
        work_tree = [] if self.top == self.git_dir else [f"--work-tree={self.top}"]
        return ["-C", self.top, f"--git-dir={self.git_dir}", *work_tree]


def widened(paths: Iterable[str]) -> list[str]:
    """`paths`, with their folder in place of siblings: git's time grows with the number of paths."""
    by_folder: dict[str, set[str]] = {}
    for path in paths:
        by_folder.setdefault(path.rpartition("/")[0], set()).add(path)
    return sorted(
        {
            path
            for folder, inner in by_folder.items()
            for path in ([folder] if folder and len(inner) > 1 else inner)
        }
    )


def _by_parent(fields: list[bytes]) -> list[dict[str, str]]:
    """Read `diff-tree -m -z`: the commit's id for each parent, then the details and the path of each file."""
    parents: list[dict[str, str]] = []
    rest = iter(fields)
    for field in rest:
        if field.startswith(b":"):
            _, _, _, object_id, status = field.decode().split()
            parents[-1][posix_name(os.fsdecode(next(rest)))] = "" if status == "D" else object_id
        else:
            parents.append({})
    return parents


def committed(paths: Iterable[str]) -> list[str]:
    """Those of the absolute `paths` that are committed or staged, as far as git can say."""
    by_repository: dict[Repository, list[str]] = {}
    for path in paths:
        if repository := Repository.containing(path):
            by_repository.setdefault(repository, []).append(path)
    found = []
    for repository, candidates in by_repository.items():
        folders = {repository.relative(os.path.dirname(path)) for path in candidates}
        with suppress(GitError):
            held = set(posix_name(os.fsdecode(repository.run("ls-files", "-z", "--", *folders))).split("\0"))
            if head := repository.commit("HEAD"):
                held.update(repository.tree(head, folders))
            found += [path for path in candidates if posix_name(repository.relative(path)) in held]
    return found


def is_untracked(path: str) -> bool:
    """Whether git says that a file is neither committed nor staged, so that no clone brought it."""
    with suppress(GitError):
        if repository := Repository.containing(os.path.dirname(path)):
            # Where the disk ignores letter case, a clone may have brought the file under another spelling.
            pathspec = f":(literal,icase){repository.relative(path)}"
            tracked = repository.run("ls-files", "--", pathspec, GIT_LITERAL_PATHSPECS="0")
            return not tracked and not committed([path])
    return False


def never_committed(folder: str, names: Iterable[str]) -> list[str]:
    """Those of the folders `names` in which git tracks nothing, and would not add anything either."""
    repository = Repository.containing(folder)
    listing = ("ls-files", "--cached", "--others", "--exclude-standard", "--")
    with suppress(GitError):
        if repository:
            return [
                n for n in names if not repository.run(*listing, repository.relative(os.path.join(folder, n)))
            ]
    return []
