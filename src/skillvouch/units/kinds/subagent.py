"""A subagent: one Markdown file under `agents/`, which runs with its own context and tools."""

from skillvouch.units.kinds.base import UnitKind


class Subagent(UnitKind):
    name = "subagent"
    collection = "agents"
    lock_version = 1
    metadata = "frontmatter"
    needs_frontmatter = True
    invocable = True
    deny_key = "disallowedTools"
    has_own_context = True
