"""Variables, and the things that are called through them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

from skillvouch.scanner.code.model import Function, Node
from skillvouch.scanner.code.values import Value, either

if TYPE_CHECKING:
    from skillvouch.scanner.code.flow import Flow


class Scope:
    def __init__(self, parent: Scope | None = None) -> None:
        self.parent = parent
        self.values: dict[str, Value] = {}
        self._set_in: dict[str, int] = {}

    def owner(self, name: str) -> Scope | None:
        scope: Scope | None = self
        while scope and name not in scope.values:
            scope = scope.parent
        return scope

    def get(self, name: str) -> Value | None:
        owner = self.owner(name)
        return owner.values[name] if owner else None

    def set(self, name: str, value: Value, branch: int) -> None:
        """Replace what the same stretch of code set. What another set may still be there, so keep both."""
        earlier = self.values.get(name)
        certain = earlier is None or self._set_in.get(name) == branch
        self.values[name] = value if certain or earlier is None else either(value, earlier)
        self._set_in[name] = branch


class Closure:
    """A function together with the place where it was defined."""

    def __init__(self, function: Function, scope: Scope, flow: Flow) -> None:
        self.function = function
        self.scope = scope
        self.flow = flow
        self.body: Node | None = None
        self.results: dict[object, Value] = {}
        self.running = False
        self.changes_seen: int | None = None
        self.last_arguments: tuple[Sequence[Value], Mapping[str, Value]] = ((), {})
        self.left_in_parameters: list[Value] = []


class Instance(NamedTuple):
    """An object of one of a module's classes. They all share that module's `self.` variables."""

    flow: Flow


class Sibling(NamedTuple):
    """Another file of the unit, or a name in it. It is parsed only if data crosses over."""

    source: int
    name: str = ""
