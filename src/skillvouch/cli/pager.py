"""Showing long text through the user's pager. Git's `core.pager` is not asked: a clone could have set it."""

import os
import shlex
import shutil
import subprocess
import sys
from contextlib import suppress

from skillvouch.base.programs import find_program
from skillvouch.cli.output import emit
from skillvouch.report.style import unpainted, wants_colour


def show(text: str, *, pager: bool = True) -> bool:
    """Print `text`, or page it if it overflows a terminal. True if it was paged."""
    if pager and _overflows(text) and (command := _pager_command()) and _page(text, command):
        return True
    emit(text)
    return False


def _overflows(text: str) -> bool:
    if not (sys.stdin.isatty() and sys.stdout.isatty()) or os.environ.get("TERM") == "dumb":
        return False
    columns, rows = shutil.get_terminal_size()
    return sum(len(line) // columns + 1 for line in unpainted(text).split("\n")) >= rows


def _pager_command() -> list[str]:
    named = os.environ.get("SKILLVOUCH_PAGER", os.environ.get("PAGER"))
    for choice in ("less", "more") if named is None else (named,):
        with suppress(ValueError):
            words = [word.strip('"') for word in shlex.split(choice, posix=os.name != "nt")]
            if words and words[0] != "cat" and (program := find_program(words[0])):
                return [program, *words[1:]]
    return []


def _page(text: str, command: list[str]) -> bool:
    """False if the pager failed, since the text may then not have been seen."""
    is_less = os.path.splitext(os.path.basename(command[0]))[0] == "less"
    shown = text if is_less and wants_colour() else unpainted(text)
    data = (shown + "\n").encode(sys.stdout.encoding, "backslashreplace")
    try:
        pager = subprocess.Popen([*command, *(["-R"] if is_less else [])], stdin=subprocess.PIPE)
    except OSError:
        return False
    with suppress(KeyboardInterrupt):
        pager.communicate(data)
    while pager.returncode is None:
        # Ctrl-C is the pager's to handle: leaving it behind would garble the terminal.
        with suppress(KeyboardInterrupt, OSError):
            assert pager.stdin
            pager.stdin.close()
        with suppress(KeyboardInterrupt):
            pager.wait()
    return pager.returncode == 0
