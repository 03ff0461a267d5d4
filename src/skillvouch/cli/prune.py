"""`prune`."""

from typing import Annotated

import typer

from skillvouch.actions.prune import plan as pruning
from skillvouch.cli.common import Format, FormatOption, YesOption, answer, confirm, flag
from skillvouch.cli.output import emit
from skillvouch.report.views.prune import outcome, prune_view

app = typer.Typer()


@app.command()
def prune(
    paths: Annotated[
        list[str] | None, typer.Argument(metavar="[PATH]...", help="Folders to search for more projects.")
    ] = None,
    older_than: Annotated[
        int, typer.Option(metavar="DAYS", min=0, max=36_500, help="Keep whatever is younger.")
    ] = pruning.DEFAULT_DAYS,
    unaccounted: bool = flag(
        "--unaccounted", "Also remove the bytes of projects that are gone, or that were never recorded."
    ),
    dry_run: bool = flag("--dry-run", "Show what would be removed, and stop."),
    yes: YesOption = False,
    format: FormatOption = Format.text,
) -> None:
    """Clear out your store, cache and old backups. It shows what would go, and asks.

    Bytes that a known lock needs are kept: your own locks, and those of every project that you have locked
    in, on every branch.
    """
    plan = pruning.plan_prune(pruning.Limits(paths or (), older_than, unaccounted))
    if dry_run:
        answer(format, prune_view(plan, done=False))
    asks = plan.changes_something and not yes
    if asks:
        emit(prune_view(plan, done=False)[0], error=True)
        if not confirm("Go ahead? This cannot be undone."):
            emit("Nothing was removed.", error=True)
            raise typer.Exit(1)
    done = pruning.prune(plan)
    text, fields = prune_view(done, done=True)
    answer(format, (outcome(done) if asks else text, fields))
