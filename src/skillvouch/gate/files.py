"""The files that an event touches, and the installed units that they belong to."""

from __future__ import annotations

import os

from skillvouch.agents import registry
from skillvouch.agents.base import Agent
from skillvouch.agents.events import Event, FileAccess, MalformedEvent, text
from skillvouch.agents.locations import (
    SKILL_FILE,
    Loadable,
    Location,
    Workspace,
    is_path,
    means_any_skill_file,
    several,
)
from skillvouch.agents.plugins import uninstalled_entries
from skillvouch.agents.registry import agent_folders, agent_folders_under
from skillvouch.base.paths import ancestors, is_within, meant_by

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator

_COLLECTIONS = ("skills", "commands", "agents")
_PLUGIN_HOLDERS = ("plugins", "extensions", "cache")
_PATH_KEYS = (
    "path",
    "file",
    "dir",
    "folder",
    "uri",
    "url",
    "source",
    "destination",
    "target",
    "include",
    "glob",
)
_WRITING_VERBS = ("write", "edit", "create", "replace", "patch", "move", "delete", "remove")
_UNIT_MARKS = (SKILL_FILE, "hooks/hooks.json", *registry.PLUGIN_MANIFESTS)


def accessed_by(agent: Agent, event: Event) -> FileAccess:
    access = FileAccess()
    if event.stage == "prompt":
        prompt = text(event.fields, "prompt")
        names = [*agent.mentioned_paths(prompt), *(_attachments(prompt) if agent.attaches_files else ())]
        access.reads.update(_placed(names, event.cwd))
    elif event.stage == "tool" and event.tool not in agent.fileless_tools:
        _add_call(access, agent, event)
    return access


def _attachments(prompt: str) -> Iterator[str]:
    import re

    for quoted, plain in re.findall(r'@(?:"([^"\n]{1,4096})"|((?:\\ |[^\s@])++))', prompt):
        name = quoted or plain.replace("\\ ", " ")
        yield name
        # A range of lines, a pattern or the sentence's own punctuation may follow the path.
        yield re.split(r"[#*,;)\]]", name)[0].rstrip(".:!?'\"`")


def _add_call(access: FileAccess, agent: Agent, event: Event) -> None:
    tool, arguments = event.tool, event.arguments
    if required := agent.read_tools.get(tool) or agent.write_tools.get(tool):
        text(arguments, required)
    script = arguments.get("command", arguments.get("cmd"))
    if isinstance(script, list) and all(isinstance(word, str) for word in script):
        from shlex import join

        script = join(script)
    if isinstance(script, str):
        from skillvouch.gate.shell import ShellReader

        reader = ShellReader(access, _folder(event, "dir_path", "workdir", "cwd"))
        if tool == agent.patch_tool:
            reader.read_patch(script)
        else:
            reader.read(script)
    elif tool in (*agent.shell_tools, agent.patch_tool):
        raise MalformedEvent("`command` is missing or is not text")
    if tool not in agent.shell_tools:
        writes = tool in agent.write_tools or any(verb in tool.lower() for verb in _WRITING_VERBS)
        paths = _placed(_path_arguments(arguments), event.cwd)
        if tool in agent.read_tools:
            # A search with no path looks where it stands, and one with a pattern looks where that leads.
            paths = paths or {event.cwd}
            paths |= {path.partition("*")[0] for path in paths if "*" in path}
            paths.update(_searched_for_skills(event))
        (access.writes if writes else access.reads).update(paths)


def _folder(event: Event, *keys: str) -> str:
    """Where a call works: the first of these arguments that it has, else where the session is."""
    names = (event.arguments.get(key) for key in keys)
    name = next((name for name in names if isinstance(name, str) and is_path(name)), "")
    return meant_by(name.strip(), event.cwd)[-1]


def _searched_for_skills(event: Event) -> list[str]:
    """The agents' folders, if a search from above them is narrowed to SKILL.md."""
    filters = [
        each for key in ("glob", "include", "include_pattern") for each in several(event.arguments.get(key))
    ]
    if not any(isinstance(each, str) and means_any_skill_file(each) for each in filters):
        return []
    return agent_folders_under(_folder(event, "path", "dir_path"))


def _path_arguments(arguments: object, wanted: bool = False, depth: int = 0) -> Iterator[str]:
    if isinstance(arguments, str) and wanted:
        yield arguments.removeprefix("file://")
        if arguments.startswith("file://") and "%" in arguments:
            from urllib.parse import unquote

            yield unquote(arguments.removeprefix("file://"))
    elif isinstance(arguments, list) and depth < 4:
        for item in arguments:
            yield from _path_arguments(item, wanted, depth + 1)
    elif isinstance(arguments, dict) and depth < 4:
        for key, value in arguments.items():
            yield from _path_arguments(value, any(part in key.lower() for part in _PATH_KEYS), depth + 1)


def _placed(names: Iterable[str], cwd: str) -> set[str]:
    return {path for name in names if is_path(name) for path in meant_by(name.strip(), cwd)}


def entries_read(access: FileAccess, workspace: Workspace) -> list[Loadable]:
    """The installed units whose files are read. A skill that no agent loads is just files."""
    finder = _UnitFinder(workspace)
    found = {}
    for path in access.reads:
        # Tools tidy `..` away before the filesystem sees it, and shells do not.
        forms = [form for form in (os.path.normpath(path), path) if os.path.exists(form)]
        for form in forms:
            plain, real = os.path.normpath(form), os.path.realpath(form)
            entries = finder.holding(plain) if os.path.realpath(plain) == real else []
            for entry in entries or (finder.holding(real) if real != plain else []):
                found[entry.kind, entry.path] = entry
    return list(found.values())


