"""`update`: replacing added skills with what their origins have now."""

from collections.abc import Sequence

from skillvouch.actions.changes.upstream import Upstream
from skillvouch.actions.install.installer import Consent, Installation, Installer, has_local_edits
from skillvouch.actions.judging import Opinion
from skillvouch.base.errors import SkillvouchError, UnknownUnit
from skillvouch.pipeline.advice import argument
from skillvouch.pipeline.drafts import records as drafts
from skillvouch.pipeline.project import Project
from skillvouch.units.model import Unit


def update_skills(
    project: Project,
    consent: Consent,
    queries: Sequence[str] = (),
    ref: str = "",
    force: bool = False,
    opinion: Opinion | None = None,
) -> Installation:
    installer = Installer(project, consent, opinion)
    with Upstream(project, project.lock(required=True), queries, ref) as upstream:
        for unit in upstream.origins:
            try:
                _update(installer, upstream, unit, force)
            except UnknownUnit:
                remove = project.command(f"remove {argument(project, unit.path)}")
                message = f"was not updated: its origin has it no more. Keep it as it is, or run `{remove}`."
                installer.note(unit.path, "error", message)
            except SkillvouchError as error:
                installer.note(unit.path, "error", f"was not updated: {error.message} {error.remedy}")
    done = installer.finish()
    # Writing an entry ends the other units' drafts.
    for path in () if consent.dry_run else installer.new_origins:
        drafts.remove(project.root, path)
    return done


def _update(installer: Installer, upstream: Upstream, unit: Unit, force: bool) -> None:
    offer, path, lock = upstream.offer(unit), unit.path, installer.project.lock()
    is_new = upstream.is_new(offer, unit)
    if not is_new:
        # Locked bytes that the origin has now are no local edits.
        lock[path] = lock[path]._replace(origin=offer.origin)
    edited = has_local_edits(installer.project, lock, path)
    if is_new or (force and edited) or not installer.is_there(offer.unit):
        history = upstream.history(offer, unit) if is_new else None
        if edited and force:
            offer = offer._replace(warnings=[*offer.warnings, f"--force replaces the local edits in {path}."])
        installer.propose(offer, "updated", edited=edited and not force, history=history)
    else:
        installer.new_origins[path] = offer.origin
        but = ", but for local edits, which --force undoes." if edited else "."
        installer.note(path, "unchanged", f"is up to date{but}")
