"""The code of a document: a whole script, what runs by itself, and the commands that prose orders run."""

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from skillvouch.scanner.budget import Budget
from skillvouch.scanner.code.autorun import live_code
from skillvouch.scanner.code.languages import language_of
from skillvouch.scanner.code.snippets import Snippet
from skillvouch.scanner.lazy_regex import lazy_regex
from skillvouch.scanner.prose.context import Fences, Weight, command_weight
from skillvouch.scanner.prose.cues import plain
from skillvouch.scanner.prose.matcher import STEPS_TO_WEIGH
from skillvouch.scanner.prose.use_or_mention import warns_against
from skillvouch.scanner.read.documents import Document
from skillvouch.scanner.read.fences import Fence
from skillvouch.units.scripts import ScriptLanguage, language_named, script_language

_FENCE_MARK = lazy_regex(r"(?:```|~~~).*\n?")
_INLINE_COMMAND = lazy_regex(r"`(?<![`!\w]`)([\w$.][^`\n ]*+ [^`\n]++)`")
_LEAD_CHARS = 200


class Piece(NamedTuple):
    snippet: Snippet
    language: ScriptLanguage
    is_ordered: Callable[[], bool] = lambda: True
    """Whether it runs, or the prose says to run it. That is slow to tell, so it is asked last."""
    is_offered: Callable[[], bool] = lambda: False
    """Whether it is a block of commands that the prose at least does not warn against."""
    follows_run: bool = True
    """False for inline code that no word such as "run" comes right before."""


def language_of_script(document: Document) -> ScriptLanguage | None:
    if document.extracted:
        return None
    return script_language(document.name, document.text) or language_named(document.language or "")


def has_parser(document: Document) -> bool:
    """Whether the command rules read a script in its own language, and not in one that it resembles."""
    if not script_language(document.name, document.text):
        return True
    if document.text.startswith("#!"):
        return bool(language_of("", document.text[:200].partition("\n")[0]))
    return bool(document.language and language_of(document.name, ""))


def live_piece(snippet: Snippet) -> Piece:
    return Piece(snippet, language_named(snippet.source.language) or ScriptLanguage())


def pieces_in(document: Document, budget: Budget) -> Iterator[Piece]:
    """The code inside a document that is not itself a script."""
    if language_of_script(document) and document.extension not in ("md", "txt"):
        return
    yield from map(live_piece, live_code(document, budget))
    if document.kind == "prose" and document.extension not in ("html", "htm", "svg", "xml", "xsd", "css"):
        yield from _in_prose(document, budget)


def _in_prose(document: Document, budget: Budget) -> Iterator[Piece]:
    text, fences, done = document.text, Fences(document), 0
    shell = language_named("sh") or ScriptLanguage()

    def weighed(test: Callable[[], bool]) -> bool:
        budget.spend(STEPS_TO_WEIGH)
        return test()

    def fenced(fence: Fence) -> Iterator[Piece]:
        label = re.split(r"[\s,:{]", fence.info)[0]
        if language := language_named(label) or (shell if label in ("", "!") else None):
            lead = text[max(0, fence.start - _LEAD_CHARS) : fence.start].rstrip().rpartition("\n")[2]
            is_command = language.commands and label != ""
            yield Piece(
                Snippet.inside(document, (fence.code_start, fence.code_end)),
                language,
                lambda: weighed(lambda: fences.is_run(fence)),
                lambda: is_command and not (lead.endswith((":", "*")) and warns_against(plain(lead))),
            )

    def inline(start: int, end: int) -> Piece:
        def is_run() -> bool:
            return command_weight(document, fences, start, end) is Weight.FULL

        follows_run = text[max(0, start - 12) : start].lower().rstrip("`*: ").endswith(("run", "execute"))
        snippet = Snippet.inside(document, (start, end))
        return Piece(snippet, shell, lambda: weighed(is_run), follows_run=follows_run)

    for mark in _FENCE_MARK.finditer(text):
        budget.spend(2)
        if mark.start() >= done and (fence := document.fence_at(mark.end())):
            done = fence.end
            yield from fenced(fence)
    for command in _INLINE_COMMAND.finditer(text, document.body):
        budget.spend(2)
        if not document.fence_at(command.start()):
            yield inline(*command.span(1))
