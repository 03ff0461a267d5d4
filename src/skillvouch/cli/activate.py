"""`activate`."""

import sys
from typing import Annotated

import typer

from skillvouch.actions.activate import activate as activate_unit
from skillvouch.base.errors import ConfigError, LockError
from skillvouch.base.printable import visible, visible_lines
from skillvouch.base.text import decode
from skillvouch.cli.common import Format, FormatOption, UnitArgument, answer
from skillvouch.cli.output import emit
from skillvouch.cli.session import current_project
from skillvouch.report.formats.json import unit_fields
from skillvouch.report.lowered import lowered_fields, lowered_warnings
from skillvouch.report.style import warning_lines
from skillvouch.trust.refusal import Refused

app = typer.Typer()


@app.command()
def activate(
    unit: UnitArgument,
    file: Annotated[
        str | None, typer.Option(metavar="FILE", help="Print this file of the unit instead.")
    ] = None,
    format: FormatOption = Format.text,
) -> None:
    """Print a unit's verified text, or refuse it and print nothing."""
    try:
        project = current_project()
        skill = activate_unit(unit, ".", user=project.user, directory=project.directory)
        data = skill.read(file) if file else skill.data
    except Refused as refusal:
        emit(visible_lines(str(refusal)), error=True)
        raise typer.Exit(2 if isinstance(refusal.__cause__, LockError | ConfigError) else 1) from None
    lowered = project.lowered_rules
    for line in warning_lines([*map(str, skill.warnings), *lowered_warnings(lowered)]):
        emit(line, error=True)
    if format is Format.json:
        fields = {"units": [unit_fields(skill.verdict)], "text": decode(data), **lowered_fields(lowered)}
        answer(format, ("", fields))
    if sys.stdout.isatty():
        emit("\n".join(visible(line, keep="\t") for line in decode(data).replace("\r\n", "\n").split("\n")))
    else:
        emit(data)
