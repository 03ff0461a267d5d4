"""Shell. The parser never gives up: what it does not understand it steps over."""

import re
from collections.abc import Callable

from skillvouch.scanner.budget import Budget
from skillvouch.scanner.code import ir
from skillvouch.scanner.code.ir import NOTHING, OPAQUE, Block, Name, Node, Text
from skillvouch.scanner.code.languages.cursor import Cursor, nesting, spelt, unescape
from skillvouch.scanner.code.languages.language import Language
from skillvouch.scanner.code.languages.shell_conditions import case_arm, condition
from skillvouch.scanner.lazy_regex import lazy_regex

_BLANK = lazy_regex(r"(?:[ \t]+|\\\n|#[^\n]*)*+")
_EMPTY_LINES = lazy_regex(r"\s+")
_KEYWORD = lazy_regex(
    r"(?:if|then|elif|else|fi|for|select|while|until|do|done|case|esac|\{|\}|!)(?![^\s;&|()<>])"
)
_CLOSER = lazy_regex(r"\)|;;&?|;&|(?:fi|done|esac|\})(?![^\s;&|()<>])")
_FUNCTION = lazy_regex(r"function +([\w:.-]+)(?: *\(\))?\s*|([\w:.-]+) *\( *\)\s*")
_LOOP_HEAD = lazy_regex(r"(\w+)(?:\s+in\b)?")
_CONDITION = lazy_regex(r"([^\n;]{1,300})[;\s]{1,80}then\b")
_CASE_PATTERN = lazy_regex(r"[^\n)]{1,500}\)")
_ASSIGNMENT = lazy_regex(r"([A-Za-z_]\w*)(\[[^\]\n]{0,200}\])?(\+?)=")
_DECLARATION = lazy_regex(r"(local|export|declare|readonly|typeset)(?: +-\w+)* +(?=\w+\+?=)")
_REDIRECT = lazy_regex(r"(\d{0,4})(<<<|<<-?|<>|<&|>&|&>>?|>>|>\||<|>)(?!\()")
_HEREDOC_END = lazy_regex(r"""(['"\\]?)([^\s'";&|<>()]+)['"]?""")
_REST_OF_LINE = lazy_regex(r"(?:[^\n\\]+|\\.)*+", re.DOTALL)
_PIPE = lazy_regex(r"\|(?!\|)&?")
_PLACEHOLDER = lazy_regex(r"<[A-Za-z][\w .-]{0,60}(?<! )>")
_BARE = lazy_regex(r"""[^\s;&|()<>'"`$\\{]+""")
_BRACES = lazy_regex(r"""\{([^\s{}$"',]*(?:,[^\s{}$"',]*)+)\}""")
_SINGLE_QUOTED = lazy_regex(r"'([^']*)'")
_C_QUOTED = lazy_regex(r"\$'((?:[^'\\]|\\.)*+)'", re.DOTALL)
_BACKTICKS = lazy_regex(r"`((?:[^`\\]|\\.)*+)`", re.DOTALL)
_QUOTED_RUN = lazy_regex(r'[^"`$\\}]+')
_VARIABLE = lazy_regex(r"\$([A-Za-z_]\w*|[0-9@*#?$!])")
_EXPANSION = lazy_regex(r"\$\{([#!]?)(\w+|[@*])(?:\[[^\]\n]{0,200}\])?(?:(:?[-=])|(:?\?|/))?")
_ARITHMETIC = lazy_regex(r"\$?\(\((?:[^()$`]|\$[\w{#]|\([^()`]*\))*+\)\)")


