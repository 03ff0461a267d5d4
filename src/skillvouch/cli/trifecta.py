"""`trifecta`, `fence` and `chain`."""

from enum import StrEnum
from typing import Annotated

import typer

from skillvouch.actions.chain import check_chain
from skillvouch.actions.fence import analyse, fence_units
from skillvouch.cli.common import Format, FormatOption, UnitsArgument, answer, flag
from skillvouch.cli.session import current_project
from skillvouch.report.views import fences, matrix
from skillvouch.report.views.chains import chain_text

app = typer.Typer()


class ModeOption(StrEnum):
    enforce = "enforce"
    warn = "warn"
    off = "off"


@app.command()
def trifecta(
    units: UnitsArgument = None,
    evidence: bool = flag("--evidence", "Show where each skill uses a leg, as naming a unit does."),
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
    write: bool = flag("--write", "Apply the fences, and renew the lock for units that matched it."),
    format: FormatOption = Format.text,
) -> None:
    """Propose the `disallowed-tools` line that closes a leg a skill does not use.

    Exits 1 only when a fence could not be written.
    """
    project = current_project()
    plans, warnings = fence_units(project, units or (), write=write)
    ok = not any(plan.error for plan in plans)
    answer(format, fences.render(project, plans, warnings, units or ()), ok)


@app.command()
def chain(
    tools: Annotated[
        list[str], typer.Argument(metavar="TOOL...", help="Tool names, apart or in one comma-separated list.")
    ],
    hold_out_unknown: bool = flag("--hold-out-unknown", "Do not count tools that the registry lacks."),
    mode: Annotated[ModeOption | None, typer.Option(help="Instead of `[guard] mode`.")] = None,
    format: FormatOption = Format.text,
) -> None:
    """Check a tool list before an agent starts. Exits 1 when the list is refused."""
    result, registry = check_chain(current_project(), tools, mode.value if mode else None, hold_out_unknown)
    answer(format, (chain_text(result, registry), result._asdict()), result.allowed)
