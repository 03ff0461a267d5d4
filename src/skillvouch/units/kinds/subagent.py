"""A subagent: one Markdown or TOML file under `agents/`, which runs with its own context and tools."""

from skillvouch.units.agent_files import globs_of
from skillvouch.units.kinds.base import UnitKind


class Subagent(UnitKind):
    name = "subagent"
    collection = "agents"
    suffixes = (".md", ".toml")
    patterns = globs_of(name)
    lock_version = 1
    metadata = "frontmatter"
    needs_frontmatter = True
    invocable = True
    deny_key = "disallowedTools"
    has_own_context = True
