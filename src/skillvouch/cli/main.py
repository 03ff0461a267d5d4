"""The entry point: global options, loading the one command that is needed, and errors without tracebacks."""

import gc
import io
import os
import sys
from importlib import import_module
from itertools import pairwise
from typing import Annotated

import typer

from skillvouch import __version__
from skillvouch.cli.common import emit, use_user_scope
from skillvouch.errors import SkillvouchError
from skillvouch.report.json import document
from skillvouch.report.safe import visible_lines
from skillvouch.report.style import paint

# Each module's `app` holds these commands. Only the module of the command that runs is imported.
_MODULES = {
    "scan": ("scan",),
    "lock": ("lock",),
    "verify": ("verify", "list"),
    "activate": ("activate",),
    "review": ("init", "diff", "waive"),
    "install": ("add", "update", "remove"),
    "rules": ("rules", "explain"),
    "trifecta": ("trifecta", "fence", "chain"),
    "gate": ("doctor", "trust", "quarantine"),
    "hook": ("hook",),
    "audit": ("audit",),
}
_GROUPS = ("hook", "audit")
_FREE_TEXT_OPTIONS = ("--reason",)
_EPILOG = (
    "-C and --user work before or after any command. "
    "Exit codes: 0 passed, 1 refused or failed the check, 2 no answer could be given."
)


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
    use_user_scope(user)
    try:
        os.chdir(directory or os.getcwd())
    except OSError as error:
        message = f"{directory or 'The working directory'} cannot be entered: {error.strerror}."
        raise SkillvouchError(message, "Give -C a folder that exists.") from None


def build_app(command: str | None = None) -> typer.Typer:
    app = typer.Typer(
        name="skillvouch",
        epilog=_EPILOG,
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    app.callback()(_global_options)
    for name in [name for name, commands in _MODULES.items() if command in commands] or _MODULES:
        commands = import_module(f"skillvouch.cli.{name}").app
        if name in _GROUPS:
            app.add_typer(commands, name=name)
        else:
            app.add_typer(commands)
    return app


def _split_global_options(arguments: list[str]) -> tuple[list[str], list[str]]:
    """Take `-C DIR` and `--user` from wherever they stand."""
    hoisted: list[str] = []
    rest: list[str] = []
    words = iter(arguments)
    for word in words:
        if word == "--":
            rest += [word, *words]
        elif rest and rest[-1] in _FREE_TEXT_OPTIONS:
            rest.append(word)
        elif word == "--user":
            hoisted.append(word)
        elif word == "-C" and (directory := next(words, None)) is not None:
            hoisted += [word, directory]
        else:
            rest.append(word)
    return hoisted, rest


def main() -> None:
    # Parse trees hold no cycles, and collecting at the default rate takes a quarter of a scan.
    gc.set_threshold(50_000, 20, 100)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    hoisted, rest = _split_global_options(sys.argv[1:])
    try:
        build_app(rest[0] if rest else None)(args=hoisted + rest, prog_name="skillvouch")
    except Exception as error:
        if os.environ.get("SKILLVOUCH_TRACEBACK"):
            import traceback

            traceback.print_exc()
        problem = _explained(error)
        emit(f"{paint('error:', 'red')} {visible_lines(str(problem))}", error=True)
        if "--format=json" in rest or ("--format", "json") in pairwise(rest):
            emit(document(False, {"units": [], "error": problem.message, "remedy": problem.remedy}))
        sys.exit(2)


def _explained(error: Exception) -> SkillvouchError:
    if isinstance(error, SkillvouchError):
        return error
    if isinstance(error, OSError):
        place = f"{error.filename}: " if error.filename else ""
        remedy = "Check the path, its permissions and the free space, then run the command again."
        return SkillvouchError(f"{place}{error.strerror or error}.", remedy)
    remedy = "This is a bug in skillvouch. Please report it, with the output under SKILLVOUCH_TRACEBACK=1."
    return SkillvouchError(f"{type(error).__name__}: {error}", remedy)
