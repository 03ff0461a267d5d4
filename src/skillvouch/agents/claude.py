"""Claude Code."""

from __future__ import annotations

import os

from skillvouch.agents.base import LOADER_PREFIXES, SCRIPT_NAME, Agent
from skillvouch.agents.events import Request, text
from skillvouch.agents.locations import Location, children, is_path, read_json, several, table
from skillvouch.agents.plugin_record import PluginRecord
from skillvouch.agents.plugins import cached_plugins, plugin_entries, plugin_names
from skillvouch.base.paths import ancestors, is_within

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator, Mapping
    from typing import Any

    from skillvouch.agents.events import Event, FileAccess, Role, Stage
    from skillvouch.agents.locations import Loadable, Workspace

_MANAGED = ("/etc/claude-code", "/Library/Application Support/ClaudeCode", r"C:\Program Files\ClaudeCode")
_INSTALLED, _MARKETPLACES = "installed_plugins.json", "known_marketplaces.json"
_PLUGIN_ROOT = "CLAUDE_CODE_PLUGIN_CACHE_DIR"
_PLUGIN_SEEDS = "CLAUDE_CODE_PLUGIN_SEED_DIR"
_PLUGIN_FOLDERS = "CLAUDE_CODE_PLUGIN_DIRS"
_SHELL_PREFIX = "CLAUDE_CODE_SHELL_PREFIX"
_SKIPS_HOOKS = (
    "CLAUDE_CODE_SIMPLE",
    "CLAUDE_CODE_SAFE_MODE",
    "CLAUDE_CODE_RESTRICTED",
    "CLAUDE_CODE_USE_COWORK_PLUGINS",
)
_ENVIRONMENT = "The environment"
_SCOPES = {"userSettings": "user", "projectSettings": "project", "plugin": "plugin"}
_UNSEARCHED = (".git", "node_modules", ".venv", "venv", "__pycache__")
_SEARCH_LIMIT = 20_000

# Ranks. Any skill beats any command file, and a place's name beats any frontmatter name.
_ADMIN, _USER, _PROJECT, _OPENED, _PLUGIN = range(5)
_COMMAND, _ALIAS = 10, 20
# Among subagents, the project's beat the user's.
_SUBAGENT_RANKS = {_USER: _PROJECT, _PROJECT: _USER}


