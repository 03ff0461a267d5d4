"""Everything that the scanner needs to know about one script language."""

from collections.abc import Callable, Mapping, Sequence
from typing import Literal, NamedTuple

from skillvouch.scanner.budget import Budget
from skillvouch.scanner.code.ir import Node


class Language(NamedTuple):
    lower: Callable[[str, Budget], Node]
    """Parse any text, valid or not. It is ASCII with LF line ends, and spans are offsets into it."""
    extensions: str
    """Those of its scripts. This, `labels` and `programs` are words with spaces between them."""
    labels: str
    """Its other names in a shebang, a fence's label or a file's name."""
    typical_line: str
    """A regex for the start of a line that gives away a text with no such name."""
    programs: str
    """Its interpreters, the usual one first."""
    code_option: str
    """A regex for the interpreter's option that is followed by code."""
    family: Literal["code", "commands"] = "code"
    """Whether it is made of calls or of command lines, and so which lists of keywords.toml apply."""
    keywords: Mapping[str, Sequence[str]] = {}
    """More for the groups of keywords.toml. They count in any code, which may hold a one-liner."""
    comments: tuple[str, ...] = ("# ",)
    entry_point: str = ""
    """Where files share their names without importing each other: a regex for one that is a program."""
