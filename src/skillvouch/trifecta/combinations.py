"""Lethal combinations: units that hold all three legs between them, though none does alone."""

from collections.abc import Iterator, Sequence
from itertools import combinations
from typing import NamedTuple

from skillvouch.base.results import LEGS, Grade, Kind, Leg
from skillvouch.trifecta.declared import names_in
from skillvouch.trifecta.evidence import Evidence, legs_used
from skillvouch.trifecta.grade import granted_tools
from skillvouch.trifecta.legs import union
from skillvouch.trifecta.registry import split_narrowing
from skillvouch.units.describe import describe
from skillvouch.units.kinds import KINDS
from skillvouch.units.model import Snapshot


class Participant(NamedTuple):
    """A unit, the legs it brings, and the names of the units that it preloads or starts."""

    path: str
    kind: Kind
    names: tuple[str, ...]
    legs: tuple[Leg, ...]
    preloads: tuple[str, ...] = ()
    starts: tuple[str, ...] = ()
    """`*` stands for every subagent."""


def member_of(snapshot: Snapshot, grade: Grade, evidence: Sequence[Evidence]) -> Participant:
    """A subagent brings the legs it holds; a skill brings those it is seen to use."""
    unit, frontmatter = snapshot.unit, describe(snapshot)
    names = (frontmatter.text("name"), unit.path.rpartition("/")[2].removesuffix(".md"))
    if not unit.traits.has_own_context:
        return Participant(unit.path, unit.kind, names, legs_used(e for e in evidence if e.need != "unknown"))
    granted = granted_tools(frontmatter.fields)
    denied = names_in(frontmatter.fields.get(unit.traits.deny_key))
    starts: list[str] = []
    for tool, narrowing in map(split_narrowing, ("Agent",) if granted is None else granted):
        if tool in ("Agent", "Task") and not {"Agent", "Task"}.intersection(denied):
            starts += names_in(narrowing) or ("*",)
    preloads = names_in(frontmatter.loose.get("skills"))
    return Participant(
        unit.path, unit.kind, names, grade.legs, _without_plugin(preloads), _without_plugin(starts)
    )


def _without_plugin(names: Sequence[str]) -> tuple[str, ...]:
    return tuple(name.rpartition(":")[2] for name in names)


def lethal_sets(members: Sequence[Participant]) -> list[tuple[Participant, ...]]:
    """The smallest sets that hold all three legs, each led by the subagent that draws the others in."""
    partial = [member for member in members if member.legs != LEGS]
    found: dict[frozenset[str], tuple[Participant, ...]] = {}
    for root in partial:
        for group in _completions(root, _routes(root, partial)):
            found.setdefault(frozenset(member.path for member in group), group)
    return [group for paths, group in found.items() if not any(other < paths for other in found)]


def _routes(root: Participant, members: Sequence[Participant]) -> list[tuple[Participant, ...]]:
    """The shortest way from `root` to each unit that it can draw in, directly or not."""
    routes: list[tuple[Participant, ...]] = [(root,)]
    seen = {root.path}
    for route in routes:
        for member in members if route[-1].preloads or route[-1].starts else ():
            if member.path not in seen and _draws_in(route[-1], member):
                seen.add(member.path)
                routes.append((*route, member))
    return routes[1:]


def _draws_in(parent: Participant, child: Participant) -> bool:
    wanted = parent.starts if KINDS[child.kind].has_own_context else parent.preloads
    return any(name == "*" or name in child.names for name in wanted)


def _completions(
    root: Participant, routes: list[tuple[Participant, ...]]
) -> Iterator[tuple[Participant, ...]]:
    # Routes that bring the same legs are interchangeable, so one stands for all in larger sets.
    partial: dict[tuple[Leg, ...], tuple[Participant, ...]] = {}
    for route in routes:
        legs = union(*(member.legs for member in route))
        if legs == LEGS:
            yield route
        elif legs != root.legs:
            partial.setdefault(legs, route)
    for size in (2, 3):
        for chosen in combinations(partial, size):
            if union(*chosen) == LEGS:
                yield tuple(dict.fromkeys(member for legs in chosen for member in partial[legs]))
