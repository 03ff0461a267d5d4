"""Telling what a folder is from what it holds."""

import os
from collections.abc import Collection
from contextlib import suppress

from skillvouch.base import limits
from skillvouch.base.files import read_regular
from skillvouch.base.paths import posix_name
from skillvouch.units.agent_files import agent_file
from skillvouch.units.kinds import KINDS
from skillvouch.units.kinds.plugin import holds_plugin
from skillvouch.units.kinds.skill import holds_skill
from skillvouch.units.os_metadata import is_os_metadata, may_be_os_metadata

DEPENDENCY_FOLDERS = frozenset({"node_modules", "site-packages", ".venv", "venv", ".tox", ".nox"})
_ENVIRONMENT_FOLDERS = frozenset({"lib", "lib64", "Lib"})


def holds_dependencies(folder: str, siblings: Collection[str]) -> bool:
    """Whether a folder holds installed packages. Not by name alone: a skill may be called `venv`."""
    parent, name = os.path.split(folder)
    if name not in DEPENDENCY_FOLDERS and not (name in _ENVIRONMENT_FOLDERS and "pyvenv.cfg" in siblings):
        return False
    return (
        os.path.basename(parent).lower() != "skills" and not holds_skill(folder) and not holds_plugin(folder)
    )


def committed_instructions(folder: str) -> list[str]:
    """Those in a folder of dependencies. A commit can make any folder look like one."""
    from skillvouch.base.errors import SkillvouchError
    from skillvouch.base.tracked import tracked_files

    try:
        paths = tracked_files(folder)
    except SkillvouchError:
        paths = [os.path.join(inner, name) for inner, _, names in os.walk(folder) for name in names]
    texts = (path for path in paths if path.casefold().endswith(KINDS["instructions"].suffixes))
    return [path for path in texts if (row := agent_file(posix_name(path))) and row.kind == "instructions"]


def looks_like_collection(folder: str) -> bool:
    """Whether a `commands/` or `agents/` is an agent's, going by its siblings and its frontmatter."""
    parent, name = os.path.split(folder)
    siblings = {"skills", *(kind.collection for kind in KINDS.values())} - {"", name.lower()}
    if not {"doc", "docs"}.isdisjoint(parent.lower().split(os.sep)[-3:]):
        return False
    if os.path.basename(os.path.dirname(parent)) == "plugins":
        return True
    if any(os.path.isdir(os.path.join(parent, sibling)) for sibling in siblings):
        return True
    for inner, _, names in os.walk(folder):
        if any(_describes_itself(os.path.join(inner, n)) for n in names if n.lower().endswith(".md")):
            return True
    return False


def is_markdown_file(path: str) -> bool:
    """Whether it is named so, and is not the `._name.md` that macOS leaves beside such a file."""
    return path.lower().endswith(".md") and os.path.lexists(path) and not is_metadata_file(path)


def is_metadata_file(path: str) -> bool:
    name = os.path.basename(path)
    return may_be_os_metadata(name) and is_os_metadata(name, _content(path))


def linked_worktrees(root: str) -> set[str]:
    """Other checkouts of this repository, as in `.claude/worktrees/`. Each is a project of its own.

    They are taken from inside `.git`, where no commit can add one.
    """
    records = os.path.join(root, ".git", "worktrees")
    names = os.listdir(records) if os.path.isdir(records) else []
    links = {name: os.fsdecode(_content(os.path.join(records, name, "gitdir"))).strip() for name in names}
    paths = [os.path.realpath(os.path.join(records, name, link)) for name, link in links.items()]
    return {os.path.dirname(path) for path in paths if os.path.isfile(path)}


def _describes_itself(path: str) -> bool:
    from skillvouch.units.frontmatter import frontmatter_of

    fields = frontmatter_of(_content(path)).loose
    return "title" not in fields and not {"description", "tools", "allowed-tools"}.isdisjoint(fields)


def _content(path: str) -> bytes:
    with suppress(OSError):
        return read_regular(path, limits.FILE_BYTES, follow=False)[0]
    return b""
