"""Classes of the unit's own code. One object stands for a class and all its instances."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from skillvouch.scanner.code import ir, vocabulary
from skillvouch.scanner.code.taint.flow import Closure, Flow
from skillvouch.scanner.code.taint.values import SECRETS, Taint, Value, either, made_of
from skillvouch.scanner.code.taint.variables import Variables

_ANCESTORS = 16


class Class:
    def __init__(self, definition: ir.Function, bases: Sequence[Value], flow: Flow) -> None:
        self.flow = flow
        self.members: dict[str, Value] = {}
        self.secrets: frozenset[Taint] = frozenset()
        """Those in any field: they leave with an instance that is serialised."""
        parents = [base.target for base in bases if isinstance(base.target, Class)]
        self.ancestors: list[Class] = [
            ancestor for parent in parents for ancestor in (parent, *parent.ancestors)
        ][:_ANCESTORS]
        self.library: str = next((own.library for own in parents), "") or either(*bases).ref
        """The library class that it extends."""
        own_fields = [param.name for param in definition.params if isinstance(param, ir.Name)]
        self._fields: list[str] = [*(parents[0]._fields if parents else ()), *own_fields]
        self._adopted: dict[Closure, Closure] = {}

    def get(self, name: str, inherited_by: Class | None = None) -> Value | None:
        """A member. With `inherited_by`, the one that this class's `super` has."""
        owners = inherited_by.ancestors if inherited_by else (self, *self.ancestors)
        found = next((own.members[name] for own in owners if name in own.members), None)
        if found is None:
            # Set by a function outside any class, such as one on a JavaScript prototype.
            return self.flow.globals.values.get(f"self.{name}")
        if not isinstance(found.target, Closure):
            return found
        method = self._adopt(found.target)
        return method([]) if method.function.is_getter else found._replace(target=method)

    def _adopt(self, method: Closure) -> Closure:
        """An inherited method works on the fields and methods of the class that it is called on."""
        if enclosing(method.scope) not in self.ancestors:
            return method
        if method not in self._adopted:
            scope = Variables(method.scope)
            scope.values["self"] = Value(target=self)
            self._adopted[method] = Closure(method.function, scope, method.flow)
        return self._adopted[method]

    def set(self, name: str, value: Value, replace: bool = False) -> None:
        """Another instance may still hold the earlier value, so it is kept."""
        earlier = self.members.get(name)
        self.members[name] = value if replace or earlier is None else either(earlier, value)
        for flow in dict.fromkeys(own.flow for own in (self, *self.ancestors)):
            flow.note_shared(name, value)
        self.secrets = self.secrets.union(taint for taint in value.taints if taint.kind in SECRETS)

    def construct(
        self, args: Sequence[Value], kwargs: Mapping[str, Value], inherited_by: Class | None = None
    ) -> Value:
        instance = Value(target=self)
        if constructors := self._methods("constructors", inherited_by):
            constructors[0](args, kwargs)
        else:
            for name, value in (*zip(self._fields, args, strict=False), *kwargs.items()):
                self.set(name, value)
            instance = made_of(*args, *kwargs.values())._replace(target=self)
        results = [method(args, kwargs) for method in self._methods("run_with_a_call")]
        return instance.with_taints(made_of(*results).taints)

    def _methods(self, kind: str, inherited_by: Class | None = None) -> list[Closure]:
        found = (self.get(name, inherited_by) for name in sorted(vocabulary.words(kind)))
        return [value.target for value in found if value and isinstance(value.target, Closure)]


class Super(NamedTuple):
    """What `super` stands for in the methods of a class."""

    of: Class


def enclosing(scope: Variables) -> Class | None:
    """The class that `self` stands for here."""
    found = scope.get("self")
    return found.target if found and isinstance(found.target, Class) else None
