"""`audit capabilities`: the tool chains in the audit log, judged again with every tool counted."""

from collections.abc import Iterable
from typing import NamedTuple

from skillvouch.base.audit.log import LogEntry
from skillvouch.base.results import LEGS, Leg
from skillvouch.trifecta.chain import suppliers_among
from skillvouch.trifecta.registry import Registry


class Replayed(NamedTuple):
    chain: tuple[str, ...]
    legs: tuple[Leg, ...]
    tools: dict[Leg, tuple[str, ...]]
    decisions: tuple[str, ...]
    """What was decided at the time."""
    times_recorded: int
    last_seen: str

    @property
    def lethal(self) -> bool:
        return self.legs == LEGS


def replay(entries: Iterable[LogEntry], registry: Registry) -> list[Replayed]:
    """One row for each distinct chain."""
    by_chain: dict[tuple[str, ...], list[LogEntry]] = {}
    for entry in entries:
        if entry.get("chain"):
            by_chain.setdefault(tuple(entry["chain"]), []).append(entry)
    rows = []
    for chain, recorded in by_chain.items():
        suppliers = suppliers_among([registry.lookup(name) for name in chain])
        decisions = tuple(dict.fromkeys(entry["decision"] for entry in recorded))
        rows.append(
            Replayed(chain, tuple(suppliers), suppliers, decisions, len(recorded), recorded[-1]["time"])
        )
    return rows
