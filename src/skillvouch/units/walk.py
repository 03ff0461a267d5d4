"""Walking folders for units. Only names are looked at here; snapshots read the bytes."""

import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress

from skillvouch.base.paths import ancestors, is_within, key_of, posix_name, relative
from skillvouch.base.results import Kind
from skillvouch.base.userdirs import home
from skillvouch.units import folders
from skillvouch.units.agent_files import agent_file, glob_start, is_loaded_whole, may_hold_agent_files
from skillvouch.units.kinds import KINDS
from skillvouch.units.kinds.base import UnitKind
from skillvouch.units.kinds.skill import holds_skill
from skillvouch.units.known_folders import UNBOUNDED, KnownFolders, Node
from skillvouch.units.locations import AGENT_FOLDERS, under_agent_folder
from skillvouch.units.model import Unit

# The deepest that any agent searches. Without a bound, one link could have us walk the whole disk.
_LEVELS_BEHIND_LINK = 6
_SETTINGS_FOLDERS = AGENT_FOLDERS | {".vscode"}


def find_units(
    root: str,
    starts: Iterable[str],
    *,
    agents_own: bool = False,
    seen_as: Mapping[str, str] = {},
    known: KnownFolders | None = None,
) -> list[Unit]:
    """Every unit at or under the absolute paths in `starts`, each once, however many links reach it.

    `agents_own` says that an agent loads from these paths, whatever they are called.
    `seen_as` holds more starts, each with the path that it stands for, as `.claude/rules`.
    """
    walk = _Walk(root, known or KnownFolders(root))
    for start in starts:
        walk.start_at(start, agents_own)
    for start, usual_path in seen_as.items():
        walk.start_as(start, usual_path)
    return walk.finish()


def with_nesting(units: Iterable[Unit]) -> list[Unit]:
    """Tell each unit which others lie directly inside it."""
    by_location = {unit.location: unit for unit in units}
    nested: dict[str, list[str]] = {}
    inner = [at for at, unit in by_location.items() if not unit.traits.is_ambient]
    for location in inner if len(by_location) > 1 else ():
        if owner := next((folder for folder in ancestors(location)[1:] if folder in by_location), None):
            nested.setdefault(owner, []).append(location)
    return sorted(
        unit._replace(nested=tuple(sorted(nested.get(at, ())))) if unit.nested or at in nested else unit
        for at, unit in by_location.items()
    )


