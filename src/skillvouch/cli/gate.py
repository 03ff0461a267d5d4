"""`doctor`, `trust` and `quarantine`."""

import os
from typing import Annotated

import typer

from skillvouch.actions import quarantine as holding
from skillvouch.actions.doctor import diagnose, other_agents
from skillvouch.actions.edit import drafts_here
from skillvouch.actions.policies import policies_here
from skillvouch.actions.trust import revoke_trust, trust_config
from skillvouch.base.errors import SkillvouchError
from skillvouch.cli.common import Format, FormatOption, answer, flag
from skillvouch.cli.hook import AgentOption
from skillvouch.cli.session import current_project
from skillvouch.gate.messages import causes
from skillvouch.report.views import notices
from skillvouch.report.views.drafts import with_drafts
from skillvouch.report.views.hooks import doctor_view, refused_lines
from skillvouch.report.views.policies import with_policies

app = typer.Typer()


@app.command()
def doctor(agent: AgentOption = None, format: FormatOption = Format.text) -> None:
    """Say whether the gate is really active in each agent, by running it on sample events."""
    checkups, refused = diagnose(os.path.realpath("."), agent or ())
    others = {} if agent else other_agents(os.path.realpath("."), [each.agent for each in checkups])
    view = doctor_view(
        checkups, others, refused, refused_lines(refused, current_project, causes) if refused else []
    )
    view = with_policies(view, policies_here("."))
    answer(format, with_drafts(view, drafts_here(".")), all(each.active for each in checkups))


@app.command()
def trust(
    revoke: bool = flag("--revoke", "Stop trusting it."),
    format: FormatOption = Format.text,
) -> None:
    """Let this project's waivers and looser settings count in hooks, until its config changes."""
    answer(
        format,
        notices.revoked_view(*revoke_trust(".")) if revoke else notices.trusted_view(*trust_config(".")),
    )


@app.command()
def quarantine(
    unit: Annotated[
        str | None,
        typer.Argument(metavar="[UNIT]", help="A path or a name. Default: list what is in quarantine."),
    ] = None,
    undo: bool = flag("--undo", "Move the unit back."),
    format: FormatOption = Format.text,
) -> None:
    """Move a unit out of every agent's reach, or back with --undo."""
    project = current_project()
    if unit is None and undo:
        raise SkillvouchError("--undo needs a unit.", "`skillvouch quarantine` lists them.")
    if unit is None:
        answer(format, notices.held_view(holding.all_held()))
    if undo:
        answer(format, notices.released_view(holding.release(project, unit)))
    answer(format, notices.quarantined_view(*holding.quarantine(project, unit)))
