"""Which legs each tool supplies: `patterns/tools.toml`, under the project's own rows."""

import os
from collections.abc import Iterable, Mapping
from fnmatch import fnmatchcase
from functools import lru_cache
from typing import Any, Literal, NamedTuple

from skillvouch.base import cache
from skillvouch.base.errors import ConfigError
from skillvouch.base.results import LEGS, Leg
from skillvouch.base.shipped import patterns_dir
from skillvouch.trifecta.legs import union

ToolKind = Literal["plain", "shell", "delegate", "unknown"]

_SHELL_SYNTAX = frozenset(";|&$`<>()\n")


class Tool(NamedTuple):
    name: str
    legs: tuple[Leg, ...]
    kind: ToolKind = "plain"
    overridden: bool = False
    """The row comes from a `skillvouch.toml`."""


class Registry:
    """Looks tools up by name. An unknown tool holds all three legs."""

    def __init__(self, shipped: Iterable[Tool], overrides: Iterable[Tool], harmless: Iterable[str]) -> None:
        self._shipped = {row.name: row for row in shipped}
        self._overrides = {row.name: row for row in overrides}
        self._harmless = frozenset(harmless)

    @property
    def rows(self) -> tuple[Tool, ...]:
        return tuple((self._shipped | self._overrides).values())

    def lookup(self, spelling: str) -> Tool:
        """The tool behind `Read`, `Bash(git log:*)` or `mcp__github__*`. Its name holds no arguments."""
        name, narrowing = split_narrowing(spelling)
        shipped, override = _best_row(self._shipped, name), _best_row(self._overrides, name)
        row = override or shipped
        # `mcp__github` and `mcp__github__*` grant every tool of that server.
        family = mcp_family(name)
        if family and (members := [each for each in self.rows if fnmatchcase(each.name, family)]):
            whole = row or _best_row(self._overrides, family)
            # A project's rows for some of a server's tools say nothing about the rest.
            if whole or any(each.name in self._shipped for each in members):
                return Tool(name, union(*(each.legs for each in members), whole.legs if whole else ()))
        if row is None:
            return Tool(name, LEGS, "unknown")
        kind: ToolKind = "shell" if shipped and shipped.kind == "shell" else row.kind
        if kind == "shell" and (programs := self._harmless_programs(narrowing)):
            return Tool(f"{name}({', '.join(programs)})", ())
        return Tool(name, row.legs, kind, row.overridden)

    def why_unknown(self, name: str) -> str:
        near = next((row.name for row in self.rows if row.name.lower() == name.lower()), None)
        return f"not in the registry (names are case-sensitive: {near} is)" if near else "not in the registry"

    def _harmless_programs(self, narrowing: str | None) -> list[str]:
        """The programs a shell is narrowed to, or nothing unless every one is harmless."""
        if not narrowing or _SHELL_SYNTAX.intersection(narrowing):
            return []
        programs = [part.strip().removesuffix(":*").partition(" ")[0] for part in narrowing.split(",")]
        return programs if self._harmless.issuperset(programs) else []


def load_registry(overrides: Mapping[str, Iterable[Leg]] = {}) -> Registry:
    """The shipped registry. `overrides` maps a name or glob to its legs, and wins over any shipped row."""
    rows = []
    for name, given in overrides.items():
        legs = tuple(given)
        if not set(legs) <= set(LEGS):
            raise ConfigError(
                f"The tool {name!r} is tagged with something that is not a leg: {given!r}.",
                f"Give a list drawn from {', '.join(LEGS)}.",
            )
        rows.append(Tool(name, union(legs), overridden=True))
    table = _shipped_table()
    shipped = (
        Tool(name, tuple(group["legs"]), group.get("kind", "plain"))
        for group in table["tools"]
        for name in group["names"]
    )
    return Registry(shipped, rows, table["harmless_programs"])


def split_narrowing(spelling: str) -> tuple[str, str | None]:
    """`Bash(git log:*)` is `Bash`, narrowed to `git log:*`."""
    name, bracket, rest = spelling.strip().partition("(")
    return name.strip(), rest.removesuffix(")") if bracket else None


def mcp_family(name: str) -> str | None:
    """The glob for a name that stands for several MCP tools."""
    if not name.startswith("mcp__"):
        return None
    if "*" in name:
        return name
    return f"{name}__*" if name.count("__") == 1 else None


def _best_row(rows: dict[str, Tool], name: str) -> Tool | None:
    """The exact name, else the longest glob. Globs of equal length pool their legs."""
    if name in rows:
        return rows[name]
    # Comparing the literal start first spares the hook from compiling every glob.
    matches = [
        row
        for glob, row in rows.items()
        if (start := _literal_start(glob)) != glob and name.startswith(start) and fnmatchcase(name, glob)
    ]
    if not matches:
        return None
    best = max(matches, key=lambda row: len(row.name))
    return best._replace(legs=union(*(row.legs for row in matches if len(row.name) == len(best.name))))


def _literal_start(glob: str) -> str:
    return glob.partition("*")[0].partition("?")[0].partition("[")[0]


@lru_cache(maxsize=1)
def _shipped_table() -> dict[str, Any]:
    key = cache.key("tools")
    table: dict[str, Any] | None = cache.load(key)
    if table is None:
        import tomllib

        with open(os.path.join(patterns_dir(), "tools.toml"), "rb") as file:
            table = tomllib.load(file)
        cache.save(key, table)
    return table
