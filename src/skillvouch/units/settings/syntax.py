"""JSON with comments, TOML and `.env`, parsed into one tree that keeps places and repeated keys."""

import json
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from skillvouch.base.jsonc import STRING

_DEPTH = 100
_JSON_GAP = re.compile(r"(?:[ \t\r\n]+|//[^\n]*|/\*.*?\*/)*+", re.DOTALL)
# OpenCode fills `{env:NAME}` in before it parses, so one may stand where a number does.
_JSON_SCALAR = re.compile(rf"{STRING}|-?\d[\d.eE+-]*|true|false|null|\{{env:\w+\}}", re.DOTALL)
_UNCLEAR_COMMENT_END = re.compile(r"[\r\u2028\u2029]\s*\S")
_TOML_TOKEN = re.compile(
    r'"""(?:\\.|[^\\])*?"{3,5}|' r"'''.*?'{3,5}|" rf"{STRING}|'[^'\n]*'|#[^\n]*|[\[\]{{}}=\n]", re.DOTALL
)
_DOTENV = re.compile(
    r"""(?:^|(?<=[\r\u2028\u2029]))[^\S\r\n]*+(?:export\s++)?([\w.-]++)(?:\s*+=|:[ \t])[^\S\r\n]*+"""
    r"""(?:(["'`])((?:\\.|(?!\2)[^\\])*+)\2(?=[^\S\r\n]*+(?:[#\r\n]|\Z))|([^#\r\n]*))""",
    re.MULTILINE | re.DOTALL,
)

_Path = tuple[str | int, ...]


class Unparsable(Exception):
    def __init__(self, cause: str, offset: int = 0) -> None:
        super().__init__(cause)
        self.offset = offset


class Node(NamedTuple):
    """A scalar, a list or a table. A scalar is kept as text, such as `true`, and null as ""."""

    start: int
    end: int
    text: str | None = None
    items: tuple["Node", ...] = ()
    members: tuple[tuple[str, "Node"], ...] = ()

    def all(self, *keys: str) -> list["Node"]:
        return [node for key, node in self.members if key in keys]

    def texts(self, *keys: str) -> list[str]:
        """Every scalar under these keys."""
        return [leaf.text or "" for node in self.all(*keys) for _, leaf in node.leaves()]

    def walk(self, path: tuple[str, ...] = ()) -> Iterator[tuple[tuple[str, ...], "Node"]]:
        """Itself and all below it, each with the keys that lead there. A list adds no key."""
        yield path, self
        for item in self.items:
            yield from item.walk(path)
        for key, node in self.members:
            yield from node.walk((*path, key))

    def leaves(self, path: tuple[str, ...] = ()) -> Iterator[tuple[tuple[str, ...], "Node"]]:
        return ((at, node) for at, node in self.walk(path) if node.text is not None)


def line_starts(text: str) -> list[int]:
    return [0, *(found.end() for found in re.finditer(r"\n|\r(?!\n)", text))]


def parse_json(text: str) -> Node:
    """Takes what the most lenient agent takes: comments, trailing commas, and an empty file."""
    start = _after_gap(text, 0)
    if start == len(text):
        return Node(0, 0)
    if text[start] != "{":
        raise Unparsable("it is not a JSON object", start)
    root = _json_value(text, start, 0)
    if (end := _after_gap(text, root.end)) < len(text):
        raise Unparsable("text follows the closing brace", end)
    return root


def _after_gap(text: str, at: int) -> int:
    gap = _JSON_GAP.match(text, at)
    assert gap
    for comment in re.finditer(r"/\*.*?\*/|(//[^\n]*)", gap[0], re.DOTALL) if "//" in gap[0] else ():
        if _UNCLEAR_COMMENT_END.search(comment[1] or ""):
            cause = "a comment holds a line break that only some agents take for its end"
            raise Unparsable(cause, at + comment.start())
    return gap.end()


def _json_value(text: str, start: int, depth: int) -> Node:
    if scalar := _JSON_SCALAR.match(text, start):
        return Node(start, scalar.end(), _json_text(scalar))
    closing = {"{": "}", "[": "]"}.get(text[start : start + 1])
    if not closing:
        raise _expected("a value", text, start)
    if depth > _DEPTH:
        raise Unparsable(f"it is nested more than {_DEPTH} deep", start)
    items, members = [], []
    at = _after_gap(text, start + 1)
    while not text.startswith(closing, at):
        if closing == "]":
            items.append(value := _json_value(text, at, depth + 1))
        else:
            key = _JSON_SCALAR.match(text, at)
            if not key or text[at] != '"':
                raise _expected("a key in double quotes", text, at)
            if not text.startswith(":", colon := _after_gap(text, key.end())):
                raise _expected("`:`", text, colon)
            value = _json_value(text, _after_gap(text, colon + 1), depth + 1)
            members.append((_json_text(key), value._replace(start=at)))
        at = _after_gap(text, value.end)
        if text.startswith(",", at):
            at = _after_gap(text, at + 1)
        elif not text.startswith(closing, at):
            raise _expected(f"`,` or `{closing}`", text, at)
    return Node(start, at + 1, None, tuple(items), tuple(members))


