"""`add`: installing skills from a repository, a download or a folder."""

import os
from collections.abc import Callable, Collection, Sequence
from functools import partial
from shlex import quote

from skillvouch.actions.install.installer import Consent, Installation, Installer, has_local_edits
from skillvouch.actions.install.offer import FOLDER_NAME, Offer, SourceSkills
from skillvouch.actions.install.own_origins import remember_typed
from skillvouch.actions.install.place import skills_folder
from skillvouch.actions.install.reach import is_same_skill, link_text, other_folders
from skillvouch.actions.install.source import open_source
from skillvouch.actions.judging import Opinion
from skillvouch.base.errors import SkillvouchError, StorageError
from skillvouch.base.paths import key_of
from skillvouch.lock.links import can_link, is_placeholder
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
    others = [] if to else other_folders(project, folder)
    if as_name and not FOLDER_NAME.fullmatch(as_name):
        raise SkillvouchError(f"{as_name} cannot name a folder.", "Give --as letters, digits and hyphens.")
    with open_source(source, ref, project, whole=False) as opened:
        remember_typed(project, opened.origin.url)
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
                offer_at = partial(skills.offer, unit, beside=places.values(), rename=bool(as_name))
                offer = offer_at(place)
                # Installed for another agent before this one was in use, it only needs a link.
                if earlier := _installed_in(installer, others, offer):
                    offer = offer_at(earlier)
                if place in offers:
                    message = f"{offers[place].origin.path} has the same name."
                    raise SkillvouchError(message, _take_both(project, offer, source))
                is_new = _is_new(installer, offer, source)
                offer = _for_other_agents(installer, offer, [folder, *others], offer_at)
                if is_new or offer.links or offer.copies:
                    named = _name_warnings(offer, as_name, places.values())
                    offers[place] = offer._replace(warnings=offer.warnings + named)
                else:
                    installer.note(offer.unit.path, "unchanged", "is already installed.")
            except SkillvouchError as error:
                if len(units) == 1 or isinstance(error, StorageError):
                    raise
                cause = f"was not installed from {unit.path}: {error.message} {error.remedy}"
                installer.note(key_of(project.root, place), "error", cause)
        installer.warn(opened.warnings)
    for offer in offers.values():
        installer.propose(offer, "installed")
    remember_typed(project, opened.origin.url)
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
        return False
    origin = entry.origin if entry else None
    if origin and is_same_skill(origin, offer.origin):
        ref = f" --ref {quote(offer.origin.ref or 'HEAD')}" if offer.origin.ref != origin.ref else ""
        command = project.command(f"update {quote(path)}{ref}")
        raise SkillvouchError(f"{path} already exists, from this source.", f"Run `{command}`.")
    came_from = f", from {without_credentials(origin.url)}" if origin else ""
    replace = f"To replace it, first run `{project.command(f'remove {quote(path)}')}`."
    raise SkillvouchError(
        f"{path} already exists{came_from}.", f"{_take_both(project, offer, source)} {replace}"
    )


def _installed_in(installer: Installer, folders: list[str], offer: Offer) -> str:
    """Where this skill is locked in one of `folders`, unless it is locked in its own place too."""
    if offer.unit.path not in installer.lock:
        for place in (os.path.join(folder, offer.unit.default_name) for folder in folders):
            entry = installer.lock.get(key_of(installer.project.root, place))
            if entry and entry.origin and is_same_skill(entry.origin, offer.origin):
                return place
    return ""


def _for_other_agents(
    installer: Installer, offer: Offer, folders: list[str], offer_at: Callable[[str], Offer]
) -> Offer:
    """With a link to it in each of `folders`. What is in a link's place already is left alone."""
    links, copies, warnings, location = {}, [], [*offer.warnings], offer.unit.location
    for place in (os.path.join(folder, offer.unit.default_name) for folder in folders):
        key, target = key_of(installer.project.root, place), link_text(place, location)
        if os.path.realpath(place) == location or is_placeholder(place, target):
            continue
        if os.path.lexists(place) or key in installer.lock:
            warnings.append(f"{key} already exists, so the agents that look there will find that instead.")
        elif can_link(place):
            links[key] = target
        else:
            copies.append(offer_at(place))
            warnings.append(f"No link can be made here, so other agents get a copy, {key}.")
    return offer._replace(links=links, copies=tuple(copies), warnings=warnings)


def _take_both(project: Project, offer: Offer, source: str) -> str:
    path = offer.origin.path
    skill = "" if path == "." else f" --skill {quote(path if '/' in path else f'./{path}')}"
    command = project.command(f"add {quote(without_credentials(source))}{skill} --as NAME")
    return f"To have both, run `{command}`."


def _name_warnings(offer: Offer, as_name: str, beside: Collection[str]) -> list[str]:
    """Most agents go by the frontmatter's name, under which one skill can hide another."""
    declared, location = describe(offer.snapshots[0]).text("name"), offer.unit.location
    if declared.casefold() == offer.unit.default_name.casefold() or not FOLDER_NAME.fullmatch(declared):
        return []
    if as_name:
        return [f"Its SKILL.md has to stay as it is, so most agents still call it {declared}."]
    rival = os.path.join(os.path.dirname(location), declared)
    if rival in beside or os.path.lexists(rival):
        return [f"It calls itself {declared}, as does the skill beside it. --as NAME gives it another name."]
    return []
