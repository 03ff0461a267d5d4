"""`doctor`, `trust` and `quarantine`."""

import os
from typing import Annotated

import typer

from skillvouch.actions import quarantine as holding
from skillvouch.actions.hooks.doctor import examine, refused_units
from skillvouch.actions.hooks.install import agents_found
from skillvouch.agents import registry
from skillvouch.base import audit
from skillvouch.base.errors import SkillvouchError, UnknownUnit
from skillvouch.base.printable import visible
from skillvouch.cli.common import Format, FormatOption, answer
from skillvouch.cli.hook import AgentOption, chosen_agents, refused_lines, refused_rows
from skillvouch.cli.session import current_project
from skillvouch.config import Config
from skillvouch.pipeline import trusted_configs
from skillvouch.pipeline.advice import quoted
from skillvouch.pipeline.project import Project, open_project
from skillvouch.pipeline.selection import Selector
from skillvouch.report.style import paint
from skillvouch.units.model import Unit
from skillvouch.units.root import find_root

app = typer.Typer()

_SETTING_NAMES = {"tools": "[tools]", "rules": "[rules]", "units": "[units]", "egress": "[guard] egress"}


@app.command()
def doctor(agent: AgentOption = None, format: FormatOption = Format.text) -> None:
    """Say whether the gate is really active in each agent, by running it on sample events."""
    cwd = os.path.realpath(".")
    root = find_root(cwd)
    chosen = chosen_agents(agent, None) if agent else agents_found(None)
    if not agent:
        chosen += [
            each for each in agents_found(root) if each not in chosen and examine(each, root, cwd).settings
        ]
    checkups = [examine(each, root, cwd) for each in chosen or registry.load_all()]
    lines = []
    for checkup in checkups:
        state = paint("active", "green") if checkup.active else paint("not active", "red")
        lines.append(
            f"{checkup.agent.title}: {state}"
            + (f" ({visible(checkup.settings)})" if checkup.settings else "")
        )
        lines += [f"  {visible(line)}" for line in (*checkup.problems, *checkup.notes)]
    refused = refused_units([checkup.agent for checkup in checkups if checkup.active], cwd)
    rows = [
        {"agent": each.agent.name, "active": each.active, "settings": each.settings}
        | {"problems": each.problems, "notes": each.notes}
        for each in checkups
    ]
    text = "\n".join([*lines, "", *refused_lines(refused)] if refused else lines)
    answer(
        all(each.active for each in checkups),
        format,
        text,
        {"agents": rows, "refused": refused_rows(refused)},
    )


@app.command()
def trust(
    revoke: Annotated[bool, typer.Option("--revoke", help="Stop trusting it.")] = False,
    format: FormatOption = Format.text,
) -> None:
    """Let this project's waivers and looser settings count in hooks, until its config changes."""
    project = open_project(trusted=False)
    path = visible(project.config_path)
    if revoke:
        text = (
            f"{path} is no longer trusted." if trusted_configs.revoke(project) else f"{path} was not trusted."
        )
        answer(True, format, text, {"config": project.config_path, "trusted": False})
    data = trusted_configs.config_bytes(project)
    if data is None:
        raise SkillvouchError(
            f"{project.root} has no skillvouch.toml, so there is nothing to trust.",
            "Run this in a project that has one. Your own settings always count.",
        )
    gained = _differences(project.config, trusted_configs.full_config(project, data))
    trusted_configs.trust(project, data)
    audit.record("trust", "approved", root=project.root)
    lines = [f"Trusted {path} as it is now. Any change to it needs `skillvouch trust` again."]
    lines += ["In hooks, these now count too:", *(f"  {visible(line)}" for line in gained)] if gained else []
    answer(True, format, "\n".join(lines), {"config": project.config_path, "trusted": True, "gained": gained})


def _differences(tightened: Config, full: Config) -> list[str]:
    waivers = [waiver for waiver in full.waivers if waiver not in tightened.waivers]
    lines = [f"waiver of {waiver.rule} for {waiver.unit}: {waiver.reason}" for waiver in waivers]
    # `exclude` never hides what an agent loads.
    for field in sorted(set(Config._fields) - {"waivers", "exclude"}):
        before, after = getattr(tightened, field), getattr(full, field)
        name = _SETTING_NAMES.get(field) or "[{}] {}".format(*field.partition("_")[::2])
        if isinstance(after, dict):
            lines += [
                f"{name} {key} = {_shown(value)}" for key, value in after.items() if before.get(key) != value
            ]
        elif before != after:
            lines.append(f"{name} = {_shown(after)}")
    return lines


def _shown(value: object) -> str:
    if hasattr(value, "_asdict"):
        return (
            "{" + ", ".join(f"{key} = {_shown(item)}" for key, item in value._asdict().items() if item) + "}"
        )
    if isinstance(value, tuple):
        return f"[{', '.join(map(_shown, value))}]"
    return str(value).lower() if isinstance(value, bool) else str(value)


@app.command()
def quarantine(
    unit: Annotated[
        str | None,
        typer.Argument(metavar="[UNIT]", help="A path or a name. Default: list what is in quarantine."),
    ] = None,
    undo: Annotated[bool, typer.Option("--undo", help="Move the unit back.")] = False,
    format: FormatOption = Format.text,
) -> None:
    """Move a unit out of every agent's reach, or back with --undo."""
    project = current_project()
    if unit is None and undo:
        raise SkillvouchError("--undo needs a unit.", "`skillvouch quarantine` lists them.")
    if unit is None:
        held = holding.all_held()
        lines = [visible(f"{at} is kept as {kept}") for each in held for at, kept in each.moves]
        answer(
            True,
            format,
            "\n".join(lines) or "Nothing is in quarantine.",
            {"quarantined": list(map(_row, held))},
        )
    if undo:
        released = holding.release(project, unit)
        answer(True, format, f"Moved {visible(released.path)} back.", {"released": [_row(released)]})
    project, found = _find(project, unit)
    moved = holding.quarantine(project, found, unit)
    lines = [visible(f"Moved {at} to {kept}") for at, kept in moved.moves]
    lines.append("Restart any running agent: it may still hold the text.")
    lines.append(f"`{project.command(f'quarantine --undo {visible(quoted(moved.path))}')}` moves it back.")
    answer(True, format, "\n".join(lines), {"quarantined": [_row(moved)]})


def _find(project: Project, query: str) -> tuple[Project, Unit]:
    """An agent loads the user's own units beside the project's, so those are looked at next."""
    try:
        return project, Selector(project, project.units()).one(query)
    except UnknownUnit:
        if project.user:
            raise
    own = open_project(user=True)
    return own, Selector(own, own.units()).one(query)


def _row(held: holding.Held) -> dict[str, object]:
    return {
        "path": held.path,
        "root": held.root,
        "moves": [{"from": at, "to": kept} for at, kept in held.moves],
    }
