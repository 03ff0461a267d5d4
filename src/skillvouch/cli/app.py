"""The Typer application: global options, and the one command that is needed."""

from importlib import import_module
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from skillvouch.base.version import __version__
from skillvouch.cli.output import emit
from skillvouch.cli.session import start_in
from skillvouch.cli.usage import PlainUsageCommand

# Each module's `app` holds these commands. Only the module of the command that runs is imported.
_MODULES = {
    "scan": ("scan", "review"),
    "lock": ("lock",),
    "edit": ("edit", "runtime"),
    "verify": ("verify", "list"),
    "activate": ("activate",),
    "project": ("init", "diff", "waive"),
    "install": ("add", "remove"),
    "update": ("update", "outdated"),
    "inventory": ("inventory",),
    "prune": ("prune",),
    "rules": ("rules", "explain"),
    "trifecta": ("trifecta", "fence", "chain"),
    "gate": ("doctor", "trust", "quarantine"),
    "hook": ("hook",),
    "audit": ("audit",),
}
_GROUPS = ("hook", "audit")
_TASKS = {
    "Every day": "init add diff lock verify",
    "Look at skills": "scan review list activate inventory",
    "Write and keep skills": "edit runtime outdated update remove prune",
    "Deal with findings": "explain rules waive",
    "Gate agents": "hook doctor trust quarantine audit",
    "Keep the trifecta apart": "trifecta fence chain",
}
_EPILOG = (
    "-C and --user work before or after any command. "
    "Exit codes: 0 passed, 1 refused or failed the check, 2 no answer could be given."
)


class _CommandsByTask(TyperGroup):
    def format_commands(self, ctx: Any, formatter: Any) -> None:
        width = max(map(len, self.commands))
        for task, names in _TASKS.items():
            with formatter.section(task):
                formatter.write_dl([(n.ljust(width), self.commands[n].short_help) for n in names.split()])


def _print_version(asked: bool) -> None:
    if asked:
        emit(f"skillvouch {__version__}")
        raise typer.Exit


def _global_options(
    directory: Annotated[
        str | None, typer.Option("-C", metavar="DIR", help="Run as if started in DIR.")
    ] = None,
    user: Annotated[
        bool, typer.Option("--user", help="Work on the agents' folders under your home directory.")
    ] = False,
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """Lock, scan and gate Agent Skills: a skill nobody vouched for does not load.

    Start with `skillvouch init` in a project, or `skillvouch scan PATH` on any skill.
    """
    start_in(directory, user=user)


def _first_sentence(text: str | None) -> str:
    """For the list of commands, which would otherwise cut each off at the end of its line."""
    return " ".join((text or "").split()).partition(". ")[0].rstrip(".") + "."


def build_app(command: str | None = None) -> typer.Typer:
    app = typer.Typer(
        name="skillvouch",
        cls=_CommandsByTask,
        epilog=_EPILOG,
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    app.callback()(_global_options)
    for name in [name for name, commands in _MODULES.items() if command in commands] or _MODULES:
        commands = import_module(f"skillvouch.cli.{name}").app
        for each in commands.registered_commands:
            each.short_help = _first_sentence(each.callback.__doc__)
            each.cls = PlainUsageCommand
        if name in _GROUPS:
            app.add_typer(commands, name=name, short_help=_first_sentence(commands.info.help))
        else:
            app.add_typer(commands)
    return app
