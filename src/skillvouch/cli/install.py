"""`add`, `update` and `remove`."""

import os
from contextlib import ExitStack
from typing import Annotated, NoReturn

import typer

from skillvouch.actions.approve import clone_warnings
from skillvouch.actions.install import apply
from skillvouch.actions.install.offer import Offer, SourceSkills, bundle, bundle_digest
from skillvouch.actions.install.place import skills_folder
from skillvouch.actions.install.source import open_source
from skillvouch.actions.install.upstream import Upstream, has_local_edits
from skillvouch.actions.review.changes import Reviewer
from skillvouch.actions.review.waivers import waivers_for, write_waiver
from skillvouch.base.errors import SkillvouchError
from skillvouch.base.printable import visible
from skillvouch.base.tables import suggestion
from skillvouch.cli.common import Format, FormatOption, UnitsArgument, YesOption, answer, confirm
from skillvouch.cli.output import emit
from skillvouch.cli.session import chosen_units, current_project
from skillvouch.lock.backup import Backup
from skillvouch.lock.entry import Origin
from skillvouch.pipeline.judge import Judge
from skillvouch.pipeline.selection import Selector
from skillvouch.report.formats.json import document, unit_fields
from skillvouch.report.style import paint
from skillvouch.report.views.changes import change_fields, render_changes
from skillvouch.report.views.offer import render_offer
from skillvouch.units.model import Unit

app = typer.Typer()

RefOption = Annotated[str, typer.Option("--ref", metavar="REF", help="A branch, tag or commit.")]
WaiveOption = Annotated[
    list[str] | None, typer.Option("--waive", metavar="RULE", help="Waive a rule's findings; needs --reason.")
]
ReasonOption = Annotated[str, typer.Option("--reason", metavar="TEXT", help="Why they are a false alarm.")]


@app.command()
def add(
    source: Annotated[str, typer.Argument(metavar="SOURCE", help="A git URL, `owner/repo` or a local path.")],
    skill: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Which skill, if there are several.")
    ] = None,
    every: Annotated[bool, typer.Option("--all", help="Take every skill in the source.")] = False,
    ref: RefOption = "",
    to: Annotated[str | None, typer.Option(metavar="DIR", help="The folder of skills to install in.")] = None,
    waive: WaiveOption = None,
    reason: ReasonOption = "",
    yes: YesOption = False,
    format: FormatOption = Format.text,
) -> None:
    """Scan a skill, show what it holds, then install and lock it. Nothing from the source is run."""
    run = _Run(format, yes, waive or [], reason)
    folder = skills_folder(run.project, to)
    with open_source(source, ref) as opened:
        skills = SourceSkills(opened, run.project)
        units = (
            skills.outermost() if every else [skills.named(name) for name in skill or ()] or [skills.only()]
        )
        places = {unit: os.path.join(folder, skills.folder_name(unit)) for unit in units}
        if len(set(places.values())) < len(places):
            raise SkillvouchError("Two of these skills have the same name.", "Choose with --skill PATH.")
        offers = [skills.offer(unit, place) for unit, place in places.items()]
    for offer in [offer for offer in offers if _is_wanted(run, offer)]:
        run.propose(offer, "installed", f"Install {visible(offer.unit.path)}?")
    run.finish()


def _is_wanted(run: "_Run", offer: Offer) -> bool:
    """False if it is there already. Anything else in its place is an error."""
    path, entry = offer.unit.path, run.lock.get(offer.unit.path)
    if not os.path.lexists(offer.unit.location):
        return True
    if (
        entry
        and bundle_digest(path, run.lock) == offer.origin.digest
        and not has_local_edits(run.judge, path)
    ):
        run.note(path, "unchanged", "is already installed.")
        return False
    command = run.project.command(f"{'update' if entry and entry.origin else 'remove'} {path}")
    raise SkillvouchError(f"{path} already exists.", f"Run `{command}`, or choose another folder with --to.")


@app.command()
def update(
    units: UnitsArgument = None,
    ref: RefOption = "",
    force: Annotated[
        bool, typer.Option("--force", help="Replace local edits, after backing them up.")
    ] = False,
    waive: WaiveOption = None,
    reason: ReasonOption = "",
    yes: YesOption = False,
    format: FormatOption = Format.text,
) -> None:
    """Show what changed at each added skill's origin, then apply it. A blocked update is not applied."""
    run = _Run(format, yes, waive or [], reason)
    chosen = chosen_units(run.project, run.project.lock(required=True), units)[0]
    added = [
        (unit, origin) for unit in chosen if unit.path in run.lock and (origin := run.lock[unit.path].origin)
    ]
    if units and not added:
        raise SkillvouchError(
            f"{', '.join(units)}: no origin is locked.", "Only what `add` installed can be updated."
        )
    with ExitStack() as scratch:
        upstream = Upstream(run.project, scratch)
        for unit, origin in added:
            try:
                offer = upstream.offer(unit, origin._replace(ref=ref or origin.ref))
                _update(run, offer, origin, force)
            except SkillvouchError as error:
                run.note(unit.path, "error", f"was not updated: {error.message} {error.remedy}")
    run.finish("No unit has an origin; `skillvouch add` records one.")