class _Walk:
    def __init__(self, root: str, known: KnownFolders) -> None:
        self._root, self._known = root, known
        self._units: dict[str, Unit] = {}
        self._pending: list[Node] = []
        self._links: list[Node] = []
        self._followed: dict[str, set[tuple[str, str]]] = {}
        self._claimed_links: dict[str, set[tuple[str, str]]] = {}
        self._claimed_units: set[str] = set()
        self._seen: set[tuple[object, ...]] = set()
        self._cut_short: list[Node] = []
        """Where the search for skills ends, and an agent's search for its own files may not."""

    def start_at(self, path: str, agents_own: bool) -> None:
        """Step down to `path` as the walk would, so that it gets the same key from any start."""
        top = self._root if is_within(path, self._root) else os.path.realpath(os.path.dirname(path))
        *way, name = relative(path, top).split(os.sep) if top == self._root else [os.path.basename(path)]
        node = self._step_down(top, way, agents_own)
        self._take(node if name == "." else self._step(node, name))

    def _step_down(self, top: str, way: list[str], agents_own: bool) -> Node:
        route = (agents_own, top, *way)
        if route in self._known.reached:
            return self._known.reached[route]
        key = key_of(self._root, top)
        node = Node(top, key, agents_own or under_agent_folder(key), seen_as=_from_dot_folder(key))
        is_direct = True
        for name in way:
            is_direct = is_direct and not os.path.islink(os.path.join(node.location, name))
            node = self._step(node, name)
        # Each walk has to note the links that it follows.
        if is_direct:
            self._known.reached[route] = node
        return node

    def _step(self, node: Node, name: str) -> Node:
        is_plugin = self._known.holds_plugin(node.location)
        if node.location != self._root and (is_plugin or self._known.holds_skill(node.location)):
            node = node._replace(in_unit=True)
        node = self._child(node, name, self._collects(node, name, is_plugin))
        return self._resolve(node) if os.path.islink(node.location) else node

    def start_as(self, path: str, usual_path: str) -> None:
        """Take only what a pattern claims, however the agent's folder was moved or named."""
        folder, name = os.path.split(path)
        parent = Node(os.path.realpath(folder), key_of(self._root, folder), search_all=True)
        if is_within(parent.location, self._root):
            parent = parent._replace(key=key_of(self._root, parent.location))
        usual_folder = usual_path.rpartition("/")[0]
        node = self._child(parent._replace(seen_as=usual_folder, alias=usual_folder), name, collects=False)
        self._take(self._resolve(node) if os.path.islink(node.location) else node)

    def finish(self) -> list[Unit]:
        # Links come last, so that a unit's key is its real path whenever it has one in the project.
        while self._pending or self._links:
            if self._pending:
                self._visit(self._pending.pop())
            else:
                links, self._links = sorted(self._links, key=lambda link: link.key, reverse=True), []
                for link in links:
                    self._follow(link)
        self._claim_the_rest()
        if not (self._followed or self._claimed_links):
            return with_nesting(self._units.values())
        return with_nesting(unit._replace(via=self._via(unit)) for unit in self._units.values())

    def _claim_the_rest(self) -> None:
        """Go on past `_cut_short` for what a pattern claims, and only inside the project."""
        seen = set()
        for node in self._cut_short:
            real = os.path.realpath(node.location)
            real = self._root if is_within(self._root, real) else real
            if node.claimed:
                self._take(self._resolve(node) if os.path.islink(node.location) else node)
            elif is_within(real, self._root) and may_hold_agent_files(node.seen_as):
                context = (real, _agent_folders(node.seen_as))
                if context in seen or real in self._known.not_the_projects:
                    continue
                seen.add(context)
                parent = Node(real, key_of(self._root, real), seen_as=node.seen_as, alias=node.alias)
                with suppress(NotADirectoryError, FileNotFoundError):
                    names = sorted(set(os.listdir(real)) - {".git"})
                    self._cut_short += [self._child(parent, name, collects=False) for name in names]

    def _take(self, node: Node) -> None:
        if os.path.isdir(node.location):
            self._pending.append(node)
        elif node.claimed:
            if os.path.exists(node.location) or not self._is_harmless_if_dangling(node):
                self._add(node, node.file_kind)
        elif node.file_kind and folders.is_markdown_file(node.location):
            self._add(node, node.file_kind)

    def _add(self, node: Node, kind: Kind) -> None:
        alias = node.alias if node.claimed and node.alias != node.key else ""
        if node.claimed and node.location not in self._units:
            self._claimed_units.add(node.location)
        unit = self._units.setdefault(node.location, Unit(node.key, kind, node.location, alias=alias))
        # A link must not pass a file that needs a lock off as one that does not.
        if alias and unit.kind == kind and _lock_rank(alias) > _lock_rank(unit.loaded_as):
            self._units[node.location] = unit._replace(alias=alias)

    def _visit(self, node: Node) -> None:
        agent_folders = _agent_folders(node.seen_as)
        context = (node.location, node.search_all, node.in_skill, node.file_kind, agent_folders)
        if context in self._seen:
            return
        self._seen.add(context)
        try:
            with os.scandir(node.location) as listing:
                entries = {entry.name: entry for entry in listing}
        except OSError:
            # Its snapshot fails the same way, which refuses it and names the cause.
            if not node.in_skill and (node.search_all or holds_skill(node.location)):
                self._add(node, "skill")
            return
        kinds = [
            kind
            for kind in self._known.folder_kinds
            if (kind.nests or not node.in_skill) and kind.marks(node.location, entries)
        ]
        if kinds:
            self._add(node, kinds[0].name)
            if node.location != self._root:
                node = Node(node.location, node.key, search_all=True, in_skill=kinds[0].nests, in_unit=True)
        if not node.levels:
            self._cut_short.append(node)
        for child, entry in self._children(node, entries, kinds):
            if entry.is_symlink():
                if not child.in_skill:
                    self._links.append(child)
            elif entry.is_dir():
                self._pending.append(child)
            else:
                self._take(child)

    def _children(
        self, node: Node, entries: dict[str, os.DirEntry[str]], kinds: list[UnitKind]
    ) -> Iterator[tuple[Node, os.DirEntry[str]]]:
        any_file_counts, plain_names = node.file_kind or node.seen_as, self._known.plain_names
        listed = [
            (name, entry)
            for name, entry in (entries.items() if node.levels else ())
            if any_file_counts or not entry.is_file(follow_symlinks=False) or name.casefold() in plain_names
        ]
        if not listed:
            return
        is_skill, is_plugin = any(kind.nests for kind in kinds), any(kind.is_bundle for kind in kinds)
        at_root = kinds if node.location == self._root else []
        owned = {path.lower() for kind in at_root for path in kind.root_paths(node.location)}
        for name, entry in listed:
            if name == ".git" or entry.path in self._known.not_the_projects:
                continue
            if not (node.search_all or node.file_kind) and folders.holds_dependencies(entry.path, entries):
                for path in folders.committed_instructions(entry.path):
                    self.start_at(path, agents_own=False)
                continue
            # A skill's own `agents/` folder is just its files, at the project root too.
            collects = (is_plugin or not is_skill) and self._collects(node, name, is_plugin)
            child = self._child(
                node._replace(in_unit=True) if name.lower() in owned else node, name, collects
            )
            if is_skill and name.lower() in kinds[0].root_paths(node.location):
                child = child._replace(search_all=True, in_skill=True)
            yield child, entry

    def _collects(self, parent: Node, name: str, is_plugin: bool) -> bool:
        """Whether a folder holds commands or subagents, and is not just, say, a manual's `commands/`."""
        if name.lower() not in self._known.collections or parent.in_skill or parent.file_kind:
            return False
        folder = os.path.join(parent.location, name)
        return is_plugin or parent.search_all or parent.key == "." or folders.looks_like_collection(folder)

    def _child(self, parent: Node, name: str, collects: bool) -> Node:
        key = _below(parent.key, name)
        child = Node(
            os.path.join(parent.location, name),
            key,
            parent.search_all or name.lower() in AGENT_FOLDERS,
            parent.in_skill,
            self._known.collections[name.lower()] if collects else parent.file_kind,
            max(parent.levels - 1, UNBOUNDED),
            parent.in_unit,
            _from_dot_folder(f"{parent.seen_as}/{name}"),
            alias=key if parent.alias in ("", parent.key) else _below(parent.alias, name),
        )
        return child if child.in_unit else self._claimed(child, name)

    def _claimed(self, node: Node, name: str) -> Node:
        """Mark a file that is a unit by its path alone. One in `commands/` is a command all the same."""
        if not (node.seen_as or name.casefold() in self._known.plain_names):
            return node
        if os.path.isdir(node.location):
            return node
        path = node.seen_as or name
        glob = next((glob for glob in self._known.patterns if glob_start(glob, path) >= 0), "")
        kind = self._known.patterns.get(glob, "")
        if not kind:
            return node
        if node.file_kind and folders.is_markdown_file(node.location):
            return node
        if folders.is_metadata_file(node.location) or _is_in_a_package(node.seen_as, glob, KINDS[kind]):
            return node
        return node._replace(file_kind=kind, claimed=True)

    def _may_follow(self, link: Node) -> bool:
        """Whether a claimed link leads to a file of its own sort, as dotfiles do, and not to a key."""
        target = os.path.realpath(link.location)
        name = os.path.basename(target).lower()
        if not name.endswith(KINDS[link.file_kind].suffixes):
            return False
        is_namesake = name == os.path.basename(link.location).lower()
        return is_within(target, self._root) or is_namesake or name.endswith(".md") or self._root == home()

    def _is_harmless_if_dangling(self, link: Node) -> bool:
        """On another machine it may lead to something, such as a key."""
        from skillvouch.units.mentions import file_type

        target = os.path.realpath(link.location)
        is_ordinary = is_within(target, self._root) and file_type(key_of(self._root, target)) != "credentials"
        return is_ordinary or self._may_follow(link)

    def _resolve(self, link: Node) -> Node:
        target = os.path.realpath(link.location)
        inside = is_within(target, self._root)
        fits = self._may_follow(link) if link.claimed else inside and target.lower().endswith(".md")
        if not (os.path.isdir(target) or (fits and os.path.isfile(target))):
            # Left as a link, for its snapshot to judge without reading the host's files.
            return link
        followed = self._claimed_links if link.claimed else self._followed
        followed.setdefault(target, set()).add((link.key, posix_name(os.readlink(link.location))))
        return link._replace(location=target, key=key_of(self._root, target) if inside else link.key)

    def _follow(self, link: Node) -> None:
        target = os.path.realpath(link.location)
        if os.path.isdir(target) and is_within(self._root, target) and not holds_skill(target):
            self._cut_short.append(link)
            return
        levels = _LEVELS_BEHIND_LINK if link.search_all or link.file_kind else 1
        self._take(
            self._resolve(link)._replace(levels=levels if link.levels < 0 else min(levels, link.levels))
        )

    def _via(self, unit: Unit) -> tuple[tuple[str, str], ...]:
        """Links to the unit or to its folder of skills, and agents' links to anywhere above it."""
        links = {
            link
            for distance, folder in enumerate(ancestors(unit.location) if self._followed else ())
            for link in self._followed.get(folder, ())
            if distance == 0 or (folder != self._root and (distance == 1 or under_agent_folder(link[0])))
        }
        if unit.location in self._claimed_units:
            links |= self._claimed_links.get(unit.location, set())
        return tuple(sorted(links))


