"""The variables of one scope."""

from __future__ import annotations

from skillvouch.scanner.code.taint.values import Value, either


class Variables:
    def __init__(self, parent: Variables | None = None) -> None:
        self.parent = parent
        self.values: dict[str, Value] = {}
        self._set_in: dict[str, int] = {}

    def owner(self, name: str) -> Variables | None:
        scope: Variables | None = self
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
