"""Colour, by hand: Rich takes longer to import than a warm run takes, and reads brackets as markup."""

import os
import sys
from collections.abc import Iterable

from skillvouch.base.printable import visible

_CODES = {"bold": "1", "dim": "2", "red": "1;31", "green": "32", "yellow": "33", "cyan": "36"}
_LINE_STYLES = {"+": "green", "-": "red", "@": "cyan"}
_TONES = {"refused": "red", "block": "red", "failed": "red", "warn": "yellow", "ok": "green"}


def paint(text: str, style: str) -> str:
    """`style` is a colour, `bold`, `dim`, or a status or severity. `emit` strips it where it is unwanted."""
    return f"\x1b[{_CODES[_TONES.get(style, style)]}m{text}\x1b[0m"


def unpainted(text: str) -> str:
    for code in ("0", *_CODES.values()):
        text = text.replace(f"\x1b[{code}m", "")
    return text


def wants_colour(*, error: bool = False) -> bool:
    stream = sys.stderr if error else sys.stdout
    return stream.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"


def warning_lines(warnings: Iterable[str]) -> list[str]:
    return [f"{paint('warning:', 'warn')} {visible(warning)}" for warning in warnings]


def diff_line(line: str, otherwise: str = "") -> str:
    shown, style = visible(line, keep="\t"), _LINE_STYLES.get(line[:1], otherwise)
    return paint(shown, style) if style else shown
