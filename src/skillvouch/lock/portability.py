"""Ways in which git would give a colleague other bytes than were locked here."""

import os
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Literal, NamedTuple

from skillvouch.discovery.units import Unit
from skillvouch.lock import store
from skillvouch.lock.entry import Entry
from skillvouch.lock.git import GitError, Repository
from skillvouch.lock.revisions import by_repository, tree_paths

_UNSET = ("unspecified", "unset")


class Surprise(NamedTuple):
    unit: Unit
    kind: Literal["line-endings", "filter", "ignored"]
    files: tuple[str, ...]


def surprises(entries: Mapping[Unit, Entry]) -> list[Surprise]:
    found: list[Surprise] = []
    for repository, units in by_repository(entries).items():
        with suppress(GitError):
            found += _in_repository(repository, {unit: entries[unit] for unit in units})
    return found


def _in_repository(repository: Repository, entries: dict[Unit, Entry]) -> Iterator[Surprise]:
    paths = {unit: tree_paths(repository, unit, entry) for unit, entry in entries.items()}
    # `./` keeps a name that starts with `:` from being read as pathspec magic.
    query = b"".join(os.fsencode(f"./{path}\0") for files in paths.values() for path in files.values())
    ignored = set(_ask(repository, query, "check-ignore"))
    rows = _ask(repository, query, "check-attr", "text", "eol", "filter", "working-tree-encoding")
    attributes: dict[str, dict[str, str]] = {}
    for path, attribute, value in zip(rows[::3], rows[1::3], rows[2::3], strict=True):
        attributes.setdefault(path, {})[attribute] = value
    setting = repository.run("config", "--type=bool-or-str", "--get", "core.autocrlf", succeeds=(0, 1))
    autocrlf = setting.strip().lower() in (b"true", b"input")
    for unit, files in paths.items():
        digests = entries[unit].resources
        names = [name for name in files if files[name] in attributes and files[name] not in ignored]
        for surprise in (
            Surprise(unit, "ignored", tuple(name for name in files if files[name] in ignored)),
            Surprise(unit, "filter", tuple(name for name in names if _is_filtered(attributes[files[name]]))),
            Surprise(
                unit,
                "line-endings",
                tuple(n for n in names if _converts(attributes[files[n]], autocrlf, digests[n])),
            ),
        ):
            if surprise.files:
                yield surprise


def _ask(repository: Repository, query: bytes, command: str, *arguments: str) -> list[str]:
    answer = repository.run(
        command, "-z", "--stdin", *arguments, stdin=query, succeeds=(0, 1), GIT_LITERAL_PATHSPECS="0"
    )
    return [field.removeprefix("./") for field in os.fsdecode(answer).split("\0")[:-1]]


def _is_filtered(attributes: dict[str, str]) -> bool:
    return attributes["filter"] not in _UNSET or attributes["working-tree-encoding"] not in _UNSET


def _converts(attributes: dict[str, str], autocrlf: bool, digest: str) -> bool:
    text, eol = attributes["text"], attributes["eol"]
    if text == "unset" or (text == "unspecified" and eol in _UNSET and not autocrlf):
        return False
    data = store.fetch(digest) or b""
    is_text = text == "set" or b"\0" not in data
    return is_text and (b"\r\n" in data or (eol == "crlf" and b"\n" in data))
