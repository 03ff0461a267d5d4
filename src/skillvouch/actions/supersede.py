"""Taking the entries of plugin versions that are no longer installed out of the user's lock."""

from skillvouch.lock.writer import editing_lock
from skillvouch.pipeline.plugin_versions import PluginVersions, superseded_lock_path
from skillvouch.pipeline.project import Project


def drop_superseded(project: Project) -> list[str]:
    """Returns their keys. Each is set aside while its folder is there: a session may still run it."""
    if not project.user:
        return []
    plugins = PluginVersions(project.root)
    with (
        editing_lock(project.lock_path, absolute_keys=True) as lock,
        editing_lock(superseded_lock_path(), absolute_keys=True) as set_aside,
    ):
        dropped = plugins.superseded(lock)
        set_aside.update({key: lock.pop(key) for key in dropped})
        for key in [key for key in set_aside if not plugins.is_on_disk(key)]:
            del set_aside[key]
    return dropped
