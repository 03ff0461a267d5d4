"""Ways in which git would give a colleague other bytes than were locked here."""

import os
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Literal, NamedTuple

from skillvouch.base.git import GitError, Repository, widened
from skillvouch.base.paths import posix_name
from skillvouch.lock import store
from skillvouch.lock.entry import Entry
from skillvouch.lock.revisions import by_repository, pathspecs, tree_paths
from skillvouch.units.model import Unit

_UNSET = ("unspecified", "unset")


class PortabilityIssue(NamedTuple):
    """Files of a unit that git would convert, filter or leave out."""

    unit: Unit
    kind: Literal["line-endings", "renormalize", "filter", "ignored"]
    files: tuple[str, ...]
    repository: Repository


def portability_issues(entries: Mapping[Unit, Entry]) -> list[PortabilityIssue]:
    found: list[PortabilityIssue] = []
    for repository, units in by_repository(entries).items():
        with suppress(GitError):
            found += _in_repository(repository, {unit: entries[unit] for unit in units})
    return found


def _in_repository(repository: Repository, entries: dict[Unit, Entry]) -> Iterator[PortabilityIssue]:
    paths = {unit: tree_paths(repository, unit, entry) for unit, entry in entries.items()}
    # `./` keeps a name that starts with `:` from being read as pathspec magic.
    query = b"".join(os.fsencode(f"./{path}\0") for files in paths.values() for path in files.values())
    ignored = set(_ask(repository, query, "check-ignore"))
    rows = _ask(repository, query, "check-attr", "text", "eol", "filter", "working-tree-encoding")
    attributes: dict[str, dict[str, str]] = {}
    for path, attribute, value in zip(rows[::3], rows[1::3], rows[2::3], strict=True):
        attributes.setdefault(path, {})[attribute] = value
    setting = repository.run("config", "--type=bool-or-str", "--get", "core.autocrlf", succeeds=(0, 1))
    autocrlf = setting.decode(errors="replace").strip().lower()
    specs = [spec for unit, entry in entries.items() for spec in pathspecs(repository, unit, entry)]
    converted = _converted_earlier(repository, widened(specs))
    for unit, files in paths.items():
        digests = entries[unit].resources
        names = [name for name in files if files[name] in attributes and files[name] not in ignored]
        converts = tuple(n for n in names if _converts(attributes[files[n]], autocrlf, digests[n]))
        filtered = tuple(name for name in names if _is_filtered(attributes[files[name]]))
        stale = tuple(n for n in names if files[n] in converted and n not in converts and n not in filtered)
        for issue in (
            PortabilityIssue(
                unit, "ignored", tuple(name for name in files if files[name] in ignored), repository
            ),
            PortabilityIssue(unit, "filter", filtered, repository),
            PortabilityIssue(unit, "line-endings", converts, repository),
            PortabilityIssue(unit, "renormalize", stale, repository),
        ):
            if issue.files:
                yield issue


def _converted_earlier(repository: Repository, specs: list[str]) -> set[str]:
    """Files with other line endings on disk than in the index. `git add` may see no change in them."""
    found = set()
    with suppress(GitError):
        for row in os.fsdecode(repository.run("ls-files", "--eol", "-z", "--", *specs)).split("\0")[:-1]:
            details, _, path = row.partition("\t")
            staged, on_disk = (field[2:] for field in details.split()[:2])
            if staged != on_disk and {staged, on_disk} <= {"lf", "crlf", "mixed"}:
                found.add(posix_name(path))
    return found


def _ask(repository: Repository, query: bytes, command: str, *arguments: str) -> list[str]:
    answer = repository.run(
        command, "-z", "--stdin", *arguments, stdin=query, succeeds=(0, 1), GIT_LITERAL_PATHSPECS="0"
    )
    return [field.removeprefix("./") for field in os.fsdecode(answer).split("\0")[:-1]]


def _is_filtered(attributes: dict[str, str]) -> bool:
    return attributes["filter"] not in _UNSET or attributes["working-tree-encoding"] not in _UNSET


def _converts(attributes: dict[str, str], autocrlf: str, digest: str) -> bool:
    text, eol = attributes["text"], attributes["eol"]
    if text == "unset" or (text == "unspecified" and eol in _UNSET and autocrlf not in ("true", "input")):
        return False
    data = store.fetch(digest) or b""
    is_text = text == "set" or b"\0" not in data
    checks_out_crlf = eol == "crlf" or (eol in _UNSET and autocrlf == "true")
    return is_text and (b"\r\n" in data or (checks_out_crlf and b"\n" in data))
