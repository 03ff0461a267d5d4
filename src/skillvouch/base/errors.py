"""The errors a user can act on. Each says what happened and what mends it."""


class SkillvouchError(Exception):
    """No answer could be given. The CLI prints it without a traceback and exits 2."""

    def __init__(self, message: str, remedy: str = "") -> None:
        super().__init__(message, remedy)
        self.message = message
        self.remedy = remedy

    def __str__(self) -> str:
        return f"{self.message}\n{self.remedy}" if self.remedy else self.message


class ConfigError(SkillvouchError):
    """A `skillvouch.toml`, or a pattern file that it names, cannot be used."""


class LockError(SkillvouchError):
    """The lockfile is needed and is absent or unreadable."""


class StorageError(SkillvouchError):
    """One of skillvouch's own folders cannot be written. It says nothing about the unit at hand."""


class UnknownUnit(SkillvouchError):
    """A name or path stands for no unit."""


class AmbiguousName(SkillvouchError):
    """A name stands for several units."""
