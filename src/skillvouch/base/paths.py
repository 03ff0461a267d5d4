"""Comparing and spelling paths. A *key* is a POSIX path relative to the project root."""

import os
from functools import lru_cache


def posix_name(path: str) -> str:
    """The spelling of a path that is the same on every platform."""
    if os.sep != "/":
        path = path.replace(os.sep, "/")
    if path.isascii():
        return path
    from unicodedata import normalize

    return normalize("NFC", path)


def is_within(path: str, folder: str) -> bool:
    """Whether an absolute, resolved path is `folder` or lies under it."""
    return path == folder or path.startswith(folder.rstrip(os.sep) + os.sep)


def is_under(key: str, folder: str) -> bool:
    """Whether a relative POSIX path is `folder` or lies under it."""
    return folder == "." or f"{key}/".startswith(f"{folder}/")


def is_outside(name: str) -> bool:
    """Whether one of a unit's file names leads out of its folder, as a shared file's does."""
    return name.startswith("../")


def names_git_folder(key: str) -> bool:
    """In any letter case, since on macOS and Windows `.GIT` is the same folder."""
    return ".git" in key.lower().split("/")


class RealPaths(dict[str, str]):
    """`os.path.realpath` of many paths within one check. A folder that they share is resolved once."""

    def __missing__(self, path: str) -> str:
        folder, _, name = path.rpartition("/")
        # On Windows, junctions and short names make the shortcut unsafe. The length bounds the recursion.
        plain = os.name != "nt" and folder and name.strip(".") and len(path) < 256
        inner = f"{self[folder].rstrip('/')}/{name}" if plain else ""
        self[path] = inner if inner and not os.path.islink(inner) else os.path.realpath(path)
        return self[path]


def is_real(path: str) -> bool:
    """Whether `os.path.realpath` would leave a path as it is. The disk is asked anew each time."""
    # On Windows, junctions and short names make the shortcut unsafe.
    is_plain = os.name != "nt" and _is_normal(path) and not any(map(os.path.islink, ancestors(path)[:-1]))
    return is_plain or os.path.realpath(path) == path


def relative(path: str, folder: str) -> str:
    """`os.path.relpath`, which is slow for a path that simply lies under the folder."""
    if path.startswith(folder + os.sep) and _is_normal(path):
        return path[len(folder) + 1 :]
    return os.path.relpath(path, folder)


def _is_normal(path: str) -> bool:
    return path.startswith("/") and not path.startswith("//") and os.path.normpath(path) == path


def has_link_above(path: str) -> bool:
    return not is_real(os.path.dirname(path))


def ancestors(path: str) -> list[str]:
    """`path`, then each folder above it."""
    parent = os.path.dirname(path)
    return [path] if parent == path else [path, *_chain(parent)]


@lru_cache(256)
def _chain(folder: str) -> tuple[str, ...]:
    chain = [folder]
    while (parent := os.path.dirname(chain[-1])) != chain[-1]:
        chain.append(parent)
    return tuple(chain)


def prefixes(name: str) -> list[str]:
    """`a`, `a/b` and `a/b/c` for `a/b/c`."""
    parts = name.split("/")
    return ["/".join(parts[:count]) for count in range(1, len(parts) + 1)]


def key_of(root: str, path: str) -> str:
    """A path relative to the project root where it can be, else absolute."""
    if not is_within(path, root):
        return posix_name(path)
    return posix_name(path[len(root) :].lstrip(os.sep)) or "."


def is_git_root(folder: str) -> bool:
    return os.path.lexists(os.path.join(folder, ".git"))


def git_root(path: str) -> str | None:
    return next(filter(is_git_root, ancestors(path)), None)


def meant_by(name: str, folder: str) -> list[str]:
    """The absolute paths that a name in a tool call may mean, given the folder that the tool works in."""
    names = [name]
    if os.name == "nt":
        from skillvouch.base.windows import spellings

        names = spellings(name, os.environ.get("TEMP", ""))
    return [os.path.join(folder, os.path.expanduser(each)) for each in names]
