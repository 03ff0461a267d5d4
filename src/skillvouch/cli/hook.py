"""`hook install`, `hook uninstall` and `hook run`."""

import os
from typing import Annotated

import typer

from skillvouch.actions.hooks.setup import HookSetup, install_hooks, uninstall_hooks
from skillvouch.agents import registry
from skillvouch.base.errors import SkillvouchError
from skillvouch.cli.common import Format, FormatOption, answer
from skillvouch.cli.output import emit
from skillvouch.cli.session import current_project
from skillvouch.gate import run as gate
from skillvouch.gate.messages import causes
from skillvouch.report.views.hooks import installed_view, refused_lines, setup_view

app = typer.Typer(help="Make agents refuse untrusted skills.", no_args_is_help=True)

AgentOption = Annotated[
    list[str] | None,
    typer.Option(
        "--agent", metavar="|".join(registry.NAMES), help="May be repeated. Default: the agents found."
    ),
]
ProjectOption = Annotated[bool, typer.Option("--project", help="Use the project's settings, not the user's.")]


@app.command()
def install(
    agent: AgentOption = None, project: ProjectOption = False, format: FormatOption = Format.text
) -> None:
    """Add the gate to the agents' hooks. Their other settings stay, and the file is backed up."""
    done = _without_errors(install_hooks(os.path.realpath("."), agent or (), project))
    answer(format, installed_view(done, refused_lines(done.refused, current_project, causes)))


@app.command()
def uninstall(
    agent: AgentOption = None, project: ProjectOption = False, format: FormatOption = Format.text
) -> None:
    """Take the gate out of the agents' hooks, and nothing else."""
    done = _without_errors(uninstall_hooks(os.path.realpath("."), agent or (), project))
    answer(format, setup_view(done, "removed from", "not installed in"))


@app.command()
def run(agent: Annotated[str, typer.Option("--agent", metavar="|".join(registry.NAMES))] = "claude") -> None:
    """Print the installed hook's answer to one event from stdin. A refusal exits 0 here."""
    raise typer.Exit(gate.run(registry.load(agent.lower()).name))


def _without_errors(done: HookSetup) -> HookSetup:
    if not done.errors:
        return done
    if done.changes:
        emit(setup_view(done, "changed", "no change to")[0], error=True)
    raise SkillvouchError("\n".join(error.message for error in done.errors), done.errors[0].remedy)
