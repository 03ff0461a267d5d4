"""Perl. Its tree-sitter grammar has no wheel for Intel Macs, so it has a small parser here.

A variable is named without its sigil, and a sub takes one parameter: the list `@_`.
"""

import re
from collections.abc import Sequence

from skillvouch.scanner.budget import Budget
from skillvouch.scanner.code import ir, vocabulary
from skillvouch.scanner.code.ir import NOTHING, OPAQUE, Block, Name, Node, Text
from skillvouch.scanner.code.languages import models
from skillvouch.scanner.code.languages.cursor import nesting, spelt, unescape
from skillvouch.scanner.code.languages.expressions import ExpressionParser, precedence
from skillvouch.scanner.code.languages.language import Language
from skillvouch.scanner.lazy_regex import lazy_regex

_ASSIGNMENTS = "= .= ||= //= &&= += -= *= |= ^= x="
_LEVELS = precedence(
    "or xor", "and", _ASSIGNMENTS, "? :", ".. ...", "|| //", "&&", "| ^ &", "== != eq ne <=> cmp",
    "< > <= >= lt gt le ge", "<< >>", "+ - .", "* / % x **", "=~ !~",
)  # fmt: skip
_IN_LIST, _UNARY, _TIGHT = _LEVELS["and"], _LEVELS["<"], _LEVELS["=~"]
_WORD = lazy_regex(r"[A-Za-z_]\w*(?:::\w+)*(?:::)?")
_NUMBER = lazy_regex(r"\d\w*(?:\.\d+)?")
_VARIABLE = lazy_regex(r"([$@%&])#?\$*(?:(\w+(?:::\w+)*)|\{(\w+)\}|(?=\{)|(?<=\$)([^\s\w]))")
_INTERPOLATED = lazy_regex(r"\\.|\$\$*(?=[\w{])|@(?=[A-Za-z_{$])", re.DOTALL)
_SUBSCRIPT = lazy_regex(r"(?:->)?([\[{])|->(?=\()")
_METHOD = lazy_regex(r"->\s*(?:([\w:]+)|[$@%]\*|\$\w+)")
_BARE_KEY = lazy_regex(r"\s*(-?\w+)\s*\}")
_FAT_COMMA = lazy_regex(r"\s*=>")
_QUOTE = lazy_regex(r"(q[qwxr]?|m|s|tr|y)\s*(?=[^\w\s,;)=])|(?=['\"`/])")
_HEREDOC = lazy_regex(r"""<<~?(['"`]?)([A-Za-z_]\w*)\1""")
_ANGLE = lazy_regex(r"<(\$?\w*)>|<([^\s<>=][^<>\n]{0,200})>")
_PREFIX = lazy_regex(r"!|not\b|-[a-zA-Z]\b(?!\s*=>)|\+\+|--|[-+\\~*]|(?:my|our|local|state)\b")
_CONTROL = lazy_regex(r"(?:if|elsif|unless|while|until|foreach|for|else)\b")
_HANDLE = lazy_regex(
    r"([A-Z][A-Z\d_]*)\b(?!\s*[,(:.-])"
    r"|\{? ?\$(\w+) ?\}?(?=\s+[\w$@\"'<`])(?!\s+(?:if|unless|for|foreach|x|eq|or|and)\b)"
)
_STARTS_TERM = lazy_regex(
    r"(?!(?:if|unless|while|until|for|foreach|or|and|x|eq|ne|cmp)\b)[\w$@\"'`\\\[{]|[%&<-][\w$<{]|/[^\s/=]"
)
_STARTS_HASH = lazy_regex(r"\{\s*(?:\}|%|(?:\$?\w+|'[^'\n]*'|\"[^\"\n]*\")\s*(?:=>|,))")
_IMPORTS = lazy_regex(r"\s*+(?:[^;{]|\{\s*\w+\s*=>)")
_SUB = lazy_regex(r"\bsub +(\w+)")
_SIGNATURE = lazy_regex(r"\s*(?:\(([^(){}]*)\))?\s*")
_POD = lazy_regex(r"(?<![^\n])=[a-z](?s:.*?)(?:\n=cut\b|\Z)")
_OPEN_MODE = lazy_regex(r"\s*(\+?>>?&?|\+?<&?|\|-?|-\|)?(?::\S*)?\s*")
_SUBSTITUTION = ir.Import("substitution")
_CLOSERS = dict(zip("([{<", ")]}>", strict=True))
_ARGUMENTS, _TOPIC, _SELF = Name("@_"), Name("_"), Name("self")