def _update(run: "_Run", offer: Offer, origin: Origin, force: bool) -> None:
    path = offer.unit.path
    is_new = offer.origin.digest not in (origin.digest, bundle_digest(path, run.lock))
    if not is_new:
        apply.follow(run.project, path, offer.origin)
    edited = has_local_edits(Judge(run.project, run.project.lock()), path)
    if is_new or (force and edited) or not os.path.lexists(offer.unit.location):
        run.propose(offer, "updated", f"Update {visible(path)}?", edited=edited and not force)
    else:
        run.note(
            path,
            "unchanged",
            "is up to date" + (", but for local edits, which --force undoes." if edited else "."),
        )


@app.command()
def remove(
    units: Annotated[list[str], typer.Argument(metavar="UNIT...", help="A path or a name.")],
    yes: Annotated[bool, typer.Option("--yes", "-y", help="As for `add`; `remove` never asks.")] = False,
    format: FormatOption = Format.text,
) -> None:
    """Take units out of the project and the lock. They are kept in a backup."""
    project, backup = current_project(), Backup()
    selector = Selector(project, project.units(project.lock()))
    chosen = sorted({selector.one(query, whole=True) for query in units})
    apply.remove(project, chosen, backup)
    lines = [f"Removed {visible(unit.path)}." for unit in chosen] + _backup_line(backup)
    answer(True, format, "\n".join(lines), {"removed": [unit.path for unit in chosen], "backup": backup.path})


class _Run:
    """Offers put to the user one by one, and what became of each."""

    def __init__(self, format: Format, yes: bool, waive: list[str], reason: str) -> None:
        self._format, self._yes, self._waive, self._reason = format, yes, waive, reason
        self._backup = Backup()
        self._outcomes: list[dict[str, str]] = []
        self._units: list[dict[str, object]] = []
        self._changes: list[dict[str, object]] = []
        self._warnings: list[str] = []
        self.project = current_project()
        for path in apply.resume(self.project, self._backup):
            self.note(path, "installed", "was left half installed by an earlier run, and is now whole.")
        self.lock = self.project.lock()
        self.judge = Judge(self.project, self.lock)
        for rule in waive:
            if rule not in (known := self.judge.content_judges().rules.rules):
                raise SkillvouchError(
                    f"There is no rule {rule}{suggestion(rule, known)}.", "`rules` lists them."
                )

    def propose(self, offer: Offer, outcome: str, question: str, *, edited: bool = False) -> None:
        path, project = offer.unit.path, self.project
        verdicts = offer.verdicts(project)
        waivers = waivers_for(verdicts, project.policy(), self._waive, self._reason)
        waived = project._replace(config=project.config._replace(waivers=(*project.config.waivers, *waivers)))
        verdicts = offer.verdicts(waived) if waivers else verdicts
        reviewer = Reviewer(self.judge)
        # Links that lead to the skill are the project's own, and no part of an update.
        old = {key: entry._replace(via={}) for key, entry in bundle(path, self.lock).items()}
        changes = [reviewer.between(old.get(new.unit.path), new) for new in offer.snapshots]
        changes = [change for change in changes if change.files]
        self._units += map(unit_fields, verdicts)
        self._changes += map(change_fields, changes)
        self._say(render_changes(changes, diffs=outcome == "updated"))
        self._say(render_offer(offer, verdicts))
        if any(verdict.refused for verdict in verdicts):
            self.note(
                path, "refused", f"was not {outcome}. For a false alarm, add `--waive RULE --reason TEXT`."
            )
        elif edited and (
            self._yes or not confirm(f"{visible(path)} has local edits. Replace them, with a backup?")
        ):
            self.note(
                path, "kept", "has local edits, and was left alone. --force replaces them, with a backup."
            )
        elif not (self._yes or edited or confirm(question)):
            self.note(path, "declined", f"was not {outcome}.")
        else:
            for waiver in waivers:
                write_waiver(project.config_path, waiver)
            apply.install(waived, offer, self.lock, self._backup)
            self.note(path, outcome, f"is {outcome} and locked.")
            if not project.user:
                placed = {Unit(key, e.kind, project.location(key)): e for key, e in offer.entries.items()}
                self._warnings += clone_warnings(project, placed)

    def note(self, path: str, outcome: str, message: str) -> None:
        self._outcomes.append({"path": path, "outcome": outcome, "message": f"{path} {message}"})

    def finish(self, if_nothing: str = "") -> NoReturn:
        outcomes = {row["outcome"] for row in self._outcomes}
        lines = [visible(row["message"]) for row in self._outcomes if row["outcome"] != "error"]
        lines += _backup_line(self._backup) + [visible(f"warning: {text}") for text in self._warnings]
        for row in self._outcomes:
            if row["outcome"] == "error":
                emit(f"{paint('error:', 'red')} {visible(row['message'])}", error=True)
        if outcomes & {"installed", "updated"} and not self.project.user:
            lines.append("Next: Commit skillvouch.lock, and the skill unless clones fetch it.")
        fields = {
            "units": self._units,
            "changes": self._changes,
            "results": self._outcomes,
            "warnings": self._warnings,
            "backup": self._backup.path,
        }
        ok = outcomes <= {"installed", "updated", "unchanged"}
        text = "\n".join(lines) if outcomes else if_nothing
        emit(paint(text, "bold") if self._format is Format.text else document(ok, fields))
        raise typer.Exit(0 if ok else 2 if "error" in outcomes else 1)

    def _say(self, text: str) -> None:
        if self._format is Format.text or not self._yes:
            emit(text, error=self._format is Format.json)


def _backup_line(backup: Backup) -> list[str]:
    return [f"Backup: {backup.path}"] if backup.path else []
