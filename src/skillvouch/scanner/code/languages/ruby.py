"""Ruby."""

from __future__ import annotations

import re
from bisect import bisect_left
from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from skillvouch.scanner.code import ir, vocabulary
from skillvouch.scanner.code.ir import NOTHING, Block, Name, Node, Text
from skillvouch.scanner.code.languages import models
from skillvouch.scanner.code.languages.cursor import unescape
from skillvouch.scanner.code.languages.language import Language
from skillvouch.scanner.code.languages.tabled import TabledLowering, children, own
from skillvouch.scanner.code.languages.treesitter import FRAMES_PER_NODE
from skillvouch.scanner.lazy_regex import lazy_regex

if TYPE_CHECKING:
    from tree_sitter import Node as Syntax

_HEREDOC = lazy_regex(r"""<<[~-]?(['"`]?)(\w+)\1|\n""")
_LONE_WORD = lazy_regex(r"(?m)^[ \t]*+(\w++) ?$")
_INTERPOLATION = lazy_regex(r"#\{((?:[^{}]|\{(?:[^{}]|\{[^{}]*+\})*+\})*+)\}")
_SYMBOL_BLOCK = lazy_regex(r"&:(\w+)[?!]?")
_ATTRIBUTES = lazy_regex(r"(?:attr_\w+|Struct\.new|Data\.define)([^\n]*)")


