"""Units, and the bytes they hold."""

import os

from skillvouch.base.digests import digest_of
from skillvouch.base.paths import posix_name
from skillvouch.base.quick_typing import NamedTuple
from skillvouch.base.results import Kind, Problem
from skillvouch.units.kinds import KINDS
from skillvouch.units.kinds.base import UnitKind


class Unit(NamedTuple):
    """A skill folder, a command file, a subagent file or the rest of a plugin."""

    path: str
    """The key: an NFC POSIX path, relative to the project root where it can be."""
    kind: Kind
    location: str
    """The folder or file on disk, absolute and with links resolved."""
    nested: tuple[str, ...] = ()
    """Locations of the units inside this one. They own their files."""
    via: tuple[tuple[str, str], ...] = ()
    """Links that lead to this unit, each as its key and its target text."""
    alias: str = ""
    """The key by which an agent finds it, where a link makes that another one."""

    @property
    def loaded_as(self) -> str:
        """The path that says which agent's file it is, and for which folder."""
        return self.alias or self.path

    @property
    def traits(self) -> UnitKind:
        """What its kind declares. Ask this, and not for the kind's name."""
        return KINDS[self.kind]

    @property
    def is_file(self) -> bool:
        return KINDS[self.kind].is_file

    @property
    def is_toml(self) -> bool:
        """A command or subagent in TOML, which has neither frontmatter nor a list of tools."""
        return self.is_file and self.traits.invocable and self.path.lower().endswith(".toml")

    @property
    def default_name(self) -> str:
        """The name that its place gives it, when its frontmatter gives none."""
        name = (
            posix_name(os.path.basename(self.location)) if self.path == "." else self.path.rpartition("/")[2]
        )
        return os.path.splitext(name)[0] if self.is_file else name

    def path_of(self, file: str) -> str:
        """One of the unit's files, named as the unit itself is."""
        import posixpath

        if file == ".":
            return self.path
        return posixpath.normpath(
            posixpath.join(posixpath.dirname(self.path) if self.is_file else self.path, file)
        )

    @property
    def folder(self) -> str:
        """What the unit's file names are relative to."""
        return os.path.dirname(self.location) if self.is_file else self.location


class Resource(NamedTuple):
    """One file, as read."""

    data: bytes
    digest: str
    executable: bool = False
    disk_path: str = ""
    """Where it was read from, which a link or another Unicode form makes differ from its name."""

    @classmethod
    def of(cls, data: bytes, executable: bool = False, disk_path: str = "") -> "Resource":
        return cls(data, digest_of(data), executable, disk_path)


class Reference(NamedTuple):
    """A file outside a unit that the unit refers to, and that is scanned with it but not locked with it."""

    name: str
    """Relative to the unit's folder."""
    own_name: str
    """Relative to the unit that it belongs to, or else to the project."""
    in_unit: bool
    is_order: bool
    """The unit says to read, follow or run it."""
    file: Resource


class Snapshot(NamedTuple):
    """A unit's bytes, read once: the same bytes are hashed, scanned and served."""

    unit: Unit
    files: dict[str, Resource]
    """By NFC POSIX path relative to `unit.folder`, sorted, with what links reach. Shared files come last."""
    links: dict[str, str]
    """Target text of each link inside the unit."""
    problems: tuple[Problem, ...] = ()
    complete: bool = True
    """False when something could not be read. No setting or waiver makes up for that."""
    left_out: tuple[str, ...] = ()
    """`.git` and the operator's runtime paths, where they exist."""
    bytecode: tuple[str, ...] = ()
    """Disk paths of Python's caches beside their source: no drift, but cleared before a load."""
    references: tuple[Reference, ...] = ()
    absent: tuple[str, ...] = ()
    """Shared files that it refers to, and that are not there."""
    not_covered: tuple[tuple[str, str], ...] = ()
    """Files that it refers to and that must not be read, each with the reason."""
    companions: tuple[str, ...] = ()
    """What an instruction file imports or a settings file runs. Those that are there are among `files`."""

    @property
    def entry(self) -> str | None:
        """The file an agent reads first: SKILL.md in any case, the unit's one file, or a manifest."""
        if self.unit.is_file:
            own = self.unit.path.rpartition("/")[2]
            return own if own in self.files else next(iter(self.files), None)
        return self.unit.traits.entry_among(self.files)

    @property
    def scanned_together(self) -> "Snapshot":
        """Without the files that are references too, each of which is scanned alone."""
        if not self.references:
            return self
        alone = {reference.name for reference in self.references} & self.files.keys() - {self.entry}
        return self._replace(files={n: f for n, f in self.files.items() if n not in alone}) if alone else self

    @property
    def digest(self) -> str:
        """One digest for this version of the unit."""
        files = [(name, file.digest, file.executable) for name, file in self.files.items()]
        return digest_of(ascii((files, self.links)).encode())
