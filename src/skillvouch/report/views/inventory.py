"""The inventory, with one whole line for each unit so that `grep` can answer questions."""

import os

from skillvouch.actions.inventory import Inventory, LockedUnit
from skillvouch.base.paths import is_within
from skillvouch.base.printable import plural, visible
from skillvouch.report.style import paint
from skillvouch.report.views import View

_HEADINGS = ("PROJECT", "PATH", "KIND", "DIGEST", "APPROVED BY", "ORIGIN")
_WIDEST_COLUMN = 71


def inventory_view(inventory: Inventory) -> View:
    fields = {
        "projects": inventory.projects,
        "units": list(map(_fields, inventory.units)),
        "errors": [gap._asdict() for gap in inventory.gaps],
    }
    return "\n".join([*_table(inventory.units), summary(inventory)]), fields


def summary(inventory: Inventory) -> str:
    counts = f"{plural(len(inventory.units), 'locked unit')} in {plural(len(inventory.projects), 'project')}."
    return f"Incomplete: {counts}" if inventory.gaps else counts


def _fields(unit: LockedUnit) -> dict[str, object]:
    return {
        "project": unit.project,
        "path": unit.path,
        "kind": unit.entry.kind,
        "name": unit.name,
        "digest": unit.entry.digest,
        "revision": unit.entry.revision or None,
        "origin": unit.origin.fields() if unit.origin else None,
        "approved_by": unit.approved_by or None,
    }


def _table(units: list[LockedUnit]) -> list[str]:
    here = os.path.realpath(".")
    shown = {
        at: os.path.relpath(at, here) if is_within(at, here) else at for at in {u.project for u in units}
    }
    rows = [_HEADINGS, *(_row(shown[unit.project], unit) for unit in units)]
    widths = [min(max(map(len, column)), _WIDEST_COLUMN) for column in zip(*rows, strict=True)]
    heading, *lines = ("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)
    return [paint(heading, "dim"), *lines, ""] if units else []


def _row(project: str, unit: LockedUnit) -> tuple[str, ...]:
    cells = (project, unit.path, unit.entry.kind, unit.entry.digest, unit.approved_by, unit.origin)
    return tuple(visible(str(cell or "-")) for cell in cells)
