"""`add`: installing skills from a git repository or a folder."""

import os
from collections.abc import Sequence

from skillvouch.actions.install.installer import Consent, Installation, Installer, has_local_edits
from skillvouch.actions.install.offer import Offer, SourceSkills
from skillvouch.actions.install.place import skills_folder
from skillvouch.actions.install.source import open_source
from skillvouch.actions.judging import Opinion
from skillvouch.base.errors import SkillvouchError
from skillvouch.lock.provenance import bundle_digest
from skillvouch.pipeline.project import Project


def add_skills(
    project: Project,
    consent: Consent,
    source: str,
    names: Sequence[str] = (),
    ref: str = "",
    to: str | None = None,
    every: bool = False,
    opinion: Opinion | None = None,
) -> Installation:
    installer, folder = Installer(project, consent, opinion), skills_folder(project, to)
    with open_source(source, ref) as opened:
        skills = SourceSkills(opened, project)
        units = skills.outermost() if every else list(map(skills.named, names)) or [skills.only()]
        places = {unit: os.path.join(folder, skills.folder_name(unit)) for unit in units}
        if len(set(places.values())) < len(places):
            raise SkillvouchError("Two of these skills have the same name.", "Choose with --skill PATH.")
        offers = [skills.offer(unit, place) for unit, place in places.items()]
    for offer in [offer for offer in offers if _is_new(installer, offer)]:
        installer.propose(offer, "installed")
    return installer.finish()


def _is_new(installer: Installer, offer: Offer) -> bool:
    """False if it is there already. Anything else in its place is an error."""
    project, lock, path = installer.project, installer.lock, offer.unit.path
    if not installer.is_there(offer.unit):
        return True
    entry = lock.get(path)
    if (
        entry
        and bundle_digest(path, lock) == offer.origin.digest
        and not has_local_edits(project, lock, path)
    ):
        installer.note(path, "unchanged", "is already installed.")
        return False
    command = project.command(f"{'update' if entry and entry.origin else 'remove'} {path}")
    raise SkillvouchError(f"{path} already exists.", f"Run `{command}`, or choose another folder with --to.")
