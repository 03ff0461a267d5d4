"""The input and the output of the command rules: source code, and hits in it."""

from enum import IntEnum
from typing import NamedTuple


class SourceCode(NamedTuple):
    """A script, a code fence or a single command. `file` is its path in the unit."""

    file: str
    language: str
    """A key of `languages.LANGUAGES`."""
    text: str
    whole_file: bool = True
    """False for a fence or a command inside `file`: other code cannot import or run it by name."""


class Template(IntEnum):
    """Why a match can do no harm as it stands."""

    NO = 0
    OWN_NETWORK = 1
    """Its host is on the reader's own network."""
    SLOT = 2
    """Its host or payload is a slot that the reader has to fill."""


class Hit(NamedTuple):
    """A command rule matching at `text[start:end]` of the source with this index."""

    rule: str
    source: int
    start: int
    end: int
    detail: str = ""
    """A sentence on this match, such as which file is sent. It may quote the skill."""
    template: Template = Template.NO
