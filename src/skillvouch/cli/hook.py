"""`hook install`, `hook uninstall` and `hook run`."""

import os
import sys
from collections.abc import Callable
from typing import Annotated

import typer

from skillvouch.actions.hooks import install as setup
from skillvouch.actions.hooks.doctor import bom_problems, refused_units
from skillvouch.agents import registry
from skillvouch.agents.base import Agent
from skillvouch.base.errors import SkillvouchError
from skillvouch.base.paths import is_within
from skillvouch.base.printable import plural, visible
from skillvouch.base.userdirs import home
from skillvouch.cli.common import Format, FormatOption, answer
from skillvouch.cli.output import emit
from skillvouch.cli.session import current_project
from skillvouch.gate import run as gate
from skillvouch.gate.messages import causes
from skillvouch.pipeline.installed.autoload import has_unsafe_listing, runs_by_itself
from skillvouch.pipeline.installed.verdicts import JudgedUnit
from skillvouch.units.root import find_root

app = typer.Typer(
    help="Make Claude Code, Gemini CLI and Codex refuse untrusted skills.", no_args_is_help=True
)

_SHOWN = 20

AgentOption = Annotated[
    list[str] | None,
    typer.Option(
        "--agent", metavar="|".join(registry.NAMES), help="May be repeated. Default: the agents found."
    ),
]
ProjectOption = Annotated[bool, typer.Option("--project", help="Use the project's settings, not the user's.")]


def chosen_agents(names: list[str] | None, root: str | None) -> list[Agent]:
    chosen = (
        [registry.load(name.lower()) for name in dict.fromkeys(names)] if names else setup.agents_found(root)
    )
    if not chosen:
        raise SkillvouchError("No agent was found.", f"Name one with --agent {'|'.join(registry.NAMES)}.")
    return chosen


@app.command()
def install(
    agent: AgentOption = None, project: ProjectOption = False, format: FormatOption = Format.text
) -> None:
    """Add the gate to the agents' hooks. Their other settings stay, and the file is backed up."""
    root = _root(project)
    changes = _for_each(chosen_agents(agent, root), root, setup.install)
    lines = []
    for each, change in changes:
        lines += _described(each, change, "installed in" if change.changed else "already installed in")
        lines += [f"  {note}" for note in (*bom_problems(each, change.path), each.after_install) if note]
    if project:
        lines.append(
            "The command names this machine's Python: each teammate runs `hook install --project` too."
        )
    elif is_within(sys.prefix, here := find_root(os.path.realpath("."))) and not is_within(home(), here):
        lines.append("skillvouch runs from inside this project: deleting it there stops every prompt.")
    lines.append("Restart any running agent, then check with `skillvouch doctor`.")
    refused = refused_units([each for each, _ in changes], os.path.realpath("."))
    fields = {"agents": _rows(changes), "refused": refused_rows(refused)}
    answer(True, format, "\n".join([*lines, "", *refused_lines(refused)]), fields)


@app.command()
def uninstall(
    agent: AgentOption = None, project: ProjectOption = False, format: FormatOption = Format.text
) -> None:
    """Take the gate out of the agents' hooks, and nothing else."""
    root = _root(project)
    changes = _for_each(chosen_agents(agent, root) if agent else registry.load_all(), root, setup.uninstall)
    lines = [
        line
        for each, change in changes
        for line in _described(each, change, "removed from" if change.changed else "not installed in")
    ]
    answer(True, format, "\n".join(lines), {"agents": _rows(changes)})


@app.command()
def run(agent: Annotated[str, typer.Option("--agent", metavar="|".join(registry.NAMES))] = "claude") -> None:
    """Print the installed hook's answer to one event from stdin. A refusal exits 0 here."""
    raise typer.Exit(gate.run(registry.load(agent.lower()).name))


def _root(project: bool) -> str | None:
    return find_root(os.path.realpath(".")) if project else None


def _for_each(
    chosen: list[Agent], root: str | None, step: Callable[[Agent, str | None], setup.SettingsChange]
) -> list[tuple[Agent, setup.SettingsChange]]:
    """One agent's broken settings do not keep the gate from the others."""
    changes, errors = [], []
    for agent in chosen:
        try:
            changes.append((agent, step(agent, root)))
        except SkillvouchError as error:
            errors.append(error)
    if errors:
        for agent, change in changes:
            emit(
                "\n".join(_described(agent, change, "changed" if change.changed else "no change to")),
                error=True,
            )
        raise SkillvouchError("\n".join(error.message for error in errors), errors[0].remedy)
    return changes


def _described(agent: Agent, change: setup.SettingsChange, what: str) -> list[str]:
    backup = [f"  The previous file is kept as {visible(change.backup)}"] if change.backup else []
    return [f"{agent.title}: {what} {visible(change.path)}", *backup]


def _rows(changes: list[tuple[Agent, setup.SettingsChange]]) -> list[dict[str, object]]:
    return [
        {"agent": agent.name, "settings": change.path, "changed": change.changed, "backup": change.backup}
        for agent, change in changes
    ]


def refused_rows(refused: list[JudgedUnit]) -> list[dict[str, object]]:
    return [
        {"path": judged.verdict.path, "root": judged.project.root, "reasons": judged.verdict.reasons}
        for judged in refused
    ]


def _stops(judged: JudgedUnit) -> str:
    stops = runs_by_itself(judged) or has_unsafe_listing(judged)
    return ". It stops every prompt until it is approved or quarantined" if stops else ""


def refused_lines(refused: list[JudgedUnit]) -> list[str]:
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
        if not project.user and project.root != here.root:
            project = project._replace(directory=project.root)
        else:
            project = project._replace(directory=here.directory)
        lines.append(
            f"Review them with `{project.command('verify')}`, then approve with `{project.command('lock')}`."
        )
    return lines
