"""The files that git tracks, without starting git while its index is unchanged."""

import os

from skillvouch.base import cache
from skillvouch.base.paths import git_root


def tracked_files(path: str) -> list[str]:
    """The committed or staged files at or under an absolute path. None are outside a repository."""
    top = git_root(path)
    if top is None:
        return []

    def ask_git() -> list[str]:
        from skillvouch.base.git import Repository

        repository = Repository(top, os.path.join(top, ".git"))
        names = repository.run("ls-files", "-z", "--", repository.relative(path)).split(b"\0")[:-1]
        return [os.path.normpath(os.path.join(top, os.fsdecode(name))) for name in names]

    try:
        index = os.stat(os.path.join(top, ".git", "index"))
    except OSError:
        return ask_git()
    stamp = (index.st_ino, index.st_size, index.st_mtime_ns, index.st_ctime_ns)
    return cache.cached(("tracked", path, ascii(stamp)), ask_git)
