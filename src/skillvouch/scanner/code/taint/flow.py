"""The interface between the evaluator and the handlers, which model commands and library calls.

A handler is given a `Flow`, and imports neither evaluator.py nor unit.py, which implement what is here.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple, Protocol

from skillvouch.scanner.budget import Budget
from skillvouch.scanner.code.ir import Function, Node, Span
from skillvouch.scanner.code.languages import LANGUAGES
from skillvouch.scanner.code.sources import Template
from skillvouch.scanner.code.taint.values import EMPTY, Value, tainted
from skillvouch.scanner.code.taint.variables import Variables
from skillvouch.scanner.code.taint.written_files import WrittenFiles


class UnitCode(Protocol):
    """The rest of the unit's code. An `int` is the index of a `SourceCode`."""

    budget: Budget
    files: WrittenFiles
    call_depth: int

    def report(
        self, rule: str, source: int, span: Span, detail: str, template: Template = Template.NO
    ) -> None: ...
    def withdraw(self, rule: str, source: int, span: Span) -> None: ...
    def data_file(self, path: str) -> Value | None: ...
    def hold(self, tokens: int) -> None: ...
    def find(self, path: str, asker: int, language: str | None = None) -> int | None: ...
    def find_in_folder(self, package: str, module: str) -> int | None: ...
    def may_export_secrets(self, index: int) -> bool: ...
    def module(self, index: int) -> Flow: ...
    def run_text(self, host: Flow, language: str, text: str, hole: Value, arguments: Value) -> Value: ...
    def run_sibling(self, host: Flow, index: int, arguments: Value) -> Value: ...


class Flow(ABC):
    """The state of the walk through one piece of code."""

    def __init__(self, unit: UnitCode, source: int, language: str, host: Flow | None) -> None:
        """`host` is the code that runs this code, when this is a string in it or a script that it starts."""
        self.unit, self.source, self.language, self.host = unit, source, language, host
        self.is_shell = LANGUAGES[language].family == "commands"
        self.span: Span = (0, 0)
        self.pipeline: Span | None = None
        self.scope = self.globals = Variables()
        self.stdin, self.arguments = EMPTY, tainted("input")
        self.folder: str = host.folder if host else ""
        self.printed: list[Value] = []
        self.settled: list[Value] = []
        """What promises were resolved with."""
        self.runs_later: bool = bool(host and host.runs_later)
        """Whether this code was left in a start-up file or a scheduled job."""
        self.opened: dict[str, Span] = {}
        """Where each file was last opened for writing."""

    @abstractmethod
    def evaluate(self, node: Node) -> Value: ...
    @abstractmethod
    def bind(self, target: Node, value: Value, local: bool = False) -> None: ...
    @abstractmethod
    def update(self, target: Node | None, value: Value) -> None: ...
    @abstractmethod
    def call(self, closure: Closure, args: Sequence[Value], kwargs: Mapping[str, Value]) -> Value: ...
    @abstractmethod
    def note_shared(self, name: str, value: Value) -> None: ...
    @abstractmethod
    def methods_named(self, name: str) -> Sequence[Value]: ...
    @abstractmethod
    def execute(self, words: Sequence[Value]) -> Value: ...

    def report(self, rule: str, detail: str = "", template: Template = Template.NO) -> None:
        if self.host:
            self.host.report(rule, detail, template)
        else:
            inside = self.pipeline and self.pipeline[0] <= self.span[0] < self.pipeline[1]
            self.unit.report(rule, self.source, (inside and self.pipeline) or self.span, detail, template)

    def with_stdin(self, stdin: Value, action: Callable[[], Value]) -> Value:
        outer, self.stdin = self.stdin, stdin
        try:
            return action()
        finally:
            self.stdin = outer


class Closure:
    """A function together with the place where it was defined."""

    def __init__(self, function: Function, scope: Variables, flow: Flow) -> None:
        self.function, self.scope, self.flow = function, scope, flow
        self.body: Node | None = None
        self.results: dict[object, Value] = {}
        self.running = False
        self.changes_seen: int | None = None
        self.last_arguments: tuple[Sequence[Value], Mapping[str, Value]] = ((), {})
        self.left_in_parameters: list[Value] = []

    def __call__(self, args: Sequence[Value], kwargs: Mapping[str, Value] = {}) -> Value:
        return self.flow.call(self, args, kwargs)


class Sibling(NamedTuple):
    """Another file of the unit, or a name in it. It is parsed only if data crosses over."""

    source: int
    name: str = ""
