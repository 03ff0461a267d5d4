"""What `doctor`, `hook install` and `hook uninstall` print."""

from collections.abc import Callable, Sequence

from skillvouch.actions.doctor import Checkup
from skillvouch.actions.hooks.setup import HookSetup
from skillvouch.base.printable import plural, visible
from skillvouch.pipeline.installed.autoload import has_unsafe_listing, runs_by_itself
from skillvouch.pipeline.installed.verdicts import JudgedUnit
from skillvouch.pipeline.project import Project
from skillvouch.pipeline.trusted_configs import has_untrusted_settings
from skillvouch.report.style import paint
from skillvouch.report.views import View

_SHOWN = 20


def doctor_view(
    checkups: list[Checkup], others: dict[str, str], refused: list[JudgedUnit], refusals: list[str]
) -> View:
    lines, rows = [], []
    for checkup in checkups:
        agent, settings, problems, notes = checkup
        state = paint("active", "green") if checkup.active else paint("not active", "red")
        lines.append(f"{agent.title}: {state}" + (f" ({visible(settings)})" if settings else ""))
        lines += [f"  {visible(line)}" for line in (*problems, *notes)]
        row = {"agent": agent.name, "active": checkup.active, "settings": settings}
        rows.append({**row, "problems": problems, "notes": notes})
    for title, note in others.items():
        lines += [f"{title}: {paint('not gated', 'yellow')}", f"  {note}"]
    lines += ["", *refusals] if refusals else []
    return "\n".join(lines), {"agents": rows, "other_agents": list(others), "refused": _refused_rows(refused)}


def installed_view(done: HookSetup, refusals: list[str]) -> View:
    text, fields = setup_view(done, "installed in", "already installed in")
    lines = filter(
        None, [text, done.caution, "Restart any running agent, then check with `skillvouch doctor`."]
    )
    return "\n".join([*lines, "", *refusals]), {**fields, "refused": _refused_rows(done.refused)}


def setup_view(done: HookSetup, if_changed: str, if_not: str) -> View:
    lines, rows = [], []
    for agent, (path, changed, backup) in done.changes.items():
        lines.append(f"{agent.title}: {if_changed if changed else if_not} {visible(path)}")
        lines += [f"  The previous file is kept as {visible(backup)}"] if backup else []
        lines += [f"  {note}" for note in done.notes.get(agent, ()) if note]
        rows.append({"agent": agent.name, "settings": path, "changed": changed, "backup": backup})
    return "\n".join([*lines, *map(visible, done.lock_notes)]), {"agents": rows}


def _refused_rows(refused: Sequence[JudgedUnit]) -> list[dict[str, object]]:
    return [
        {"path": judged.verdict.path, "root": judged.project.root, "reasons": judged.verdict.reasons}
        for judged in refused
    ]


def _stops(judged: JudgedUnit) -> str:
    if judged.verdict.unit.traits.is_ambient:
        return ". It stops every prompt until it is mended"
    stops = runs_by_itself(judged) or has_unsafe_listing(judged)
    return ". It stops every prompt until it is approved or quarantined" if stops else ""


def refused_lines(
    refused: Sequence[JudgedUnit], current_project: Callable[[], Project], causes: Callable[[JudgedUnit], str]
) -> list[str]:
    """`causes` words a refusal as the gate does."""
    if not refused:
        return ["The gate refuses none of the skills that are installed here."]
    lines, here = [], current_project()
    for project in {judged.project.root: judged.project for judged in refused}.values():
        own = [judged for judged in refused if judged.project.root == project.root]
        whose = "of your own" if project.user else f"in {visible(project.root)}"
        lines.append(f"The gate refuses {plural(len(own), 'unit')} {whose}:")
        lines += [
            f"  {visible(judged.verdict.path)}: {causes(judged)}{_stops(judged)}" for judged in own[:_SHOWN]
        ]
        lines += [f"  and {len(own) - _SHOWN} more"] if len(own) > _SHOWN else []
        untrusted = has_untrusted_settings(project)
        if not project.user and project.root != here.root:
            project = project._replace(directory=project.root)
        else:
            project = project._replace(directory=here.directory)
        lines.append(
            f"Review them with `{project.command('verify')}`, then approve with `{project.command('lock')}`."
        )
        if untrusted:
            lines.append(
                "The project's waivers, runtime paths and looser settings count in the gate only after "
                f"`{project.command('trust')}`."
            )
    return lines
