"""An agent's settings file, edited in place so that comments, layout, BOM and line endings all stay."""

import codecs
import json
import os
import re
from typing import Any, NamedTuple

from skillvouch.base import limits
from skillvouch.base.errors import SkillvouchError
from skillvouch.base.files import read_regular
from skillvouch.base.jsonc import COMMENT, STRING, blank_comments

Place = tuple[str | int, ...]
"""The keys and indexes that lead to a value."""

_TOKEN = re.compile(rf'{STRING}|[{{}}\[\],:]|[^\s{{}}\[\],:"]+')


class _Span(NamedTuple):
    member: int
    """Where its key starts, or the value if it has none."""
    start: int
    end: int


class SettingsFile:
    def __init__(self, data: bytes, *, comments: bool = False) -> None:
        """Raises ValueError for anything but a JSON object. An empty file counts as an empty one."""
        self._mark = codecs.BOM_UTF8 if data.startswith(codecs.BOM_UTF8) else b""
        self._comments = comments
        text = data[len(self._mark) :].decode()
        self._newline = "\r\n" if "\r\n" in text else "\n"
        indented = re.search(r'^([ \t]+)"', text, re.MULTILINE)
        self._indent = indented[1] if indented else "  "
        if not self._without_comments(text).strip():
            text += f"{self._newline if text.strip() else ''}{{}}{self._newline}"
        self._set(text)

    def data(self) -> bytes:
        return self._mark + self._text.encode()

    def get(self, place: Place) -> Any:
        value: Any = self.values
        for step in place:
            value = value[step]
        return value

    def add(self, place: Place, value: object, key: str | None = None) -> None:
        """Append to the list at `place`, or with a `key` to the object there."""
        span, depth = self._spans[place], len(place) + 1
        member = ("" if key is None else f"{json.dumps(key)}: ") + self._written(value, depth)
        line = self._newline + self._indent * depth + member
        last = len(self._bare[: span.end - 1].rstrip())
        # A comment after the last member stays on that member's line.
        after_comments = len(self._text[: span.end - 1].rstrip())
        text = self._text
        if self.get(place):
            self._set(f"{text[:last]},{text[last:after_comments]}{line}{text[after_comments:]}")
        else:
            closing = self._newline + self._indent * (depth - 1)
            self._set(text[:after_comments] + line + closing + text[span.end - 1 :])

    def replace(self, place: Place, value: object) -> None:
        span = self._spans[place]
        self._set(self._text[: span.start] + self._written(value, len(place)) + self._text[span.end :])

    def remove(self, place: Place) -> None:
        """Comments inside the value are the user's, and stay."""
        span, text = self._spans[place], self._text
        inner = re.findall(rf"{STRING}|({COMMENT})", text[span.member : span.end], re.DOTALL)
        kept = "".join(comment + self._newline for comment in inner if comment)
        before, after = text[: span.member], text[span.end :]
        previous = len(self._bare[: span.member].rstrip()) - 1
        following = len(self._bare) - len(self._bare[span.end :].lstrip()) - span.end
        if text[previous] == ",":
            before = before[:previous] + before[previous + 1 :]
        elif after[following] == ",":
            after = after[:following] + after[following + 1 :]
        if not kept and after.startswith(self._newline):
            before = before.rstrip()
        self._set(before + kept + after)

    def _written(self, value: object, depth: int) -> str:
        text = json.dumps(value, indent=self._indent)
        return text.replace("\n", self._newline + self._indent * depth)

    def _without_comments(self, text: str) -> str:
        return blank_comments(text) if self._comments else text

    def _set(self, text: str) -> None:
        self._text, self._bare = text, self._without_comments(text)
        self.values: dict[str, Any] = json.loads(self._bare, parse_constant=_no_constant)
        if not isinstance(self.values, dict):
            raise ValueError("it is not a JSON object")
        self._spans: dict[Place, _Span] = {}
        self._tokens = _TOKEN.finditer(self._bare)
        first = next(self._tokens)
        self._index((), first, first.start())

    def _index(self, place: Place, first: re.Match[str], member: int) -> None:
        """Of two equal keys the later one overwrites the earlier, as it does for the agent."""
        token, count = first, 0
        while first[0] in ("{", "[") and (token := next(self._tokens))[0] not in ("}", "]"):
            if token[0] == ",":
                continue
            if first[0] == "[":
                self._index((*place, count), token, token.start())
                count += 1
            else:
                next(self._tokens)
                self._index((*place, json.loads(token[0])), next(self._tokens), token.start())
        self._spans[place] = _Span(member, first.start(), token.end())


def _no_constant(name: str) -> None:
    raise ValueError(f"{name} is not JSON")


def read_bytes(path: str) -> bytes | None:
    return read_regular(path, limits.SETTINGS_BYTES)[0] if os.path.exists(path) else None


def parse(data: bytes | None, path: str, *, comments: bool) -> SettingsFile:
    try:
        return SettingsFile(data or b"", comments=comments)
    except (ValueError, RecursionError) as error:
        raise unusable(path, str(error)) from None


def unusable(path: str, cause: str) -> SkillvouchError:
    return SkillvouchError(
        f"{path} cannot be parsed as the agent's settings, and was left alone: {cause}.",
        "Mend the file, then run the command again.",
    )
