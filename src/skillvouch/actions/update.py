"""`update`: replacing added skills with what their origins have now."""

import os
from collections.abc import Sequence
from contextlib import ExitStack
from functools import cache

from skillvouch.actions.install.installer import Consent, Installation, Installer, has_local_edits
from skillvouch.actions.install.offer import Offer, SourceSkills, bundle_digest
from skillvouch.actions.install.source import open_source
from skillvouch.actions.judging import Opinion, chosen_units
from skillvouch.base.errors import SkillvouchError
from skillvouch.base.paths import is_within
from skillvouch.lock.entry import Origin
from skillvouch.lock.remote import remote_url
from skillvouch.pipeline.project import Project


def update_skills(
    project: Project,
    consent: Consent,
    queries: Sequence[str] = (),
    ref: str = "",
    force: bool = False,
    opinion: Opinion | None = None,
) -> Installation:
    installer, lock = Installer(project, consent, opinion), project.lock(required=True)
    chosen = chosen_units(project, lock, queries)[0]
    added = [(unit, origin) for unit in chosen if unit.path in lock and (origin := lock[unit.path].origin)]
    if queries and not added:
        message = f"{', '.join(queries)}: no origin is locked."
        raise SkillvouchError(message, "Only what `add` installed can be updated.")

    @cache
    def fetch(url: str, ref: str) -> SourceSkills:
        return SourceSkills(scratch.enter_context(open_source(url, ref)), project)

    with ExitStack() as scratch:
        for unit, origin in added:
            try:
                is_inside = unit.path != "." and is_within(os.path.realpath(unit.location), project.root)
                if not unit.traits.installable or not is_inside:
                    raise SkillvouchError(
                        "It is not a skill folder inside the project.", "Update it by hand."
                    )
                skills = fetch(remote_url(origin.url), ref or origin.ref)
                offer = skills.offer(skills.at(origin.path) or skills.named(unit.default_name), unit.location)
                _update(installer, offer, origin, force)
            except SkillvouchError as error:
                installer.note(unit.path, "error", f"was not updated: {error.message} {error.remedy}")
    return installer.finish()


def _update(installer: Installer, offer: Offer, origin: Origin, force: bool) -> None:
    path, lock = offer.unit.path, installer.project.lock()
    is_new = offer.origin.digest not in (origin.digest, bundle_digest(path, installer.lock))
    if not is_new:
        # Locked bytes that the origin has now are no local edits.
        lock[path] = lock[path]._replace(origin=offer.origin)
    edited = has_local_edits(installer.project, lock, path)
    if is_new or (force and edited) or not installer.is_there(offer.unit):
        installer.propose(offer, "updated", edited=edited and not force)
    else:
        installer.new_origins[path] = offer.origin
        but = ", but for local edits, which --force undoes." if edited else "."
        installer.note(path, "unchanged", f"is up to date{but}")
