"""Reading `[policy]`, which may stand in a config, in the system-wide file, and in `SKILLVOUCH_POLICY`."""

from collections.abc import Callable

from skillvouch.base.quick_typing import Any
from skillvouch.base.tables import Table
from skillvouch.config import NamedFile, PolicyTable, RuleLevel

_FLOORS: tuple[RuleLevel, ...] = ("warn", "block")
_HEX = frozenset("0123456789abcdef")


def validated_policy(table: Table) -> dict[str, Any]:
    """The table in built-in types, which the cache can hold. Files are still only named."""
    from skillvouch.base.urls import normalised

    table.only("approvers", "revoked", "sources", "deny", "publishers", "signed_sources", "rules")
    rules, deny = table.table("rules"), _entries(table, "deny")
    for entry in deny:
        digits = entry.lower().removeprefix("sha256:")
        is_hex = len(digits) == 64 and _HEX.issuperset(digits)
        if is_hex != entry.lower().startswith("sha256:"):
            raise table.fault("deny", f"holds {entry!r}, but a digest is `sha256:` and 64 hex digits")
    plain = {key: table.get(key, str) if key in table.values else None for key in ("approvers", "revoked")}
    for key, name in plain.items():
        if name is not None and (not name or "\0" in name):
            raise table.fault(key, "must name a file")
    if table.strings("signed_sources") and not table.strings("publishers"):
        raise table.fault("signed_sources", "needs `publishers` beside it, to name the roots")
    for key in ("sources", "deny", "signed_sources"):
        for glob in _entries(table, key):
            if normalised(glob, is_glob=True) is None:
                raise table.fault(key, f"holds {glob!r}, which is neither a URL nor a glob over URLs")
    return plain | {
        "sources": _entries(table, "sources") if "sources" in table.values else None,
        "deny": tuple(entry.lower() if entry.lower().startswith("sha256:") else entry for entry in deny),
        "publishers": _entries(table, "publishers"),
        "signed_sources": _entries(table, "signed_sources"),
        "rules": {rule: rules.choice(rule, _FLOORS) for rule in rules.values},
    }


def loaded_policy(plain: dict[str, Any], path: str, read_beside: Callable[[str], bytes]) -> PolicyTable:
    """A validated table, with what the files that it names hold."""

    def file(name: str) -> NamedFile:
        return NamedFile(name, read_beside(name))

    fields = plain.copy()
    fields.update(publishers=tuple(map(file, plain["publishers"])), revoked=frozenset())
    if plain["approvers"] or plain["revoked"]:
        from skillvouch.config.signers import allowed_signers, revoked_keys

        if plain["approvers"]:
            fields["approvers"] = allowed_signers(file(plain["approvers"]))
        if plain["revoked"]:
            fields["revoked"] = revoked_keys(file(plain["revoked"]))
    return PolicyTable(path, **fields)


def named_files(plain: dict[str, Any]) -> list[str]:
    return list(filter(None, (plain["approvers"], plain["revoked"], *plain["publishers"])))


def _entries(table: Table, key: str) -> tuple[str, ...]:
    entries = tuple(entry.strip() for entry in table.strings(key))
    if not all(entry and entry.isprintable() for entry in entries):
        raise table.fault(key, "holds a string that is empty, or has an invisible character")
    return entries
