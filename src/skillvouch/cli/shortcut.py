"""`scan` and `verify` in their plainest forms, without Typer.

They run on every commit, and Typer takes longer to start than a warm run takes in all. Anything that is
not listed here, a mistake included, goes the usual way.
"""

from skillvouch.actions.verify import Checks
from skillvouch.cli.checks import run_scan, run_verify
from skillvouch.cli.session import run_options, start_in
from skillvouch.report import formats

_FLAGS = {"scan": ("--no-cache",), "verify": ("--no-cache", "--integrity", "--strict")}


def run_if_plain(arguments: list[str], directory: str | None, *, user: bool) -> None:
    """Run the command and exit, or return without having done anything."""
    if not arguments or arguments[0] not in _FLAGS:
        return
    operands, flags, format = [], set(), "text"
    words = iter(arguments[1:])
    for word in words:
        if word in _FLAGS[arguments[0]]:
            flags.add(word)
        elif word == "--format" and (format := next(words, "")) in formats.NAMES:
            continue
        elif word.startswith("-"):
            return
        else:
            operands.append(word)
    start_in(directory, user=user)
    options = run_options("--no-cache" in flags)
    if arguments[0] == "scan":
        run_scan(operands, options, format)
    run_verify(
        operands, Checks(integrity="--integrity" in flags, strict="--strict" in flags), options, format
    )
