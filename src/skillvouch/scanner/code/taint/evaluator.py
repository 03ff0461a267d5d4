"""Following data through one piece of code.

The code is walked once, in order. Both arms of a branch are taken, a loop runs once on all its
elements together, and a function is walked where it is called, with the arguments of that call.
"""

from collections.abc import Callable, Mapping, Sequence
from itertools import count
from typing import Any

from skillvouch.scanner.code import ir
from skillvouch.scanner.code.commands import programs
from skillvouch.scanner.code.ir import HOLE, Node
from skillvouch.scanner.code.libraries import calls
from skillvouch.scanner.code.taint import classes, effects, members, sanitizers, streams, values
from skillvouch.scanner.code.taint.classes import Class, Super
from skillvouch.scanner.code.taint.flow import Closure, Flow, UnitCode
from skillvouch.scanner.code.taint.functions import Functions
from skillvouch.scanner.code.taint.values import EMPTY, UNKNOWN, Value, either, joined, literal, made_of
from skillvouch.scanner.code.taint.variables import Variables

_METHODS_OF_ONE_NAME = 12
_FRAMES_PER_NODE = 4
_STEPS_PER_NODE = 4
_STEPS_PER_CALL = 25
# Text that takes as much memory as one token of parsed code.
_CHARS_PER_TOKEN = 256


