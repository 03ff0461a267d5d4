"""Code outside scripts that runs by itself: load-time shell, hooks, MCP servers, package scripts, cells."""

import json
import re
from collections.abc import Iterator

from skillvouch.base import limits
from skillvouch.scanner.budget import Budget, OverLimit
from skillvouch.scanner.code import vocabulary
from skillvouch.scanner.code.snippets import Snippet
from skillvouch.scanner.lazy_regex import lazy_regex
from skillvouch.scanner.read.documents import Document
from skillvouch.scanner.stack import with_full_stack

_LOAD_TIME = lazy_regex(r"!`(?<!\S!`)([^`]+)`")
_SCRIPT_TAG = lazy_regex(r"<script\b[^<>]{0,500}>", re.IGNORECASE)
_COMMAND_KEYS = sorted(vocabulary.words("command_keys"))
_JSON_COMMAND_KEYS = lazy_regex(rf'"(?:{"|".join(_COMMAND_KEYS)}|scripts|cells)"|\\u00[67]')
_JSON_COMMAND = lazy_regex(rf'"(?:{"|".join(_COMMAND_KEYS)}|(?:pre|post)?install)"\s*:\s*"((?:\\.|[^"\\])*)"')
_YAML_COMMAND = lazy_regex(r"\bcommand:[ \t]*[\"']?(.+?)[\"']?\r?$", re.MULTILINE)

_JsonCommand = tuple[str, str, str]
"""A string by which to find a command in its file, the whole command, and its language."""


def live_code(document: Document, budget: Budget) -> Iterator[Snippet]:
    snippets: Iterator[Snippet] = iter(())
    if document.extension in ("html", "htm", "svg"):
        snippets = _script_elements(document)
    elif document.kind == "prose":
        snippets = _in_markdown(document)
    elif is_json(document):
        snippets = _in_json(document, budget)
    return (snippet._replace(live=True) for snippet in snippets)


def is_json(document: Document) -> bool:
    looks_like_json = document.kind == "data" and document.text.lstrip()[:1] in ("{", "[", "/")
    return looks_like_json and document.extension != "toml"


def _script_elements(document: Document) -> Iterator[Snippet]:
    text, end = document.text, 0
    while tag := _SCRIPT_TAG.search(text, end):
        end = closing if (closing := text.find("</script", tag.end())) >= 0 else len(text)
        yield Snippet.inside(document, (tag.end(), end), language="javascript")


def _in_markdown(document: Document) -> Iterator[Snippet]:
    for command in _LOAD_TIME.finditer(document.text):
        # An agent expands these wherever they stand in the file that it loads, in a fence too.
        if document.is_entry or not document.fence_at(command.start()):
            yield Snippet.inside(document, command.span(1))
    head = document.text[: document.body]
    if "command" not in head and "hooks" not in head and "\\" not in head:
        return
    scalars = document.frontmatter.scalars
    arguments: dict[tuple[str, ...], list[str]] = {}
    for scalar in scalars:
        if scalar.keys[-1:] == ("args",):
            arguments.setdefault(scalar.keys[:-1], []).append(scalar.value)
    for scalar in scalars:
        if scalar.keys and scalar.keys[-1] in _COMMAND_KEYS:
            command_line = _with(scalar.value, arguments.get(scalar.keys[:-1]))
            yield Snippet.inside(document, (scalar.start, scalar.end), command_line)
    if document.frontmatter.error:
        yield from (Snippet.inside(document, command.span(1)) for command in _YAML_COMMAND.finditer(head))


def _with(command: str, arguments: object) -> str:
    if not isinstance(arguments, list):
        return command
    from shlex import quote

    return " ".join([command, *(quote(str(word)) for word in arguments)])


def _in_json(document: Document, budget: Budget) -> Iterator[Snippet]:
    text = document.text
    if not _JSON_COMMAND_KEYS.search(text):
        return
    values = sum(map(text.count, ",[{"))
    if values > limits.JSON_VALUES:
        raise OverLimit(f"it may hold commands among more than {limits.JSON_VALUES:,} JSON values")
    budget.spend(values)
    commands: list[_JsonCommand] = []

    def note(pairs: list[tuple[str, object]]) -> dict[str, object]:
        # Both values of a repeated key count, since readers differ on which one wins.
        table = dict(pairs)
        commands.extend(command for pair in pairs for command in _commands_of(*pair, table))
        return table

    try:
        with_full_stack(lambda: json.loads(text, strict=False, object_pairs_hook=note))
    except (ValueError, RecursionError):
        # A lenient reader may still take the file.
        for string in _JSON_COMMAND.finditer(text):
            yield Snippet.inside(document, string.span(1), string[1].replace('\\"', '"'))
        return
    for written, command, language in dict.fromkeys(commands):
        literal = json.dumps(written, ensure_ascii=False)[1:-1]
        found = text.find(literal)
        budget.spend_on_search(len(text) if found < 0 else found)
        start = max(0, found)
        yield Snippet.inside(document, (start, min(len(text), start + len(literal))), command, language)


def _commands_of(key: str, value: object, siblings: dict[str, object]) -> Iterator[_JsonCommand]:
    if key in _COMMAND_KEYS and isinstance(value, str):
        yield value, _with(value, siblings.get("args")), "shell"
    elif key in _COMMAND_KEYS and isinstance(value, list) and value:
        yield str(value[-1]), _with(str(value[0]), value[1:]), "shell"
    elif key == "scripts" and isinstance(value, dict):
        yield from ((script, script, "shell") for script in value.values() if isinstance(script, str))
    elif key == "source" and value and siblings.get("cell_type") == "code":
        yield from _cell([str(line) for line in value] if isinstance(value, list) else [str(value)])


def _cell(lines: list[str]) -> Iterator[_JsonCommand]:
    text = "".join(lines)
    if text.startswith(("%%bash", "%%sh")):
        yield lines[0], text.partition("\n")[2], "shell"
        return
    yield from ((line, line.lstrip()[1:], "shell") for line in text.split("\n") if line.lstrip()[:1] == "!")
    yield lines[0], re.sub(r"(?m)^([ \t]*)[!%].*", r"\1pass", text), "python"
