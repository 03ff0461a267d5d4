"""`scan`."""

from typing import Annotated

import typer

from skillvouch.cli.checks import run_scan
from skillvouch.cli.common import (
    TEXT_REPORT,
    JobsOption,
    NoCacheOption,
    OutputOption,
    ReportFormatOption,
    flag,
)
from skillvouch.cli.session import run_options

app = typer.Typer()


@app.command()
def scan(
    paths: Annotated[
        list[str] | None,
        typer.Argument(metavar="[PATH]...", help="Folders or files, or one git URL. Default: the project."),
    ] = None,
    show_stripped: bool = flag("--show-stripped", "Also list the matches that a closed code fence exempted."),
    ref: Annotated[
        str, typer.Option(help="The branch, tag or commit of a git URL.", show_default=False)
    ] = "",
    format: ReportFormatOption = TEXT_REPORT,
    output: OutputOption = None,
    no_cache: NoCacheOption = False,
    jobs: JobsOption = None,
) -> None:
    """Look for attacks in skills. Needs no lock and no git; exits 1 on a block finding."""
    run_scan(paths or [], run_options(no_cache, jobs), format, output, ref, show_stripped)
