"""Where policies stand outside a project. The hook asks before every write, so this imports little."""

import os
import sys

from skillvouch.base import limits

POLICY_VARIABLE = "SKILLVOUCH_POLICY"
# No variable moves these, or whoever is bound by the file could point past it.
_SYSTEM_FILES = {
    "win32": r"C:\ProgramData\skillvouch\policy.toml",
    "darwin": "/Library/Application Support/skillvouch/policy.toml",
}
SYSTEM_FILE = _SYSTEM_FILES.get(sys.platform, "/etc/skillvouch/policy.toml")

# The keys that name files, and what could spell them otherwise: a TOML escape, or UTF-16.
_MARKS = (b"approvers", b"revoked", b"publishers", b"\\u", b"\\U", b"\\x", b"\0")


def outer_files() -> list[str]:
    """The policy files that apply to every project. One that cannot be looked at counts as being there."""
    files = [SYSTEM_FILE]
    try:
        os.lstat(SYSTEM_FILE)
    except (FileNotFoundError, NotADirectoryError):
        files = []
    except OSError:
        pass
    named = os.environ.get(POLICY_VARIABLE)
    return [*files, os.path.abspath(os.path.expanduser(named))] if named else files


def may_name_files(path: str) -> bool:
    """False if the config or policy at `path` surely names no keys or roots, and so need not be parsed."""
    if not os.path.isfile(path):
        return False
    try:
        with open(path, "rb") as file:
            data = file.read(limits.SETTINGS_BYTES)
    except OSError:
        return False
    return any(mark in data for mark in _MARKS)