class _RubyLowering(TabledLowering):
    language = "ruby"
    grammar = "tree_sitter_ruby", "language"
    definition = lazy_regex(r"\bdef +(?:\w+\.)?(\w+[?!]?)")

    @cached_property
    def _attributes(self) -> set[str]:
        return {name for line in _ATTRIBUTES.findall(self._text) for name in re.findall(r":(\w+)", line)}

    def parse(self) -> Node:
        self._locals: set[str] = set()
        return super().parse()

    def _shown_to_grammar(self) -> str:
        """Here-documents are masked and read here: a few hundred at once overrun a buffer in the grammar."""
        self._heredocs: dict[int, tuple[re.Match[str], int, int]] = {}
        if "<<" not in self._text:
            return self._text
        lines: dict[str, list[tuple[int, int]]] = {}
        for line in _LONE_WORD.finditer(self._text):
            lines.setdefault(line[1], []).append(line.span())
        masked, at = bytearray(self._text.replace("<<", ">>").replace("class >>", "class <<"), "ascii"), 0
        openers: list[re.Match[str]] = []
        while found := _HEREDOC.search(self._text, at):
            at = found.end()
            if found[2]:
                openers.append(found)
                continue
            for opener in openers:
                ends = lines.get(opener[2], [])
                if (index := bisect_left(ends, (at,))) < len(ends):
                    self._heredocs[opener.start()] = opener, at, ends[index][0]
                    masked[opener.start() : opener.end()] = b"$".ljust(len(opener[0]), b"h")
                    masked[at : ends[index][1]] = b" " * (ends[index][1] - at)
                    at = ends[index][1]
            openers.clear()
        return re.sub(r"<<(?! )", ">>", masked.decode())

    def _program(self, node: Syntax) -> Node:
        # What looked like the start of a here-document may be in a comment, and its body is then code.
        mistaken = [
            self._code(start, end)
            for at, (_, start, end) in self._heredocs.items()
            if (found := node.descendant_for_byte_range(at, at + 1)) is None
            or found.type != "global_variable"
        ]
        return Block((self._block(node), *mistaken))

    def _code(self, start: int, end: int) -> Node:
        self._budget.descend(FRAMES_PER_NODE, end - start)
        code = _RubyLowering(self._text[start:end], self._budget, self._offset + start, self._retry)
        code._defined = self._defined
        lowered = code.parse()
        self._budget.ascend(FRAMES_PER_NODE)
        return lowered

    def _global(self, node: Syntax) -> Node:
        if node.start_byte not in self._heredocs:
            return self._constant(node)
        opener, at, end = self._heredocs[node.start_byte]
        if opener[1] == "'":
            return Text(self._text[at:end])
        parts: list[Node] = []
        for found in _INTERPOLATION.finditer(self._text, at, end):
            parts += Text(unescape(self._text[at : found.start()])), self._code(*found.span(1))
            at = found.end()
        text = ir.join((*parts, Text(unescape(self._text[at:end]))))
        return self._library.command(text, self._span(node)) if opener[1] == "`" else text

    def _constant(self, node: Syntax) -> Node:
        name = self._source(node).lstrip(":")
        return self._library.constant(name, self._span(node)) or Name(name.rpartition("::")[2])

    def _identifier(self, node: Syntax) -> Node:
        """A variable, or a call without arguments."""
        name = self._source(node)
        if self._is_bound(node):
            self._locals.add(name)
        if name in self._locals:
            return Name(name)
        if name in self._defined:
            return self._function_call(name, (), node)
        return own(name) if name in self._attributes else self._constant(node)

    def _is_bound(self, node: Syntax) -> bool:
        after = self._text[node.end_byte : node.end_byte + 40].lstrip(" ")
        return after.startswith("=") and not after.startswith(("==", "=~", "=>"))

    def _variable(self, node: Syntax) -> Node:
        name = self._source(node).lstrip("@")
        return Name(f"@{name}") if name in self._defined else own(name)

    def _symbol(self, node: Syntax) -> Node:
        return Text(self._source(node).lstrip(":"))

    def _subscript(self, node: Syntax) -> Node:
        if self._text_of(node, "object") == "Dir":
            return self._function_call("Dir.[]", self._all(children(node)[1:]), node)
        return super()._subscript(node)

    def _concatenated(self, node: Syntax) -> Node:
        return ir.join(self._all(children(node)))

    def _hash(self, node: Syntax) -> Node:
        return self._library.fields(map(self._pair, children(node)))

    def _pair(self, node: Syntax) -> tuple[Node | None, Node]:
        key, value = node.child_by_field_name("key"), node.child_by_field_name("value")
        if key is None:
            return None, self._inner(node)
        return self._node(key), self._node(value) if value else Name(self._source(key))

    def _is_local(self, target: Node, node: Syntax) -> bool:
        return super()._is_local(target, node) and not self._source(node)[:1].isupper()

    def _parameters(self, node: Syntax) -> tuple[Node, ...]:
        given = children(node.child_by_field_name("parameters"))
        self._locals.update(re.findall(r"\w+", self._text_of(node, "parameters")))
        named = [param for param in given if param.type == "keyword_parameter"]
        options = tuple(
            (self._library.key(Text(self._text_of(one, "name"))), self._node(one)) for one in named
        )
        plain = self._all(
            param for param in given if param.type not in ("keyword_parameter", "block_parameter")
        )
        return (*plain, ir.Fields(options)) if options else plain

    def _body(self, node: Syntax) -> Node:
        outer = self._locals
        inherited = () if node.child_by_field_name("name") else outer
        self._locals = {*inherited, *re.findall(r"\w+", self._text_of(node, "parameters"))}
        body = ir.Return(self._field(node, "body"))
        self._locals = outer
        return body

    def _function(self, node: Syntax) -> Node:
        outer, self._locals = self._locals, set()
        function = super()._function(node)
        self._locals = outer
        return function

    def _loop(self, node: Syntax) -> Node:
        return ir.Each(self._field(node, "pattern"), self._field(node, "value"), self._field(node, "body"))

    def _assign(self, node: Syntax) -> Node:
        left = node.child_by_field_name("left")
        if left is None or left.type != "call":
            return super()._assign(node)
        name = self._text_of(left, "method")
        is_own = self._text_of(left, "receiver") == "self"
        target = own(name) if is_own else ir.Member(self._field(left, "receiver"), Text(name))
        return self._assigned(target, self._field(node, "right"), node)

    def _call(self, node: Syntax) -> Node:
        name, receiver = self._text_of(node, "method") or "call", node.child_by_field_name("receiver")
        given, block = children(node.child_by_field_name("arguments")), node.child_by_field_name("block")
        if block and (name in ("lambda", "proc") or self._source(receiver) == "Proc"):
            return self._function(block)
        options = [self._pair(arg) for arg in given if arg.type in ("pair", "hash_splat_argument")]
        args = self._all(arg for arg in given if arg.type not in ("pair", "hash_splat_argument"))
        args += (self._library.fields(options),) if options else ()
        if self._source(receiver) in ("Struct", "Data") and name in ("new", "define"):
            fields = tuple(Name(arg.text) for arg in args if isinstance(arg, Text))
            return ir.Function("", fields, lambda: self._node(block), self._span(node), is_class=True)
        if name in ("send", "public_send", "__send__") and given and given[0].type == "simple_symbol":
            name, args = self._source(given[0])[1:], args[1:]
        if name == "super":
            return ir.Call(Name(name), args, self._span(node))
        if receiver and given and (each := _SYMBOL_BLOCK.fullmatch(self._source(given[-1]))):
            applied = self._method_call(Name("it"), each[1], (), node)
            if name in ("open", "popen"):
                return self._method_call(self._send(receiver, name, args[:-1], node), each[1], (), node)
            is_filter = name in _blocks("keeps") + _blocks("drops")
            return self._node(receiver) if is_filter else ir.Each(Name("it"), self._node(receiver), applied)
        if block is None:
            return self._send(receiver, name, args, node)
        return self._with_block(receiver, name, args, block, node)

    def _with_block(
        self, receiver: Syntax | None, name: str, args: Sequence[Node], block: Syntax, node: Syntax
    ) -> Node:
        """A block is lowered in place. Its parameters are the elements, or what the call gives or yields."""
        kind = next((kind for kind in ("maps", "keeps", "drops", "folds") if name in _blocks(kind)), "")
        value = self._node(receiver) if kind and receiver else self._send(receiver, name, args, node)
        params = self._parameters(block) or (Name("_1" if "_1" in self._source(block) else "it"),)
        target = params[0] if len(params) == 1 else ir.Items(params)
        body = self._field(block, "body")
        if not kind:
            bound = (ir.Assign(param, params[0], local=True) for param in params[1:])
            # A request is sent only when its block has filled it in.
            sent = self._library.function(f"{name}{{}}", params[:1], self._span(node))
            return Block((ir.Assign(params[0], value, True), *bound, ir.Either((body, sent or params[0]))))
        if kind == "folds" and isinstance(target, ir.Items):
            *element, memo = params[::-1] if name != "each_with_object" else params
            start = ir.Assign(memo, args[0] if args else NOTHING, local=True)
            loop = ir.Each(element[0], value, ir.Assign(memo, ir.Either((body, memo)), local=True))
            return Block((start, loop, memo))
        if kind in ("keeps", "drops"):
            body = ir.Branch(body if kind == "keeps" else models.negated(body), target, NOTHING)
        return Block((*args, ir.Each(target, value, body)))

    def _send(self, receiver: Syntax | None, name: str, args: Sequence[Node], node: Syntax) -> Node:
        if receiver is None or receiver.type == "self" or self._source(receiver) == "Kernel":
            is_field = name in self._attributes and name not in self._defined
            return own(name) if is_field else self._function_call(name, args, node)
        span = self._span(node)
        is_constant = receiver.type in ("constant", "scope_resolution", "global_variable")
        path = self._source(receiver).lstrip(":") if is_constant else ""
        if path and (modelled := self._library.function(f"{path}.{name}", args, span)):
            return modelled
        owner = self._node(receiver)
        if name == "new":
            return ir.Call(owner, tuple(args), span)
        if name.endswith("?") and name not in self._defined:
            return ir.Test((owner, *args))
        if not args and name in self._attributes and name not in self._defined:
            return ir.Member(owner, Text(name))
        return self._method_call(owner, name if name in self._defined else name.rstrip("!"), args, node)


def _blocks(kind: str) -> list[str]:
    listed: str = vocabulary.table("ruby")["blocks"][kind]
    return listed.split()


LANGUAGE = Language(
    lambda text, budget: _RubyLowering(text, budget).parse(),
    extensions="rb",
    labels="ruby jruby rake rakefile gemspec",
    typical_line=r"require(?:_relative)? ['\"]",
    programs="ruby jruby",
    code_option="-[anlpw]*e",
    keywords=models.ListedKeywords("ruby"),
)
