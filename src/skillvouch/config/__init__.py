"""Settings: the user's `skillvouch.toml`, then the project root's. docs/configuration.md lists the keys."""

from collections.abc import Mapping

from skillvouch.base.quick_typing import Any, Literal, NamedTuple
from skillvouch.base.results import Leg

CONFIG_NAME = "skillvouch.toml"
SIGNATURE_NAMESPACE = "skillvouch"

Mode = Literal["off", "warn", "enforce"]
RuleLevel = Literal["off", "warn", "block"]
# Weakest first.
MODES: tuple[Mode, ...] = ("off", "warn", "enforce")
LEVELS: tuple[RuleLevel, ...] = ("off", "warn", "block")

Settings = dict[str, Any]
"""The `Config` fields that one file sets."""


class NamedFile(NamedTuple):
    """A file that a config names, under that name."""

    path: str
    data: bytes


PatternFile = NamedFile


class Signer(NamedTuple):
    """One line of an `allowed_signers` file."""

    principal: str
    key: bytes
    valid_after: float
    valid_before: float


class PolicyTable(NamedTuple):
    """One `[policy]`. None stands for a key that is not set, which an empty list is not."""

    file: str
    approvers: tuple[Signer, ...] | None = None
    revoked: frozenset[bytes] = frozenset()
    sources: tuple[str, ...] | None = None
    deny: tuple[str, ...] = ()
    publishers: tuple[NamedFile, ...] = ()
    signed_sources: tuple[str, ...] = ()
    rules: Mapping[str, RuleLevel] = {}
    """The least severity of each."""


class Waiver(NamedTuple):
    """Accepts exactly the findings that someone reviewed: one for each fingerprint listed."""

    unit: str
    rule: str
    reason: str
    findings: tuple[str, ...]
    expires: str = ""
    """The last day on which it counts, as YYYY-MM-DD."""

    def expired(self, today: str) -> bool:
        return bool(self.expires) and self.expires < today


class UnitSettings(NamedTuple):
    runtime: tuple[str, ...] = ()
    """Paths that the unit writes as it runs. They are neither locked nor scanned."""
    include: tuple[str, ...] = ()
    """More paths to lock, for a unit that is the project root."""


_NO_SETTINGS = UnitSettings()


class EgressRow(NamedTuple):
    host: str
    methods: tuple[str, ...] = ()
    path: str = "/"


class Config(NamedTuple):
    patterns: tuple[PatternFile, ...] = ()
    rules: Mapping[str, RuleLevel] = {}
    exclude: tuple[str, ...] = ()
    units: Mapping[str, UnitSettings] = {}
    waivers: tuple[Waiver, ...] = ()
    tools: Mapping[str, tuple[Leg, ...]] = {}
    trifecta_mode: Mode = "warn"
    guard_mode: Mode = "enforce"
    egress: tuple[EgressRow, ...] = ()
    hook_guard: bool = False
    hook_allow_unlocked: bool = False
    hook_bundled: tuple[str, ...] = ()
    lock_settings: bool | None = None
    """Whether agents' settings files must be locked. None until someone has decided."""
    policies: tuple[PolicyTable, ...] = ()
    """Outermost first. Each must be satisfied."""

    @property
    def rule_floors(self) -> dict[str, RuleLevel]:
        """The least severity that the policies allow for each rule that they name."""
        rows = [row for policy in self.policies for row in policy.rules.items()]
        return dict(sorted(rows, key=lambda row: LEVELS.index(row[1])))

    def for_unit(self, path: str) -> UnitSettings:
        return self.units.get(path, _NO_SETTINGS)
