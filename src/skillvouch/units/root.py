"""Finding the project root, without letting a skill name itself as one."""

import os

from skillvouch.base.files import read_regular
from skillvouch.base.paths import ancestors, git_root, is_git_root
from skillvouch.units.kinds.skill import holds_skill
from skillvouch.units.locations import AGENT_FOLDERS

_POINTER_BYTES = 8192
_MARKERS = ("skillvouch.lock", "skillvouch.toml")
_INSTALL_FOLDERS = ("skills", "plugins", "extensions")


def find_root(start: str) -> str:
    """The nearest folder with a lock or config, else the git root, else `start`."""
    chain = ancestors(installed_under(start) or start)
    git_root = next((folder for folder in chain if is_git_root(folder)), None)
    if git_root:
        chain = chain[: chain.index(git_root) + 1]
    marked = list(filter(_is_marked, chain))
    outermost = git_root or (marked[-1] if marked else chain[0])
    # Only the outermost folder may be both a skill and a project: that is an author's repository.
    below = chain[: chain.index(outermost)]
    return next(
        (f for f in marked if f in below and not any(map(holds_skill, below[below.index(f) :]))), outermost
    )


def enclosing_root(root: str) -> str | None:
    """The next project outward. Only a submodule has one beyond its own repository."""
    parent = os.path.dirname(root)
    if parent == root or (is_git_root(root) and not (_is_submodule(root) and git_root(parent))):
        return None
    outer = find_root(parent)
    return outer if is_git_root(outer) or _is_marked(outer) else None


def _is_marked(folder: str) -> bool:
    return any(os.path.lexists(os.path.join(folder, marker)) for marker in _MARKERS)


def _is_submodule(folder: str) -> bool:
    try:
        pointer = os.fsdecode(read_regular(os.path.join(folder, ".git"), _POINTER_BYTES)[0])
    except OSError:
        return False
    repository = pointer.removeprefix("gitdir:").strip()
    # A worktree's `.git` is such a file too, and leads to a folder that has a `commondir`.
    return "/modules/" in repository and not os.path.lexists(os.path.join(folder, repository, "commondir"))


def installed_under(path: str) -> str | None:
    """The folder whose agent folder `path` is installed in, as `x` for `x/.claude/skills/pdf`."""
    for folder in reversed(ancestors(path)):
        agent, name = os.path.split(folder)
        if name.lower() in _INSTALL_FOLDERS and os.path.basename(agent).lower() in AGENT_FOLDERS:
            return os.path.dirname(agent)
    return None
