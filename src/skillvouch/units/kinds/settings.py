"""An agent's settings file or project plugin, with the project's scripts that its commands name."""

from skillvouch.units.agent_files import globs_of
from skillvouch.units.kinds.base import UnitKind


class Settings(UnitKind):
    name = "settings"
    suffixes = (".json", ".jsonc", ".toml", ".env", ".js", ".mjs", ".cjs", ".ts")
    patterns = globs_of(name)
    follows_references = False
    is_ambient = True
    configures_agent = True
    lock_need = "once-on"
