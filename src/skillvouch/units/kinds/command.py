"""A slash command: one Markdown file under `commands/`."""

from skillvouch.units.kinds.base import UnitKind


class Command(UnitKind):
    name = "command"
    collection = "commands"
    lock_version = 1
    metadata = "frontmatter"
    invocable = True
