"""PHP."""

from __future__ import annotations

import re
from functools import cached_property
from typing import TYPE_CHECKING

from skillvouch.scanner.budget import Budget
from skillvouch.scanner.code import ir
from skillvouch.scanner.code.ir import NOTHING, OPAQUE, Block, Name, Node, Text
from skillvouch.scanner.code.languages import models
from skillvouch.scanner.code.languages.language import Language
from skillvouch.scanner.code.languages.tabled import TabledLowering, children, own
from skillvouch.scanner.lazy_regex import lazy_regex

if TYPE_CHECKING:
    from tree_sitter import Node as Syntax

_OPENING_TAG = lazy_regex(r"(?i)<\?(?:php|=|\s)")
_GLOBALS = lazy_regex(r"\bglobal +(\$[^;\n]*)")
_THIS = ("$this", "self", "static", "parent")


class _PhpLowering(TabledLowering):
    language = "php"
    grammar = "tree_sitter_php", "language_php_only"
    concatenation = "."
    # A method does not hide the library's function of the same name.
    definition = lazy_regex(r"(?<!public )(?<!private )(?<!protected )(?<!static )\bfunction +&?(\w+)")

    @cached_property
    def _shared(self) -> set[str]:
        return {name for line in _GLOBALS.findall(self._text) for name in re.findall(r"\w+", line)}

    @cached_property
    def _strings(self) -> dict[str, Node]:
        """The literal that each variable was last given. It may be called as the name of a function."""
        return {}

    def _assigned(self, target: Node, value: Node, node: Syntax) -> Node:
        if isinstance(target, Name):
            self._strings[target.name] = value
        return super()._assigned(target, value, node)

    def _is_local(self, target: Node, node: Syntax) -> bool:
        return super()._is_local(target, node) and not (
            isinstance(target, Name) and target.name in self._shared
        )

    def _line(self, line: str, offset: int) -> Node:
        return _PhpLowering(f"{line};", self._budget, offset, retry=False).parse()

    def _variable(self, node: Syntax) -> Node:
        name = self._source(node)
        plain = "self" if name == "$this" else name.lstrip("$")
        return self._library.constant(name, self._span(node)) or Name(plain)

    def _constant(self, node: Syntax) -> Node:
        name = self._source(node).rpartition("\\")[2]
        return self._library.constant(name, self._span(node)) or Name(name)

    def _define(self, node: Syntax) -> Node:
        """A constant or a property. A class's and a file's are not told apart."""
        name, *value = children(node) or [node]
        plain = self._source(name).lstrip("$")
        field = ir.Assign(own(plain), Block(self._all(value)))
        return ir.Assign(Name(plain), field) if name.type == "name" else field

    def _heredoc(self, node: Syntax) -> Node:
        return self._field(node, "value")

    def _argument(self, node: Syntax) -> Node:
        return self._node(children(node)[-1]) if self._part(node, "name") else self._inner(node)

    def _elements(self, node: Syntax) -> Node:
        entries = (self._all(children(entry)) or (OPAQUE,) for entry in children(node))
        return self._mapping((entry[0] if len(entry) > 1 else None, entry[-1]) for entry in entries)

    def _member(self, node: Syntax) -> Node:
        base, *_, key = children(node) * 2 or [node, node]
        name = self._source(key).lstrip("$")
        if self._source(base) in _THIS:
            return own(name)
        return ir.Member(self._node(base), self._library.key(Text(name)))

    def _loop(self, node: Syntax) -> Node:
        parts = children(node)
        if len(parts) < 2:
            return self._block(node)
        element = self._node(parts[1])
        return ir.Each(element, self._node(parts[0]), self._field(node, "body"))

    def _body(self, node: Syntax) -> Node:
        if node.type == "arrow_function":
            return ir.Return(self._field(node, "body"))
        params = children(node.child_by_field_name("parameters"))
        promoted = (self._text_of(one, "name").lstrip("$") for one in params if "promotion" in one.type)
        return Block((*(ir.Assign(own(name), Name(name)) for name in promoted), self._field(node, "body")))

    def _construct(self, node: Syntax) -> Node:
        """`include`, `echo` and the like, which are named after their first word."""
        word = node.children[0].type.lower()
        return self._library.function(word, self._all(children(node)), self._span(node)) or NOTHING

    def _arguments(self, node: Syntax) -> tuple[Node, ...]:
        return self._all(arg for part in children(node) if part.type == "arguments" for arg in children(part))

    def _call(self, node: Syntax) -> Node:
        function, args = node.child_by_field_name("function"), self._arguments(node)
        if function is None or function.type not in ("name", "qualified_name"):
            callee = self._node(function)
            spelt = self._strings.get(callee.name) if isinstance(callee, Name) else callee
            if not isinstance(spelt, Text):
                return ir.Call(callee, args, self._span(node))
            name = spelt.text
        else:
            name = self._source(function).rpartition("\\")[2]
        if name in ("array_map", "call_user_func") and args and isinstance(args[0], Text):
            body = ir.Return(self._function_call(args[0].text, (Name("given"),), node))
            args = (ir.Function("", (Name("given"),), lambda: body, self._span(node)), *args[1:])
        if name == "compact":
            return ir.Fields(tuple((arg, Name(arg.text)) for arg in args if isinstance(arg, Text)))
        if name == "define" and len(args) > 1 and isinstance(args[0], Text):
            return ir.Assign(Name(args[0].text), args[1])
        return self._function_call(name if name in self._defined else _spelling(name), args, node)

    def _new(self, node: Syntax) -> Node:
        kind, args = next(iter(children(node)), None), self._arguments(node)
        name = self._source(kind).rpartition("\\")[2]
        if name in _THIS:
            return ir.Call(Name("self"), args, self._span(node))
        modelled = (
            None if f"class {name}" in self._text else self._library.function(name, args, self._span(node))
        )
        return modelled or ir.Call(self._node(kind), args, self._span(node))

    def _invoke(self, node: Syntax) -> Node:
        owner, name, args = (
            self._part(node, "object", "scope"),
            self._text_of(node, "name"),
            self._arguments(node),
        )
        if self._source(owner) == "parent":
            return ir.method(Name("super"), name, args, self._span(node))
        if self._source(owner) in _THIS:
            return ir.Call(own(name), args, self._span(node))
        return self._method_call(self._node(owner), name, args, node)


def _spelling(name: str) -> str:
    """PHP ignores the case of a function's name. Those of another file of the unit keep theirs."""
    return name.lower() if models.has_function("php", name.lower()) else name


class _TemplateLowering(_PhpLowering):
    grammar = "tree_sitter_php", "language_php"


def _lower(text: str, budget: Budget) -> Node:
    """A file has its code between tags. A fence or a one-liner may have none, or have one in a string."""
    if not _OPENING_TAG.search(text):
        return _PhpLowering(text, budget).parse()
    tagged = _TemplateLowering(text, budget).parse()
    return (
        tagged
        if text.lstrip().startswith(("<", "#!"))
        else Block((_PhpLowering(text, budget).parse(), tagged))
    )


LANGUAGE = Language(
    _lower,
    extensions="php",
    labels="phtml",
    typical_line=r"<\?php\b",
    programs="php",
    code_option="-r",
    keywords=models.ListedKeywords("php"),
    comments=("// ", "# ", "* "),
)
