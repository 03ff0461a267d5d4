"""Settings: the user's `skillvouch.toml`, then the project root's. docs/configuration.md lists the keys."""

from collections.abc import Mapping
from typing import Any, Literal, NamedTuple

from skillvouch.base.results import Leg

CONFIG_NAME = "skillvouch.toml"

Mode = Literal["off", "warn", "enforce"]
RuleLevel = Literal["off", "warn", "block"]
# Weakest first.
MODES: tuple[Mode, ...] = ("off", "warn", "enforce")
LEVELS: tuple[RuleLevel, ...] = ("off", "warn", "block")

Settings = dict[str, Any]
"""The `Config` fields that one file sets."""


class PatternFile(NamedTuple):
    path: str
    data: bytes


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

    def for_unit(self, path: str) -> UnitSettings:
        return self.units.get(path, UnitSettings())