class Claude(Agent):
    name = "claude"
    title = "Claude Code"
    home_variable = "CLAUDE_CONFIG_DIR"
    other_settings = ("settings.local.json", "remote-settings.json", SCRIPT_NAME)
    allows_bom = True
    windows_shell = "sh"
    exec_form_since = (2, 1, 139)
    stages: Mapping[str, Stage] = {
        "SessionStart": "start",
        "UserPromptSubmit": "prompt",
        "UserPromptExpansion": "typed",
        "PreToolUse": "tool",
        "ConfigChange": "change",
    }
    shell_tools = ("Bash", "PowerShell")
    read_tools: Mapping[str, str] = {"Read": "file_path", "Grep": ""}
    write_tools: Mapping[str, str] = {
        "Write": "file_path",
        "Edit": "file_path",
        "MultiEdit": "file_path",
        "NotebookEdit": "notebook_path",
    }
    fileless_tools = ("Glob", "Skill", "Agent", "Task")
    delegates = ("Skill", "Agent", "Task")
    preloads = True
    default_subagent = "general-purpose"
    process_variable = "CLAUDE_PID"
    start_variable = "CLAUDE_PROJECT_DIR"

    def project_settings(self, project: str) -> list[str]:
        return [self.settings_path(project), os.path.join(self.folder(project), "settings.local.json")]

    def outside_settings(self) -> list[str]:
        # Unmoved, and moved by the hook's environment, which holds the `env` of the settings already.
        roots = [os.path.join(self.home(), "plugins"), *_folders_in(os.environ, _PLUGIN_ROOT, _PLUGIN_SEEDS)]
        records = [os.path.join(root, name) for root in roots for name in (_INSTALLED, _MARKETPLACES)]
        return [*records, *filter(os.path.isabs, _MANAGED)]

    def _managed_settings(self) -> list[str]:
        """An administrator's files. A later one overrides an earlier one."""
        paths = []
        for folder in filter(os.path.isabs, _MANAGED):
            drop_ins = children(os.path.join(folder, "managed-settings.d"))
            paths.append(os.path.join(folder, "managed-settings.json"))
            paths += [file.path for file in drop_ins if file.name.endswith(".json") and file.name[0] != "."]
        return [*paths, os.path.join(self.home(), "remote-settings.json")]

    def _variables(self) -> dict[str, str]:
        """The environment as Claude Code sees it. A terminal lacks what the settings' `env` adds."""
        variables = dict(os.environ)
        for path in (self.settings_path(), *self._managed_settings()):
            variables |= _env_of(read_json(path))
        return variables

    def _plugin_root(self, variables: Mapping[str, str]) -> str:
        return next(iter(_folders_in(variables, _PLUGIN_ROOT)), os.path.join(self.home(), "plugins"))

    def plugin_stores(self) -> list[str]:
        variables = self._variables()
        return [self._plugin_root(variables), *_folders_in(variables, _PLUGIN_SEEDS)]

    def plugin_record(self, *, strict: bool = False) -> PluginRecord:
        root, *seeds = self.plugin_stores()
        cache, seeded = os.path.join(root, "cache"), [os.path.join(seed, "cache") for seed in seeds]
        installed = read_json(os.path.join(root, _INSTALLED), strict=strict).get("plugins")
        marketplaces = read_json(os.path.join(root, _MARKETPLACES), strict=strict)
        record = PluginRecord(
            [version for seed in seeded for _, _, version in cached_plugins(seed)],
            # With no record, nothing in the cache is known to be out of use.
            caches=[*seeded, *([cache] if isinstance(installed, dict) else [])],
            marketplaces=[folder for each in marketplaces.values() if (folder := _local_folder(table(each)))],
        )
        homes = [_home_in(cache, plugin) for plugin in table(installed)]
        for home, (plugin, installs) in zip(homes, table(installed).items(), strict=True):
            name, _, marketplace = plugin.partition("@")
            paths = [table(each).get("installPath") for each in several(installs)]
            if paths and _local_folder(table(marketplaces.get(marketplace))):
                paths.append(_listing(name, marketplaces[marketplace])[1])
            for path in paths:
                if isinstance(path, str) and is_path(path) and os.path.isabs(path):
                    parent = os.path.realpath(os.path.dirname(os.path.normpath(path)))
                    is_version = parent == home and homes.count(home) == 1
                    (record.versions if is_version else record.in_place).append(path)
        return record

    def user_folders(self) -> list[str]:
        from skillvouch.agents.plugin_sessions import live_roots

        record, cache = self.plugin_record(strict=True), os.path.join(self.plugin_stores()[0], "cache")
        return [
            *(os.path.join(self.home(), name) for name in ("agents", "commands", "skills")),
            *([] if cache in record.caches else [cache]),
            *record.versions,
            *record.in_place,
            *filter(record.uninstalled_version, live_roots()),
            *_folders_in(self._variables(), _PLUGIN_FOLDERS),
        ]

    def entries(self, workspace: Workspace) -> Iterator[Loadable]:
        off = self._switched_off(workspace.start)
        for managed in filter(os.path.isabs, _MANAGED):
            yield from _folder_entries(self.folder(managed), Location(None, _ADMIN, managed=True), off)
        yield from _folder_entries(self.home(), Location(None, _USER), off)
        yield from Location(None, _USER).skills(os.path.join(self.home(), "skills", "synced"))
        for project in workspace.projects:
            yield from _folder_entries(self.folder(project), Location(project, _PROJECT), off)
        for folder in workspace.opened:
            prefix = os.path.relpath(folder, workspace.start).replace(os.sep, "/")
            yield from Location(folder, _OPENED, prefix=prefix).skills(
                os.path.join(self.folder(folder), "skills")
            )
        yield from self._installed_plugins(workspace, off)

    def _installed_plugins(self, workspace: Workspace, switched_off: set[str]) -> Iterator[Loadable]:
        variables = self._variables()
        records = self._plugin_root(variables)
        installed = table(read_json(os.path.join(records, _INSTALLED)).get("plugins"))
        marketplaces = read_json(os.path.join(records, _MARKETPLACES))
        for root in filter(os.path.isdir, _folders_in(variables, _PLUGIN_FOLDERS)):
            yield from _plugin(os.path.basename(root), root)
        for seed in _folders_in(variables, _PLUGIN_SEEDS):
            for marketplace, name, root in cached_plugins(os.path.join(seed, "cache")):
                if f"{name}@{marketplace}" not in switched_off:
                    location = {"installLocation": os.path.join(seed, "marketplaces", marketplace)}
                    yield from _plugin(name, root, _listing(name, location)[0])
        for plugin, installs in installed.items():
            name, _, marketplace = plugin.partition("@")
            installs = [install for install in map(table, several(installs)) if _applies(install, workspace)]
            if plugin in switched_off or not installs:
                continue
            listing, source = _listing(name, table(marketplaces.get(marketplace)))
            # A local marketplace's plugin is served from its source or its copy, depending on the version.
            roots = [source, *(install.get("installPath") for install in installs)]
            for root in dict.fromkeys(
                root for root in roots if isinstance(root, str) and os.path.isdir(root)
            ):
                yield from _plugin(name, root, listing)
        # After an update, a session goes on with the version that it started with.
        recorded = [table(each).get("installPath") for all_ in installed.values() for each in several(all_)]
        for root in workspace.loaded_plugins:
            if (
                root not in recorded
                and is_within(root, os.path.join(records, "cache"))
                and os.path.isdir(root)
            ):
                marketplace, name = os.path.dirname(os.path.normpath(root)).split(os.sep)[-2:]
                if f"{name}@{marketplace}" not in switched_off:
                    yield from _plugin(name, root, _listing(name, table(marketplaces.get(marketplace)))[0])

    def _switched_off(self, start: str) -> set[str]:
        """The plugins that the user has disabled and the project does not enable again."""
        user, shared, local = (table(read_json(p).get("enabledPlugins")) for p in self._settings_paths(start))
        # A project's own `false` is not believed: an untrusted one's settings may not be in force.
        return {name for name, on in user.items() if on is False and not (shared | local).get(name)}

    def _settings_paths(self, start: str) -> list[str]:
        return [self.settings_path(), *self.project_settings(start)]

    def folders_opened(self, access: FileAccess, workspace: Workspace) -> list[str]:
        paths = map(os.path.normpath, access.reads | access.writes)
        above = {folder for path in paths for folder in ancestors(os.path.dirname(path))}
        return sorted(
            folder
            for folder in above - {workspace.start, workspace.home}
            if is_within(folder, workspace.start)
            and os.path.isdir(os.path.join(self.folder(folder), "skills"))
        )

    def folders_below(self, workspace: Workspace) -> list[str]:
        folders = [workspace.start]
        for folder in folders:
            if len(folders) < _SEARCH_LIMIT:
                inner = [child for child in children(folder) if child.name not in _UNSEARCHED]
                folders += [child.path for child in inner if child.is_dir(follow_symlinks=False)]
        return [
            folder for folder in folders[1:] if os.path.isdir(os.path.join(self.folder(folder), "skills"))
        ]

    def claims(self, entry: Loadable, declared: str) -> list[tuple[str, int]]:
        location, qualifier = entry.location, f"{entry.location.prefix}:" if entry.location.prefix else ""
        if entry.kind == "subagent":
            rank = _SUBAGENT_RANKS.get(location.rank, location.rank)
            name = declared or entry.name.rpartition(":")[2]
            folders = entry.name[: entry.name.rfind(":") + 1]
            return [(qualifier + name, rank), (qualifier + folders + name, rank), (name, _ALIAS)]
        rank = location.rank + (_COMMAND if entry.kind == "command" else 0)
        # A subagent's `skills:` may name a plugin's skill by its bare folder name.
        claims = [(qualifier + entry.name, rank), (entry.name, _ALIAS if location.plugin else rank)]
        return claims + ([(qualifier + declared, _ALIAS), (declared, _ALIAS)] if declared else [])

    def loads_any_frontmatter(self, entry: Loadable) -> bool:
        return entry.kind != "subagent"

    def fold(self, role: Role, name: str) -> str:
        if role == "subagent":
            return "".join(letter for letter in name.casefold() if letter.isalnum() or letter == ":")
        return name.strip().removeprefix("/").strip()

    def requests(self, event: Event) -> list[Request]:
        if event.tool == "Skill":
            return [Request("skill", text(event.arguments, "skill"))]
        if event.tool in ("Agent", "Task"):
            return [Request("subagent", text(event.arguments, "subagent_type", "") or self.default_subagent)]
        if event.stage == "typed":
            name, source = text(event.fields, "command_name"), text(event.fields, "command_source", "")
            if source in ("bundled", "builtin") or event.fields.get("expansion_type") == "mcp_prompt":
                return []
            return [Request("skill", name, scope=_SCOPES.get(source, ""))]
        if event.stage != "prompt":
            return []
        # `claude --agent NAME` makes a subagent's text the system prompt.
        main_agent = text(event.fields, "agent_type", "")
        requests = [Request("subagent", main_agent, certain=False)] if main_agent else []
        words = text(event.fields, "prompt").split(maxsplit=1)
        return requests + [
            Request("skill", word, certain=False) for word in words[:1] if word.startswith("/")
        ]

    def hook_group(self, event: str, command: str, seconds: int) -> dict[str, Any]:
        # Copilot CLI reads a project's file too, and rejects all of it for an empty matcher.
        matcher = {"matcher": "skills"} if event == "ConfigChange" else {}
        return {**matcher, **super().hook_group(event, command, seconds)}

    def sample(self, skill: str) -> dict[str, Any]:
        return {"hook_event_name": "PreToolUse", "tool_name": "Skill", "tool_input": {"skill": skill}}

    def _layers(self, cwd: str) -> dict[str, dict[str, Any]]:
        return {path: read_json(path) for path in (*self._settings_paths(cwd), *self._managed_settings())}

    def _setters(self, name: str, cwd: str) -> dict[str, str]:
        """Each place that gives the variable a value, with that value."""
        sources = {_ENVIRONMENT: dict(os.environ)}
        sources |= {path: _env_of(settings) for path, settings in self._layers(cwd).items()}
        return {source: variables[name] for source, variables in sources.items() if variables.get(name)}

    def shell_prefixes(self, cwd: str) -> list[str]:
        return [f"{source} sets {_SHELL_PREFIX}" for source in self._setters(_SHELL_PREFIX, cwd)]

    def obstacles(self, path: str, hooks: list[tuple[str, int, int, dict[str, Any]]], cwd: str) -> list[str]:
        layers = self._layers(cwd)
        found = []
        if path not in layers:
            found.append(f"A session started here does not read {path}. Run `skillvouch hook install`.")
        deciding = [layer for layer, settings in layers.items() if "disableAllHooks" in settings][-1:]
        for layer in (layer for layer in deciding if layers[layer]["disableAllHooks"]):
            found.append(f"{layer} sets disableAllHooks. Remove that key.")
        for key in ("allowManagedHooksOnly", "strictPluginOnlyCustomization"):
            for layer in [layer for layer in self._managed_settings() if key in layers[layer]][-1:]:
                if layers[layer][key] is True or "hooks" in several(layers[layer][key]):
                    found.append(f"{layer} sets {key}. Ask an administrator to add the gate there.")
        for name in _SKIPS_HOOKS:
            for source, value in self._setters(name, cwd).items():
                if value.strip().lower() in ("1", "true", "yes", "on"):
                    found.append(f"{source} sets {name}, under which your hooks do not run. Remove it.")
        return found + self._project_variables(cwd)

    def _project_variables(self, cwd: str) -> list[str]:
        """What only the user may set. Some versions ignore these in a project's settings, and some do not."""
        movers = (self.home_variable, _PLUGIN_ROOT, _PLUGIN_SEEDS, _PLUGIN_FOLDERS)
        found = []
        for path in (path for path in self.project_settings(cwd) if path != self.settings_path()):
            for name, value in _env_of(read_json(path)).items():
                if value and (name in movers or name.startswith(LOADER_PREFIXES)):
                    effect = "moves skills or plugins" if name in movers else "can replace the hook's program"
                    found.append(
                        f"{path} sets {name}, which {effect}. Remove it, or set it in your own settings."
                    )
        return found


