"""The library's way in: list what may load, and get the verified bytes of one unit."""

import os
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from skillvouch.actions.activate import Skill, activate, offered_units
from skillvouch.base.errors import SkillvouchError
from skillvouch.pipeline.batch import judge_all
from skillvouch.pipeline.judge import Judge
from skillvouch.pipeline.project import open_project
from skillvouch.trust.settings import LoweredRule
from skillvouch.trust.verdict import Verdict


class Listing(NamedTuple):
    """A skill to offer to a model. `name` is its path when another unit has the same name."""

    name: str
    description: str
    path: str


class Catalog:
    """One pass over a project. Iterating gives `skills`.

    `units` holds the verdict of every unit that can be activated. When the lock or config cannot be used,
    `error` says why, and nothing is loadable.
    `lowered_rules` names each rule that the project's settings weakened.
    """

    def __init__(self, start: str | os.PathLike[str] = ".", *, user: bool = False) -> None:
        self._start, self._user = os.path.realpath(start), user
        self.units: tuple[Verdict, ...] = ()
        self.lowered_rules: tuple[LoweredRule, ...] = ()
        self.error: SkillvouchError | None = None
        try:
            project = open_project(self._start, user=user)
            self.lowered_rules = project.lowered_rules
            lock = project.lock()
            units = offered_units(project, lock)
            self.units = tuple(
                sorted(judge_all(Judge(project, lock), units), key=lambda verdict: verdict.path)
            )
        except SkillvouchError as error:
            self.error = error

    @property
    def skills(self) -> list[Listing]:
        """What a model may be told about: the skills that would load, less those only a user may start."""
        named = [verdict for verdict in self.units if not verdict.unit.traits.is_bundle]
        uses = Counter(name for verdict in named for name in {verdict.name, verdict.unit.default_name})
        return [
            Listing(v.name if uses[v.name] == 1 else v.path, v.results.content.description, v.path)
            for v in named
            if v.kind == "skill" and not v.refused and v.results.content.model_invocable
        ]

    def __iter__(self) -> Iterator[Listing]:
        return iter(self.skills)

    def activate(self, unit: str | os.PathLike[str]) -> Skill:
        """Check the disk, the lock and the config again, and return the unit or raise `Refused`."""
        return activate(os.fspath(unit), self._start, user=self._user)


def discover(start: str | os.PathLike[str] = ".", *, user: bool = False) -> Catalog:
    """Judge the project that `start` is in, or with `user=True` the skills under the home directory."""
    return Catalog(start, user=user)
