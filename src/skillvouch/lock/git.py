"""Git as data. Only plumbing runs: `status`, `diff` and `checkout` obey a repository's own config."""

import os
import subprocess
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple

from skillvouch import limits
from skillvouch.discovery.root import git_root
from skillvouch.discovery.units import posix_name
from skillvouch.errors import SkillvouchError

_ENVIRONMENT = {
    "GIT_ALLOW_PROTOCOL": "none",
    "GIT_NO_LAZY_FETCH": "1",
    "GIT_NO_REPLACE_OBJECTS": "1",
    "GIT_LITERAL_PATHSPECS": "1",
    "GIT_OPTIONAL_LOCKS": "0",
}
_NO_COMMANDS = ("-c", "core.fsmonitor=false", "-c", f"core.hooksPath={os.devnull}", "-c", "gc.auto=0")
LINK_MODE, EXECUTABLE_MODE, SUBMODULE_MODE = "120000", "100755", "160000"


class GitError(SkillvouchError):
    """Git is not installed, or it failed."""


class TreeFile(NamedTuple):
    mode: str
    id: str


@contextmanager
def _process(arguments: Iterable[str], environment: dict[str, str]) -> Iterator[Any]:
    try:
        from git import Git
    except ImportError:
        raise GitError("git could not be started.", "Install git, and put it on PATH.") from None
    # Folders are passed as arguments: GitPython would expand `$VAR` in its own working directory.
    command = [Git.GIT_PYTHON_GIT_EXECUTABLE or "git", *_NO_COMMANDS, *arguments]
    running: Any = Git().execute(
        command, as_process=True, istream=subprocess.PIPE, env=_ENVIRONMENT | environment
    )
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
        raise GitError("git: " + next((line for line in lines if line.startswith("fatal")), lines[-1]))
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

    def commits(self, *options: str, paths: Iterable[str] = ()) -> list[str]:
        return self.run("rev-list", *options, "--", *paths).decode().split()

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

    def _prefix(self) -> list[str]:
        # Named outright, because a git hook passes on its own repository in the environment.
        work_tree = [] if self.top == self.git_dir else [f"--work-tree={self.top}"]
        return ["-C", self.top, f"--git-dir={self.git_dir}", *work_tree]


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
