"""`scan` and `review`."""

from typing import Annotated

import typer

from skillvouch.actions.scan import open_target
from skillvouch.cli.checks import run_scan
from skillvouch.cli.common import (
    TEXT_REPORT,
    FailOn,
    JobsOption,
    JudgeOption,
    NoCacheOption,
    OutputOption,
    ReportFormatOption,
    flag,
)
from skillvouch.cli.output import finish
from skillvouch.cli.session import current_project, run_options, second_opinion

app = typer.Typer()

RefOption = Annotated[
    str, typer.Option(metavar="REF", help="The branch, tag or commit of a git URL.", show_default=False)
]


@app.command()
def scan(
    paths: Annotated[
        list[str] | None,
        typer.Argument(metavar="[PATH]...", help="Folders or files, or one URL. Default: the project."),
    ] = None,
    show_stripped: bool = flag("--show-stripped", "Also list the matches that a closed code fence exempted."),
    fail_on: Annotated[FailOn, typer.Option(help="The least severity that exits 1.")] = FailOn.block,
    ref: RefOption = "",
    judge: JudgeOption = False,
    format: ReportFormatOption = TEXT_REPORT,
    output: OutputOption = None,
    no_cache: NoCacheOption = False,
    jobs: JobsOption = None,
) -> None:
    """Look for attacks, and list what would run unasked. Needs no lock; exits 1 on a block finding."""
    opinion = second_opinion(judge, no_cache)
    run_scan(
        paths or [],
        run_options(no_cache, jobs),
        format,
        output,
        ref,
        show_stripped,
        opinion,
        fail_on is FailOn.warn,
    )


@app.command()
def review(
    paths: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[PATH-OR-UNIT]...", help="Folders, files or names, or one URL. Default: the project."
        ),
    ] = None,
    ref: RefOption = "",
    judge: JudgeOption = False,
    format: ReportFormatOption = TEXT_REPORT,
    output: OutputOption = None,
    no_cache: NoCacheOption = False,
    jobs: JobsOption = None,
) -> None:
    """Show what a unit can do, and which lines to read before you approve it. Exits 1 on a block finding."""
    from skillvouch.actions.review import review

    options, opinion = run_options(no_cache, jobs), second_opinion(judge, no_cache)
    with open_target(current_project(), paths or [], ref) as target:
        finish(target.noted_in(review(target.project, target.paths, options, opinion)), format, output)
