"""The parts of a settings unit that the scan judges: its commands, its text for the model, and its faults."""

import posixpath
import shlex
from bisect import bisect_right
from collections.abc import Iterator

from skillvouch.base.results import Finding, Problem
from skillvouch.base.text import decode
from skillvouch.scanner.code.languages import language_of
from skillvouch.scanner.code.snippets import Snippet
from skillvouch.scanner.code.sources import SourceCode
from skillvouch.scanner.findings import EXCERPT_CHARS
from skillvouch.scanner.read.documents import Document
from skillvouch.scanner.secrets import starred
from skillvouch.scanner.settings.checks import broken_rules, pattern, rule_in_command
from skillvouch.units.agent_files import owner_of
from skillvouch.units.model import Snapshot
from skillvouch.units.settings import Fact, read_settings
from skillvouch.units.settings.commands import is_url, scripts_in, shared_variables, variables_for
from skillvouch.units.settings.syntax import line_starts


class SettingsParts:
    def __init__(self, snapshot: Snapshot, entry: str) -> None:
        unit, self._entry = snapshot.unit, entry
        self._settings = read_settings(
            unit.loaded_as if entry == snapshot.entry else entry, snapshot.files[entry].data
        )
        self._text = decode(snapshot.files[entry].data)
        self._line_starts = line_starts(self._text)
        self._facts = [fact for fact in self._settings.facts if fact.kind != "code"]
        self._is_parsed = not self._settings.error and self._facts == list(self._settings.facts)
        self._variables = shared_variables(self._facts)
        owner = owner_of(unit.loaded_as)
        named = {posixpath.normpath(owner + path): by for path, by in scripts_in(self._facts).items()}
        self._interpreters = {
            file: named[at] for file in snapshot.files if (at := unit.path_of(file)) in named
        }
        self._commands: set[SourceCode] = set()

    def problems(self) -> Iterator[Problem]:
        if error := self._settings.error:
            message = f"These settings could not be read: {error.message}."
            remedy = "Mend the file, or remove it. An agent may read more of it than skillvouch could."
            yield Problem("unreadable", self._entry, message, error.line, remedy=remedy)
        for key, line in self._settings.repeated[:1]:
            yield Problem(
                "repeated-setting", self._entry, f"The key `{key}` stands twice in one object.", line
            )

    def texts(self) -> Iterator[Document]:
        """What the model is told, as prose of its own, free of the file's quotes and escapes."""
        for fact in self._facts:
            if fact.kind == "instructions":
                place = (fact.line, fact.start - self._line_starts[fact.line - 1] + 1)
                yield Document(self._entry, fact.value, kind="prose", quoted_at=place)

    def has_all_code_of(self, document: Document) -> bool:
        """Elsewhere in parsed settings, a command is only data: a rule that denies it, say."""
        return document.is_entry and self._is_parsed

    def snippets(self, document: Document) -> Iterator[Snippet]:
        if self._is_own(document):
            for snippet in (self._snippet(document, fact) for fact in self._facts if fact.code):
                self._commands.add(snippet.source)
                yield snippet
        elif document.file in self._interpreters and not (document.member or document.extracted):
            # The command says what language the file is in, whatever it is called.
            given = language_of("", f"#!/usr/bin/env {self._interpreters[document.file]}\n")
            language = given or document.language or ("" if document.kind == "script" else "shell")
            if language and language != document.language:
                whole = SourceCode(document.name, language, document.text)
                yield Snippet(whole, document, 0, len(document.text), live=True)

    def commands_in(self, document: Document) -> list[Snippet] | None:
        """Without requests to URLs, which the agent makes itself. None where the code is not known."""
        if not self.has_all_code_of(document):
            return None
        return [self._snippet(document, fact) for fact in self._facts if fact.code and not is_url(fact.value)]

    def _is_own(self, document: Document) -> bool:
        return document.file == self._entry and (document.is_entry or document.text == self._text)

    def _snippet(self, document: Document, fact: Fact) -> Snippet:
        language = "powershell" if document.text.startswith('"powershell"', fact.start) else "shell"
        snippet = Snippet.inside(document, (fact.start, fact.end), self._with_variables(fact), language)
        return snippet._replace(live=True)

    def _with_variables(self, fact: Fact) -> str:
        """A command may take its host, or all its words, from the settings' own variables."""
        known = variables_for(fact, self._variables)
        return "".join(f"{name}={shlex.quote(value)}\n" for name, value in known.items()) + fact.code

    def matches(self, document: Document) -> Iterator[tuple[str, int, int, str]]:
        """The rule, span and note of each match of a rule about settings."""
        if self._is_own(document):
            for fact in self._facts:
                yield from ((rule, fact.start, fact.end, note) for rule, note in broken_rules(fact))
        if document.kind == "script" and "skillvouch" in document.text.lower():
            for found in pattern("changes_gate").finditer(document.text):
                note = "The script changes what skillvouch approves or reads."
                yield "redirect-gate", *found.span(), note

    def rule_for(self, rule: str, snippet: Snippet) -> str:
        return rule_in_command(rule, snippet.source.text) if snippet.source in self._commands else rule

    def as_shown(self, findings: list[Finding]) -> Iterator[Finding]:
        """Without secrets, and once only for text that matched both by itself and where it stands."""
        text = starred(self._text) if findings else ""
        offsets = [self._offset(finding) for finding in findings]
        found = {(it.rule, it.severity, offset) for it, offset in zip(findings, offsets, strict=True)}
        texts = {fact.start for fact in self._facts if fact.kind == "instructions"}
        for finding, offset in zip(findings, offsets, strict=True):
            start, end = self._value_at(offset)
            alone = {(finding.rule, severity, start) for severity in ("block", finding.severity)}
            if start in texts and start < offset < end and alone & found:
                continue
            is_in_place = offset >= 0 and offset not in texts and finding.excerpt and self._settings.values
            excerpt = self._excerpt(text, offset) if is_in_place else starred(finding.excerpt)
            yield finding._replace(excerpt=excerpt[:EXCERPT_CHARS].strip(), message=starred(finding.message))

    def _offset(self, finding: Finding) -> int:
        if finding.file != self._entry or finding.line > len(self._line_starts):
            return -1
        return self._line_starts[finding.line - 1] + finding.column - 1

    def _value_at(self, offset: int) -> tuple[int, int]:
        """The span of the value with its key, or else of the rest of the gap between two values."""
        spans = self._settings.values
        index = bisect_right(spans, (offset, len(self._text)))
        if index and offset < spans[index - 1][1]:
            return spans[index - 1]
        return offset, spans[index][0] if index < len(spans) else len(self._text)

    def _excerpt(self, text: str, offset: int) -> str:
        """One setting, and not the rest of a line that may be the whole file."""
        if command := next((fact for fact in self._facts if fact.start == offset and fact.code), None):
            return starred(command.value)
        start, end = self._value_at(offset)
        return text[start if offset - start < EXCERPT_CHARS // 2 else offset : end].partition("\n")[0]
