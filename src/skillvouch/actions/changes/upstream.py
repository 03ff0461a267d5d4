"""What the origins of a project's skills hold now. Each is fetched once, however many skills it gave."""

import os
from collections.abc import Sequence
from contextlib import ExitStack

from skillvouch.actions.changes.history import History, history_between
from skillvouch.actions.install.offer import Offer, SourceSkills
from skillvouch.actions.install.reach import with_copies
from skillvouch.actions.install.source import SkillSource, open_origin
from skillvouch.actions.judging import chosen_units
from skillvouch.base.errors import SkillvouchError
from skillvouch.base.git import Repository
from skillvouch.base.paths import is_within
from skillvouch.lock.entry import Origin
from skillvouch.lock.lockfile import Lock
from skillvouch.lock.provenance import bundle_digest
from skillvouch.pipeline.project import Project
from skillvouch.units.model import Unit


class Upstream(ExitStack):
    """`origins` has the named units that have one, or all. What was fetched is gone after the `with`."""

    def __init__(self, project: Project, lock: Lock, queries: Sequence[str] = (), ref: str = "") -> None:
        super().__init__()
        self._project, self._lock, self._ref = project, lock, ref
        chosen = chosen_units(project, lock, with_copies(lock, queries))[0]
        locked = (unit for unit in chosen if unit.path in lock)
        self.origins = {unit: origin for unit in locked if (origin := lock[unit.path].origin)}
        if queries and not self.origins:
            message = f"{', '.join(queries)}: no origin is locked."
            raise SkillvouchError(message, "Only what `add` installed can be updated.")
        self._sources: dict[tuple[str, str], tuple[SkillSource, SourceSkills] | SkillvouchError] = {}
        self._histories: dict[tuple[str, str], Repository | SkillvouchError] = {}

    def offer(self, unit: Unit) -> Offer:
        """The origin's version of `unit`. Raises `UnknownUnit` if the origin answers, but has it no more."""
        is_inside = unit.path != "." and is_within(os.path.realpath(unit.location), self._project.root)
        if not unit.traits.installable or not is_inside:
            raise SkillvouchError("It is not a skill folder inside the project.", "Update it by hand.")
        origin = self.origins[unit]
        skills = self._opened(origin)[1]
        return skills.offer(skills.locate(origin, unit), unit.location)

    def is_new(self, offer: Offer, unit: Unit) -> bool:
        """Whether the offer is neither what came from the origin, nor what is locked."""
        return offer.origin.digest not in (self.origins[unit].digest, bundle_digest(unit.path, self._lock))

    def history(self, offer: Offer, unit: Unit) -> History | None:
        """None without two commits to compare. Subjects only inform, so a failure to get them is a caveat."""
        old, new = self.origins[unit], offer.origin
        if not (old.commit and new.commit) or old.commit == new.commit:
            return None
        key = (new.url, new.commit)
        if key not in self._histories:
            try:
                self._histories[key] = self._opened(old)[0].history()
            except SkillvouchError as error:
                self._histories[key] = error
        if isinstance(found := self._histories[key], SkillvouchError):
            return History(caveat=f"its commits could not be listed: {found.message}")
        return history_between(found, old, new)

    def _opened(self, origin: Origin) -> tuple[SkillSource, SourceSkills]:
        ref = self._ref or origin.ref
        if ref == "HEAD" and not origin.commit:
            # A folder or a download has no refs. Its latest is what it holds now, unless a digest pins it.
            ref = origin.ref if origin.ref.startswith("sha256:") else ""
        key = (origin.url, ref)
        if key not in self._sources:
            try:
                source = self.enter_context(open_origin(self._project, origin._replace(ref=ref)))
                skills = SourceSkills(source, self._project)
                skills.prefetch(each.path for each in self.origins.values() if each.url == origin.url)
                self._sources[key] = source, skills
            except SkillvouchError as error:
                self._sources[key] = error  # A host that is down is waited for once.
        if isinstance(found := self._sources[key], SkillvouchError):
            raise found
        return found