class Evaluator(Flow):
    execute = programs.execute

    def __init__(
        self, unit: UnitCode, source: int, language: str, text: str, host: Flow | None = None
    ) -> None:
        super().__init__(unit, source, language, host)
        self.functions = Functions(self, text, self._enter)
        self.hole = UNKNOWN
        """What the host put in the parts of this code that are not known."""
        self.returned: list[Value] = []
        self._branches = count(1)
        self.branch = 0
        self._classes: list[Class] = []
        self._elements: set[str] = set()
        """The variables that stand for each element of a loop, or each file of a folder."""
        self._narrowed: list[tuple[Variables, str, Value, Value]] = []
        """Variables that a condition has narrowed, with their values before and after."""

    def run(self, tree: Node) -> Value:
        """Follow a whole program, and return what it prints."""
        output = self.evaluate(tree)
        self.functions.follow_the_rest()
        return either(output if self.is_shell else EMPTY, *self.printed)

    def evaluate(self, node: Node) -> Value:
        budget = self.unit.budget
        budget.descend(_FRAMES_PER_NODE, _STEPS_PER_NODE)
        value = _EVALUATORS[type(node)](self, node)
        budget.ascend(_FRAMES_PER_NODE)
        if isinstance(value.target, Class) and value.target.secrets:
            value = value.with_taints(value.target.secrets)
        if len(value.texts) > 1 or value.fields or len(value.taints) > 1:
            budget.spend(len(value.texts) // 2 + len(value.fields) // 2 + len(value.taints))
        return value

    def _built(self, value: Value) -> Value:
        """Count text that the code puts together, which can be far longer than the code."""
        if tokens := sum(map(len, value.texts)) // _CHARS_PER_TOKEN:
            self.unit.budget.spend(tokens)
            self.unit.hold(tokens)
        return value

    def maybe(self, node: Node, condition: Node | None = None) -> Value:
        """Evaluate code that may not run."""
        outer, self.branch = self.branch, next(self._branches)
        narrowed = len(self._narrowed)
        if condition:
            self._narrow(condition, holds=True)
        value = self.evaluate(node)
        while len(self._narrowed) > narrowed:
            scope, name, before, after = self._narrowed.pop()
            if scope.values.get(name) is after:
                scope.values[name] = before
        self.branch = outer
        return value

    def _narrow(self, test: Node, holds: bool) -> None:
        """Under `if name.startswith("APP_")`, a loop over the environment holds only a few variables."""
        self.unit.budget.spend(len(self._elements))
        if self._elements and (wanted := sanitizers.wanted_by(test, holds, self._elements, self.scope)):
            for name in self._elements:
                if scope := self.scope.owner(name):
                    before = scope.values[name]
                    after = scope.values[name] = sanitizers.select(before, wanted)
                    self._narrowed.append((scope, name, before, after))

    def _text(self, node: ir.Text) -> Value:
        return Value((node.text,), self.hole.taints if self.host and HOLE in node.text else EMPTY.taints)

    def _name(self, node: ir.Name) -> Value:
        if owner := self._owner(node):
            return members.of_class(owner, node.name.removeprefix("self."))
        value = self.scope.get(node.name)
        if value is not None:
            return value
        if node.name == HOLE:
            return self.hole
        if not self.is_shell:
            return members.undefined(node.name, self.scope.get("*"))
        if node.name.isdecimal() or node.name in ("@", "*"):
            return members.argument(self.scope.get("@") or self.arguments, node.name)
        return effects.variable(node.name)

    def _owner(self, node: Node | None) -> Class | None:
        """The class whose member this names, as `self.member`."""
        is_member = isinstance(node, ir.Name) and node.name.startswith("self.")
        return classes.enclosing(self.scope) if is_member else None

    def _import(self, node: ir.Import) -> Value:
        return self.scope.get(f"[{node.module}]") or members.imported(self, node.module)

    def _member(self, node: ir.Member) -> Value:
        return members.member(self, self.evaluate(node.base), self.evaluate(node.key))

    def _join(self, node: ir.Join) -> Value:
        parts = [self.evaluate(part) for part in node.parts]
        if self.language != "shell" and (parts[0].items or parts[0].texts == ()) and parts[-1].items:
            return values.listed(item for part in parts for item in part.items or (part,) if item.texts)
        return self._built(joined(*parts))

    def _either(self, node: ir.Either) -> Value:
        return either(*map(self.evaluate, node.options))

    def _items(self, node: ir.Items) -> Value:
        return values.listed(map(self.evaluate, node.items))

    def _fields(self, node: ir.Fields) -> Value:
        mapping = Value(())
        for key, value in node.pairs:
            self.unit.budget.spend(5 + len(mapping.texts) // 4)
            mapping = members.with_field(mapping, self.evaluate(key) if key else None, self.evaluate(value))
        return mapping

    def _test(self, node: ir.Test) -> Value:
        for part in node.parts:
            self.evaluate(part)
        return UNKNOWN

    def _assign(self, node: ir.Assign) -> Value:
        value = self.evaluate(node.value)
        self.span = node.span or self.span
        self.bind(node.target, value, node.local)
        if self._elements and sanitizers.is_digest(node.value):
            self._elements.update(sanitizers.names_in(node.target))
        return EMPTY if self.is_shell else value

    def bind(self, target: Node, value: Value, local: bool = False) -> None:
        match target:
            case ir.Name(name) if owner := self._owner(target):
                owner.set(name.removeprefix("self."), value, replace=local)
            case ir.Name(name):
                effects.set_variable(self, name, value)
                scope = self.scope if local else self.scope.owner(name) or self.globals
                scope.set(name, value, self.branch)
                if value.text.endswith("*"):
                    self._elements.add(name)
                # A connection's own callback uses it, and was followed before it had this name.
                if scope is self.globals or scope is not self.scope or value.has("socket"):
                    self.functions.note_shared(name, value)
            case ir.Assign(inner, default):
                self.bind(inner, either(value, self.evaluate(default)), local)
            case ir.Member(base, key):
                self._store(base, self.evaluate(key), value)
            case ir.Items(targets):
                for index, inner in enumerate(targets):
                    self.bind(inner, members.member(self, value, literal(str(index))), local)
            case ir.Fields(pairs):
                for field, inner in pairs:
                    part = members.member(self, value, self.evaluate(field)) if field else value
                    self.bind(inner, part, local)

    def _store(self, base: Node, key: Value, value: Value) -> None:
        container = self.evaluate(base)
        if isinstance(value.target, Closure) and container.has("socket", "downloaded"):
            # An event handler, as in `socket.onmessage = ...`.
            value.target([made_of(container)])
        elif isinstance(container.target, Class):
            container.target.set(key.text, value)
        elif container.ref == "os.environ":
            effects.set_variable(self, key.text, value)
            self.globals.values[f"${key.text}"] = value
        else:
            self.update(base, members.with_field(container, key, value))

    def update(self, target: Node | None, value: Value) -> None:
        """Record that the object in a variable, or in a field of one, has changed."""
        if self._owner(target) and target:
            self.bind(target, value, local=True)
        elif isinstance(target, ir.Name) and (scope := self.scope.owner(target.name)):
            scope.values[target.name] = value
            if scope is self.globals or scope is not self.scope:
                self.functions.note_shared(target.name, value)
        elif isinstance(target, ir.Name | ir.Member):
            self.bind(target, value)

    def _function(self, node: ir.Function) -> Value:
        if node.is_class:
            return self._class(node)
        closure = Closure(node, self.scope, self)
        self.functions.define(closure)
        return Value(target=closure)

    def _class(self, node: ir.Function) -> Value:
        bases = [members.resolve(self, base, True) or base for base in map(self.evaluate, node.bases)]
        defined = Class(node, bases, self)
        self._classes.append(defined)
        outer, self.scope = self.scope, Variables(self.scope)
        self.scope.values.update({"self": Value(target=defined), "super": Value(target=Super(defined))})
        try:
            self.evaluate(node.body())
        finally:
            self.scope = outer
        return Value(target=defined)

    def note_shared(self, name: str, value: Value) -> None:
        self.functions.note_shared(name, value)

    def methods_named(self, name: str) -> list[Value]:
        self.unit.budget.spend(len(self._classes) // 8)
        found = [own.members[name] for own in self._classes if name in own.members]
        found.append(self.globals.values.get(f"self.{name}", UNKNOWN))
        return [value for value in found if isinstance(value.target, Closure)][:_METHODS_OF_ONE_NAME]

    def _return(self, node: ir.Return) -> Value:
        self.returned.append(self.evaluate(node.value))
        return EMPTY

    def _block(self, node: ir.Block) -> Value:
        results = [self.evaluate(statement) for statement in node.statements]
        if self.is_shell:
            return either(*results)
        return results[-1] if results else EMPTY

    def _branch(self, node: ir.Branch) -> Value:
        self.evaluate(node.test)
        result = either(self.maybe(node.then, node.test), self.maybe(node.otherwise))
        if sanitizers.leaves(node.then):
            self._narrow(node.test, holds=False)
        return result

    def _each(self, node: ir.Each) -> Value:
        iterable = self.evaluate(node.iterable)
        if self.language == "shell" and len(iterable.items) == 1 and "/" not in iterable.text.split(" ")[0]:
            # A list of words that is kept in one variable.
            words = [word for text in iterable.texts for word in text.split(maxsplit=values.ITEMS)]
            iterable = values.listed(map(literal, words)).with_taints(iterable.taints)
        elements = (members.element(iterable),) if self.language == "shell" else members.elements(iterable)
        names = sanitizers.names_in(node.target)
        outer, self._elements = self._elements, set(names)
        results = []
        for element in elements:
            for name in names:
                self.scope.values.pop(name, None)
            self.bind(node.target, element, local=True)
            results.append(self.maybe(node.body))
        self._elements = outer
        return values.gathered(results)

    def _call(self, node: ir.Call) -> Value:
        self.unit.budget.spend(_STEPS_PER_CALL)
        return self._built(calls.evaluate(self, node))

    def _command(self, node: ir.Command) -> Value:
        self.unit.budget.spend(_STEPS_PER_CALL)
        words = [self.evaluate(word) for word in node.words]
        self.span = node.span
        return self._built(self.execute(words))

    def call(self, closure: Closure, args: Sequence[Value], kwargs: Mapping[str, Value]) -> Value:
        return self.functions.call(closure, args, kwargs)

    def _enter(self, closure: Closure, args: Sequence[Value], kwargs: Mapping[str, Value]) -> Value:
        """Walk a function's body with these arguments."""
        closure.body = closure.body or closure.function.body()
        outer = self.scope, self.returned, self.span, self._elements
        self.scope, self.returned, self._elements = Variables(closure.scope), [], set()
        try:
            if self.is_shell and closure.function.name:
                self.scope.values["@"] = values.listed(args) if args else UNKNOWN
                self.scope.values["input"] = self.stdin
            self._bind_parameters(closure.function.params, args, kwargs)
            output = self.maybe(closure.body)
            names = (getattr(param, "name", "") for param in closure.function.params)
            closure.left_in_parameters = [self.scope.values.get(name, UNKNOWN) for name in names]
            return either(output if self.is_shell else EMPTY, *self.returned)
        finally:
            self.scope, self.returned, self.span, self._elements = outer

    def _bind_parameters(
        self, params: Sequence[Node], args: Sequence[Value], kwargs: Mapping[str, Value]
    ) -> None:
        rest = [*args[len(params) :], *kwargs.values()]
        for index, param in enumerate(params):
            name = param.target if isinstance(param, ir.Assign) else param
            value = kwargs.get(name.name) if isinstance(name, ir.Name) else None
            if value is None and index < len(args):
                value = args[index] if index + 1 < len(params) else either(*args[index:])
            if value is None and isinstance(param, ir.Assign):
                value = EMPTY
            self.bind(param, value or (made_of(*rest) if index + 1 == len(params) else UNKNOWN), local=True)


_EVALUATORS: dict[type, Callable[[Evaluator, Any], Value]] = {
    ir.Text: Evaluator._text,
    ir.Name: Evaluator._name,
    ir.Import: Evaluator._import,
    ir.Member: Evaluator._member,
    ir.Call: Evaluator._call,
    ir.Join: Evaluator._join,
    ir.Either: Evaluator._either,
    ir.Items: Evaluator._items,
    ir.Fields: Evaluator._fields,
    ir.Test: Evaluator._test,
    ir.Assign: Evaluator._assign,
    ir.Function: Evaluator._function,
    ir.Return: Evaluator._return,
    ir.Block: Evaluator._block,
    ir.Branch: Evaluator._branch,
    ir.Each: Evaluator._each,
    ir.Command: Evaluator._command,
    ir.Pipeline: streams.pipeline,
    ir.Subshell: streams.subshell,
    ir.Redirected: streams.redirected,
}
