"""Whose settings count, for the CLI, the library and the hook.

Invariants:

- The user's own settings always count.
- A trusted project's settings are laid over them. The CLI and the library trust the project that they are
  run in, unless told otherwise; `lowered_rules` names what that cost. The hook trusts a project only while
  its config has the bytes that the user accepted with `skillvouch trust`.
- An untrusted project's settings count only where they make a check stricter.
- Policies only add up, trusted or not, and no setting lowers a rule below a policy's level for it.
- Under `--base` the project's settings are those of the base commit, so a change cannot waive itself.
  Where approvers sign `runtime` paths, those are the change's own, and are held to the signatures.
- `exclude` is for samples and test data. It cannot hide what an agent would load.
- Someone else's repository or upload sets nothing, and no setting that names one of our paths applies to it.
"""

from collections.abc import Mapping

from skillvouch.base.digests import digest_of
from skillvouch.base.quick_typing import NamedTuple
from skillvouch.base.results import LEGS
from skillvouch.config import (
    CONFIG_NAME,
    LEVELS,
    MODES,
    Config,
    Mode,
    PolicyTable,
    RuleLevel,
    Settings,
    UnitSettings,
)

TRIFECTA_MODE = "trifecta.mode"
"""Stands for `[trifecta] mode` in `LoweredRule.rule`."""


class LoweredRule(NamedTuple):
    """A check that the project's settings switched off or made weaker."""

    rule: str
    default: RuleLevel | Mode
    """What it would be without them: the user's setting, or else the shipped one."""
    level: RuleLevel | Mode


def for_user(settings: Settings, outer: tuple[PolicyTable, ...] = ()) -> Config:
    """`outer` are the policies of the machine and of the environment."""
    return _layered(Config(policies=outer), settings)


def for_project(user: Config, project: Settings, *, trusted: bool) -> Config:
    # Under one name, whether it was read from the disk or from a commit.
    project = project | {"policies": tuple(p._replace(file=CONFIG_NAME) for p in project.get("policies", ()))}
    return _layered(user, project if trusted else _only_tightening(user, project))


def for_change(user: Config, base: Settings, left_behind: tuple[PolicyTable, ...], change: Config) -> Config:
    """Under `--base`. `left_behind` governed the folder at the base, from a root that it no longer has."""
    from skillvouch.trust.policy import needs_signatures

    config = for_project(user._replace(policies=user.policies + left_behind), base, trusted=True)
    if not needs_signatures(config.policies):
        return config
    # Nothing would check the signature of an excluded unit.
    paths = [path for path in {**config.units, **change.units} if not excludes(config, path, loaded=False)]
    signed = {path: config.for_unit(path)._replace(runtime=change.for_unit(path).runtime) for path in paths}
    return config._replace(units={**config.units, **signed})


def for_foreign_source(ours: Config) -> Config:
    """Our rules apply to someone else's files. Our waivers and exclusions, which name our paths, do not."""
    return ours._replace(units={}, waivers=(), exclude=())


def excludes(config: Config, path: str, *, loaded: bool) -> bool:
    if loaded or not config.exclude:
        return False
    from fnmatch import fnmatchcase

    return any(fnmatchcase(f"{path}/", f"{pattern}/*") for pattern in config.exclude)


def trust_record(config_file: bytes) -> bytes:
    """What `skillvouch trust` stores. The hook trusts a config whose record is the stored one."""
    return digest_of(config_file).encode()


def is_stricter(user: Config, inner: Settings, outer: Settings) -> bool:
    """Whether a nested project's settings tighten something that the outer project's leave loose."""
    config = for_project(user, outer, trusted=True)
    return for_project(config, inner, trusted=False)._replace(units=config.units) != config


def lowered_rules(user: Config, config: Config, shipped: Mapping[str, RuleLevel]) -> tuple[LoweredRule, ...]:
    """Where `config` is weaker than `user`. `shipped` is each rule's own severity."""
    defaults = {**shipped, **user.rules}
    lowered = [
        LoweredRule(rule, defaults[rule], level)
        for rule, level in sorted(config.rules.items())
        if rule in defaults and LEVELS.index(level) < LEVELS.index(defaults[rule])
    ]
    if MODES.index(config.trifecta_mode) < MODES.index(user.trifecta_mode):
        lowered.append(LoweredRule(TRIFECTA_MODE, user.trifecta_mode, config.trifecta_mode))
    return tuple(lowered)


def _layered(base: Config, settings: Settings) -> Config:
    """Lists add up, tables merge, and a single value is replaced."""
    merged: Settings = {}
    for field, value in settings.items():
        below = getattr(base, field)
        if isinstance(value, tuple):
            value = below + value
        elif isinstance(value, dict):
            value = {**below, **value}
        merged[field] = value
    config = base._replace(**merged)
    # A rule that no config names has its shipped severity, which is at least `warn`.
    raised = {
        rule: floor
        for rule, floor in config.rule_floors.items()
        if LEVELS.index(config.rules.get(rule, "warn")) < LEVELS.index(floor)
    }
    return config._replace(rules={**config.rules, **raised}) if raised else config


def _only_tightening(base: Config, settings: Settings) -> Settings:
    kept: Settings = {
        # A pattern file can only add rules: the loader refuses an id that is taken.
        "patterns": settings.get("patterns", ()),
        "policies": settings.get("policies", ()),
        "rules": {
            rule: level
            for rule, level in settings.get("rules", {}).items()
            if level == "block" or (level == "warn" and base.rules.get(rule) == "off")
        },
        # A row that gives a tool fewer legs may shadow a glob that gave it more.
        "tools": {tool: legs for tool, legs in settings.get("tools", {}).items() if len(legs) == len(LEGS)},
        "units": {
            unit: UnitSettings(base.for_unit(unit).runtime, base.for_unit(unit).include + row.include)
            for unit, row in settings.get("units", {}).items()
        },
        "hook_guard": base.hook_guard or settings.get("hook_guard", False),
        "lock_settings": settings.get("lock_settings") or base.lock_settings,
        "hook_allow_unlocked": base.hook_allow_unlocked and settings.get("hook_allow_unlocked", True),
    }
    for field in ("trifecta_mode", "guard_mode"):
        kept[field] = max(getattr(base, field), settings.get(field, "off"), key=MODES.index)
    return kept
