"""Reading and validating one `skillvouch.toml`, or a file that holds only a policy."""

import os
import posixpath
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import partial

from skillvouch.base import cache, limits
from skillvouch.base.errors import ConfigError
from skillvouch.base.files import read_regular
from skillvouch.base.paths import posix_name
from skillvouch.base.policy_files import POLICY_VARIABLE, SYSTEM_FILE, outer_files
from skillvouch.base.results import LEGS
from skillvouch.base.tables import Table
from skillvouch.config import (
    LEVELS,
    MODES,
    EgressRow,
    PatternFile,
    PolicyTable,
    Settings,
    UnitSettings,
    Waiver,
)
from skillvouch.config.policy import loaded_policy, named_files, validated_policy

_REMEDY = "Mend it; docs/configuration.md lists the keys."
_UNREADABLE = "Make it a readable file. A path in a config or a policy is relative to that file."


def read_settings(path: str) -> Settings:
    """What the file at `path` sets: nothing, when there is no such file."""
    if not os.path.lexists(path):
        return {}
    return parse_settings(_read(path), path, partial(read_beside, path))


def outer_policies() -> tuple[PolicyTable, ...]:
    """The system-wide policy, then the one that `SKILLVOUCH_POLICY` names."""
    policies = []
    for path in outer_files():
        remedy = (
            _UNREADABLE if path == SYSTEM_FILE else f"{POLICY_VARIABLE} must name a readable policy file."
        )
        plain = _plain(_read(path, remedy), path, only_policy=True)
        policies.append(loaded_policy(plain["policies"][0], path, partial(read_beside, path)))
    return tuple(policies)


def files_named_in(configs: Iterable[str]) -> list[str]:
    """Every file that a policy in one of `configs` names."""
    files = []
    for path in configs:
        # While a policy is broken nothing loads, so nothing is gained by changing the files that it names.
        with suppress(ConfigError):
            for policy in _plain(_read(path), path)["policies"]:
                files += [_beside(path, name) for name in named_files(policy)]
    return files


def read_beside(config_path: str, name: str) -> bytes:
    return _read(_beside(config_path, name))


def parse_settings(data: bytes, path: str, read_beside: Callable[[str], bytes]) -> Settings:
    """`read_beside` gives the bytes of a file that the config names."""
    plain = _plain(data, path)
    typed = {
        "patterns": tuple(PatternFile(name, read_beside(name)) for name in plain["patterns"]),
        "units": {unit: UnitSettings(*row) for unit, row in plain["units"].items()},
        "waivers": tuple(Waiver(*row) for row in plain["waivers"]),
        "egress": tuple(EgressRow(*row) for row in plain["egress"]),
        "policies": tuple(loaded_policy(policy, path, read_beside) for policy in plain["policies"]),
    }
    return {**plain, **typed}


def _plain(data: bytes, path: str, *, only_policy: bool = False) -> Settings:
    def validated() -> Settings:
        file = Table.parse(data, path, ConfigError, _REMEDY)
        if only_policy:
            file.only("policy").get("policy", dict)
        return _validated(file)

    return cache.cached(("policy" if only_policy else "config", data), validated)


def _beside(config_path: str, name: str) -> str:
    return os.path.join(os.path.dirname(config_path), os.path.expanduser(name))


def _read(path: str, remedy: str = _UNREADABLE) -> bytes:
    try:
        return read_regular(path, limits.SETTINGS_BYTES)[0]
    except OSError as error:
        raise ConfigError(f"{path} cannot be read: {error.strerror}.", remedy) from None


def _validated(file: Table) -> Settings:
    """The file's settings in built-in types, which the cache can hold."""
    # `judge` is no setting of a project. config/judge.py reads it from the user's file alone.
    file.only(
        "patterns",
        "exclude",
        "rules",
        "units",
        "waivers",
        "tools",
        "trifecta",
        "guard",
        "hook",
        "judge",
        "lock",
        "policy",
    )
    rules, units, tools = file.table("rules"), file.table("units"), file.table("tools")
    trifecta = file.table("trifecta").only("mode")
    guard = file.table("guard").only("mode", "egress")
    hook = file.table("hook").only("guard", "allow_unlocked", "bundled")
    settings: Settings = {
        "patterns": file.strings("patterns"),
        "exclude": _paths(file, "exclude"),
        "rules": {rule: rules.choice(rule, LEVELS) for rule in rules.values},
        "units": {_tidy(unit): _unit_settings(units.table(unit)) for unit in units.values},
        "waivers": tuple(map(_waiver, file.rows("waivers"))),
        "tools": {tool: _legs(tools, tool) for tool in tools.values},
        "egress": tuple(map(_egress, guard.rows("egress"))),
        "hook_bundled": hook.strings("bundled"),
        "policies": (validated_policy(file.table("policy")),) if "policy" in file.values else (),
    }
    for field, table in (("trifecta_mode", trifecta), ("guard_mode", guard)):
        if "mode" in table.values:
            settings[field] = table.choice("mode", MODES)
    for switch in {"guard", "allow_unlocked"} & set(hook.values):
        settings[f"hook_{switch}"] = hook.get(switch, bool)
    if "settings" in (lock := file.table("lock").only("settings")).values:
        settings["lock_settings"] = lock.get("settings", bool)
    return settings


def _tidy(path: str) -> str:
    return posixpath.normpath(posix_name(path).replace("\\", "/"))


def _paths(table: Table, key: str) -> tuple[str, ...]:
    paths = tuple(map(_tidy, table.strings(key)))
    for path in paths:
        if path.split("/")[0] in ("", ".", ".."):
            raise table.fault(key, f"holds {path!r}, but its paths must be relative and lead downward")
    return paths


def _unit_settings(table: Table) -> tuple[object, ...]:
    table.only("runtime", "include")
    return _paths(table, "runtime"), _paths(table, "include")


def _waiver(row: Table) -> tuple[object, ...]:
    from datetime import date

    row.only("unit", "rule", "reason", "findings", "expires")
    expires = str(row.values.get("expires", ""))
    try:
        expires = expires and date.fromisoformat(expires).isoformat()
    except ValueError:
        raise row.fault("expires", f"is {expires!r}, but must be a date as YYYY-MM-DD") from None
    if not row.strings("findings"):
        raise row.fault("findings", "is missing; `skillvouch waive` writes a waiver with its fingerprints")
    unit = _tidy(row.get("unit", str))
    return unit, row.get("rule", str), row.get("reason", str), row.strings("findings"), expires


def _legs(tools: Table, tool: str) -> tuple[str, ...]:
    named = {leg.lower() for leg in tools.strings(tool)}
    if unknown := sorted(named - set(LEGS)):
        raise tools.fault(tool, f"has the unknown leg {unknown[0]!r}; the legs are {', '.join(LEGS)}")
    return tuple(leg for leg in LEGS if leg in named)


def _egress(row: Table) -> tuple[object, ...]:
    row.only("host", "methods", "path")
    return row.get("host", str), row.strings("methods"), row.get("path", str, "/")
