"""From a name to the entries that the agent may load for it. Events carry names, never paths."""

from __future__ import annotations

import os
from collections.abc import Iterable
from typing import TYPE_CHECKING, NamedTuple

from skillvouch import cache, limits
from skillvouch.agents.base import Agent
from skillvouch.agents.gate.declared import declared_by_files
from skillvouch.agents.gate.events import Request
from skillvouch.agents.gate.shelves import Entry
from skillvouch.files import read_regular
from skillvouch.shipped import patterns_dir

if TYPE_CHECKING:
    from skillvouch.agents.gate.events import Role


class _Claim(NamedTuple):
    spelling: str
    rank: int
    sure: bool
    """False if the agent may skip the entry or read another name, and so load the next in rank."""
    entry: Entry


class Names:
    """When in doubt a name stands for more entries, never fewer: all of them must then be trusted."""

    def __init__(self, agent: Agent, entries: Iterable[Entry]) -> None:
        self._agent = agent
        self.entries = list(entries)
        self._claims: dict[tuple[Role, str], list[_Claim]] = {}
        named = [entry for entry in self.entries if entry.kind != "plugin"]
        for entry, declared in zip(named, declared_by_files([entry.file for entry in named]), strict=True):
            role = role_of(entry)
            sure = declared.clean or agent.loads_any_frontmatter(entry)
            for name in declared.names or ("",):
                for spelling, rank in agent.claims(entry, name):
                    claim = _Claim(spelling, rank, sure, entry)
                    self._claims.setdefault((role, agent.fold(role, spelling)), []).append(claim)

    def resolve(self, request: Request) -> list[Entry]:
        claims = self._claims.get((request.role, self._agent.fold(request.role, request.name)), [])
        in_scope = [claim for claim in claims if claim.entry.shelf.scope == request.scope]
        return list({entry.path: entry for entry in (*_winners(claims), *_winners(in_scope))}.values())

    def won(self) -> dict[str, list[str]]:
        """The folded names that lead to each entry, by its path."""
        names: dict[str, list[str]] = {}
        for (_, name), claims in self._claims.items():
            for entry in _winners(claims):
                names.setdefault(entry.path, []).append(name)
        return names


def role_of(entry: Entry) -> Role:
    return "subagent" if entry.kind == "subagent" else "skill"


def _winners(claims: list[_Claim]) -> list[Entry]:
    # Precedence holds between equal spellings. Which of two spellings an agent picks is not defined.
    best: dict[str, int] = {}
    for claim in claims:
        if claim.sure:
            best[claim.spelling] = min(claim.rank, best.get(claim.spelling, claim.rank))
    return [claim.entry for claim in claims if claim.rank <= best.get(claim.spelling, claim.rank)]


def is_bundled(agent: Agent, request: Request, extra: Iterable[str]) -> bool:
    """Whether the agent ships this name, or the user says so."""
    key = cache.key("bundled")
    shipped = cache.load(key)
    if shipped is None:
        import tomllib

        path = os.path.join(patterns_dir(), "bundled-skills.toml")
        shipped = tomllib.loads(read_regular(path, limits.SETTINGS_BYTES)[0].decode())
        cache.save(key, shipped)
    known = (*shipped.get(agent.name, {}).get(request.role, ()), *extra)
    return agent.fold(request.role, request.name) in {agent.fold(request.role, name) for name in known}
