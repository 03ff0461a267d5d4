"""`scan` and `verify` in their plainest forms, without Typer.

They run on every commit, and Typer takes longer to start than a warm run takes in all. Anything that is
not listed here, a mistake included, goes the usual way.
"""

from collections.abc import Callable
from typing import NoReturn

from skillvouch.cli.checks import run_scan, run_verify
from skillvouch.cli.session import start_in

_COMMANDS: dict[str, tuple[Callable[..., NoReturn], tuple[str, ...]]] = {
    "scan": (run_scan, ("--no-cache",)),
    "verify": (run_verify, ("--no-cache", "--integrity", "--strict")),
}
_FORMATS = ("text", "json", "jsonl")


def run_if_plain(arguments: list[str], directory: str | None, *, user: bool) -> None:
    """Run the command and exit, or return without having done anything."""
    if not arguments or arguments[0] not in _COMMANDS:
        return
    run, flags = _COMMANDS[arguments[0]]
    operands: list[str] = []
    options: dict[str, object] = {}
    words = iter(arguments[1:])
    for word in words:
        if word in flags:
            options[word.removeprefix("--").replace("-", "_")] = True
        elif word == "--format" and (format := next(words, None)) in _FORMATS:
            options["format"] = format
        elif word.startswith("-"):
            return
        else:
            operands.append(word)
    start_in(directory, user=user)
    run(operands, **options)
