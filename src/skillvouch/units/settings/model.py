"""The facts of a settings file."""

from collections.abc import Mapping
from typing import NamedTuple

RUNS_UNASKED = ("hook", "helper", "server", "code", "preload", "plugin")
"""The kinds of fact by which a program starts, or the session's data leaves, with no question asked."""


class Fact(NamedTuple):
    """One thing that a settings file does. `start` and `end` are offsets in its decoded text."""

    kind: str
    """A kind that `patterns/settings/keys.toml` lists, or "code" for a file that is itself a plugin."""
    name: str
    """A hook's event, a server's or variable's name, or else the key."""
    value: str
    """A command line, URL, rule or text. It may hold a secret."""
    line: int
    start: int
    end: int
    code: str = ""
    """Shell code that does what the agent would do: the command, or a request to the URL."""
    details: Mapping[str, str] = {}
    """The other keys of a hook or server, such as `matcher`, `cwd` and `env.NAME`."""


class Fault(NamedTuple):
    message: str
    line: int = 1


class Settings(NamedTuple):
    facts: tuple[Fact, ...] = ()
    error: Fault | None = None
    """Why the file could not be read. It then has no facts, and must not pass."""
    repeated: tuple[Fault, ...] = ()
    """Keys that stand twice in one object. Readers differ on which wins, so both give facts."""
    values: tuple[tuple[int, int], ...] = ()
    """The span of each value with its key, in order."""


class Unasked(NamedTuple):
    """Something that would run with no question asked, as reports show it."""

    kind: str
    name: str
    command: str
    file: str
    line: int
    unpinned: str = ""
    """The package that it fetches at whatever version is current."""
