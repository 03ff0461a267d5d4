"""Guessing from its name that a skill wrote a file as it ran. A guess only shapes advice."""

from skillvouch.base.lazy import re
from skillvouch.base.paths import is_outside

_STATE = "state cache caches log logs history tmp temp last"
_DEPENDENCIES = {"node_modules", ".venv", "venv"}
_FOLDERS = {*_STATE.split(), *_DEPENDENCIES, ".cache", "data", "output"}
_WORDS = {*_STATE.split(), "db", "sqlite", "sqlite3", "pid"}
_DATA_SUFFIXES = (".json", ".jsonl", ".csv", ".txt", ".log", ".db", ".sqlite", ".sqlite3", ".pid")
_OUTPUT_SUFFIXES = (".tsv", ".xml", ".parquet", ".png", ".jpg", ".pdf", ".tmp", ".lock", "-wal", "-shm")
_SAYS_WHAT_RUNS = (
    r"(?:.*/)?(?:\.?(?:mcp|lsp|hooks|plugin|monitors|settings|package|gemini-extension)\b[^/]*\.json"
    r"|requirements[^/]*\.txt)"
)


def runtime_path(name: str) -> str:
    """What to list under `runtime` for a new file: its folder, itself, or "" if it looks like no state."""
    if is_outside(name):
        return ""
    parts = name.split("/")
    depth = next((index for index, part in enumerate(parts[:-1], 1) if part in _FOLDERS), 0)
    folder = "/".join(parts[:depth])
    if not (is_dependency(folder) or may_be_state(name)):
        return ""
    return folder or (name if name.lower().endswith(_DATA_SUFFIXES) else "")


def is_dependency(path: str) -> bool:
    """Whether it is, or lies in, a folder that a package manager fills."""
    return not _DEPENDENCIES.isdisjoint(path.split("/"))


def may_be_state(name: str) -> bool:
    """Whether it is named as data, rather than as instructions, code, or settings that start a program."""
    *folders, file = name.lower().split("/")
    if "." not in file:
        return not set(_STATE.split()).isdisjoint(folders)
    return file.endswith((*_DATA_SUFFIXES, *_OUTPUT_SUFFIXES)) and not says_what_runs(name)


def says_what_runs(name: str) -> bool:
    return bool(re.fullmatch(_SAYS_WHAT_RUNS, name.lower()))


def is_named_as_state(name: str) -> bool:
    """The stricter guess, for a file that was locked: most data that a skill ships is edited by people."""
    words = re.split(r"[^a-z0-9]+", name.lower())
    return not is_outside(name) and name.lower().endswith(_DATA_SUFFIXES) and not _WORDS.isdisjoint(words)
