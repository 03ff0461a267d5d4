"""What the Typer commands share: options, answers and questions."""

from enum import StrEnum
from typing import Annotated, Any, NoReturn

import typer

from skillvouch.base.errors import SkillvouchError
from skillvouch.cli.output import emit
from skillvouch.report import formats
from skillvouch.report.formats import json
from skillvouch.report.views import View


class Format(StrEnum):
    text = "text"
    json = "json"


class FailOn(StrEnum):
    block = "block"
    warn = "warn"


ReportFormat = StrEnum("ReportFormat", formats.NAMES)  # type: ignore[misc]
TEXT_REPORT = ReportFormat("text")

FormatOption = Annotated[Format, typer.Option("--format", help="How to print the result.")]
ReportFormatOption = Annotated[ReportFormat, typer.Option("--format", help="How to print the result.")]
OutputOption = Annotated[
    str | None,
    typer.Option("--output", "-o", metavar="FILE", help="Write the report here, and a summary to stderr."),
]
UnitsArgument = Annotated[
    list[str] | None,
    typer.Argument(metavar="[UNIT]...", help="A path, a file inside a unit, or a name. Default: every unit."),
]
UnitArgument = Annotated[str, typer.Argument(metavar="UNIT", help="A path, a file inside a unit, or a name.")]
NoCacheOption = Annotated[
    bool, typer.Option("--no-cache", help="Scan every unit afresh, and keep no result.")
]
JobsOption = Annotated[
    int | None,
    typer.Option("--jobs", "-j", min=1, metavar="N", help="Processes to use. Default: every core."),
]
JudgeOption = Annotated[
    bool,
    typer.Option("--judge", help="Also ask the language model that your own config names. It only warns."),
]
YesOption = Annotated[bool, typer.Option("--yes", "-y", help="Do not ask.")]


def flag(name: str, help: str) -> Any:
    return typer.Option(False, name, help=help)


def answer(format: Format, view: View, ok: bool = True, failure: int = 1) -> NoReturn:
    """Like `finish`, for a command whose result is not a `Report`."""
    text, fields = view
    emit(text if format is Format.text else json.document(ok, fields))
    raise typer.Exit(0 if ok else failure)


def confirm(question: str) -> bool:
    try:
        return typer.confirm(question, err=True)
    except typer.Abort:
        emit("", error=True)  # Ends the line of the question.
        raise SkillvouchError(
            "No answer was given, so nothing was changed.", "Pass --yes to go ahead."
        ) from None
