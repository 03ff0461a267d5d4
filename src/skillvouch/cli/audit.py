"""`audit verify` and `audit capabilities`."""

import typer

from skillvouch.actions.audit import replay_log
from skillvouch.base.audit.verify import read_log
from skillvouch.cli.common import Format, FormatOption, answer
from skillvouch.cli.session import current_project
from skillvouch.report.views.chains import capabilities_view, log_fields, log_text

app = typer.Typer(help="Check the log of refusals, approvals and warn-mode passes.", no_args_is_help=True)


@app.command()
def verify(format: FormatOption = Format.text) -> None:
    """Find an entry that was edited, removed, reordered or cut off. Exits 1 if there is one."""
    reading = read_log()
    answer(format, (log_text(reading), log_fields(reading)), not reading.faults)


@app.command()
def capabilities(format: FormatOption = Format.text) -> None:
    """Print the tool registry and replay the recorded chains whole. Exits 1 if one holds all three legs."""
    registry, chains, reading = replay_log(current_project())
    ok = not reading.faults and not any(chain.lethal for chain in chains)
    answer(format, capabilities_view(registry, chains, reading), ok)
