"""From a name to the entries that the agent may load for it. Events carry names, never paths."""

from __future__ import annotations

import marshal
import os
from collections.abc import Iterable

from skillvouch.agents.base import Agent
from skillvouch.agents.events import Request
from skillvouch.agents.locations import Loadable
from skillvouch.base import cache, limits
from skillvouch.base.files import read_regular
from skillvouch.base.quick_typing import Any
from skillvouch.base.shipped import patterns_dir
from skillvouch.config import Config
from skillvouch.pipeline.installed.declared import parse, read_head

TYPE_CHECKING = False
if TYPE_CHECKING:
    from skillvouch.agents.events import Role


_Claim = tuple[str, int, bool, int]
"""A spelling, its rank, whether it is sure, and the entry's index. A claim is not sure when the agent
may skip the entry or read another name from it, and so load the next in rank."""


class NameIndex:
    """When in doubt a name stands for more entries, never fewer: all of them must then be trusted."""

    def __init__(self, agent: Agent, entries: Iterable[Loadable]) -> None:
        self._agent = agent
        self.entries = list(entries)
        heads = [b"" if entry.kind == "plugin" else read_head(entry.file) for entry in self.entries]
        places = [(each.kind, each.name, each.location.rank, each.location.prefix) for each in self.entries]
        key = ("names", agent.name, marshal.dumps((places, heads), 0))
        self._claims = cache.cached(key, lambda: self._index(heads))

    def _index(self, heads: list[bytes]) -> dict[tuple[Role, str], list[_Claim]]:
        agent = self._agent
        claims: dict[tuple[Role, str], list[_Claim]] = {}
        for index, entry in enumerate(self.entries):
            if entry.kind == "plugin":
                continue
            declared, role = parse(heads[index]), role_of(entry)
            sure = declared.clean or agent.loads_any_frontmatter(entry)
            for name in declared.names or ("",):
                for spelling, rank in agent.claims(entry, name):
                    claims.setdefault((role, agent.fold(role, spelling)), []).append(
                        (spelling, rank, sure, index)
                    )
        return claims

    def resolve(self, request: Request) -> list[Loadable]:
        claims = self._claims.get((request.role, self._agent.fold(request.role, request.name)), [])
        folders = (os.path.realpath(os.path.dirname(self.entries[claim[3]].file)) for claim in claims)
        if (
            request.folder
            and os.path.isabs(request.folder)
            and os.path.realpath(request.folder) not in folders
        ):
            # The agent took it from a place that the gate does not know, so no verdict here is about it.
            return []
        in_scope = [claim for claim in claims if self.entries[claim[3]].location.scope == request.scope]
        return list(
            {entry.path: entry for entry in (*self._winners(claims), *self._winners(in_scope))}.values()
        )

    def names_by_path(self) -> dict[str, list[str]]:
        """The folded names that lead to each entry, by its path."""
        names: dict[str, list[str]] = {}
        for (_, name), claims in self._claims.items():
            for entry in self._winners(claims):
                names.setdefault(entry.path, []).append(name)
        return names

    def _winners(self, claims: list[_Claim]) -> list[Loadable]:
        # Precedence holds between equal spellings. Which of two spellings an agent picks is not defined.
        best: dict[str, int] = {}
        for spelling, rank, sure, _ in claims:
            if sure:
                best[spelling] = min(rank, best.get(spelling, rank))
        return [
            self.entries[index] for spelling, rank, _, index in claims if rank <= best.get(spelling, rank)
        ]


def role_of(entry: Loadable) -> Role:
    return "subagent" if entry.kind == "subagent" else "skill"


def is_bundled(agent: Agent, request: Request, config: Config) -> bool:
    """Whether the agent ships this name, or the user says so."""

    def parse_shipped() -> dict[str, Any]:
        import tomllib

        path = os.path.join(patterns_dir(), "bundled-skills.toml")
        return tomllib.loads(read_regular(path, limits.SETTINGS_BYTES)[0].decode())

    # What the agent says it takes from a real folder only has the name of one of its own.
    is_namesake = os.path.isabs(request.folder) and os.path.isdir(request.folder)
    shipped = {} if is_namesake else cache.cached(("bundled",), parse_shipped)
    known = (*shipped.get(agent.name, {}).get(request.role, ()), *config.hook_bundled)
    return agent.fold(request.role, request.name) in {agent.fold(request.role, name) for name in known}
