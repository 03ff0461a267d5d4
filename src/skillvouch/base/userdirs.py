"""Where skillvouch keeps the user's own files."""

import os
import sys
from functools import cache

_XDG_DEFAULTS = {"cache": ".cache", "config": ".config", "data": ".local/share", "state": ".local/state"}


def _folder(kind: str) -> str:
    # Importing platformdirs takes longer than the hook may; a test keeps this shortcut equal to it.
    if sys.platform == "linux":
        return _xdg_folder(kind, os.environ.get(f"XDG_{kind.upper()}_HOME", ""), os.environ.get("HOME"))
    else:  # noqa: RET505 - mypy skips a platform's branch only in this form
        import platformdirs

        return str(getattr(platformdirs, f"user_{kind}_dir")("skillvouch", appauthor=False))


@cache
def _xdg_folder(kind: str, moved_to: str, home_variable: str | None) -> str:
    """`home_variable` is here only to key the memo."""
    base = moved_to.strip()
    base = base if os.path.isabs(base) else os.path.join(os.path.expanduser("~"), _XDG_DEFAULTS[kind])
    return os.path.join(base, "skillvouch")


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