def _json_text(scalar: re.Match[str]) -> str:
    if not scalar[0].startswith('"'):
        return "" if scalar[0] == "null" else scalar[0]
    try:
        # Half a surrogate pair could not be encoded again.
        return str(json.loads(scalar[0], strict=False)).encode("utf-8", "replace").decode()
    except ValueError:
        raise Unparsable("a string has an invalid `\\` escape", scalar.start()) from None


def _expected(what: str, text: str, at: int) -> Unparsable:
    found = text[at : at + 1]
    if text.startswith(("<<<<<<<", "=======", ">>>>>>>"), at):
        return Unparsable("it has merge conflict markers", at)
    if not found:
        return Unparsable(f"it ends where {what} should be", at)
    # Only what an editor may hide is named, since the rest may be part of a secret.
    return Unparsable(
        f"U+{ord(found):04X} stands where {what} should be" if found > "~" else f"{what} is missing", at
    )


def parse_toml(text: str) -> Node:
    import tomllib

    try:
        return _toml_node(tomllib.loads(text), (), _toml_spans(text), (0, 0))
    except RecursionError:
        raise Unparsable(f"it is nested more than {_DEPTH} deep") from None
    except ValueError as error:
        cause, _, place = str(error).partition(" (at line ")
        lines = text.split("\n")[: int(place.partition(",")[0]) - 1] if place else []
        raise Unparsable(f"it is not valid TOML ({cause})", sum(len(line) + 1 for line in lines)) from None


def _toml_node(value: Any, path: _Path, spans: dict[_Path, tuple[int, int]], span: tuple[int, int]) -> Node:
    if len(path) > _DEPTH:
        raise RecursionError
    span = spans.get(path, span)
    if isinstance(value, dict):
        members = ((key, _toml_node(inner, (*path, key), spans, span)) for key, inner in value.items())
        return Node(*span, members=tuple(members))
    if isinstance(value, list):
        items = (_toml_node(inner, (*path, at), spans, span) for at, inner in enumerate(value))
        return Node(*span, items=tuple(items))
    return Node(*span, str(value).lower() if isinstance(value, bool) else str(value))


def _toml_spans(text: str) -> dict[_Path, tuple[int, int]]:
    """Where each statement of a valid document stands, which tomllib does not tell."""
    spans: dict[_Path, tuple[int, int]] = {}
    rows: dict[_Path, int] = {}
    table: _Path = ()
    for start, equals, end in _toml_statements(text):
        if equals:
            spans[(*table, *_toml_keys(f"{text[start:equals]}=0"))] = (start, end)
            continue
        keys, table = _toml_keys(f"{text[start:end]}\n"), ()
        for number, key in enumerate(keys, 1):
            table = (*table, key)
            if number == len(keys) and text.startswith("[[", start):
                rows[table] = rows.get(table, -1) + 1
            table = (*table, rows[table]) if table in rows else table
        spans[table] = (start, end)
    return spans


def _toml_statements(text: str) -> Iterator[tuple[int, int, int]]:
    """The start, the `=` (0 for a table's header) and the end of each."""
    start = equals = depth = 0
    for token in _TOML_TOKEN.finditer(f"{text}\n"):
        depth += (token[0] in ("[", "{")) - (token[0] in ("]", "}"))
        if token[0] == "=" and not equals:
            equals = token.start()
        elif token[0] == "\n" and not depth:
            statement = text[start : token.start()].lstrip()
            if statement[:1] not in ("", "#"):
                first = token.start() - len(statement)
                yield first, equals, first + len(statement.rstrip())
            start, equals = token.end(), 0


def _toml_keys(statement: str) -> list[str]:
    import tomllib

    keys, value = [], tomllib.loads(statement)
    while isinstance(value, dict) and value:
        key, value = next(iter(value.items()))
        keys.append(key)
    return keys


def parse_dotenv(text: str) -> Node:
    """The variables, as a table `env`. Every line that may be one counts, inside a quoted value too."""
    members, at = [], 0
    while found := _DOTENV.search(text, at):
        value = found[3] if found[2] else found[4].strip()
        members.append((found[1], Node(found.start(1), found.end(), value)))
        at = found.end(1)
    return Node(0, len(text), members=(("env", Node(0, len(text), members=tuple(members))),))
