"""Whether git ignores a path, without starting git when the answer is known."""

import os
from contextlib import suppress

from skillvouch.base import cache, limits
from skillvouch.base.files import read_regular
from skillvouch.base.paths import ancestors, git_root, is_within


def is_ignored(path: str) -> bool:
    """A tracked file is never ignored, and neither is one outside a repository."""
    top = git_root(path)
    if top is None:
        return False
    # Git answers for a link, and refuses to for what lies behind one.
    folders = [folder for folder in ancestors(path) if is_within(folder, top) and folder != top]
    path = next(filter(os.path.islink, reversed(folders)), path)
    lists = [os.path.join(folder, ".gitignore") for folder in (*folders, top)]
    key = cache.key("not ignored", path, *map(_content, (*lists, os.path.join(top, ".git/info/exclude"))))
    # Only "no" is cached, so a stale answer never keeps a file from the scan.
    if cache.load(key):
        return False
    from skillvouch.base.git import Repository

    repository = Repository(top, os.path.join(top, ".git"))
    query = os.fsencode(f"./{repository.relative(path)}\0")
    if repository.run(
        "check-ignore", "-z", "--stdin", stdin=query, succeeds=(0, 1), GIT_LITERAL_PATHSPECS="0"
    ):
        return True
    cache.save(key, True)
    return False


def _content(path: str) -> bytes:
    with suppress(OSError):
        return read_regular(path, limits.SETTINGS_BYTES)[0]
    return b""
