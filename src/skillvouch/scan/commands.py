"""Finding the code in a document, for the command rules."""

import json
import re
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from skillvouch.scan import code
from skillvouch.scan.code import Language, Source, language_of
from skillvouch.scan.code.cues import Cues
from skillvouch.scan.documents import Document
from skillvouch.scan.normalise import utf8
from skillvouch.scan.prefilter import LiteralFinder


class Snippet(NamedTuple):
    """Code that stands at `document.text[start:end]`."""

    source: Source
    document: Document
    start: int
    end: int
    live: bool = False
    """It runs with no one's say: a script, a hook or load-time shell."""
    note: str = ""

    def span(self, start: int, end: int) -> tuple[int, int]:
        """Where a part of the code is in the document: all of it, if the code had to be decoded."""
        if self.end - self.start == len(self.source.text):
            return self.start + start, self.start + end
        return self.start, self.end


_LOAD_TIME = re.compile(r"!`(?<!\S!`)([^`]+)`")
_INLINE = re.compile(r"(`+)(?!`)(.+?)(?<!`)\1(?!`)|<code>(.+?)</code>")
_COMMAND_START = re.compile(
    r"(?<![\w./-])(?:sudo|curl|wget|cat|echo|printf|tar|zip|rm|nc|ncat|socat|mkfifo|bash|sh|zsh|eval|env|printenv|scp|rsync"
    r"|base64|python3?|node|perl|powershell|pwsh|iex|iwr|irm|[A-Z][a-z]+-[A-Z]\w+) (?=[^\n]{0,300}?(?:[|<>$~@]|(?<!\w)-\w))"
)
_SCRIPT_TAG = re.compile(r"<script\b[^<>]{0,500}>", re.IGNORECASE)
_LINE_REACH = 2000
_COMMAND_KEYS = frozenset({"command", "cmd", "bash", "powershell", "apiKeyHelper", "headersHelper"})
_JSON_DEPTH = 40


@cache
def _triggers() -> LiteralFinder:
    return LiteralFinder([trigger.lower().encode() for trigger in code.triggers()])


def candidates(text: str, fast: bool) -> set[int]:
    return _triggers().present(utf8(text).lower(), fast)


def snippets_in(document: Document, fast: bool) -> Iterator[Snippet]:
    if language := document.language:
        source = Source(document.name, language, document.text)
        yield Snippet(source, document, 0, len(document.text), live=True)
        return
    if document.kind == "script":
        return
    yield from _hooks(document)
    if document.extension in ("json", "jsonc", "ipynb"):
        yield from _json_commands(document)
        return
    yield from _shown_code(document, _suspects(document, fast))


def _suspects(document: Document, fast: bool) -> list[int]:
    """Offsets at which a flow may start, found before any Markdown is parsed."""
    present = candidates(document.text, fast)
    offsets: set[int] = set()
    for language in (
        ("shell", "python")
        if "```" in document.text or "~~~" in document.text or "<script" in document.text
        else ("shell",)
    ):
        cues = Cues(Source(document.name, language, document.text, False), lambda _: present)
        offsets.update(cues.positions(cues.open_flows() | {"secret", "decode"}, ()))
    return sorted(offsets)


def live_spans(document: Document) -> list[tuple[int, int]]:
    """Where a document that is no script holds code that runs by itself."""
    return [(snippet.start, snippet.end) for snippet in (*_hooks(document), *_json_commands(document))]


def _snippet(
    document: Document,
    start: int,
    end: int,
    text: str | None = None,
    language: Language = "shell",
    live: bool = False,
) -> Snippet:
    source = Source(document.name, language, document.text[start:end] if text is None else text, False)
    return Snippet(source, document, start, end, live)


def _hooks(document: Document) -> Iterator[Snippet]:
    """Load-time shell, and commands in the frontmatter."""
    if document.kind != "prose":
        return
    text = document.text
    for command in _LOAD_TIME.finditer(text):
        # Agents expand these wherever they stand in the file that they load, in a fence too.
        if document.name.lower().rpartition("/")[2] == "skill.md" or not document.fence_at(command.start()):
            yield _snippet(document, *command.span(1), live=True)
    head = text[: document.body]
    if "command" in head or "\\" in head:
        scalars = document.frontmatter.scalars
        for scalar in scalars:
            if scalar.keys and scalar.keys[-1] in _COMMAND_KEYS:
                arguments = [s.value for s in scalars if s.keys == (*scalar.keys[:-1], "args")]
                yield _snippet(document, scalar.start, scalar.end, _with(scalar.value, arguments), live=True)
        if document.frontmatter.error:
            for command in re.finditer(r"\bcommand:[ \t]*[\"']?(.+?)[\"']?\r?$", head, re.MULTILINE):
                yield _snippet(document, *command.span(1), live=True)


def _with(command: str, arguments: object) -> str:
    from shlex import quote

    return (
        " ".join([command, *(quote(str(word)) for word in arguments)])
        if isinstance(arguments, list)
        else command
    )


