"""What an added skill's origin has now, and whether the copy here has been edited."""

import os
from contextlib import ExitStack

from skillvouch.actions.install.offer import Offer, SourceSkills, bundle_digest
from skillvouch.actions.install.source import open_source
from skillvouch.base.errors import SkillvouchError
from skillvouch.base.paths import is_outside, is_within
from skillvouch.lock.entry import Origin
from skillvouch.lock.remote import remote_url
from skillvouch.lock.sources import ever_held
from skillvouch.pipeline.judge import Judge
from skillvouch.pipeline.project import Project
from skillvouch.units.model import Unit


class Upstream:
    """Fetches each origin once. What it fetched lasts as long as `scratch`."""

    def __init__(self, project: Project, scratch: ExitStack) -> None:
        self._project, self._scratch = project, scratch
        self._sources: dict[tuple[str, str], SourceSkills] = {}

    def offer(self, unit: Unit, origin: Origin) -> Offer:
        place = unit.location
        if (
            unit.path == "."
            or unit.kind != "skill"
            or not is_within(os.path.realpath(place), self._project.root)
        ):
            raise SkillvouchError("It is not a skill folder inside the project.", "Update it by hand.")
        key = (remote_url(origin.url), origin.ref)
        if key not in self._sources:
            self._sources[key] = SourceSkills(self._scratch.enter_context(open_source(*key)), self._project)
        skills = self._sources[key]
        return skills.offer(skills.at(origin.path) or skills.named(unit.default_name), place)


def has_local_edits(judge: Judge, path: str) -> bool:
    """True too for edits that were approved with `lock`: they are still not the origin's."""
    project, lock = judge.project, judge.lock or {}
    origin = lock[path].origin
    if origin and origin.digest and origin.digest != bundle_digest(path, lock):
        return True
    # Another tool installed it, from a commit that it did not record.
    if origin and not origin.digest and not ever_held(origin, lock[path].without_shared().resources.values()):
        return True
    units = project.units_at(project.location(path), lock)
    if path not in {unit.path for unit in units}:
        # Without its SKILL.md it is not found as a unit. A folder that is wholly gone has no edits to lose.
        return os.path.lexists(project.location(path))
    return any(not is_outside(mismatch.file) for unit in units for mismatch in judge(unit).integrity)
