"""Guessing from its name that a skill wrote a file as it ran. A guess only shapes advice."""

import re

from skillvouch.base.paths import is_outside

_STATE = "state cache caches log logs history tmp temp last"
_FOLDERS = {*_STATE.split(), "node_modules", ".venv", "venv", ".cache", "data", "output"}
_WORDS = {*_STATE.split(), "db", "sqlite", "sqlite3", "pid"}
_DATA_SUFFIXES = (".json", ".jsonl", ".csv", ".txt", ".log", ".db", ".sqlite", ".sqlite3", ".pid")


def runtime_path(name: str) -> str:
    """What to list under `runtime` for a new file: its folder, itself, or "" if it looks like no state."""
    if is_outside(name):
        return ""
    parts = name.split("/")
    depth = next((index for index, part in enumerate(parts[:-1], 1) if part in _FOLDERS), 0)
    return "/".join(parts[:depth]) or (name if name.lower().endswith(_DATA_SUFFIXES) else "")


def is_named_as_state(name: str) -> bool:
    """The stricter guess, for a file that was locked: most data that a skill ships is edited by people."""
    words = re.split(r"[^a-z0-9]+", name.lower())
    return not is_outside(name) and name.lower().endswith(_DATA_SUFFIXES) and not _WORDS.isdisjoint(words)