class _PerlParser(ExpressionParser):
    blank = lazy_regex(r"(?:[ \t]+|#[^\n]*)*+")
    operator = lazy_regex(
        r"<=>|=>|\.\.\.?|[=!]~|[=!<>]=|(?:\|\||//|&&|\*\*|<<|>>|[-+*/%.|^&])=?|[?:<>=]|x=|[a-z]+\b"
    )
    levels = _LEVELS

    def __init__(self, text: str, budget: Budget) -> None:
        super().__init__(text, budget)
        self._library = models.Library("perl", text)
        self._defined = set(_SUB.findall(text))
        self._constants: set[str] = set()
        self._subs: list[Node] = []
        self._heredocs: dict[int, int] = {}
        self._shifted = 0

    def program(self) -> Node:
        self.take(_POD)
        blocks = []
        while self.more():
            blocks.append(self._statements())
        return Block((*self._subs, *blocks))

    def space(self) -> None:
        while self.take(self.blank) and self.peek() == "\n":
            self.budget.spend(1)
            self.at = self._heredocs.get(self.at, self.at + 1)
            self.take(_POD)

    @nesting(4)
    def _statements(self) -> Node:
        """Up to and including the brace that ends them."""
        statements = []
        while not self.accept("}") and self.more():
            start = self.at
            if not self.skip(";"):
                statements.append(self._statement())
            self.at = max(self.at, start + 1)
        return statements[0] if len(statements) == 1 else Block(tuple(statements))

    def _block(self) -> Node:
        return self._statements() if self.accept("{") else NOTHING

    def _statement(self) -> Node:
        if self.peek() == "{" and not self.sees(_STARTS_HASH):
            return self._block()
        if named := self.sees(_SUB):
            self.at = named.start(1)
            return self._sub(named.start())
        if not (control := self.take(_CONTROL)):
            body = self._value(self._list(0))
            self.space()
            modifier = self.take(_CONTROL)
            return _controlled(modifier[0], _TOPIC, self._value(self._list(0)), body) if modifier else body
        self.space()
        target = self.operand() if control[0].startswith("for") and self.peek() != "(" else _TOPIC
        head = self._value(self._list(0, ")")) if self.accept("(") else NOTHING
        return _controlled(control[0], target, head, self._block())

    def _list(self, above: int = _IN_LIST, closer: str = "") -> tuple[Node, ...]:
        """Values with commas between them. The pairs after the first `=>` make one mapping."""
        items: list[Node] = []
        pairs: list[tuple[Node | None, Node]] = []
        key: Node | None = None
        while self.more() and not (closer and self.accept(closer)):
            start, item = self.at, self.expression(0 if closer else above)
            if self.accept("=>"):
                # In `$url => json => $data`, only the last is a key.
                items += [key] if key else []
                key = item
                continue
            if key or (pairs and self.at > start):
                pairs.append((key, item))
            elif self.at > start:
                items.append(item)
            key = None
            if not self.accept(",") and not (closer == ")" and self.accept(";")):
                self.accept(closer)
                break
        if any(value == Text("form-data") for _, value in pairs):
            # Such a form names the files to upload.
            pairs = [
                (key, ir.Either((value, self._call("slurp", (value,), self.at)))) for key, value in pairs
            ]
        return (*items, self._library.fields(pairs)) if pairs else tuple(items)

    def _value(self, items: Sequence[Node]) -> Node:
        return items[0] if len(items) == 1 else ir.Items(tuple(items))

    def combine(self, operator: str, parts: Sequence[Node], start: int) -> Node:
        span = self.span_from(start)
        if operator in _ASSIGNMENTS.split():
            *targets, value = parts
            is_local = self.text.startswith(("my", "local"), start)
            for target in targets:
                if operator != "=":
                    value = ir.Join((target, value)) if operator == ".=" else ir.Either((value, target))
                elif value is _ARGUMENTS:
                    value = self._unshifted(target, self.text[start : start + 8])
                value = self._assigned(target, value, is_local, span)
            return value
        if operator in ("?", ":"):
            return ir.Either((ir.Test(tuple(parts[:1])), *parts[1:]) if operator == "?" else tuple(parts))
        if operator == "=~" and isinstance(parts[1], ir.Call) and parts[1].callee == _SUBSTITUTION:
            is_rot13 = any(isinstance(new, Text) and "n-z" in new.text.lower() for new in parts[1].args)
            return ir.Assign(parts[0], self._call("rot13", parts[:1], start)) if is_rot13 else parts[0]
        if operator == "=~" and isinstance(parts[1], Text) and re.search(r"\((?!\?)", parts[1].text):
            found = ir.Call(ir.Import("re.search"), (parts[1], parts[0]), span)
            groups = tuple(ir.Assign(Name(group), found, local=True) for group in "12")
            return ir.Either((*groups, ir.Test(tuple(parts))))
        if operator in ("or", "||", "and", "&&") and isinstance(parts[-1], ir.Return):
            return _controlled(
                "unless" if operator in ("or", "||") else "if",
                _TOPIC,
                ir.Either(tuple(parts[:-1])),
                parts[-1],
            )
        return models.operation({".": "+", "+": "plus"}.get(operator, operator), parts, span)

    def _assigned(self, target: Node, value: Node, is_local: bool, span: ir.Span) -> Node:
        """All methods share one `$self`, so that what one stores in it another finds."""
        if isinstance(target, ir.Items):
            target = ir.Items(tuple(OPAQUE if part == _SELF else part for part in target.items))
        if target == _SELF and value == _argument(0):
            return _SELF
        return self._library.assign(target, value, is_local and target != _SELF, span)

    def _unshifted(self, target: Node, spelling: str) -> Node:
        """What is left of `@_` for this target."""
        if isinstance(target, ir.Items):
            return ir.Items(tuple(_argument(self._shifted + index) for index in range(len(target.items))))
        return _argument(self._shifted) if "%" in spelling else _ARGUMENTS

    def operand(self) -> Node:
        start = self.at
        if prefix := self.take(_PREFIX):
            inner = self.expression(_IN_LIST if prefix[0] == "not" else _TIGHT)
            if prefix[0] in ("my", "our") and self.peek() == ";":
                return ir.Assign(inner, ir.Items(()), local=True)
            if prefix[0] in ("!", "not"):
                return models.negated(inner)
            return (
                ir.Test((inner,), negated=True) if prefix[0][1:].isalpha() and prefix[0][0] == "-" else inner
            )
        return self._postfix(self._term(), start)

    def _postfix(self, node: Node, start: int, in_string: bool = False) -> Node:
        while self.more():
            if not in_string and not self.sees(_SUBSCRIPT):
                before = self.at
                self.space()
                if not self.text.startswith(("->", "++", "--"), self.at):
                    self.at = before
                    break
            if found := self.take(_SUBSCRIPT):
                node = self._subscript(node, found[1], start)
            elif not in_string and (found := self.take(_METHOD)):
                args = self._list(closer=")") if self.skip("(") else ()
                node = self._method(node, found[1], args, start) if found[1] else Block((*args, node))
            elif in_string or not (self.skip("++") or self.skip("--")):
                break
        return node

    def _subscript(self, node: Node, bracket: str | None, start: int) -> Node:
        if bracket is None:
            self.skip("(")
            return ir.Call(node, (ir.Items(self._list(closer=")")),), self.span_from(start))
        bare = self.take(_BARE_KEY) if bracket == "{" else None
        key = Text(bare[1]) if bare else self._value(self._list(closer=_CLOSERS[bracket]))
        return ir.Member(
            _ARGUMENTS if node == _TOPIC and self.text[start + 2] == "[" else node, self._library.key(key)
        )

    def _term(self) -> Node:
        start = self.at
        if found := self.take(_VARIABLE):
            return self._variable(found)
        if self.skip("("):
            items = self._list(closer=")")
            is_declared = self.text[max(0, start - 4) : start].rstrip().endswith("my")
            return ir.Items(items) if is_declared else self._value(items)
        if self.skip("["):
            return ir.Items(self._list(closer="]"))
        if self.skip("{"):
            return self._value(self._list(closer="}") or (ir.Fields(()),))
        if found := self.take(_NUMBER):
            return Text(found[0])
        if found := self.take(_HEREDOC):
            return self._heredoc(found)
        if found := self.take(_ANGLE):
            if found[2]:
                return self._call("glob", (self._interpolated(*found.span(2)),), start)
            handle = found[1].lstrip("$").removeprefix("STDIN")
            return self._call("readline", (self._handle(handle),) if handle else (), start)
        word = self.sees(_WORD)
        if word and _FAT_COMMA.match(self.text, word.end()):
            self.at = word.end()
            return Text(word[0])
        if found := self.take(_QUOTE):
            return self._quoted(found[1] or {"'": "q", '"': "qq", "`": "qx", "/": "m"}[self.peek()], start)
        return self._word(word[0], start) if word and not self.sees(_CONTROL) and self.take(_WORD) else OPAQUE

    def _variable(self, found: re.Match[str]) -> Node:
        name = found[2] or found[3] or found[4]
        if name is None:
            return self._block()
        if found[1] == "&":
            called = self.skip("(")
            return self._call(name, self._list(closer=")"), found.start()) if called else Name(f"self.{name}")
        return _ARGUMENTS if found[0] == "@_" else self._handle(name)

    def _handle(self, name: str) -> Node:
        return self._library.constant(name, (self.at, self.at)) or Name(name.rpartition("::")[2])

    def _delimited(self) -> tuple[int, int]:
        """Step over quoted text, and return where it is."""
        opener, start, depth = self.peek(), self.at + 1, 1
        closer = _CLOSERS.get(opener, opener)
        for mark in re.compile(rf"(?s)\\.|{re.escape(closer)}|{re.escape(opener)}").finditer(
            self.text, start
        ):
            self.budget.spend(1)
            depth += -1 if mark[0] == closer else mark[0] == opener
            if not depth:
                self.at = mark.end()
                return start, mark.start()
        # It is never closed, so what follows is read as code.
        self.budget.spend((len(self.text) - self.at) // 64)
        self.at = min(start, len(self.text))
        return self.at, self.at

    def _quoted(self, kind: str, start: int) -> Node:
        opener = self.peek()
        low, high = self._delimited()
        body = self.text[low:high]
        if kind in ("qq", "qx"):
            text = self._interpolated(low, high)
            return self._library.command(text, self.span_from(start)) if kind == "qx" else text
        if kind in ("q", "qw"):
            return Text(body) if kind == "q" else ir.Items(tuple(map(Text, body.split())))
        if kind in ("s", "tr", "y"):
            if opener in _CLOSERS:
                self.space()
            else:
                self.at -= 1
            replacement = self._interpolated(*self._delimited())
            self.take(_WORD)
            return ir.Call(_SUBSTITUTION, (replacement,), self.span_from(start))
        self.take(_WORD)
        is_bound = kind == "qr" or self.text[max(0, start - 8) : start].rstrip().endswith(
            ("~", "split", "split(")
        )
        return Text(body) if is_bound else self.combine("=~", (_TOPIC, Text(body)), start)

    def _heredoc(self, opener: re.Match[str]) -> Node:
        line_end = self.text.find("\n", self.at)
        start = self._heredocs.get(line_end, line_end + 1)
        closing = re.compile(rf"(?m)^[ \t]*+{opener[2]} ?$\n?").search(self.text, start)
        self.budget.spend(100 + ((closing.end() if closing else len(self.text)) - self.at) // 64)
        if line_end < 0 or not closing:
            return OPAQUE
        self._heredocs[line_end] = closing.end()
        if opener[1] == "'":
            return Text(self.text[start : closing.start()])
        text = self._interpolated(start, closing.start())
        return self._library.command(text, opener.span()) if opener[1] == "`" else text

    def _interpolated(self, low: int, high: int) -> Node:
        whole, resume = self.text, self.at
        parts: list[Node] = []
        self.at = literal = low
        while found := _INTERPOLATED.search(whole, self.at, high):
            self.budget.spend(2)
            self.at = found.end()
            if found[0][0] != "\\" and (variable := _VARIABLE.match(whole, found.start(), high)):
                # The text is cut short, so that a broken subscript cannot read on past the string.
                self.budget.spend_on_search(high // 4)
                self.text, self.at = whole[:high], variable.end()
                parts.append(Text(unescape(whole[literal : found.start()])))
                parts.append(self._postfix(self._variable(variable), found.start(), in_string=True))
                literal = self.at
        self.text, self.at = whole, resume
        if parts:
            return ir.join((*parts, Text(unescape(whole[literal:high]))))
        return spelt(unescape(whole[low:high]), whole[low:high], (low, high))

    def _word(self, word: str, start: int) -> Node:
        self.space()
        if word == "sub":
            return self._sub(start)
        if word in ("next", "last"):
            return ir.CONTINUE
        if word in ("use", "no", "package", "require") and (module := self.take(_WORD)):
            return self._use(module[0], word, start)
        if word == "new" and (module := self.take(_WORD)):
            return self._method(
                Text(module[0]), word, self._list(closer=")") if self.accept("(") else (), start
            )
        if self.text.startswith("->", self.at):
            return Text(word)
        if self.peek() == "{" and word not in _words("takes_no_block"):
            block = self._block()
            return Block((block, *self._list())) if word == "sort" else block
        if word in self._constants:
            return Name(word)
        closer = ")" if self.skip("(") else ""
        self.space()
        if word in ("map", "grep"):
            body = self._block() if self.peek() == "{" else self.expression(_IN_LIST)
            self.accept(",")
            items = self._value(self._list(closer=closer))
            return ir.Each(_TOPIC, items, body if word == "map" else ir.Branch(body, _TOPIC, NOTHING))
        if word in ("print", "printf", "say") and (handle := self.take(_HANDLE)):
            return self._call(
                f"f{word}", (self._handle(handle[1] or handle[2]), *self._list(closer=closer)), start
            )
        is_handle = word.isupper() and not models.has_function("perl", word)
        if not closer and (is_handle or not self.sees(_STARTS_TERM)):
            is_call = word in self._defined or word.islower()
            return self._call(word, (), start) if is_call else self._handle(word)
        is_unary = not closer and word in _words("named_operators")
        return self._call(word, (self.expression(_UNARY),) if is_unary else self._list(closer=closer), start)

    def _use(self, module: str, word: str, start: int) -> Node:
        given = self._list() if self.sees(_IMPORTS) else ()
        if module == "constant" and given and isinstance(given[-1], ir.Fields):
            named = [(key.text, value) for key, value in given[-1].pairs if isinstance(key, Text)]
            self._constants.update(name for name, _ in named)
            return Block(tuple(ir.Assign(Name(name), value) for name, value in named))
        path = Text(f"{module.replace('::', '/')}.pm")
        return Block(given) if word == "package" else self._call("require", (path, *given), start)

    def _sub(self, start: int) -> Node:
        name, signature = self.take(_WORD), self.take(_SIGNATURE)
        names = re.findall(r"[$@%](\w+)", signature[1] or "") if signature else []
        bound = (
            self._assigned(Name(one), _argument(at), True, (start, start)) for at, one in enumerate(names)
        )
        outer, self._shifted = self._shifted, 0
        # A test of `$_` sifts it only if the sub has its own.
        body = Block((ir.Assign(_TOPIC, _TOPIC, local=True), *bound, ir.Return(self._block())))
        self._shifted = outer
        function = ir.Function(name[0] if name else "", (_ARGUMENTS,), lambda: body, (start, self.at))
        if not name:
            return function
        self._subs.append(ir.Assign(Name(f"self.{name[0]}"), function))
        return NOTHING

    def _call(self, name: str, args: Sequence[Node], start: int) -> Node:
        span, last = self.span_from(start), name.rpartition("::")[2]
        if name == "shift" and (not args or args[0] is _ARGUMENTS):
            self._shifted += 1
            return _argument(self._shifted - 1)
        if name == "bless" and args:
            return ir.Assign(_SELF, args[0])
        if name == "return":
            return ir.Return(self._value(args))
        if name == "open" and len(args) > 1:
            name, args = _opening(args)
        if name not in self._defined:
            modelled = self._library.function(name, args, span) or self._library.function(last, args, span)
            if modelled:
                return modelled
        return ir.Call(Name(f"self.{last}"), (ir.Items(tuple(args)),), span)

    def _method(self, owner: Node, name: str, args: Sequence[Node], start: int) -> Node:
        span = self.span_from(start)
        if isinstance(owner, Text) and (
            modelled := self._library.function(f"{owner.text}->{name}", args, span)
        ):
            return modelled
        own = ir.Call(Name(f"self.{name}"), (ir.Items((owner, *args)),), span)
        modelled = None if owner == _SELF else self._library.method(owner, name, args, span)
        return ir.Either((own, modelled)) if modelled and name in self._defined else modelled or own


def _words(name: str) -> list[str]:
    listed: str = vocabulary.table("perl")["words"][name]
    return listed.split()


def _argument(index: int) -> Node:
    return ir.Member(_ARGUMENTS, Text(str(index)))


def _controlled(keyword: str, target: Node, head: Node, body: Node) -> Node:
    if keyword.startswith("for"):
        return ir.Each(target, head, body)
    if keyword == "while" and isinstance(head, ir.Assign):
        return ir.Each(head.target, head.value, body)
    if keyword == "while":
        return ir.Each(target, head, body)
    return ir.Branch(models.negated(head) if keyword in ("unless", "until") else head, body, NOTHING)


def _opening(args: Sequence[Node]) -> tuple[str, Sequence[Node]]:
    """`open` under a name that includes its mode, which may be the start or the end of the path."""
    handle, spelt_mode, *rest = args
    parts = list(spelt_mode.parts if isinstance(spelt_mode, ir.Join) else (spelt_mode,))
    mode = ""
    if isinstance(parts[0], Text) and (found := _OPEN_MODE.match(parts[0].text)):
        mode, parts[0] = found[1] or "", Text(parts[0].text[found.end() :])
    if isinstance(parts[-1], Text) and parts[-1].text.endswith("|"):
        mode, parts[-1] = "|", Text(parts[-1].text[:-1])
    if "&" in mode and not rest and isinstance(parts[0], Text):
        rest = [Name(parts[0].text)]
    kind = "&" if "&" in mode else "|" if "|" in mode else ">" if ">" in mode else "<"
    return f"open{kind}", (handle, *(rest or [ir.join(parts)]))


LANGUAGE = Language(
    lambda text, budget: _PerlParser(text, budget).program(),
    extensions="pl pm",
    labels="perl",
    typical_line=r"use (?:strict|warnings);|my [$@%]\w+ =",
    programs="perl",
    code_option="-[aclnpsw0-9]*[eE]",
    keywords=models.ListedKeywords("perl"),
)
