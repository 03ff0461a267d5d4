"""Which paths under a unit's folder are the unit's. Snapshots read these and `--fix` writes only these."""

from skillvouch.base.paths import posix_name, prefixes
from skillvouch.base.quick_typing import NamedTuple
from skillvouch.config import UnitSettings
from skillvouch.units.kinds import KINDS
from skillvouch.units.kinds.plugin import holds_plugin
from skillvouch.units.kinds.skill import is_skill_file
from skillvouch.units.model import Unit

_PROJECT_FILES = ("skillvouch.lock", "skillvouch.toml")


class Scope(NamedTuple):
    reach: tuple[str, ...]
    """The folders that a link inside the unit may lead into."""
    runtime: tuple[str, ...] = ()
    others: frozenset[str] = frozenset()
    """Paths that belong to nested units, or to the project."""
    only: tuple[str, ...] | None = None
    """For a unit that is the project root: the paths it covers, in lower case."""
    reads_git: bool = False
    """An upload ships its `.git` like any other folder."""

    @property
    def covers_all(self) -> bool:
        """Whether every path but `.git` is the unit's, as is usual."""
        return not (self.runtime or self.others) and self.only is None

    def leaves_out(self, name: str) -> bool:
        if name == ".git":
            return not self.reads_git
        if not self.runtime or is_skill_file(name):
            return False
        from fnmatch import fnmatchcase

        return any(name == pattern or fnmatchcase(name, pattern) for pattern in self.runtime)

    def covers(self, name: str) -> bool:
        """Whether a path is in scope, or is a folder on the way to one that is."""
        if name in self.others:
            return False
        if self.only is None:
            return True
        folded = name.lower() + "/"
        return any(folded.startswith(path + "/") or path.startswith(folded) for path in self.only)

    def owns(self, name: str) -> bool:
        return all(self.covers(path) and not self.leaves_out(path) for path in prefixes(name))


def scope_of(unit: Unit, reach: tuple[str, ...], settings: UnitSettings) -> Scope:
    """The whole folder, less what is nested in it."""
    if unit.is_file:
        return Scope(reach)
    others = frozenset(posix_name(location[len(unit.location) + 1 :]) for location in unit.nested)
    return Scope(reach, settings.runtime, others)


def at_project_root(scope: Scope, unit: Unit, settings: UnitSettings, *, whole: bool) -> Scope:
    """Narrow the scope of a unit that is its project's root. Only `scan` reads such a unit `whole`."""
    scope = scope._replace(others=scope.others.union(_PROJECT_FILES))
    if whole:
        return scope
    covered = [*settings.include, *unit.traits.root_paths(unit.location)]
    if not unit.traits.is_bundle and holds_plugin(unit.location):
        covered += KINDS["plugin"].root_paths(unit.location)
    return scope._replace(only=tuple(path.lower() for path in covered))
