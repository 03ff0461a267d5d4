"""`add`: installing skills from a repository, a download or a folder."""

import os
from collections.abc import Sequence
from shlex import quote

from skillvouch.actions.install.installer import Consent, Installation, Installer, has_local_edits
from skillvouch.actions.install.offer import FOLDER_NAME, Offer, SourceSkills
from skillvouch.actions.install.place import skills_folder
from skillvouch.actions.install.source import open_source
from skillvouch.actions.judging import Opinion
from skillvouch.base.errors import SkillvouchError, StorageError
from skillvouch.base.paths import key_of
from skillvouch.lock.entry import Origin
from skillvouch.lock.provenance import bundle_digest
from skillvouch.lock.urls import without_credentials
from skillvouch.pipeline.project import Project
from skillvouch.units.describe import describe


def add_skills(
    project: Project,
    consent: Consent,
    source: str,
    names: Sequence[str] = (),
    ref: str = "",
    to: str | None = None,
    every: bool = False,
    opinion: Opinion | None = None,
    as_name: str = "",
) -> Installation:
    """Where several skills are taken, one that cannot be does not stop the others."""
    installer, folder = Installer(project, consent, opinion), skills_folder(project, to)
    if as_name and not FOLDER_NAME.fullmatch(as_name):
        raise SkillvouchError(f"{as_name} cannot name a folder.", "Give --as letters, digits and hyphens.")
    with open_source(source, ref, project, whole=False) as opened:
        skills = SourceSkills(opened, project, folder)
        units = (
            skills.outermost() if every else list(dict.fromkeys(map(skills.named, names))) or [skills.only()]
        )
        if as_name and len(units) > 1:
            raise SkillvouchError(
                "--as names one skill, and several were chosen.", "Choose one with --skill."
            )
        skills.prefetch(unit.path for unit in units)
        places = {unit: os.path.join(folder, as_name or skills.folder_name(unit)) for unit in units}
        offers: dict[str, Offer] = {}
        for unit, place in places.items():
            try:
                offer = skills.offer(unit, place, places.values())
                if place in offers:
                    message = f"{offers[place].origin.path} has the same name."
                    raise SkillvouchError(message, _take_both(project, offer, source))
                if _is_new(installer, offer, source):
                    offers[place] = offer._replace(warnings=offer.warnings + _name_warnings(offer, as_name))
            except SkillvouchError as error:
                if len(units) == 1 or isinstance(error, StorageError):
                    raise
                cause = f"was not installed from {unit.path}: {error.message} {error.remedy}"
                installer.note(key_of(project.root, place), "error", cause)
        installer.warn(opened.warnings)
    for offer in offers.values():
        installer.propose(offer, "installed")
    return installer.finish()


def _is_new(installer: Installer, offer: Offer, source: str) -> bool:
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
    origin = entry.origin if entry else None
    if origin and _is_same_skill(origin, offer.origin):
        ref = f" --ref {quote(offer.origin.ref or 'HEAD')}" if offer.origin.ref != origin.ref else ""
        command = project.command(f"update {quote(path)}{ref}")
        raise SkillvouchError(f"{path} already exists, from this source.", f"Run `{command}`.")
    came_from = f", from {without_credentials(origin.url)}" if origin else ""
    replace = f"To replace it, first run `{project.command(f'remove {quote(path)}')}`."
    raise SkillvouchError(
        f"{path} already exists{came_from}.", f"{_take_both(project, offer, source)} {replace}"
    )


def _is_same_skill(old: Origin, new: Origin) -> bool:
    urls = {origin.url.rstrip("/").removesuffix(".git") for origin in (old, new)}
    return len(urls) == 1 and old.path in ("", new.path)


def _take_both(project: Project, offer: Offer, source: str) -> str:
    path = offer.origin.path
    skill = "" if path == "." else f" --skill {quote(path if '/' in path else f'./{path}')}"
    command = project.command(f"add {quote(without_credentials(source))}{skill} --as NAME")
    return f"To have both, run `{command}`."


def _name_warnings(offer: Offer, as_name: str) -> list[str]:
    declared = describe(offer.snapshots[0]).text("name")
    if not as_name or declared in ("", as_name):
        return []
    return [f"Only the folder is renamed. An agent that goes by the frontmatter still calls it {declared}."]