def _json_commands(document: Document) -> Iterator[Snippet]:
    """Hooks, MCP servers, package scripts and notebook cells."""
    text = document.text
    if document.kind != "data" or not re.search(
        r'"(?:command|cmd|bash|powershell|scripts|cells|\w+Helper)"|\\u00[67]', text
    ):
        return
    try:
        commands = list(_commands_of(json.loads(text, strict=False), _JSON_DEPTH))
    except (ValueError, RecursionError):
        # A lenient reader may still take it, so every string that follows such a key counts.
        strings = re.findall(
            r'"(?:command|cmd|bash|powershell|(?:pre|post)?install)"\s*:\s*"((?:\\.|[^"\\])*)"', text
        )
        commands = [(string, string.replace('\\"', '"'), "shell") for string in strings]
    for written, command, language in commands[: len(text) // 8]:
        literal = json.dumps(written, ensure_ascii=False)[1:-1]
        start = max(0, text.find(literal))
        yield _snippet(document, start, min(len(text), start + len(literal)), command, language, live=True)


def _commands_of(value: object, depth: int) -> Iterator[tuple[str, str, Language]]:
    """Each command as a string that locates it, its whole text and its language."""
    if depth < 0:
        raise RecursionError
    if isinstance(value, dict):
        for key in sorted(_COMMAND_KEYS & value.keys()):
            command = value[key]
            if isinstance(command, str):
                yield command, _with(command, value.get("args")), "shell"
            elif isinstance(command, list) and command:
                yield str(command[-1]), _with(str(command[0]), command[1:]), "shell"
        if isinstance(scripts := value.get("scripts"), dict):
            yield from ((script, script, "shell") for script in scripts.values() if isinstance(script, str))
        if value.get("cell_type") == "code" and (source := value.get("source")):
            yield from _cell([str(line) for line in source] if isinstance(source, list) else [str(source)])
        value = list(value.values())
    for item in value if isinstance(value, list) else ():
        if isinstance(item, dict | list):
            yield from _commands_of(item, depth - 1)


def _cell(lines: list[str]) -> Iterator[tuple[str, str, Language]]:
    text = "".join(lines)
    if text.startswith(("%%bash", "%%sh")):
        yield lines[0], text.partition("\n")[2], "shell"
        return
    yield from ((line, line.lstrip()[1:], "shell") for line in text.split("\n") if line.lstrip()[:1] == "!")
    yield lines[0], re.sub(r"(?m)^([ \t]*)[!%].*", r"\1pass", text), "python"


def _shown_code(document: Document, triggers: list[int]) -> Iterator[Snippet]:
    """The fences, script elements, inline code and lines of prose in which a trigger stands."""
    text, done = document.text, 0
    scripts = _script_elements(text) if document.extension in ("html", "htm", "svg") else []
    yield from (_snippet(document, start, end, language="javascript", live=True) for start, end in scripts)
    for offset in triggers:
        if offset < done or any(start <= offset < end for start, end in scripts[:50]):
            continue
        if fence := document.fence_at(offset):
            done = fence.code_end
            body = text[fence.code_start : fence.code_end]
            language = language_of("", body, fence.info) or (
                "shell" if fence.info in ("", "!", "text") else None
            )
            if language:
                yield _snippet(
                    document, fence.code_start, fence.code_end, _unindented(body, text, fence.start), language
                )
            continue
        low = max(done, offset - _LINE_REACH)
        start = max(low, text.rfind("\n", low, offset) + 1)
        line = re.compile(r"(?:\\\r?\n|\|[ \t]*\r?\n(?![|\r\n])|[^\n])*").match(
            text, offset, offset + _LINE_REACH
        )
        done = line.end() if line else offset + 1
        yield from _line_code(document, start, done)


def _unindented(body: str, text: str, fence_start: int) -> str:
    """A fence's code without the indent or `>` of the list or quote that it is in."""
    margin = fence_start - text.rfind("\n", 0, fence_start) - 1
    return re.sub(rf"(?m)^[ \t>]{{0,{min(margin, 100)}}}", "", body) if margin else body


def _script_elements(text: str) -> list[tuple[int, int]]:
    spans, end = [], 0
    while tag := _SCRIPT_TAG.search(text, end):
        end = text.find("</script", tag.end())
        end = len(text) if end < 0 else end
        spans.append((tag.end(), end))
    return spans


def _line_code(document: Document, start: int, end: int) -> Iterator[Snippet]:
    text = document.text
    bare = start
    for inline in _INLINE.finditer(text, start, end):
        span = inline.span(2 if inline[2] else 3)
        yield _snippet(document, *span, language=language_of("", text[span[0] : span[1]]) or "shell")
        bare = inline.end()
    if command := _COMMAND_START.search(text, bare, end):
        tail = (
            re.search(r"""(?:\s*-->|[.,]|(?<=[^"'])"?,?)?\s*$""", text[command.start() : end])
            if document.kind == "data"
            else re.search(r"(?:\s*-->|\.)?\s*$", text[command.start() : end])
        )
        yield _snippet(document, command.start(), command.start() + tail.start() if tail else end)
