"""Where skillvouch keeps the user's own files."""

import os
import sys
from functools import cache

_XDG_DEFAULTS = {"cache": ".cache", "config": ".config", "data": ".local/share", "state": ".local/state"}


def _folder(kind: str) -> str:
    # Importing platformdirs takes longer than the hook may; a test keeps this shortcut equal to it.
    if sys.platform == "linux":
        base = os.environ.get(f"XDG_{kind.upper()}_HOME", "").strip()
        if not os.path.isabs(base):
            base = os.path.join(os.path.expanduser("~"), _XDG_DEFAULTS[kind])
        return os.path.join(base, "skillvouch")
    else:  # noqa: RET505 - mypy skips a platform's branch only in this form
        import platformdirs

        return str(getattr(platformdirs, f"user_{kind}_dir")("skillvouch", appauthor=False))


def home() -> str:
    return _resolved(os.path.expanduser("~"))


@cache
def _resolved(path: str) -> str:
    return os.path.realpath(path)


def cache_dir() -> str:
    """Results that can be computed again."""
    return _folder("cache")


def config_dir() -> str:
    """The user's `skillvouch.toml`."""
    return _folder("config")


def data_dir() -> str:
    """The user's locks, the store of approved bytes, and backups."""
    return _folder("data")


def state_dir() -> str:
    """The audit log and what the hooks remember."""
    return _folder("state")
