"""`outdated`: the added skills that their origins have changed or removed. Nothing is scanned or written."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from skillvouch.actions.changes.history import History
from skillvouch.actions.changes.upstream import Upstream
from skillvouch.base.errors import SkillvouchError, UnknownUnit
from skillvouch.lock.entry import Origin
from skillvouch.lock.provenance import Provenance, provenance
from skillvouch.pipeline.project import Project
from skillvouch.units.model import Unit


class OutdatedUnit(NamedTuple):
    unit: Unit
    state: Literal["changed", "removed"]
    locked: Provenance
    latest: Origin | None = None
    history: History | None = None


class Outdated(NamedTuple):
    units: list[OutdatedUnit]
    current: list[Provenance]
    errors: dict[str, SkillvouchError]
    """Why an origin gave no answer, by unit path."""


def find_outdated(project: Project, queries: Sequence[str] = (), ref: str = "") -> Outdated:
    lock, found = project.lock(required=True), Outdated([], [], {})
    with Upstream(project, lock, queries, ref) as upstream:
        for unit in upstream.origins:
            locked = provenance(unit.path, lock)
            assert locked  # These are the units that have an origin.
            try:
                offer = upstream.offer(unit)
                if upstream.is_new(offer, unit):
                    history = upstream.history(offer, unit)
                    found.units.append(OutdatedUnit(unit, "changed", locked, offer.origin, history))
                else:
                    found.current.append(locked)
            except UnknownUnit:
                found.units.append(OutdatedUnit(unit, "removed", locked))
            except SkillvouchError as error:
                found.errors[unit.path] = error
    return found
