"""Which of a source's functions are followed, and how often."""

import re
from bisect import bisect_left
from collections.abc import Callable, Mapping, Sequence

from skillvouch.scanner.budget import OverLimit
from skillvouch.scanner.code.ir import Span
from skillvouch.scanner.code.keywords import SHORT_CHARS
from skillvouch.scanner.code.taint import values
from skillvouch.scanner.code.taint.flow import Closure, Flow
from skillvouch.scanner.code.taint.values import EMPTY, UNKNOWN, Value, made_of

# A function this short is cheaper to follow than to rule out.
_SHORT_CHARS = 400
# How many different sets of ordinary arguments a function is followed with.
_ORDINARY_CALLS = 6
# Calls within calls, well inside the interpreter's own recursion limit.
_DEPTH = 10
_FRAMES_PER_CALL = 8
_ROUNDS = 12
_WORD = re.compile(r"\w+")


class Functions:
    def __init__(self, flow: Flow, text: str, enter: Callable[..., Value]) -> None:
        """`enter(closure, args, kwargs)` walks a function's body."""
        self._flow, self._text, self._enter = flow, text, enter
        self.keyword_positions: list[int] | None = None
        """Where the flows of interest start. None follows every function."""
        self.notable_names: set[str] = set()
        self.secret_names: set[str] = set()
        """The functions and variables that would give a secret, or the path of one, to an importer."""
        self._followed_names: set[str] = set()
        self._waiting: dict[Span, Closure] = {}
        self._words: dict[Span, set[str]] = {}
        self._seen: set[object] = set()
        self._changed: list[str] = []

    def define(self, closure: Closure) -> None:
        self._waiting[closure.function.span] = closure
        if closure.function.params and self._has_keyword(closure):
            self._followed_names.add(closure.function.name)

    def note_shared(self, name: str, value: Value) -> None:
        """A variable that other functions can see was set: earlier results may no longer hold."""
        if values.is_notable(value):
            self._note(name.removeprefix("self."), value)
        elif not value.has("downloaded"):
            return
        if (change := (name, values.taint_summary(value))) not in self._seen:
            self._seen.add(change)
            self._changed.append(name.removeprefix("self."))

    def _note(self, name: str, value: Value) -> None:
        self.notable_names.add(name)
        is_short = len(self._text) < SHORT_CHARS
        hidden = is_short and (value.has("decoded") or any(map(values.is_watched_path, value.texts)))
        is_secret = value.has("store", "env-file", "environment")
        if hidden or is_secret or any(map(values.is_secret_path, value.texts)):
            self.secret_names.add(name)

    def _has_keyword(self, closure: Closure) -> bool:
        if self.keyword_positions is None:
            return True
        start, end = closure.function.span
        return bisect_left(self.keyword_positions, start) != bisect_left(self.keyword_positions, end)

    def _matters(self, closure: Closure) -> bool:
        if self._has_keyword(closure):
            return True
        words = self._words_in(closure)
        return not (words.isdisjoint(self.notable_names) and words.isdisjoint(self._followed_names))

    def _words_in(self, closure: Closure) -> set[str]:
        span = closure.function.span
        if span not in self._words:
            self._flow.unit.budget.spend((span[1] - span[0]) // 16)
            self._words[span] = set(_WORD.findall(self._text, *span))
        return self._words[span]

    def call(self, closure: Closure, args: Sequence[Value], kwargs: Mapping[str, Value]) -> Value:
        given = (*args, *kwargs.values(), self._flow.stdin)
        key: object = tuple((value.texts, value.taints, value.ref, value.target) for value in given)
        if key not in closure.results and len(closure.results) >= _ORDINARY_CALLS:
            key = values.taint_summary(*given)
        if self._is_stale(closure):
            closure.results.clear()
        if key in closure.results:
            return closure.results[key]
        if closure.running:
            return made_of(*given)
        start, end = closure.function.span
        worth_it = end - start < _SHORT_CHARS or self._matters(closure)
        has_room = len(closure.results) < _ORDINARY_CALLS
        if not (worth_it and has_room) and not any(map(values.is_notable, given)):
            return made_of(*given, next(iter(closure.results.values()), EMPTY)) if worth_it else UNKNOWN
        if self._flow.unit.call_depth >= _DEPTH:
            # Left for `follow_the_rest`.
            closure.changes_seen, closure.last_arguments = None, (args, kwargs)
            return made_of(*given)
        self._flow.unit.call_depth += 1
        closure.running = True
        closure.changes_seen, closure.last_arguments = len(self._changed), (args, kwargs)
        try:
            self._flow.unit.budget.descend(_FRAMES_PER_CALL, 20)
            result = closure.results[key] = self._enter(closure, args, kwargs)
            self._flow.unit.budget.ascend(_FRAMES_PER_CALL)
        finally:
            # A caller that is past a limit must not leave the function closed to other files.
            closure.running = False
            self._flow.unit.call_depth -= 1
        if values.is_notable(result):
            self._note(closure.function.name, result)
        return result

    def _is_stale(self, closure: Closure) -> bool:
        changed = self._changed[closure.changes_seen or 0 :] if closure.results else ()
        self._flow.unit.budget.spend(1 + len(changed) // 16)
        return bool(changed) and not self._words_in(closure).isdisjoint(changed)

    def follow_the_rest(self) -> None:
        """Follow the functions that nothing here calls: a library's, a handler, or one called by name."""
        for _ in range(_ROUNDS):
            self._flow.unit.budget.spend(2 * len(self._waiting))
            due = [closure for closure in self._waiting.values() if self._is_due(closure)]
            for closure in due:
                self.call(closure, *closure.last_arguments)
                closure.changes_seen = closure.changes_seen or 0
            if not due:
                return
        # Each round opens one more level of functions within functions.
        if any(closure.changes_seen is None and self._is_due(closure) for closure in self._waiting.values()):
            raise OverLimit("its functions are nested too deeply to be followed")

    def _is_due(self, closure: Closure) -> bool:
        """Not followed yet, or followed before a variable that it uses was given something of note."""
        if closure.changes_seen is None:
            return self._matters(closure) or any(map(values.is_notable, closure.last_arguments[0]))
        return self._is_stale(closure)
