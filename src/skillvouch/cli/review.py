"""`init`, `diff` and `waive`."""

import os
from datetime import date
from typing import Annotated

import typer

from skillvouch.actions.approve import clone_warnings
from skillvouch.actions.report import Report, Section
from skillvouch.actions.review import setup
from skillvouch.actions.review.changes import Reviewer
from skillvouch.actions.review.waivers import is_renewal, waiver_for, write_waiver
from skillvouch.base.errors import SkillvouchError
from skillvouch.base.printable import plural, visible
from skillvouch.cli.common import Format, FormatOption, UnitArgument, UnitsArgument, answer
from skillvouch.cli.lock import lock_units
from skillvouch.cli.output import finish
from skillvouch.cli.session import chosen_units, current_project, judged, submodule_advice
from skillvouch.config import CONFIG_NAME
from skillvouch.lock.lockfile import read_lock
from skillvouch.pipeline import advice
from skillvouch.pipeline.judge import Judge
from skillvouch.pipeline.selection import Selector
from skillvouch.report.formats.json import unit_fields
from skillvouch.report.views.changes import change_fields, render_changes

app = typer.Typer()


@app.command()
def init(format: FormatOption = Format.text) -> None:
    """Gate a project: write its lock, .gitattributes and config, and show the CI and hook lines."""
    project = current_project()
    lock = project.lock()
    written = [CONFIG_NAME] if setup.write_config(project) else []
    units = chosen_units(project, lock, None)[0]
    linked = "" if project.user else setup.linked_attributes_warning(project)
    if not (project.user or linked) and setup.write_attributes(project, units):
        written.append(".gitattributes")
    if os.path.lexists(project.lock_path):
        # Running `init` again must not approve whatever has changed since.
        verdicts = judged(Judge(project, lock), units)
        shared = {} if project.user else read_lock(project.lock_path) or {}
        intact = {v.unit: shared[v.path] for v in verdicts if v.path in shared and not v.integrity}
        report = Report(
            "init",
            project,
            verdicts,
            ok=True,
            headline="The lock was there, and is left as it was.",
            warnings=clone_warnings(project, intact),
        )
    else:
        report = lock_units(project, None)
        written.insert(0, "skillvouch.lock")
    lines = {} if project.user else setup.lines_to_add()
    commit = f"Commit {', '.join(written)}." if written and not project.user else ""
    if not report.verdicts:
        commit += f" `{project.command('add SOURCE')}` adds a skill; with none, `verify --strict` fails."
    finish(
        report._replace(
            sections=[Section(f"{place}:", added) for place, added in lines.items()],
            warnings=[*report.warnings, *filter(None, [linked])],
            next_step=report.next_step if not report.ok else commit.strip(),
            fields={**report.fields, "written": written},
        ),
        format,
    )


@app.command()
def diff(
    units: UnitsArgument = None,
    summary: Annotated[
        bool, typer.Option("--summary", help="Only what the changes mean, without the text.")
    ] = False,
    format: FormatOption = Format.text,
) -> None:
    """Show what changed since the lock: first what it means, then the text."""
    project = current_project()
    lock = project.lock(required=True)
    judge = Judge(project, lock)
    differing = [
        verdict for verdict in judged(judge, chosen_units(project, lock, units)[0]) if verdict.integrity
    ]
    reviewer = Reviewer(judge)
    changes = [reviewer.since_lock(verdict) for verdict in differing]
    first = submodule_advice(project, lock, differing)
    text = "No changes: the disk matches the lock."
    if changes:
        approve, undo = advice.approving(project, differing), project.command("verify --fix")
        next_step = first or f"`{approve}` to approve, or `{undo}` to undo."
        closing = f"{plural(len(changes), 'unit')} changed.\nNext: {visible(next_step)}"
        text = f"{render_changes(changes, diffs=not summary)}\n{closing}"
    fields = {
        "units": [unit_fields(verdict) for verdict in differing],
        "changes": list(map(change_fields, changes)),
        "warnings": [first] if first else [],
    }
    answer(True, format, text, fields)


@app.command()
def waive(
    unit: UnitArgument,
    rule: Annotated[str, typer.Argument(metavar="RULE", help="The rule's id, as the report shows it.")],
    reason: Annotated[str, typer.Option(metavar="TEXT", help="Why this is a false alarm.")],
    expires: Annotated[str, typer.Option(metavar="DATE", help="The last day it counts, as YYYY-MM-DD.")] = "",
    format: FormatOption = Format.text,
) -> None:
    """Accept a unit's current findings of one rule. A new or reworded match is not covered."""
    project = current_project()
    lock = project.lock()
    chosen = Selector(project, project.units(lock)).one(unit)
    results = Judge(project, lock)(chosen)
    waiver, findings = waiver_for(results, project.policy(), rule, reason, _last_day(expires))
    write_waiver(project.config_path, waiver, renew=is_renewal(results, project.policy(), waiver))
    lines = [
        f"Waived {plural(len(findings), 'finding')} in {visible(chosen.path)}:",
        *(f"  {f}" for f in findings),
    ]
    lines.append(f"Recorded in {visible(project.config_path if project.user else CONFIG_NAME)}.")
    if results.integrity:
        lines.append(visible(f"Next: `{project.command(f'lock {advice.argument(project, chosen.path)}')}`"))
    answer(
        True,
        format,
        "\n".join(lines),
        {"waiver": waiver._asdict(), "waived": [f._asdict() for f in findings]},
    )


def _last_day(text: str) -> str:
    try:
        day = date.fromisoformat(text) if text else None
    except ValueError:
        raise SkillvouchError(f"--expires {text} is not a date.", "Write it as YYYY-MM-DD.") from None
    if day and day < date.today():
        raise SkillvouchError(f"--expires {text} is in the past.", "Give today or a later day.")
    return day.isoformat() if day else ""
