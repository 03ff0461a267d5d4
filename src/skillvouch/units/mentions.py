"""Finding the paths that a text names. Nothing here looks at the disk to see whether they exist."""

import os
import re
from collections.abc import Callable, Iterator
from functools import cache

from skillvouch.base import limits
from skillvouch.base.files import read_regular
from skillvouch.base.quick_typing import Literal, NamedTuple
from skillvouch.base.shipped import patterns_dir
from skillvouch.base.text import decode

FileType = Literal["markdown", "script", "credentials", "settings", "other"]

_LONGEST_PATH = 300
_NEAR = 60
# These two are matched on the reversed text, from the end of a path towards its start.
_PLAIN_PATH = re.compile(r"[\w./\\~%+-]*")
_ENCLOSED_PATH = re.compile(r"""[\w./\\~%+@ -]*(?=["'`(<}])""")


class Mention(NamedTuple):
    path: str
    """With `/` between its parts. It starts with one where a variable stood before it."""
    is_order: bool
    """Its line says to read, follow or run something, or attaches the file with `@`."""


class _Vocabulary(NamedTuple):
    markdown: tuple[str, ...]
    scripts: tuple[str, ...]
    credentials: re.Pattern[str]
    settings: re.Pattern[str]
    orders: re.Pattern[str]
    path_ends: re.Pattern[str]


def mentions_in(data: bytes, is_wanted: Callable[[str], bool]) -> list[Mention]:
    """The paths that a file names, each once. Where a path's start is in doubt, every candidate."""
    if b"\0" in data[:1024] and not data.startswith((b"\xff\xfe", b"\xfe\xff")):
        return []
    text, vocabulary = decode(data), _vocabulary()
    found: dict[str, bool] = {}
    for end in (match.end() for match in vocabulary.path_ends.finditer(text)):
        before = text[max(0, end - _LONGEST_PATH) : end].rpartition("\n")[2]
        for path in _readings(before):
            if not found.get(path) and is_wanted(path):
                lead = before[: -len(path)][-_NEAR:]
                near = lead + " " + text[end : end + _NEAR].partition("\n")[0]
                found[path] = lead.endswith("@") or bool(vocabulary.orders.search(near.lower()))
    return [Mention(path, is_order) for path, is_order in found.items() if is_order or "/" in path]


def file_type(path: str) -> FileType:
    """What a POSIX path holds, as far as its name tells."""
    path, vocabulary = path.lower(), _vocabulary()
    if vocabulary.credentials.search(path):
        return "credentials"
    if vocabulary.settings.search(path):
        return "settings"
    if path.endswith(vocabulary.markdown):
        return "markdown"
    return "script" if path.endswith(vocabulary.scripts) else "other"


def _readings(before: str) -> Iterator[str]:
    """The paths that `before` may end in."""
    backwards = before[::-1]
    spellings = [m[0][::-1] for rule in (_PLAIN_PATH, _ENCLOSED_PATH) if (m := rule.match(backwards))]
    plain = spellings[0]
    if plain.startswith("//") or (plain[:1].isdigit() and before.removesuffix(plain).endswith(":")):
        return  # The rest of a URL.
    if before.removesuffix(plain).endswith("$"):
        variable, slash, rest = plain.partition("/")
        spellings = [f"~/{rest}" if variable == "HOME" else slash + rest]
    if not plain.isascii():
        # Chinese and Japanese put no space before a path.
        spellings += re.findall(r"\.{1,2}/.*|(?<![!-~])[!-~]+$", plain)
    for spelling in dict.fromkeys(spellings):
        if "%" in spelling:
            from urllib.parse import unquote

            spelling = unquote(spelling)
        # Beside a `/`, a backslash escapes something. Otherwise it is Windows' separator.
        spelling = spelling.replace("\\", "" if "/" in spelling else "/")
        if spelling.strip() and spelling.isprintable():
            yield spelling.strip()


@cache
def _vocabulary() -> _Vocabulary:
    import tomllib

    path = os.path.join(patterns_dir(), "references.toml")
    table = tomllib.loads(decode(read_regular(path, limits.SETTINGS_BYTES)[0]))
    markdown, scripts = (tuple(f".{end}" for end in table[key].split()) for key in ("markdown", "scripts"))
    credentials, settings, orders = (
        re.compile(table[key].replace("\n", "")) for key in ("credentials", "settings", "orders")
    )
    suffixes = [*(end[1:] for end in (*markdown, *scripts)), "env", "json", "toml", "pem"]
    # Most dots start no suffix, which a look at the next letter tells sooner than a try of each.
    known = f"(?=[{''.join(suffix[0] for suffix in suffixes)}])(?:{'|'.join(suffixes)})"
    # A known suffix, or a path that leads upward and has none, as that of a folder or of some scripts.
    upward = r"\.[/\\](?:\.\.[/\\])*+[A-Za-z0-9_/\\-]++(?!\.?\w)"
    ends = rf"\.(?:(?i:{known})(?![a-z0-9])|{upward})"
    return _Vocabulary(markdown, scripts, credentials, settings, orders, re.compile(ends))
