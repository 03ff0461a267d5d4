"""What a kind of unit declares. The hook imports every kind, so keep their imports light."""

from collections.abc import Collection

from skillvouch.base.quick_typing import Literal


class UnitKind:
    """The defaults describe one Markdown file that is scanned and locked, and that declares nothing."""

    name: str
    """The value of `kind` in reports and in the lock."""
    is_file = True
    """One file, rather than a folder."""
    suffixes: tuple[str, ...] = (".md",)
    """What the name of such a file ends in, in lower case."""
    collection = ""
    """The name of the folders whose Markdown files are each a unit, as `commands`."""
    patterns: tuple[str, ...] = ()
    """Globs for the end of a path, as in `agent_files`. A file that matches is a unit at any depth."""
    lock_version = 2
    """The oldest lock format that may hold it, if it is a folder or a Markdown file."""

    metadata: Literal["frontmatter", "json", "none"] = "none"
    """Where in its entry file it gives its name and description."""
    needs_frontmatter = False
    follows_references = True
    """The files that it names outside itself are scanned with it."""

    is_ambient = False
    """An agent loads it unasked. Nobody activates it, and it takes no file away from a unit around it."""
    configures_agent = False
    """Its entry file holds an agent's settings, and its other files are what those run."""
    lock_need: Literal["always", "once-on", "if-named"] = "always"
    """When it is refused without a lock entry. `once-on` is once `[lock] settings` is true."""
    invocable = False
    """A user or a model starts it by name, so it is graded for the trifecta."""
    deny_key = "disallowed-tools"
    """The frontmatter key that takes tools away."""
    has_own_context = False
    """It runs apart from its caller, with the tools that its `tools:` grants."""

    nests = False
    """It owns everything below it but units of its own kind, and is refused when one of those is."""
    is_bundle = False
    """It ships units of other kinds. Selecting it selects them, and a shared name means the inner unit."""
    installable = False
    """`add` and `update` handle it, so it may have an origin."""

    def marks(self, folder: str, names: Collection[str]) -> bool:
        """Whether a folder that holds `names` is a unit of this kind."""
        return False

    def entry_among(self, names: Collection[str]) -> str | None:
        """Of a unit's file names, the one that an agent reads first."""
        return next((name for name in names if "/" not in name), None)

    def is_present(self, names: Collection[str]) -> bool:
        """Whether these files and links still make a unit."""
        return bool(names)

    def root_paths(self, folder: str) -> Collection[str]:
        """What a lock covers when the unit is the project root, which holds much else."""
        return ()

    def companions(self, path: str, data: bytes) -> Collection[str]:
        """The paths that an ambient unit's file names, and that then belong to the unit."""
        return ()

    def texts(self, path: str, data: bytes) -> Collection[str]:
        """Globs for the files that settings hand to the model. They are scanned with it, and not locked."""
        return ()

    def lock_version_of(self, names: Collection[str]) -> int:
        """The oldest lock format that may hold a unit with these files."""
        return (
            2 if self.is_file and any(name.lower().endswith(".toml") for name in names) else self.lock_version
        )

    def lock_fault(self, unit: str, names: Collection[str]) -> str:
        """Why the lock entry for the path `unit` may not list these names, or "" if it may."""
        own = unit.rpartition("/")[2]
        if self.is_ambient:
            return "" if own in names else f"lacks the unit's own file, {own}"
        if self.is_file and (set(names) != {own} or not own.lower().endswith(self.suffixes)):
            return f"must name the {self.name}'s own file and no other"
        return ""
