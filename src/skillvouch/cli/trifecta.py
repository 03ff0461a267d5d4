"""`trifecta`, `fence` and `chain`."""

from enum import StrEnum
from typing import Annotated

import typer

from skillvouch.actions.fence import analyse, fence_units
from skillvouch.actions.guard import Guard
from skillvouch.base.errors import SkillvouchError
from skillvouch.cli.common import Format, FormatOption, UnitsArgument, answer
from skillvouch.cli.session import current_project
from skillvouch.report.views import fences, matrix
from skillvouch.report.views.chains import chain_text
from skillvouch.trifecta.declared import names_in
from skillvouch.trifecta.registry import load_registry

app = typer.Typer()


class ModeOption(StrEnum):
    enforce = "enforce"
    warn = "warn"
    off = "off"


@app.command()
def trifecta(
    units: UnitsArgument = None,
    evidence: Annotated[
        bool, typer.Option("--evidence", help="Show where each skill uses a leg, as naming a unit does.")
    ] = False,
    format: FormatOption = Format.text,
) -> None:
    """Show which units can read private data, take in untrusted text and send data out.

    Exits 1 only when `[trifecta] mode = "enforce"` refuses a unit.
    """
    project = current_project()
    analysis = analyse(project, units or ())
    answer(format, matrix.render(project, analysis, show_evidence=evidence or bool(units)), analysis.ok)


@app.command()
def fence(
    units: UnitsArgument = None,
    write: Annotated[
        bool, typer.Option("--write", help="Apply the fences, and renew the lock for units that matched it.")
    ] = False,
    format: FormatOption = Format.text,
) -> None:
    """Propose the `disallowed-tools` line that closes a leg a skill does not use.

    Exits 1 only when a fence could not be written.
    """
    project = current_project()
    plans, warnings = fence_units(project, units or (), write=write)
    answer(
        format, fences.render(project, plans, warnings, units or ()), not any(plan.error for plan in plans)
    )


@app.command()
def chain(
    tools: Annotated[
        list[str], typer.Argument(metavar="TOOL...", help="Tool names, apart or in one comma-separated list.")
    ],
    hold_out_unknown: Annotated[
        bool, typer.Option("--hold-out-unknown", help="Do not count tools that the registry lacks.")
    ] = False,
    mode: Annotated[ModeOption | None, typer.Option(help="Instead of `[guard] mode`.")] = None,
    format: FormatOption = Format.text,
) -> None:
    """Check a tool list before an agent starts. Exits 1 when the list is refused."""
    config = current_project().config
    guard = Guard.from_config(config, mode=mode.value if mode else config.guard_mode)
    names = [name for argument in tools for name in names_in(argument)]
    if not names:
        raise SkillvouchError("No tool was named.", "Give the tools that the agent will have.")
    result = guard.check_chain(names, hold_out_unknown=hold_out_unknown)
    answer(format, (chain_text(result, load_registry(config.tools)), result._asdict()), result.allowed)