class _UnitFinder:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._installed: dict[str, Loadable] | None = None

    def holding(self, path: str) -> list[Loadable]:
        folder, inside = _split_at_agent_folder(path)
        owner = os.path.dirname(folder)
        if folder and owner == self._workspace.home:
            return self._in_users_folder(folder, inside)
        if folder and owner in self._workspace.projects:
            return self._in_agent_folder(folder, inside, Location(owner))
        return (
            self._reached_another_way(path)
            or self._in_moved_folder(path)
            or self._plugins_under(path)
            or (self._in_agent_folder(folder, inside, Location(owner)) if folder else [])
        )

    def _in_users_folder(self, folder: str, inside: list[str]) -> list[Loadable]:
        plugins = [] if inside else self._plugins_under(folder)
        return self._in_agent_folder(folder, inside, Location(None)) + plugins

    def _in_moved_folder(self, path: str) -> list[Loadable]:
        """An agent's folder that a variable or a link has given another name."""
        if not _is_near(path, _COLLECTIONS + _PLUGIN_HOLDERS):
            return []
        for folder in registry.homes():
            for form in (folder, os.path.realpath(folder)):
                inside = path[len(form) :].split(os.sep)[1:]
                if is_within(path, form) and (not inside or inside[0].lower() in _COLLECTIONS):
                    return self._in_users_folder(folder, inside)
        return []

    def _plugins_under(self, path: str) -> list[Loadable]:
        """What a search through an agent's own store of plugins reads."""
        real = os.path.realpath(path)
        if not (os.path.isdir(real) and _is_near(real, _PLUGIN_HOLDERS)):
            return []
        stores = (store for agent in registry.load_all() for store in (agent.home(), *agent.plugin_stores()))
        if not any(is_within(real, os.path.realpath(store)) for store in stores):
            return []
        return [
            entry for at, entry in self._listed().items() if entry.location.plugin and is_within(at, real)
        ]

    def _listed(self) -> dict[str, Loadable]:
        if self._installed is None:
            listed = (entry for agent in registry.load_all() for entry in agent.entries(self._workspace))
            self._installed = {os.path.realpath(entry.path): entry for entry in listed}
        return self._installed

    def _in_agent_folder(self, agent_folder: str, inside: list[str], location: Location) -> list[Loadable]:
        """`inside` holds the names below the agent's folder, as in ["skills", "pdf", "SKILL.md"]."""
        path = os.path.join(agent_folder, *inside)
        if not inside:
            folders = [os.path.join(path, name) for name in _COLLECTIONS]
            return [Loadable("folder", folder, "", location) for folder in folders if os.path.isdir(folder)]
        top = os.path.join(agent_folder, inside[0])
        chain = [folder for folder in ancestors(path) if is_within(folder, top)]
        skills = [folder for folder in chain if _holds(folder, (SKILL_FILE, SKILL_FILE.lower()))]
        for folder in skills or filter(_is_unit_folder, reversed(chain)):
            return [Loadable("skill" if skills or folder != path else "folder", folder, "", location)]
        if os.path.isdir(path) or inside[0].lower() != "skills":
            return [Loadable("folder", path, "", location)]
        # A locked skill that has lost its SKILL.md still owns its files.
        return [Loadable("skill", os.path.join(agent_folder, *inside[:2]), "", location)]

    def _reached_another_way(self, path: str) -> list[Loadable]:
        """Plugins, and the targets of links in agents' folders."""
        real = os.path.realpath(path)
        hinted = "commands" in real or "agents" in real or "plugins" in real
        if not hinted and not any(map(_is_unit_folder, ancestors(real))):
            return []
        installed = self._listed()
        if "cache" in real:
            installed = (
                uninstalled_entries((each.plugin_record() for each in registry.load_all()), real) | installed
            )
        entry = next((installed[at] for at in ancestors(real) if at in installed), None)
        if entry and entry.kind == "plugin" and os.path.isdir(real):
            inner = os.path.join(entry.path, os.path.relpath(real, os.path.realpath(entry.path)))
            return [entry, Loadable("folder", os.path.normpath(inner), "", entry.location)]
        return [entry] if entry else []


def _split_at_agent_folder(path: str) -> tuple[str, list[str]]:
    """The `.x` of a `.x/skills` on this path, and the names below it."""
    names = path.split(os.sep)
    for index, name in enumerate(names):
        if name.startswith(".") and name.lower() in agent_folders():
            following = names[index + 1 : index + 2]
            if not following or following[0].lower() in _COLLECTIONS:
                owner = os.path.realpath(os.sep.join(names[:index]) + os.sep)
                return os.path.join(owner, name), names[index + 1 :]
    return "", []


def _is_near(path: str, names: tuple[str, ...]) -> bool:
    """Whether a folder with one of these names is on the path or right below it. Most paths end here."""
    return any(name in names for name in path.lower().split(os.sep)) or _holds(path, names)


def _is_unit_folder(folder: str) -> bool:
    return _holds(folder, _UNIT_MARKS)


def _holds(folder: str, names: tuple[str, ...]) -> bool:
    return any(os.access(os.path.join(folder, name), os.F_OK) for name in names)
