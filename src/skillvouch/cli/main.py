"""The entry point: choosing how to run the command, and errors without tracebacks."""

import gc
import os
import sys
from contextlib import suppress
from itertools import pairwise

from skillvouch.base.errors import SkillvouchError
from skillvouch.base.files import explained
from skillvouch.base.printable import visible_lines
from skillvouch.cli import shortcut
from skillvouch.cli.output import emit, prepare_streams
from skillvouch.report.style import paint

_FREE_TEXT_OPTIONS = ("--reason",)


def _split_global_options(arguments: list[str]) -> tuple[str | None, bool, list[str]]:
    """Take `-C DIR` and `--user` from wherever they stand."""
    directory, user = None, False
    rest: list[str] = []
    words = iter(arguments)
    for word in words:
        if word == "--":
            rest += [word, *words]
        elif rest and rest[-1] in _FREE_TEXT_OPTIONS:
            rest.append(word)
        elif word == "--user":
            user = True
        elif word == "-C" and (value := next(words, None)) is not None:
            directory = os.path.join(directory or "", value)
        else:
            rest.append(word)
    return directory, user, rest


def main() -> None:
    # At the default rate, collecting takes a quarter of a scan.
    gc.set_threshold(50_000, 2, 2)
    prepare_streams()
    directory, user, rest = _split_global_options(sys.argv[1:])
    try:
        shortcut.run_if_plain(rest, directory, user=user)
        from skillvouch.cli.app import build_app

        hoisted = [*(["-C", directory] if directory else []), *(["--user"] if user else [])]
        build_app(rest[0] if rest else None)(args=hoisted + rest, prog_name="skillvouch")
    except KeyboardInterrupt:
        sys.exit(130)
    except Exception as error:
        if os.environ.get("SKILLVOUCH_TRACEBACK"):
            import traceback

            traceback.print_exc()
        problem = _explained(error)
        emit(f"{paint('error:', 'red')} {visible_lines(str(problem))}", error=True)
        # Standard output may be what failed. What it still buffers must not change the exit code.
        with suppress(SkillvouchError):
            if "--format=json" in rest or ("--format", "json") in pairwise(rest):
                from skillvouch.report.formats.json import document

                emit(document(False, {"units": [], "error": problem.message, "remedy": problem.remedy}))
            emit(b"")
        sys.exit(2)
    finally:
        # Spares the interpreter a last search for cycles, which takes a tenth of a warm run.
        gc.freeze()


def _explained(error: Exception) -> SkillvouchError:
    if isinstance(error, SkillvouchError):
        return error
    if isinstance(error, OSError):
        return explained(error)
    remedy = "This is a bug in skillvouch. Please report it, with the output under SKILLVOUCH_TRACEBACK=1."
    return SkillvouchError(f"{type(error).__name__}: {error}", remedy)
