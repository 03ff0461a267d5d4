"""An agent's settings file or project plugin, with the project's scripts that its commands name."""

from collections.abc import Collection

from skillvouch.units.agent_files import agent_file, globs_of
from skillvouch.units.kinds.base import UnitKind


class Settings(UnitKind):
    name = "settings"
    suffixes = (".json", ".jsonc", ".toml", ".env", ".js", ".mjs", ".cjs", ".ts")
    patterns = globs_of(name)
    follows_references = False
    is_ambient = True
    configures_agent = True
    lock_need = "once-on"

    def companions(self, path: str, data: bytes) -> Collection[str]:
        from skillvouch.units.settings import named_scripts

        return named_scripts(path, data)

    def texts(self, path: str, data: bytes) -> Collection[str]:
        from skillvouch.units.settings import read_settings

        facts = [fact for fact in read_settings(path, data).facts if fact.kind == "instruction-file"]
        # A file *name* counts in every subfolder. The usual ones are units there anyway.
        names = [f.value for f in facts if "filename" in f.name.lower() and not agent_file(f.value)]
        return [*(fact.value for fact in facts), *(f"**/{name}" for name in names)]

    def entry_among(self, names: Collection[str]) -> str | None:
        beside = [name for name in names if "/" not in name]
        return next((name for end in self.suffixes for name in beside if name.lower().endswith(end)), None)
