"""What an agent has installed, in its own words. Nothing here comes from a plugin's files."""

import os

from skillvouch.base.paths import is_within

VERSION_DEPTH = 3
"""How far below a cache a version folder is."""


class PluginRecord:
    """All paths are absolute."""

    def __init__(
        self,
        versions: list[str] | None = None,
        *,
        in_place: list[str] | None = None,
        caches: list[str] | None = None,
        marketplaces: list[str] | None = None,
    ) -> None:
        self.versions = versions or []
        """Installed version folders. Those with one parent are versions of one plugin."""
        self.in_place = in_place or []
        """Installed plugins that an update changes where they are."""
        self.caches = caches or []
        """Folders laid out as `MARKETPLACE/NAME/VERSION`, which also hold versions that are out of use."""
        self.marketplaces = marketplaces or []
        """Local folders that offer plugins, installed or not."""

    def uninstalled_version(self, path: str) -> str:
        """The version folder that holds `path`, resolved, if that version is not installed. Otherwise ""."""
        real = os.path.realpath(path)
        for cache in map(os.path.realpath, self.caches):
            names = real[len(cache) :].split(os.sep)[1 : VERSION_DEPTH + 1] if is_within(real, cache) else []
            installed = map(os.path.realpath, (*self.versions, *self.in_place))
            if len(names) == VERSION_DEPTH and not any(is_within(real, root) for root in installed):
                return os.path.join(cache, *names)
        return ""
