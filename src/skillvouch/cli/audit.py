"""`audit verify` and `audit capabilities`."""

import typer

from skillvouch.actions.replay import replay
from skillvouch.base.audit import log
from skillvouch.base.audit.verify import VerifiedLog, read_log
from skillvouch.cli.common import Format, FormatOption, answer
from skillvouch.cli.session import current_project
from skillvouch.report.views.chains import capabilities_text, log_text
from skillvouch.trifecta.registry import load_registry

app = typer.Typer(help="Check the log of refusals, approvals and warn-mode passes.", no_args_is_help=True)


@app.command()
def verify(format: FormatOption = Format.text) -> None:
    """Find an entry that was edited, removed, reordered or cut off. Exits 1 if there is one."""
    reading = read_log()
    answer(not reading.faults, format, log_text(reading), _log_fields(reading))


@app.command()
def capabilities(format: FormatOption = Format.text) -> None:
    """Print the tool registry and replay the recorded chains whole. Exits 1 if one holds all three legs."""
    registry = load_registry(current_project().config.tools)
    reading = read_log()
    chains = replay(reading.entries, registry)
    fields = {
        "registry": [row._asdict() for row in registry.rows],
        "chains": [{**chain._asdict(), "lethal": chain.lethal} for chain in chains],
        **_log_fields(reading),
    }
    ok = not reading.faults and not any(chain.lethal for chain in chains)
    answer(ok, format, capabilities_text(registry, chains, reading), fields)


def _log_fields(reading: VerifiedLog) -> dict[str, object]:
    return {
        "log": log.log_path(),
        "entries": len(reading.entries),
        "faults": [fault._asdict() for fault in reading.faults],
        "interrupted": reading.interrupted,
    }
