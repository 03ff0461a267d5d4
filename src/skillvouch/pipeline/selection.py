"""From what a user typed to units: a path, a file inside a unit, an id, or a name that only one unit has."""

import os
from collections.abc import Iterable
from contextlib import suppress
from functools import cached_property

from skillvouch.base import limits
from skillvouch.base.digests import digest_of
from skillvouch.base.errors import AmbiguousName, UnknownUnit
from skillvouch.base.files import read_regular
from skillvouch.base.paths import ancestors, is_under, is_within, key_of, posix_name
from skillvouch.base.printable import visible
from skillvouch.base.tables import suggestion
from skillvouch.config import CONFIG_NAME
from skillvouch.lock.lockfile import LOCK_NAME
from skillvouch.pipeline.project import Project
from skillvouch.units.kinds.plugin import PLUGIN_MANIFESTS
from skillvouch.units.kinds.skill import holds_skill
from skillvouch.units.model import Resource, Snapshot, Unit
from skillvouch.units.walk import find_units, with_nesting

_ID_PREFIX = "id:"


def unit_id(path: str) -> str:
    """A name for a unit whose path cannot be shown or typed."""
    return _ID_PREFIX + digest_of(path.encode("utf-8", "surrogatepass"))[-16:]


def unit_argument(project: Project, path: str, cwd: str = ".") -> str:
    """What stands for the unit with this key, and for no other, in a command that is run in `cwd`."""
    if "`" in path or visible(path) != path:
        return unit_id(path)
    if project.user and "/" in path:
        return path
    here, place = os.path.join(os.path.realpath(cwd), path), project.location(path)
    # A path is looked for under the working directory first.
    if os.path.lexists(here) and os.path.normpath(here) != place:
        return unit_id(path)
    # A bare word is also taken for a name, which another unit may have.
    return f"./{path}" if path.startswith("-") or ("/" not in path and path != ".") else path


class Selector:
    def __init__(self, project: Project, units: list[Unit], cwd: str = ".") -> None:
        self._project, self._units, self._cwd = project, units, os.path.realpath(cwd)
        self._by_place = {posix_name(unit.location): unit for unit in units}
        self._by_place |= {posix_name(project.location(unit.path)): unit for unit in units}

    def one(self, query: str, *, whole: bool = False) -> Unit:
        """The one unit that `query` stands for. With `whole`, a file inside a unit does not."""
        if identified := self._identified(query):
            return identified
        exact = [self._by_place[place] for place in self._places(query) if place in self._by_place][:1]
        matches = sorted({*exact, *self.named(query)}) or (
            [] if whole else self._holding(query) or self._naming(query)
        )
        if len(matches) > 1:
            paths = ", ".join(unit.path if "/" in unit.path else f"./{unit.path}" for unit in matches)
            raise AmbiguousName(f"The name {query} is ambiguous: {paths}.", "Give the unit's path instead.")
        if not matches:
            message = f"No unit has the name or path {query}{suggestion(query, self._by_name)}."
            raise UnknownUnit(message, f"`{self._project.command('list')}` shows the units.")
        return matches[0]

    def many(self, queries: Iterable[str]) -> list[Unit]:
        """A folder stands for the units in it, and the lock or the config for every unit."""
        chosen: set[Unit] = set()
        strays = []
        for query in queries:
            try:
                chosen.update(self._under(query) or self._with_contents(self.one(query)))
            except UnknownUnit as error:
                # A git hook passes every file that changed, in a unit or not.
                if not any(map(os.path.isfile, self._places(query))):
                    raise
                strays.append(error)
        if strays and not chosen:
            raise strays[0]
        return sorted(chosen)

    def each_named(self, queries: Iterable[str]) -> set[Unit]:
        """The units that were named one by one, rather than by a folder or a plugin around them."""
        named = set()
        for query in queries:
            with suppress(UnknownUnit):
                named.update([] if self._under(query) else [self.one(query)])
        return named

    def _identified(self, query: str) -> Unit | None:
        """The unit with this id or, among the user's, this key. No folder or frontmatter can claim either."""
        if self._project.user and "/" in query:
            # The working directory is some project, whose folders are named like the user's.
            return next((unit for unit in self._units if unit.path == query), None)
        units = self._units if query.startswith(_ID_PREFIX) else []
        return next((unit for unit in units if unit_id(unit.path) == query), None)

    def _with_contents(self, unit: Unit) -> list[Unit]:
        if not unit.traits.is_bundle:
            return [unit]
        return [inner for inner in self._units if is_within(inner.location, unit.location)]

    def _places(self, query: str) -> list[str]:
        """Where a path may point: from here, through links, or from the root as reports print it."""
        paths = [os.path.abspath(os.path.join(base, query)) for base in (self._cwd, self._project.root)]
        if not query or "\0" in query:
            return []
        return [posix_name(place) for path in paths for place in (path, os.path.realpath(path))]

    def _under(self, query: str) -> list[Unit]:
        places = [] if self._identified(query) else self._places(query)
        if places and places[0] in (
            posix_name(self._project.location(name)) for name in (LOCK_NAME, CONFIG_NAME)
        ):
            return self._units
        if any(place in self._by_place for place in places if place != posix_name(self._project.root)):
            return []
        for place in places:
            if inside := [unit for at, unit in self._by_place.items() if is_under(at, place)]:
                return inside
        return []

    def _holding(self, query: str) -> list[Unit]:
        for place in self._places(query):
            unit = next((self._by_place[at] for at in ancestors(place) if at in self._by_place), None)
            # A deleted file still names its unit, but a mistyped name must not fall to the unit around us.
            if unit and (os.path.lexists(place) or (unit.path != "." and "/" in posix_name(query))):
                return [unit]
        return []

    def _naming(self, query: str) -> list[Unit]:
        """The settings that run a script, or the instructions that import a file."""
        from skillvouch.pipeline.judge import Judge

        judge, keys = (
            Judge(self._project, None),
            {key_of(self._project.root, at) for at in self._places(query)},
        )
        return [
            unit
            for unit in self._units
            if unit.traits.is_ambient and not keys.isdisjoint(map(unit.path_of, judge.snapshot(unit).files))
        ]

    def named(self, query: str) -> list[Unit]:
        if query in (".", "..") or "/" in posix_name(query):
            return []
        units = self._by_name.get(posix_name(query), [])
        # The entry of a skill that was moved must not make its name ambiguous.
        units = [unit for unit in units if os.path.lexists(unit.location)] or units
        # A rule file may be named after the skill that it is about.
        units = [unit for unit in units if not unit.traits.is_ambient] or units
        # A plugin is often named after its one skill, and it is the skill that is meant.
        return [unit for unit in units if not unit.traits.is_bundle] or units

    @cached_property
    def _by_name(self) -> dict[str, list[Unit]]:
        units: dict[str, list[Unit]] = {}
        for unit in self._units:
            for name in {unit.default_name, posix_name(_declared_name(unit))} - {""}:
                units.setdefault(name, []).append(unit)
        return units


