"""Listing what an agent would load from a folder. Only names are looked at here."""

from __future__ import annotations

import os

from skillvouch.base import userdirs
from skillvouch.base.errors import SkillvouchError
from skillvouch.base.files import read_regular
from skillvouch.base.limits import SETTINGS_BYTES
from skillvouch.base.paths import ancestors
from skillvouch.base.quick_json import parse_json

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator
    from typing import Any, Literal

    from skillvouch.base.results import Kind

SKILL_FILE = "SKILL.md"
PATH_LIMIT = 4096
DEEPEST = 6
"""No agent searches more levels than this."""


class Workspace:
    """The folders that a session works in."""

    def __init__(self, cwd: str, start: str | None = None) -> None:
        self.home = userdirs.home()
        self.cwd, self.start = cwd, start or cwd
        chains = (folder for at in dict.fromkeys((cwd, self.start)) for folder in _up_to_git_root(at))
        self.projects = [folder for folder in dict.fromkeys(chains) if folder != self.home]
        """Where agents look for a project's own folders, such as `.agents`."""
        self.opened: list[str] = []
        """Folders further down whose skills the agent has met during the session."""
        self.loaded_plugins: list[str] = []
        """The plugin folders that it has loaded during the session, installed still or not."""


class Location:
    """A place that an agent loads from. `owner` is its project's folder, or None for the user's."""

    def __init__(
        self, owner: str | None, rank: int = 0, *, prefix: str = "", plugin: str = "", managed: bool = False
    ) -> None:
        self.owner = owner
        self.rank = rank
        """When names clash, the lowest wins."""
        self.prefix = prefix
        self.plugin = plugin
        """The root of the plugin that it is part of."""
        self.managed = managed
        """Put there by an administrator, so it needs a clean scan but no lock."""

    @property
    def scope(self) -> str:
        return "plugin" if self.plugin else "user" if self.owner is None else "project"

    def skills(self, folder: str, levels: int = 1) -> Iterator[Loadable]:
        return self.skills_among(children(folder), levels)

    def skills_among(self, found: list[os.DirEntry[str]], levels: int = 1) -> Iterator[Loadable]:
        for child in found:
            if child.is_dir():
                if os.access(child.path + os.sep + SKILL_FILE, os.F_OK):
                    yield Loadable("skill", child.path, child.name, self)
                if levels > 1 and not child.name.startswith("."):
                    yield from self.skills(child.path, levels - 1)

    def all_skills(self, top: str, *, nested: bool = False) -> Iterator[Loadable]:
        """At any depth, `top` itself included. `nested` also searches inside skills, and hidden folders."""
        folders, followed = [top], set()
        for folder in folders:
            is_skill = os.access(folder + os.sep + SKILL_FILE, os.F_OK)
            if is_skill:
                yield Loadable("skill", folder, os.path.basename(folder), self)
            for child in children(folder) if nested or folder == top or not is_skill else ():
                if not child.is_dir() or child.name == ".git" or (child.name[0] == "." and not nested):
                    continue
                if child.is_symlink():
                    link = os.path.join(os.path.realpath(folder), child.name)
                    if link in followed:
                        continue
                    followed.add(link)
                folders.append(child.path)

    def files(
        self, kind: Kind, folder: str, above: tuple[str, ...] = (), suffix: str = ".md"
    ) -> Iterator[Loadable]:
        """Command or subagent files. Folders on the way become part of the name, as in `ns:inner`."""
        found = children(folder)
        # A folder with a skill file is one skill, and the rest of it is that skill's files.
        skill = next((child for child in found if child.name.lower() == "skill.md"), None)
        if above and skill and suffix == ".md":
            yield Loadable("skill", folder, ":".join(above), self, skill.name)
            return
        for child in found:
            if child.is_dir():
                if len(above) < DEEPEST:
                    yield from self.files(kind, child.path, (*above, child.name), suffix)
            elif child.name.lower().endswith(suffix):
                yield Loadable(kind, child.path, ":".join((*above, child.name[: -len(suffix)])), self)


class Loadable:
    """Something that an agent can load, by the path at which the agent finds it."""

    def __init__(
        self, kind: Kind | Literal["folder"], path: str, name: str, location: Location, file: str = SKILL_FILE
    ) -> None:
        self.kind = kind
        """A `folder` stands for every unit in it."""
        self.path, self.name, self.location = path, name, location
        self.file = path + os.sep + file if kind == "skill" else path


def children(folder: str) -> list[os.DirEntry[str]]:
    """What cannot be listed here, the agent cannot list either."""
    try:
        with os.scandir(folder) as listing:
            return sorted(filter(_resolves, listing), key=lambda child: child.name)
    except (OSError, ValueError):
        return []


def _resolves(child: os.DirEntry[str]) -> bool:
    return not child.is_symlink() or os.path.exists(child.path)


def parse_jsonc(text: str) -> Any:
    """With comments and trailing commas."""
    import re

    from skillvouch.base.jsonc import STRING, blank_comments

    return parse_json(re.sub(rf"({STRING})|,(?=\s*[]}}])", r"\1", blank_comments(text)))


def read_json(path: str, *, comments: bool = False, strict: bool = False) -> dict[str, Any]:
    """An agent's own record or a manifest. One that is absent or broken declares nothing to the agent.

    With `strict`, a broken one is an error.
    """
    try:
        text = read_regular(path, SETTINGS_BYTES)[0].decode("utf-8", "replace").removeprefix("\ufeff")
        return table(parse_jsonc(text) if comments else parse_json(text))
    except (OSError, ValueError, RecursionError) as error:
        if not (strict and os.path.isfile(path)):
            return {}
        message = f"{path} cannot be read, so the installed plugins are not known: {error}."
        raise SkillvouchError(message, "Mend the file, or install the plugins again.") from None


def table(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def several(value: object) -> list[Any]:
    """A JSON value that may be one item or a list of them."""
    return value if isinstance(value, list) else [] if value is None else [value]


def folders_named(values: Iterable[object], base: str) -> list[str]:
    """The existing folders among the values of a setting. A relative one starts at `base`."""
    names = (os.path.expanduser(value) for value in values if isinstance(value, str) and is_path(value))
    return list(filter(os.path.isdir, (os.path.normpath(os.path.join(base, name)) for name in names)))


def is_path(name: str) -> bool:
    """Whether the operating system could take this for a path."""
    try:
        return 0 < len(name) <= PATH_LIMIT and b"\0" not in os.fsencode(name)
    except UnicodeError:
        return False


def means_any_skill_file(pattern: str) -> bool:
    return pattern.lower().lstrip("*/") == "skill.md"


def _up_to_git_root(start: str) -> Iterator[str]:
    for folder in ancestors(start):
        yield folder
        if os.path.lexists(os.path.join(folder, ".git")):
            return
