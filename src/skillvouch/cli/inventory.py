"""`inventory`."""

from enum import StrEnum
from typing import Annotated

import typer

from skillvouch.actions.inventory import take_inventory
from skillvouch.base.printable import visible
from skillvouch.cli.output import as_bytes, emit
from skillvouch.cli.session import is_user_scope
from skillvouch.report import cyclonedx
from skillvouch.report.formats import json
from skillvouch.report.views.inventory import inventory_view

app = typer.Typer()


class InventoryFormat(StrEnum):
    text = "text"
    json = "json"
    cyclonedx = "cyclonedx"


@app.command()
def inventory(
    paths: Annotated[
        list[str] | None,
        typer.Argument(metavar="[PATH]...", help="Folders to search for projects. Default: this project."),
    ] = None,
    format: Annotated[
        InventoryFormat, typer.Option("--format", help="How to print the result.")
    ] = InventoryFormat.text,
) -> None:
    """List every locked unit of every project under the paths, with its digest, origin and approver.

    It reads the locks, not the units. If one cannot be read, it lists the rest and exits 2.
    """
    found = take_inventory(paths or (), user=is_user_scope())
    if format is InventoryFormat.cyclonedx:
        emit(as_bytes(cyclonedx.render(found)))
    else:
        text, fields = inventory_view(found)
        emit(text if format is InventoryFormat.text else json.document(not found.gaps, fields))
    for gap in found.gaps:
        emit(f"error: {visible(gap.message)}", error=True)
    raise typer.Exit(2 if found.gaps else 0)
