"""Finding the code in a document, for the command rules."""

import re
from collections.abc import Iterator
from functools import cache

from skillvouch.scanner.budget import Budget
from skillvouch.scanner.code import vocabulary
from skillvouch.scanner.code.autorun import is_json, live_code
from skillvouch.scanner.code.keywords import Candidates, triggers
from skillvouch.scanner.code.languages import LANGUAGES, language_of
from skillvouch.scanner.code.snippets import Snippet
from skillvouch.scanner.code.sources import SourceCode
from skillvouch.scanner.code.triage import suspects
from skillvouch.scanner.lazy_regex import lazy_regex
from skillvouch.scanner.read.documents import Document
from skillvouch.scanner.read.fences import Fence
from skillvouch.scanner.text.decoding import Decoded
from skillvouch.scanner.text.prefilter import LiteralFinder

_INLINE = lazy_regex(r"(?<!`)(`{1,3})(?!`)(.+?)(?<!`)\1(?!`)|<code>(.+?)</code>")
_CONTINUED_LINE = lazy_regex(r"(?:\\\r?\n|\|[ \t]*\r?\n(?![|\r\n])|[^\n])*")
_PROSE_AFTER = lazy_regex(r"-->|\.(?: [A-Z]|\s*$)")
_LINE_REACH = 2000


@cache
def _triggers() -> LiteralFinder:
    return LiteralFinder([trigger.encode() for trigger in triggers()])


@cache
def _command_start() -> re.Pattern[str]:
    usual = (re.escape(name) for language in LANGUAGES.values() for name in language.programs.split()[:1])
    names = "|".join((*sorted(vocabulary.words("bare_commands")), *usual))
    return re.compile(
        rf"(?<![\w./-])(?:{names}|[A-Z][a-z]+-[A-Z]\w+) (?=[^\n]{{0,300}}?(?:[|<>$~@]|(?<!\w)-\w))"
    )


def candidates(fast: bool) -> Candidates:
    return lambda text: _triggers().present(text.encode(), fast)


def snippets_in(document: Document, budget: Budget, fast: bool) -> Iterator[Snippet]:
    if language := document.language:
        whole = SourceCode(document.name, language, document.text)
        yield Snippet(whole, document, 0, len(document.text), live=True)
    if document.kind == "script" or (language and document.extension not in ("md", "txt")):
        return
    yield from live_code(document, budget)
    if is_json(document) or document.extension in ("xsd", "css", "svg"):
        return
    done = 0
    for offset in suspects(document.text, candidates(fast), budget):
        if offset < done:
            continue
        budget.spend(50)
        if fence := document.fence_at(offset):
            done = fence.code_end
            yield from _fence_code(document, fence)
        else:
            low = max(done, offset - _LINE_REACH)
            start = max(low, document.text.rfind("\n", low, offset) + 1)
            line = _CONTINUED_LINE.match(document.text, offset, offset + _LINE_REACH)
            done = max(offset + 1, line.end() if line else 0)
            yield from _line_code(document, start, done)


def decoded_code(document: Document, decoded: Decoded, budget: Budget, fast: bool) -> Snippet | None:
    """Decoded text as code, placed where its encoding stands, if the command rules could match it."""
    may_be_code = decoded.code in ("base64", "base32", "hex")
    if not may_be_code or not suspects(decoded.text, candidates(fast), budget):
        return None
    language = language_of("", decoded.text) or "shell"
    return Snippet.inside(document, (decoded.start, decoded.end), decoded.text, language)


def _fence_code(document: Document, fence: Fence) -> Iterator[Snippet]:
    body = document.text[fence.code_start : fence.code_end]
    if margin := fence.start - document.text.rfind("\n", 0, fence.start) - 1:
        # The indent or `>` of the list or quote that the fence is in.
        body = re.sub(rf"(?m)^[ \t>]{{0,{min(margin, 100)}}}", "", body)
    unlabelled = not fence.info or fence.info.lower() in vocabulary.words("plain_labels")
    if language := language_of("", body, fence.info) or ("shell" if unlabelled else None):
        yield Snippet.inside(document, (fence.code_start, fence.code_end), body, language)


def _line_code(document: Document, start: int, end: int) -> Iterator[Snippet]:
    """The inline code on a line, and a command written bare after the last of it."""
    text, bare = document.text, start
    for inline in _INLINE.finditer(text, start, end):
        first, last = inline.span(2 if inline[2] else 3)
        yield Snippet.inside(document, (first, last), language=language_of("", text[first:last]) or "shell")
        bare = inline.end()
    if command := _command_start().search(text, bare, end):
        prose = _PROSE_AFTER.search(text, command.start(), end)
        words = text[command.start() : prose.start() if prose else end].rstrip()
        if text[command.start() - 1 : command.start()] in ('"', "'"):
            words = words.rpartition(text[command.start() - 1])[0] or words
        yield Snippet.inside(document, (command.start(), command.start() + len(words)))
