"""An instruction file, such as CLAUDE.md: text that an agent puts before its model unasked."""

from skillvouch.units.agent_files import globs_of
from skillvouch.units.kinds.base import UnitKind


class Instructions(UnitKind):
    name = "instructions"
    suffixes = (".md", ".mdc", ".txt", ".cursorrules")
    patterns = globs_of(name)
    follows_references = False
    is_ambient = True
    lock_need = "if-named"
