"""Printing results."""

import io
import os
import sys

from skillvouch.actions.report import Report
from skillvouch.base.errors import SkillvouchError
from skillvouch.base.files import write_atomic
from skillvouch.base.quick_typing import NoReturn
from skillvouch.report import formats
from skillvouch.report.style import unpainted, wants_colour


def prepare_streams() -> None:
    """Let a standard stream that is closed act as the null device, and let any character be printed."""
    # In this order each gets its own descriptor back, so that no file opened later takes that place.
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:
            setattr(sys, name, open(os.devnull, mode))  # noqa: SIM115 - it stays open
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")


def emit(text: str | bytes, *, error: bool = False) -> None:
    """Print text as a line, or bytes as they are. A closed pipe does not change the exit code.

    Nor does a message that cannot be printed. A result that is lost to a full disk is an error.
    """
    stream = sys.stderr if error else sys.stdout
    try:
        if isinstance(text, bytes):
            stream.buffer.write(text)
        else:
            stream.write((text if wants_colour(error=error) else unpainted(text)) + "\n")
        stream.flush()
    except OSError as cause:
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
        if not (error or isinstance(cause, BrokenPipeError)):
            raise SkillvouchError(
                f"The standard output cannot be written: {cause.strerror}.", "Send it somewhere else."
            ) from None


def finish(report: Report, format: str = "text", output: str | None = None) -> NoReturn:
    """Print the report and exit with its code."""
    text = formats.load(format).render(report)
    if output:
        _write_output(output, as_bytes(text))
        emit(f"{report.summary} Wrote {output}.", error=True)
    else:
        emit(text if format == "text" else as_bytes(text))
    sys.exit(0 if report.ok else 1)


def as_bytes(text: str) -> bytes:
    """Plain UTF-8, whatever the console's encoding."""
    return (unpainted(text) + "\n" if text else "").encode("utf-8", "backslashreplace")


def _write_output(path: str, data: bytes) -> None:
    try:
        if os.path.exists(path) and not os.path.isfile(path):
            with open(path, "wb") as device:
                device.write(data)
        else:
            write_atomic(os.path.abspath(path), data)
    except OSError as error:
        raise SkillvouchError(
            f"{path} cannot be written: {error.strerror}.", "Give --output another file."
        ) from None