def _is_in_a_package(seen_as: str, glob: str, kind: UnitKind) -> bool:
    """Whether a file came with a plugin's dependencies. A folder of rules is loaded whatever it is called."""
    names = seen_as.split("/")
    return "node_modules" in (names if "*" not in glob else names[3:] if kind.configures_agent else ())


def _below(key: str, name: str) -> str:
    return posix_name(name) if key == "." else f"{key.rstrip('/')}/{posix_name(name)}"


def _from_dot_folder(path: str) -> str:
    """`.claude/rules/a.md` for `web/.claude/rules/a.md`, or "" for a path through no agent's folder."""
    if "." not in path:
        return ""
    parts = path.split("/")
    ends = ["/".join(parts[at:]) for at, part in enumerate(parts) if part.casefold() in _SETTINGS_FOLDERS]
    return next(filter(is_loaded_whole, ends), ends[-1]) if ends else ""


def _agent_folders(seen_as: str) -> frozenset[tuple[str, ...]]:
    """As much of the path as decides which patterns can match below it, and little, so that loops end."""
    parts = seen_as.casefold().split("/")
    starts = [at for at, part in enumerate(parts) if part in _SETTINGS_FOLDERS]
    return frozenset(tuple(parts[at : at + 2]) for at in (*starts[:1], *starts[-1:]))


def _lock_rank(path: str) -> int:
    row = agent_file(path)
    return 2 if not (row and row.optional) else int(row.personal)
