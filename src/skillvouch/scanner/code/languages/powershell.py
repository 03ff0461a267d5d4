"""PowerShell, and batch files as far as they look like it. The parser never gives up."""

import re
from collections.abc import Callable
from functools import cache

from skillvouch.scanner.budget import Budget
from skillvouch.scanner.code import ir
from skillvouch.scanner.code.ir import NOTHING, OPAQUE, Block, Name, Node, Text
from skillvouch.scanner.code.languages.cursor import Cursor, nesting
from skillvouch.scanner.code.languages.language import Language
from skillvouch.scanner.lazy_regex import lazy_regex

_BLANK = lazy_regex(r"(?:[ \t]+|` ?\n|<#.*?(?:#>|\Z)|#[^\n]*)*+", re.DOTALL)
_GAP = lazy_regex(r"(?:[\s;]+|` ?\n|<#.*?(?:#>|\Z)|#[^\n]*)*+", re.DOTALL)
_FUNCTION = lazy_regex(r"(?i)(?:function|filter) +(?:\w+:)?([\w-]+)\s*")
_CLASS = lazy_regex(r"(?i)class +(\w+)(?: *: *(\w+))?[^{\n]{0,100}\s*\{")
_MODIFIERS = lazy_regex(r"(?i)(?:(?:static|hidden)\s+|\[[^\n\]]{0,200}\]+\s*)*+")
_METHOD = lazy_regex(r"(\w+)\s*(?=\()")
_FOREACH = lazy_regex(r"(?i)foreach *\( *\$(\w+) +in\b")
_KEYWORD = lazy_regex(
    r"(?i)(?:if|elseif|else|while|for|do|until|try|catch|finally|switch|begin|process|end)\b(?!-)\s*"
)
_PARAM = lazy_regex(r"(?i)(?:\[[^\n]{0,200}?\]\s*)?param\s*(?=\()")
_RETURN = lazy_regex(r"(?i)return\b")
_EXPRESSION = lazy_regex(r"""[$(\["'{!,]|@[({"']|-\w|\d+(?![\w])""")
_PIPE = lazy_regex(r"\s*\|(?!\|)")
_ASSIGN = lazy_regex(r"([-+*/]?)=")
_OPERATOR = lazy_regex(r"-[A-Za-z]+|\.\.|[-+*/%,]")
_UNARY = lazy_regex(r"(?i)-not\b|-join\b|[-!,]")
_REDIRECT = lazy_regex(r"([\d*]?)(>>?&?|<)")
_TYPE = lazy_regex(r"(?i)\[(?:system\.)?([a-z][\w.]*)(?:\[[\w.,\[\] ]{0,200}?\])?\]")
_OPERAND = lazy_regex(r""" *[$(\["'@\d]""")
_MEMBER = lazy_regex(r"""(?:\.|::)(?:(\w+)|["'](\w+)["'])""")
_VARIABLE = lazy_regex(r"(?i)\$(\{)?(?:(env|global|script|local|using):)?(\w+)(?(1)\})")
_SPLAT = lazy_regex(r"@(\w+)(?![^\s;|)}])")
_SINGLE_QUOTED = lazy_regex(r"@' ?\n(.*?)\n'@|'((?:[^']|'')*+)'", re.DOTALL)
_QUOTED_RUN = lazy_regex(r'[^"`$\n]+')
_BARE = lazy_regex(r"""[^\s;|&(){}<>,'"`$]+""")
_NUMBER = lazy_regex(r"\w+")
_KEY = lazy_regex(r"[\w-]+")
_COMPARISON = lazy_regex(r"-[ci]?(?:eq|ne|[gl][te]|and|or|is|isnot|(?:not)?(?:like|match|in|contains))")
_AUTOMATIC = {"home": "HOME", "profile": "PROFILE", "args": "@", "psitem": "_", "this": "self"}


def lower(text: str, budget: Budget) -> Node:
    parser = _PowerShellParser(text, budget)
    body = parser.script()
    return Block((*(ir.Assign(param, ir.Either((param, Name("@")))) for param in parser.params), body))


