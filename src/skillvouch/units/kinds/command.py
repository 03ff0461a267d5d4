"""A slash command: one Markdown or TOML file under `commands/`."""

from skillvouch.units.agent_files import globs_of
from skillvouch.units.kinds.base import UnitKind


class Command(UnitKind):
    name = "command"
    collection = "commands"
    suffixes = (".md", ".toml")
    patterns = globs_of(name)
    lock_version = 1
    metadata = "frontmatter"
    invocable = True