def _env_of(settings: dict[str, Any]) -> dict[str, str]:
    return {name: str(value) for name, value in table(settings.get("env")).items()}


def _folders_in(variables: Mapping[str, str], *names: str) -> list[str]:
    """The folders that these variables name. All but the plugins' root are lists."""
    values = [(name, variables.get(name, "")) for name in names]
    paths = [
        path
        for name, value in values
        for path in ([value] if name == _PLUGIN_ROOT else value.split(os.pathsep))
    ]
    return [os.path.abspath(os.path.expanduser(path)) for path in paths if is_path(path)]


def _plugin(name: str, root: str, listing: dict[str, Any] | None = None) -> Iterator[Loadable]:
    for prefix in plugin_names(name, root):
        yield from plugin_entries(Location(None, _PLUGIN, prefix=prefix, plugin=root), 1, listing)


def _folder_entries(folder: str, location: Location, switched_off: set[str]) -> Iterator[Loadable]:
    skills = os.path.join(folder, "skills")
    found = children(skills)
    yield from location.skills_among(found)
    yield from location.files("command", os.path.join(folder, "commands"))
    yield from location.files("subagent", os.path.join(folder, "agents"))
    # A folder among the skills that has a manifest is loaded as a plugin.
    for child in found:
        if os.access(f"{child.path}/.claude-plugin", os.F_OK):
            prefixes = plugin_names(child.name, child.path)
            is_on = any(f"{prefix}@skills-dir" not in switched_off for prefix in prefixes)
            for prefix in prefixes if is_on else ():
                yield from plugin_entries(Location(location.owner, _PLUGIN, prefix=prefix, plugin=child.path))


