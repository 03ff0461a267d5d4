"""Printing results."""

import os
import sys
from importlib import import_module
from typing import NoReturn

from skillvouch.errors import SkillvouchError
from skillvouch.files import write_atomic
from skillvouch.report.model import Report
from skillvouch.report.style import unpainted, wants_colour


def emit(text: str | bytes, *, error: bool = False) -> None:
    """Print text as a line, or bytes as they are. A closed pipe does not change the exit code."""
    stream = sys.stderr if error else sys.stdout
    try:
        if isinstance(text, bytes):
            stream.buffer.write(text)
        else:
            stream.write((text if wants_colour(error=error) else unpainted(text)) + "\n")
        stream.flush()
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def finish(report: Report, format: str = "text", output: str | None = None) -> NoReturn:
    """Print the report and exit with its code."""
    text = import_module(f"skillvouch.report.{format}").render(report)
    data = (unpainted(text) + "\n" if text else "").encode("utf-8", "backslashreplace")
    if output:
        _write_output(output, data)
        emit(f"{report.summary} Wrote {output}.", error=True)
    else:
        emit(text if format == "text" else data)
    sys.exit(0 if report.ok else 1)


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
