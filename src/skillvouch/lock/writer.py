"""Writing `skillvouch.lock` so that it merges well: sorted, with no line that every change touches."""

import os
import re
import tomllib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress

import tomlkit

from skillvouch.base import limits
from skillvouch.base.files import exclusive, read_regular, remove_stale_temporaries
from skillvouch.base.settings_files import write_settings
from skillvouch.base.text import decode
from skillvouch.lock.known_locks import digests_in, remember
from skillvouch.lock.lockfile import CONFLICT_MARKERS, Lock, parse_lock, read_lock
from skillvouch.lock.provenance import provenance

# A comment, because a new key would shut out teammates on an older release.
_EDITED = "# Edited here. This origin is only where the skill began."
_CODE_AND_COMMENT = re.compile(r"""((?:[^"'#]|"(?:\\.|[^"\\])*+"|'[^']*+')*+)(#.*)?""")


@contextmanager
def editing_lock(path: str, *, absolute_keys: bool = False) -> Iterator[Lock]:
    """The entries, to change in place. Other processes wait, and the file is written only if they changed."""
    with exclusive(path):
        before = read_lock(path, absolute_keys=absolute_keys)
        lock = dict(before or {})
        yield lock
        remember(path, digests_in(lock))
        remove_stale_temporaries(path)
        if lock != (before or {}):
            write_lock(path, lock, absolute_keys=absolute_keys)


def write_lock(path: str, lock: Lock, *, absolute_keys: bool = False) -> None:
    """Replace every entry, and keep the file's comments. Hold `exclusive(path)`."""
    old_text = decode(read_regular(path, limits.SETTINGS_BYTES)[0]) if os.path.lexists(path) else ""
    data = render_lock(lock, old_text).encode()
    parse_lock(data, path, absolute_keys=absolute_keys)  # Never write what could not be read back.
    write_settings(path, data)


def create_lock(path: str) -> None:
    """Start an empty lock, unless there is one."""
    with exclusive(path):
        if not os.path.lexists(path):
            write_settings(path, render_lock({}).encode())


def render_lock(lock: Lock, old_text: str = "") -> str:
    """Comments in `old_text` are kept, above the unit they were written at."""
    comments = _comments_by_unit(old_text) if "#" in old_text else {}
    # Teammates upgrade at different times, so the newer format is written only where it is needed.
    version = max((entry.lock_version for entry in lock.values()), default=1)
    blocks = [comments.get("", "") + f"version = {version}\n"]
    blocks += [comments.get(unit, "") + _block(unit, lock) for unit in sorted(lock)]
    return "\n".join(blocks)


def _block(unit: str, lock: Lock) -> str:
    entry = lock[unit]
    # Line by line: building one tomlkit document takes time that grows with the square of its size.
    header = f"skills.{_quoted(unit)}"
    lines = [f"[{header}]"]
    if entry.kind != "skill":
        lines.append(f'kind = "{entry.kind}"')
    if entry.revision:
        lines.append(f'revision = "{entry.revision}"')
    if entry.unmerged:
        lines.append("unmerged = true")
    for key, names in (
        ("executable", entry.executable),
        ("absent", entry.absent),
        ("runtime", entry.runtime),
    ):
        if names:
            lines.append(f"{key} = [{', '.join(map(_quoted, names))}]")
    if entry.signatures:
        lines += ["signatures = [", *(f"  {_quoted(signature)}," for signature in entry.signatures), "]"]
    if entry.origin:
        is_edited = (source := provenance(unit, lock)) and source.edited
        lines += ["", f"[{header}.origin]", *([_EDITED] if is_edited else [])]
        lines += [f"{key} = {_quoted(value)}" for key, value in entry.origin._asdict().items() if value]
    tables: dict[str, Mapping[str, str]] = {
        "resources": entry.resources,
        "links": entry.links,
        "via": entry.via,
    }
    for title, table in tables.items():
        if table:
            lines += ["", f"[{header}.{title}]"]
            lines += [f"{_quoted(name)} = {_quoted(value)}" for name, value in sorted(table.items())]
    return "\n".join(lines) + "\n"


def _quoted(text: str) -> str:
    # tomlkit writes ESC as `\e`, which is newer TOML than tomllib reads.
    parts = (tomlkit.string(part).as_string()[1:-1] for part in text.split("\x1b"))
    return '"' + "\\u001b".join(parts) + '"'


def _comments_by_unit(text: str) -> dict[str, str]:
    comments: dict[str, str] = {}
    unit, waiting = "", ""
    for line in text.replace("\r\n", "\n").split("\n"):
        parts = _CODE_AND_COMMENT.match("" if line.startswith(CONFLICT_MARKERS) else line)
        assert parts  # Every part of the pattern is optional.
        code, comment = parts[1].strip(), parts[2]
        waiting += f"{comment}\n" if comment and comment != _EDITED else ""
        if code.startswith("["):
            with suppress(tomllib.TOMLDecodeError):
                unit = next(iter(tomllib.loads(code).get("skills", ())), "")
        if code and waiting:
            comments[unit], waiting = comments.get(unit, "") + waiting, ""
    comments[unit] = comments.get(unit, "") + waiting
    return comments
