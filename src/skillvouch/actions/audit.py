"""`audit capabilities`: the tool chains in the audit log, judged again with every tool counted."""

from typing import NamedTuple

from skillvouch.base.audit.log import LogEntry
from skillvouch.base.audit.verify import VerifiedLog, read_log
from skillvouch.base.results import LEGS, Leg
from skillvouch.pipeline.project import Project
from skillvouch.trifecta.chain import suppliers_among
from skillvouch.trifecta.registry import Registry, load_registry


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


def replay_log(project: Project) -> tuple[Registry, list[Replayed], VerifiedLog]:
    """The tool registry, one row for each distinct chain, and the log that they come from."""
    registry, reading = load_registry(project.config.tools), read_log()
    by_chain: dict[tuple[str, ...], list[LogEntry]] = {}
    for entry in reading.entries:
        if entry.get("chain"):
            by_chain.setdefault(tuple(entry["chain"]), []).append(entry)
    rows = []
    for chain, recorded in by_chain.items():
        suppliers = suppliers_among([registry.lookup(name) for name in chain])
        decisions = tuple(dict.fromkeys(entry["decision"] for entry in recorded))
        rows.append(
            Replayed(chain, tuple(suppliers), suppliers, decisions, len(recorded), recorded[-1]["time"])
        )
    return registry, rows, reading