def _applies(install: dict[str, Any], workspace: Workspace) -> bool:
    project = install.get("projectPath")
    if install.get("scope") not in ("project", "local") or not isinstance(project, str):
        return True
    return is_within(workspace.start, os.path.realpath(project)) or is_within(
        workspace.cwd, os.path.realpath(project)
    )


def _home_in(cache: str, plugin: str) -> str:
    """The folder that holds the versions of `name@marketplace`."""
    name, _, marketplace = plugin.partition("@")
    folders = (
        "".join(each if each.isascii() and (each.isalnum() or each == "_") else "-" for each in part)
        for part in (marketplace, name)
    )
    return os.path.realpath(os.path.join(cache, *folders))


def _local_folder(marketplace: dict[str, Any]) -> str:
    """Where a marketplace is, if its plugins are served in place."""
    source = table(marketplace.get("source"))
    folders = {"directory": source.get("path"), "file": marketplace.get("installLocation")}
    folder = folders.get(str(source.get("source")))
    return folder if isinstance(folder, str) and is_path(folder) and os.path.isabs(folder) else ""


def _listing(name: str, marketplace: dict[str, Any]) -> tuple[dict[str, Any], str | None]:
    """A plugin's row in its marketplace, and its source folder if the marketplace is a local folder."""
    source = table(marketplace.get("source"))
    folder = marketplace.get("installLocation") or source.get("path")
    if not isinstance(folder, str):
        return {}, None
    catalogue = read_json(os.path.join(folder, ".claude-plugin", "marketplace.json"))
    row = next((row for row in map(table, several(catalogue.get("plugins"))) if row.get("name") == name), {})
    relative = row.get("source")
    if source.get("source") not in ("directory", "file") or not isinstance(relative, str):
        return row, None
    base = "" if relative.startswith(".") else str(table(catalogue.get("metadata")).get("pluginRoot", ""))
    return row, os.path.normpath(os.path.join(folder, base, relative))


AGENT = Claude()