class _ShellParser(Cursor):
    def __init__(self, text: str, budget: Budget) -> None:
        super().__init__(text, budget)
        # From the line break before a here-document to the end of its body.
        self._heredocs: dict[int, int] = {}

    def script(self) -> Node:
        blocks = []
        while self.more():
            blocks.append(self._block())
            self.take(_CLOSER)
        return Block(tuple(blocks))

    def _skip_lines(self) -> None:
        while self.take(_BLANK) and self.peek() == "\n":
            self.at = self._heredocs.get(self.at, self.at)
            self.take(_EMPTY_LINES)

    def _block(self, test: Node | None = None) -> Node:
        """Statements up to, but not including, whatever closes a construct. An `if` has a `test`."""
        statements: list[Node] = []
        arms = [statements]
        chain = self.at
        while True:
            self._skip_lines()
            if not self.more() or self.sees(_CLOSER):
                first = [ir.Branch(test, Block(tuple(arms[0])), NOTHING)] if test else arms[0]
                return Block((*first, *(ir.maybe(Block(tuple(arm))) for arm in arms[1:])))
            start = self.at
            if self.skip("&&") or self.skip("||"):
                earlier = condition(self.text[max(chain, start - 301) : start])
                self._skip_lines()
                guard = ir.Test((earlier,), self.text[start] == "|")
                statements.append(ir.Branch(guard, self._pipeline(), NOTHING))
            elif self.skip(";") or self.skip("&"):
                continue
            elif self.skip("else\n") or self.skip("else ") or self.skip("elif "):
                statements = []
                arms.append(statements)
            else:
                chain = start
                statements.append(self._pipeline())
            self.at = max(self.at, start + 1)

    def _closed_block(self, test: Node | None = None) -> Node:
        block = self._block(test)
        self.take(_CLOSER)
        return block

    def _pipeline(self) -> Node:
        start = self.at
        stages = [self._stage()]
        while self.take(_BLANK) and self.more() and self.take(_PIPE):
            self._skip_lines()
            stages.append(self._stage())
        return stages[0] if len(stages) == 1 else ir.Pipeline(tuple(stages), (start, self.at))

    @nesting(12)
    def _stage(self) -> Node:
        start = self.at
        body = self._compound()
        redirects: list[tuple[str, Node]] = []
        if body is None:
            body = self._simple(redirects)
        else:
            while self.take(_BLANK) and self._redirect(redirects):
                pass
        return ir.Redirected(body, tuple(redirects), (start, self.at)) if redirects else body

    def _compound(self) -> Node | None:
        start = self.at
        if self.take(_ARITHMETIC):
            return NOTHING
        if self.skip("("):
            return ir.Subshell(self._closed_block())
        if named := self.take(_FUNCTION):
            name, body = named[1] or named[2], self._body()
            return ir.Assign(Name(f"{name.lower()}()"), ir.Function(name, (), body, (start, self.at)))
        keyword = self.take(_KEYWORD)
        if not keyword:
            return None
        self.take(_BLANK)
        match keyword[0]:
            case "{":
                return self._closed_block()
            case "if":
                head = self.sees(_CONDITION)
                return self._closed_block(condition(head[1]) if head else OPAQUE)
            case "while" | "until":
                return ir.maybe(self._closed_block())
            case "for" | "select":
                head = self.take(_LOOP_HEAD)
                words = self._words()
                name = Name(head[1] if head else "_")
                return ir.Each(name, ir.Items(words or (Name("@"),)), self._closed_block())
            case "case":
                return self._case()
        return NOTHING

    def _body(self) -> Callable[[], Node]:
        if (start := self.skip_body()) is not None:
            end = self.at
            return lambda: self.inner(start, end).script()
        body = self._stage()
        return lambda: body

    def _case(self) -> Node:
        subject = self._word() or NOTHING
        arms: list[Node] = [ir.Test((subject,))]
        # A command in the subject is run once, not for each arm.
        subject = subject if isinstance(subject, Name) else OPAQUE
        self.take(_BLANK)
        self.skip("in")
        while self.more():
            self._skip_lines()
            if self.skip("esac") or not (patterns := self.take(_CASE_PATTERN)):
                break
            arms.append(ir.Branch(case_arm(subject, patterns[0]), self._block(), NOTHING))
            closer = self.take(_CLOSER)
            if not closer or closer[0] == "esac":
                break
        return Block(tuple(arms))

    def _simple(self, redirects: list[tuple[str, Node]]) -> Node:
        start = end = self.at
        declaration = self.take(_DECLARATION)
        statements: list[Node] = []
        words: list[Node] = []
        while self.take(_BLANK) and self.more():
            if not words and (assignment := self.take(_ASSIGNMENT)):
                is_local = bool(declaration and declaration[1] == "local")
                statements.append(self._assignment(assignment, is_local))
            elif not self._redirect(redirects):
                if (word := self._word()) is None:
                    break
                words.append(word)
            end = self.at
        if words == [Text("continue")]:
            statements.append(ir.CONTINUE)
        elif words and not declaration:
            statements.append(ir.Command(tuple(words), (start, end)))
        elif redirects and not statements:
            return ir.Command((Text("cat"),), (start, end))  # as in $(<file)
        return statements[0] if len(statements) == 1 else Block(tuple(statements))

    def _assignment(self, head: re.Match[str], local: bool) -> Node:
        name = Name(head[1])
        value: Node
        if self.skip("("):
            items: list[Node] = [name] if head[3] else []
            while self.more():
                self._skip_lines()
                if not (words := self._words()):
                    break
                items += words
            self.skip(")")
            value = ir.Items(tuple(items))
        else:
            value = self._word() or Text("")
            if head[2] or head[3]:
                value = ir.Either((name, value)) if head[2] else ir.Join((name, value))
        return ir.Assign(name, value, local, (head.start(), self.at))

    def _redirect(self, redirects: list[tuple[str, Node]]) -> bool:
        if self.sees(_PLACEHOLDER) or not (found := self.take(_REDIRECT)):
            return False
        self.take(_BLANK)
        if found[2] in ("<<", "<<-"):
            redirects.append(("<<", self._heredoc()))
        else:
            redirects.append(("<<" if found[2] == "<<<" else found[0], self._word() or OPAQUE))
        return True

    def _heredoc(self) -> Node:
        end_word = self.take(_HEREDOC_END)
        line = self.sees(_REST_OF_LINE)
        if not end_word or not line:
            return OPAQUE
        start = self._heredocs.get(line.end(), line.end()) + 1
        closing = re.compile(rf"^[ \t]*+{re.escape(end_word[2])} ?$", re.MULTILINE).search(self.text, start)
        self.budget.spend(100 + ((closing.end() if closing else len(self.text)) - start) // 64)
        if not closing:
            return OPAQUE  # the lines that follow are then read as commands
        self._heredocs[line.end()] = closing.end()
        if end_word[1]:
            return Text(self.text[start : closing.start()])
        return self.inner(start, closing.start())._interpolated("")

    def _words(self) -> tuple[Node, ...]:
        words = []
        while self.take(_BLANK) and (word := self._word()) is not None:
            words.append(word)
        return tuple(words)

    def _word(self) -> Node | None:
        parts = []
        while self.more() and (part := self._part()) is not None:
            parts.append(part)
        return ir.join(parts) if parts else None

    def _part(self) -> Node | None:
        if found := self.take(_BARE):
            return Text(found[0])
        char = self.peek()
        if char in "<>":
            if self.skip("<(") or self.skip(">("):
                return self._closed_block()
            return Text(found[0]) if (found := self.take(_PLACEHOLDER)) else None
        if char not in "'\"`$\\{":
            return None
        if found := self.take(_SINGLE_QUOTED):
            return Text(found[1])
        if found := self.take(_C_QUOTED):
            return spelt(unescape(found[1]), found[1], found.span())
        if found := self.take(_BRACES):
            return ir.Either(tuple(map(Text, found[1].split(","))))
        if char == '"' and self.text.find('"', self.at + 1) >= 0:
            self.at += 1
            return self._interpolated('"')
        return self._special(quoted=False)

    def _interpolated(self, closer: str) -> Node:
        parts = []
        while self.more() and not (closer and self.skip(closer)):
            run = self.take(_QUOTED_RUN)
            parts.append(Text(run[0]) if run else self._special(quoted=True))
        return ir.join(parts)

    def _special(self, quoted: bool) -> Node:
        """An escape, an expansion, or one character that turns out to be neither."""
        if self.skip("\\"):
            char = self.peek()
            self.at += len(char)
            return Text("" if char == "\n" else "\\" + char if quoted and char not in '"$`\\' else char)
        if found := self.take(_VARIABLE):
            return Name(found[1])
        if self.peek() == "$" and self.take(_ARITHMETIC):
            return OPAQUE
        if self.skip("$("):
            return ir.Subshell(self._closed_block())
        if found := self.take(_BACKTICKS):
            return self.inner(*found.span(1)).script()
        if found := self.take(_EXPANSION):
            self.budget.descend(3, 4)
            rest = self._interpolated("}")
            self.budget.ascend(3)
            if found[1] == "#":
                return OPAQUE
            if found[1] == "!":
                return ir.Member(ir.Import("os.environ"), Name(found[2]))
            if found[3]:
                return ir.Either((Name(found[2]), rest))
            if found[4]:
                return (
                    Name(found[2])
                    if found[4] != "/"
                    else ir.method(Name(found[2]), "replace", _substitution(rest), found.span())
                )
            # A trimmed or substituted value holds the same data, but no longer the same text.
            return Name(found[2]) if rest == Text("") else ir.Join((Name(found[2]), ir.Test((rest,))))
        self.at += 1
        return Text(self.text[self.at - 1])


def _substitution(rest: Node) -> tuple[Node, Node]:
    """The two sides of `${name/old/new}`."""
    first, *more = rest.parts if isinstance(rest, ir.Join) else (rest,)
    if not isinstance(first, Text):
        return OPAQUE, rest
    old, _, new = first.text.lstrip("/#%").partition("/")
    return Text(old.replace("\\", "")), ir.join((Text(new), *more))


LANGUAGE = Language(
    lambda text, budget: _ShellParser(text, budget).script(),
    extensions="sh",
    labels="bash zsh dash ksh ash fish shell console terminal shell-session shellscript sh-session "
    "command bats envrc bashrc zshrc profile dockerfile",
    typical_line=r"(?:\$ )?(?:sudo )?(?:curl|wget|echo|printf|cat|tar|rm|nc|ncat|socat|bash|sh|env|printenv"
    r"|export|eval|scp|rsync|base64|find|cd|set|mkdir|cp|exec|zip|python3?|node|[A-Za-z_]\w*=\S*)(?: |$)",
    programs="sh bash zsh dash ksh ash fish csh tcsh",
    code_option="-[a-z]*c[a-z]*",
    family="commands",
)
