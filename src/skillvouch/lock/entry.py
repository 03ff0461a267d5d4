"""What the lock records about one unit."""

from collections.abc import Mapping

from skillvouch.base.digests import digest_of
from skillvouch.base.paths import is_outside
from skillvouch.base.quick_typing import NamedTuple
from skillvouch.base.results import Kind
from skillvouch.units.kinds import KINDS
from skillvouch.units.kinds.base import UnitKind
from skillvouch.units.model import Snapshot


class Origin(NamedTuple):
    """Where a skill was added from."""

    url: str
    ref: str = ""
    commit: str = ""
    path: str = ""
    """The skill's folder in that repository: "." for its root, "" when it is not known."""
    digest: str = ""
    """Of the skill as it came, so that `update` can tell a local edit even after it was locked."""


class Entry(NamedTuple):
    kind: Kind
    resources: dict[str, str]
    executable: tuple[str, ...] = ()
    links: Mapping[str, str] = {}
    via: Mapping[str, str] = {}
    revision: str = ""
    origin: Origin | None = None
    absent: tuple[str, ...] = ()
    """Shared files that the unit refers to, and that were not there."""
    signatures: tuple[str, ...] = ()
    """Each is an SSH signature in base64, without its armour."""
    runtime: tuple[str, ...] = ()
    """The runtime paths that the signatures allow."""
    unmerged: bool = False
    """Both sides of a git merge changed the unit, and nobody has locked it since."""
    signed_as: str = ""
    """The path that the signatures name, for an entry that is used under another. Never written."""

    @classmethod
    def of(cls, snapshot: Snapshot) -> "Entry":
        return cls(
            snapshot.unit.kind,
            {name: file.digest for name, file in snapshot.files.items()},
            tuple(sorted([name for name, file in snapshot.files.items() if file.executable])),
            snapshot.links,
            dict(snapshot.unit.via),
            absent=snapshot.absent,
        )

    @property
    def traits(self) -> UnitKind:
        return KINDS[self.kind]

    @property
    def lock_version(self) -> int:
        """The oldest format that can hold this entry."""
        is_extended = self.covers_shared or self.signatures or self.unmerged
        return max(self.traits.lock_version_of(self.resources), 2 if is_extended else 1)

    @property
    def digest(self) -> str:
        """Names the unit's own files wherever they are installed. Policies hold it, so it must not change."""
        files = sorted(self.without_shared().resources.items())
        listing = "".join(f"{digest.removeprefix('sha256:')}  {name}\n" for name, digest in files)
        return digest_of(listing.encode("utf-8", "surrogatepass"))

    def unsigned(self) -> "Entry":
        return self._replace(signatures=(), runtime=())

    @property
    def covers_shared(self) -> bool:
        """Whether it records anything outside the unit's folder."""
        return bool(self.absent) or any(map(is_outside, self.resources))

    def without_shared(self) -> "Entry":
        return self._replace(
            resources={name: digest for name, digest in self.resources.items() if not is_outside(name)},
            executable=tuple(name for name in self.executable if not is_outside(name)),
            absent=(),
        )

    @property
    def entry_file(self) -> str | None:
        return self.traits.entry_among(self.resources)

    @property
    def is_present(self) -> bool:
        """False for a unit that is gone, and for a skill that has lost its SKILL.md."""
        return self.traits.is_present([*self.resources, *self.links])

    def same_content(self, other: "Entry") -> bool:
        return (self.resources, self.executable, self.links) == (
            other.resources,
            other.executable,
            other.links,
        )

    def link_above(self, name: str) -> str | None:
        """The link through which `name` is reached, when its bytes live somewhere else."""
        return next((link for link in self.links if name == link or name.startswith(link + "/")), None)