def _declared_name(unit: Unit) -> str:
    """Only for choosing a unit. What is judged and served is read afresh."""
    from skillvouch.units.describe import describe

    try:
        if unit.is_file:
            names = [os.path.basename(unit.location)]
        else:
            manifests = (
                name for name in PLUGIN_MANIFESTS if os.path.exists(os.path.join(unit.location, name))
            )
            names = sorted((*os.listdir(unit.location), *manifests))
        if (entry := unit.traits.entry_among(names)) is None:
            return ""
        files = {entry: Resource(read_regular(os.path.join(unit.folder, entry), limits.FILE_BYTES)[0], "")}
    except OSError:
        return ""
    return describe(Snapshot(unit, files, {})).text("name")


def units_under(project: Project, paths: Iterable[str]) -> list[Unit]:
    """What `scan` judges. A path with no unit in or around it is judged as one, so nothing passes unread."""
    units: dict[str, Unit] = {}
    for typed in paths:
        path = os.path.abspath(typed)
        if not os.path.exists(path):
            found = _by_name_only(project, typed)
        else:
            found = find_units(project.root, [path]) or _around(project, os.path.realpath(path))
        units |= {unit.location: unit for unit in found}
    return project.outside_runtime_paths(with_nesting(units.values()))


def _by_name_only(project: Project, query: str) -> list[Unit]:
    units = project.units()
    try:
        chosen = Selector(project, units).one(query)
    except UnknownUnit:
        raise UnknownUnit(f"{query} does not exist.", "Give a folder, a file or a git URL.") from None
    return [unit for unit in units if is_within(unit.location, chosen.location)]


def _around(project: Project, path: str) -> list[Unit]:
    is_folder = os.path.isdir(path)
    inside = is_within(path, project.root)
    above = (
        [at for at in ancestors(path)[1:] if is_within(at, project.root)] if inside else ancestors(path)[1:3]
    )
    skill = next(filter(holds_skill, above), None)
    loose = Unit(key_of(project.root, path), "skill" if is_folder else "command", path)
    return find_units(project.root, [skill] if skill else []) or [loose]