class _PowerShellParser(Cursor):
    def __init__(self, text: str, budget: Budget) -> None:
        super().__init__(text, budget)
        self.params: list[Node] = []

    def script(self) -> Node:
        blocks = []
        while self.more():
            blocks.append(self.block())
        return Block(tuple(blocks))

    def block(self) -> Node:
        """Statements up to and including a closing bracket."""
        statements: list[Node] = []
        while self.take(_GAP) and self.more() and not (self.skip("}") or self.skip(")")):
            start = self.at
            statements.append(self._statement())
            self.at = max(self.at, start + 1)
        return statements[0] if len(statements) == 1 else Block(tuple(statements))

    @nesting(9)
    def _statement(self) -> Node:
        self.take(_BLANK)
        if found := self.take(_FUNCTION):
            return ir.Assign(Name(f"{found[1].lower()}()"), self._function(found[1]))
        if found := self.take(_CLASS):
            return self._class(found)
        if self.take(_PARAM):
            return self._parameters()
        if found := self.take(_FOREACH):
            return ir.Each(Name(found[1].lower()), self.block(), self._braces())
        if self.take(_KEYWORD):
            test = self.block() if self.skip("(") else NOTHING
            self.take(_TYPE)
            return ir.Branch(test, self._braces(), NOTHING)
        if self.take(_RETURN):
            return ir.Return(self._statement())
        start = self.at
        stages = [self._stage()]
        while self.take(_BLANK) and self.more() and self.take(_PIPE):
            self.take(_GAP)
            stages.append(self._stage())
        return stages[0] if len(stages) == 1 else ir.Pipeline(tuple(stages), (start, self.at))

    def _class(self, head: re.Match[str]) -> Node:
        name, members = head[1].lower(), []
        while self.take(_GAP) and self.more() and not self.skip("}"):
            start = self.at
            self.take(_MODIFIERS)
            if found := self.take(_METHOD):
                member = "constructor" if found[1].lower() == name else found[1].lower()
                members.append(ir.Assign(Name(f"self.{member}"), self._function(member)))
            elif (found := self.take(_VARIABLE)) and self.take(_BLANK) and self.skip("="):
                members.append(ir.Assign(Name(f"self.{found[3].lower()}"), self._statement()))
            self.at = max(self.at, start + 1)
        bases = (Name(f"[{head[2].lower()}]"),) if head[2] else ()
        defined = ir.Function(name, (), lambda: Block(tuple(members)), (head.start(), self.at), True, bases)
        return ir.Assign(Name(f"[{name}]"), defined)

    def _braces(self) -> Node:
        self.take(_GAP)
        return self.block() if self.skip("{") else NOTHING

    def _parameters(self) -> Node:
        """Note the names, and return the assignments of their defaults."""
        defaults: list[Node] = []
        depth = 0
        while self.take(_GAP) and self.more():
            if depth == 1 and (found := self.take(_VARIABLE)):
                name = Name(found[3].lower())
                self.params.append(name)
                if self.take(_BLANK) and self.skip("=") and self.take(_BLANK):
                    defaults.append(ir.Assign(name, ir.Either((name, self._unary()))))
            elif not self.take(_SINGLE_QUOTED):
                depth += (self.peek() in "([") - (self.peek() in ")]")
                self.at += 1
                if depth <= 0:
                    break
        return Block(tuple(defaults))

    def _function(self, name: str) -> Node:
        start, outer, self.params = self.at, self.params, []
        defaults = self._parameters() if self.peek() == "(" else NOTHING
        body = self._body(deferred=bool(name))
        params, self.params = tuple(self.params), outer
        params = params or (() if name else (Name("_"),))
        return ir.Function(name, params, lambda: Block((defaults, body())), (start, self.at))

    def _body(self, deferred: bool) -> Callable[[], Node]:
        self.take(_GAP)
        if not deferred or (start := self.skip_body()) is None:
            body = self._braces()
            return lambda: body
        parser = self.inner(start + 1, self.at)
        defaults = parser._parameters() if parser.take(_GAP) and parser.take(_PARAM) else NOTHING
        self.params += parser.params
        # A parser holds a copy of the text, so this one is not kept.
        rest = parser.at, self.at
        return cache(lambda: Block((defaults, self.inner(*rest).script())))

    def _stage(self) -> Node:
        start = self.at
        redirects: list[tuple[str, Node]] = []
        if self.sees(_EXPRESSION):
            body = self._expression()
            if found := self.take(_ASSIGN):
                self.take(_GAP)
                value = self._statement()
                return ir.Assign(body, ir.Join((body, value)) if found[1] else value, span=(start, self.at))
            while self.take(_BLANK) and self._redirect(redirects):
                pass
        else:
            body = self._command(redirects)
        return ir.Redirected(body, tuple(redirects), (start, self.at)) if redirects else body

    def _redirect(self, redirects: list[tuple[str, Node]]) -> bool:
        if found := self.take(_REDIRECT):
            self.take(_BLANK)
            redirects.append((found[0].lstrip("*"), self._word() or OPAQUE))
        return bool(found)

    def _command(self, redirects: list[tuple[str, Node]]) -> Node:
        start = end = self.at
        self.skip("&")
        words: list[Node] = []
        while self.take(_BLANK) and self.more():
            if self.skip(",") and words:
                self.take(_GAP)
                words[-1] = ir.Items((words[-1], self._word() or OPAQUE))
            elif not self._redirect(redirects):
                if (word := self._word()) is None:
                    break
                words.append(word)
            end = self.at
        return ir.Command(tuple(words), (start, end)) if words else NOTHING

    def _word(self) -> Node | None:
        if found := self.take(_SPLAT):
            return Name(found[1].lower())
        if self.peek() in ("(", "{") or self.text.startswith(("@(", "@{", "@'", '@"'), self.at):
            return self._postfix()
        parts: list[Node] = []
        while self.more():
            if found := self.take(_BARE):
                parts.append(Text(found[0]))
            elif self.peek() in "$'\"":
                parts.append(self._primary() if parts else self._postfix())
            elif self.peek() == "`" and not self.text[self.at + 1 : self.at + 2].isspace():
                self.at += 1
            else:
                break
        return ir.join(parts) if parts else None

    def _expression(self, commas: bool = True) -> Node:
        start = self.at
        left = self._list() if commas else self._unary()
        while self.take(_BLANK) and self.more() and not self.sees(_ASSIGN) and self.peek() != ",":
            if not (operator := self.take(_OPERATOR)):
                break
            self.take(_GAP)
            right = self._list() if commas else self._unary()
            left = self._binary(operator[0].lower(), left, right, start)
        return left

    def _binary(self, operator: str, left: Node, right: Node, start: int) -> Node:
        if operator == "+":
            return ir.Join((*left.parts, right) if isinstance(left, ir.Join) else (left, right))
        if _COMPARISON.fullmatch(operator):
            return ir.Test((left, right), negated=bool(re.search("not|ne$|[gl][te]$", operator)))
        args = right.items if isinstance(right, ir.Items) else (right,)
        return ir.method(left, "format" if operator == "-f" else operator[1:], args, (start, self.at))

    def _list(self) -> Node:
        items = [self._unary()]
        while self.take(_BLANK) and self.more() and self.skip(","):
            self.take(_GAP)
            items.append(self._unary())
        return items[0] if len(items) == 1 else ir.Items(tuple(items))

    @nesting(4)
    def _unary(self) -> Node:
        start = self.at
        if found := self.take(_UNARY):
            self.take(_BLANK)
            operand = self._unary()
            if found[0].lower() == "-join":
                return ir.method(operand, "join", (Text(""),), (start, self.at))
            return operand if found[0] == "," else ir.Test((operand,), negated=True)
        cast = self.sees(_TYPE)
        if cast and _OPERAND.match(self.text, cast.end()):
            self.at = cast.end()
            self.take(_BLANK)
            operand = self._unary()
            is_character = cast[1].lower() == "char"
            return ir.Call(ir.Import("chr"), (operand,), (start, self.at)) if is_character else operand
        return self._postfix()

    @nesting(5)
    def _postfix(self) -> Node:
        start = self.at
        node = self._primary()
        while self.more():
            if found := self.take(_MEMBER):
                name = (found[1] or found[2]).lower()
                node = node if name == "new" and isinstance(node, ir.Import) else ir.Member(node, Text(name))
                if self.skip("("):
                    node = ir.Call(node, self._arguments(), (start, self.at))
            elif self.skip("["):
                node = ir.Member(node, self._expression())
                self.skip("]")
            else:
                break
        return node

    def _arguments(self) -> tuple[Node, ...]:
        args = []
        while self.take(_GAP) and self.more() and not self.skip(")"):
            start = self.at
            if not self.skip(","):
                args.append(self._expression(commas=False))
            self.at = max(self.at, start + 1)
        return tuple(args)

    def _primary(self) -> Node:
        if found := self.take(_SINGLE_QUOTED):
            return Text(found[1] or (found[2] or "").replace("''", "'"))
        if self.skip('@"'):
            return self._interpolated('\n"@')
        if self.skip('"'):
            return self._interpolated('"')
        if self.skip("@(") or self.skip("("):
            return self.block()
        if self.skip("@{"):
            return self._table()
        if self.peek() == "{":
            return self._function("")
        if found := self.take(_TYPE):
            return ir.Import(found[1].lower())
        if found := self.take(_NUMBER):
            return Text(found[0])
        return self._special() if self.peek() in ("$", "'") else OPAQUE

    def _table(self) -> Node:
        pairs: list[tuple[Node | None, Node]] = []
        while self.take(_GAP) and self.more() and not self.skip("}"):
            start = self.at
            key = Text(found[0].lower()) if (found := self.take(_KEY)) else self._postfix()
            if self.take(_BLANK) and self.skip("="):
                pairs.append((key, self._statement()))
            self.at = max(self.at, start + 1)
        return ir.Fields(tuple(pairs))

    def _interpolated(self, closer: str) -> Node:
        parts: list[Node] = []
        start = self.at
        while self.more():
            if closer == '"' and self.skip('""'):
                parts.append(Text('"'))
            elif self.skip(closer):
                return ir.join(parts)
            else:
                run = self.take(_QUOTED_RUN)
                parts.append(Text(run[0]) if run else self._special())
        self.at = start  # A quote that is never closed hides nothing.
        return OPAQUE

    def _special(self) -> Node:
        if found := self.take(_VARIABLE):
            name = found[3].lower()
            return Name(name.upper() if (found[2] or "").lower() == "env" else _AUTOMATIC.get(name, name))
        if self.skip("$("):
            return self.block()
        escaped = self.skip("`")
        char = self.peek()
        self.at += len(char)
        return Text("\n" if escaped and char in "nr" else char)


LANGUAGE = Language(
    lower,
    extensions="ps1",
    labels="psm1 ps pwsh powershell posh bat cmd batch",
    typical_line=r"\$[\w:]+ *= *[^\s=]|(?:Invoke|Get|Set|New|Remove|Add|Start)-[A-Z]\w+ "
    r"|(?i:iex|iwr|irm)[ (]",
    programs="powershell pwsh cmd",
    code_option="(?i)[-/]c(?:ommand)?|/k",
    family="commands",
)
