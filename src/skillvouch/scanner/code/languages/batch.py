"""Windows batch files. Labels and jumps are ignored, so every line is read once, in order."""

import re

from skillvouch.scanner.code import ir
from skillvouch.scanner.code.ir import NOTHING, OPAQUE, Block, Name, Node, Text
from skillvouch.scanner.code.languages.cursor import Cursor, nesting
from skillvouch.scanner.code.languages.language import Language
from skillvouch.scanner.lazy_regex import lazy_regex

_BLANK = lazy_regex(r"(?:[ \t]+|\^ ?\n)*+")
_BETWEEN = lazy_regex(r"(?i)(?:[\s@&]+|\|\||else\b|(?:rem\b|:)[^\n]*)*+")
_SPACE = lazy_regex(r"[\s,]*")
_MORE_QUOTED = lazy_regex(r'[^"&\n]*"')
_PIPE = lazy_regex(r"\|(?!\|)")
_IF = lazy_regex(
    r"""(?i)if +(?:/i +)?(?:not +)?(?:(?:exist|defined|errorlevel) +|"""
    r"""(?:"[^"\n]*"|[^\s="])++ *(?:==|equ|neq|lss|leq|gtr|geq) *)"""
)
_FOR = lazy_regex(r"""(?i)for +(?:/([dlrf]) +)?(?:/[dr] +)?(?=[^\n]{0,300} in *\()""")
_LOOP_VARIABLE = lazy_regex(r"(?i)%%?(\w) +in *\( *")
_LOOP_COMMAND = lazy_regex(r"(?i)['`]([^\n]{0,2000}?)['`] *\)(?= *do\b)")
_DO = lazy_regex(r"(?i)\)? *do\b")
_SET = lazy_regex(r"""(?i)set +(?:/([ap]) +)?("?)([^\s="&|<>]+)=""")
_REDIRECT = lazy_regex(r"\d?(?:>>|>&|<&|[<>])")
_VARIABLE = lazy_regex(r"%%~?(?:[fdpnx]*(?=\w))?(\w)|%~?[a-z]*(\d|\*)|[%!]([A-Za-z_][\w()]*)(:[^%!\n]*)?[%!]")
_SLICE = lazy_regex(r":~(-?\d{1,4})(?:,(\d{1,4}))?")
_PLAIN = lazy_regex(r'[^\s"^%!&|<>()\\]+')
_ESCAPED_QUOTE = lazy_regex(r'\\"(?=\S|[^"\n]*\\")')
_DOCUMENT = lazy_regex(r"(?i)\.(?!exe|com|bat|cmd|vbs|ps1|js$|scr|msi|hta)\w+$")
_SWITCH = lazy_regex(r"/[\w:+-]+")
_FOLDERS = {"HOMEDRIVE": "", "SYSTEMDRIVE": "C:", "TEMP": "/tmp", "TMP": "/tmp"}
_SAME_AS = {
    "erase": "del",
    "xcopy": "cp",
    "robocopy": "cp",
    "copy": "cp",
    "move": "mv",
    "chdir": "cd",
    "echo.": "echo",
}


class _BatchParser(Cursor):
    depth = 0
    literals: dict[str, str]
    """The last literal value of each variable, from which `%NAME:~2,1%` spells things."""

    def script(self) -> Node:
        self.literals = {}
        return self._block()

    def _block(self) -> Node:
        statements = []
        while self.take(_BETWEEN) and self.more() and not (self.depth and self.skip(")")):
            start = self.at
            statements.append(self._pipeline())
            self.at = max(self.at, start + 1)
        return Block(tuple(statements))

    def _pipeline(self) -> Node:
        start = self.at
        stages = [self._stage()]
        while self.take(_BLANK) and self.take(_PIPE):
            stages.append(self._stage())
        return stages[0] if len(stages) == 1 else ir.Pipeline(tuple(stages), (start, self.at))

    @nesting(6)
    def _stage(self) -> Node:
        self.take(_BLANK)
        self.skip("@")
        start = self.at
        if self.take(_IF):
            self._word()
            return ir.maybe(self._pipeline())
        if loop := self.take(_FOR):
            return self._loop((loop[1] or "").lower())
        if assignment := self.take(_SET):
            return self._set(assignment)
        body = None
        if self.skip("("):
            self.depth += 1
            body = self._block()
            self.depth -= 1
        words: list[Node] = []
        redirects: list[tuple[str, Node]] = []
        while self.take(_BLANK) and self.more():
            if redirect := self.take(_REDIRECT):
                self.take(_BLANK)
                redirects.append((redirect[0], self._word() or OPAQUE))
            elif body is None and (word := self._word()) is not None:
                words.append(word)
            else:
                break
        body = _command(words, (start, self.at)) if body is None else body
        return ir.Redirected(body, tuple(redirects), (start, self.at)) if redirects else body

    def _loop(self, kind: str) -> Node:
        start, root = self.at, None
        if not self.sees(_LOOP_VARIABLE):
            root = self._word()
            self.take(_BLANK)
        if not (head := self.take(_LOOP_VARIABLE)):
            return NOTHING
        items: Node
        if command := self.take(_LOOP_COMMAND):
            # Inside the quotes, `^|` is a pipe.
            code = re.sub(r"\^(?=[|<>&])", " ", command[1])
            self.budget.spend_on_search(self.at)
            inner = _BatchParser(self.text[: command.start(1)] + code, self.budget)
            inner.at = command.start(1)
            items = ir.Subshell(inner.script())
        else:
            self.depth += 1
            words = []
            while self.take(_SPACE) and (word := self._word()) is not None:
                words.append(word)
            self.depth -= 1
            items = ir.Items(tuple(words))
            if kind == "f":
                items = ir.Command((Text("type"), items), (start, self.at))
            elif kind == "r" and root:
                items = ir.Join((root, Text("/"), items))
        self.take(_DO)
        following = Name(f"%{chr(ord(head[1]) + 1)}")
        return ir.Each(
            Name(f"%{head[1]}"), items, Block((ir.Assign(following, Name(f"%{head[1]}")), self._pipeline()))
        )

    def _set(self, head: re.Match[str]) -> Node:
        name, parts = head[3].upper(), []
        while self.more() and (part := self._part(quoted=bool(head[2]), spaces=True)) is not None:
            parts.append(part)
        value = ir.join(parts)
        if isinstance(value, Text):
            self.literals[name] = (value := Text(value.text.rstrip())).text
        if head[1]:
            self.take(_BLANK)
            file = self._word() if self.skip("<") and self.take(_BLANK) else None
            value = ir.Command((Text("type"), file), (head.start(), self.at)) if file else OPAQUE
        return ir.Assign(Name(name), value, span=(head.start(), self.at))

    def _word(self) -> Node | None:
        parts: list[Node] = []
        quoted, start = False, self.at
        while self.more():
            if self.peek() == '"':
                self.at += 1
                quoted = not quoted
            elif quoted and self.take(_ESCAPED_QUOTE):
                parts.append(Text('"'))
            elif (part := self._part(quoted, spaces=quoted)) is not None:
                parts.append(part)
            else:
                break
        return ir.join(parts) if self.at > start else None

    def _part(self, quoted: bool, spaces: bool) -> Node | None:
        if found := self.take(_PLAIN):
            return Text(found[0])
        if found := self.take(_VARIABLE):
            return self._variable(found)
        char = self.peek()
        ends = char in "&|<>" or (char == ")" and self.depth)
        if char == "\n" or (char.isspace() and not spaces) or (ends and not quoted):
            return None
        self.at += 1
        if char == '"' and quoted:
            # `set "NAME=value"` ends at the last quotation mark of its command.
            return Text(char) if self.sees(_MORE_QUOTED) else None
        if char == "^" and not quoted:
            self.skip(" \n")
            char = self.peek().strip("\n")
            self.at += 1
        return Text(char)

    def _variable(self, found: re.Match[str]) -> Node:
        if not found[3]:
            return Name(f"%{found[1]}" if found[1] else found[2])
        name, piece = found[3].upper(), _SLICE.fullmatch(found[4] or "")
        if piece and name in self.literals:
            return Text(self.literals[name][int(piece[1]) :][: int(piece[2] or 9999)])
        if name in _FOLDERS:
            return Text(_FOLDERS[name])
        return ir.Join((Name(name), OPAQUE)) if found[4] else Name(name)


def _command(words: list[Node], span: ir.Span) -> Node:
    """Windows' own programs, as those that the vocabulary knows."""
    texts = [word.text.lower() if isinstance(word, Text) else "?" for word in words]
    if texts[:1] == ["start"]:
        # Its switches, and the title of the window.
        kept = [not _SWITCH.fullmatch(text) and text != "" and " " not in text for text in texts]
        first = next((index for index in range(1, len(words)) if kept[index]), len(words) - 1)
        words, texts = words[first:], texts[first:]
        last = words[0].parts[-1] if isinstance(words[0], ir.Join) else words[0]
        if isinstance(last, Text) and ("://" in texts[0] or _DOCUMENT.search(last.text)):
            return ir.Command((Text("open"), *words), span)
    name = texts[0].removesuffix(".exe") if texts else ""
    operands = [word for word, text in zip(words, texts, strict=True) if not _SWITCH.fullmatch(text)][1:]
    if name == "call" and "".join(texts[1:2]).startswith(":"):
        # A subroutine stands further down, so it is read after this.
        return ir.Assign(Name("@"), ir.Items(tuple(words[2:])))
    if name in _SAME_AS:
        words = [Text(_SAME_AS[name]), *(words[1:] if name in ("erase", "echo.") else operands)]
    elif name in ("find", "findstr") and "/v" not in texts:
        words = [Text("grep"), *operands]
    elif name == "cd":
        words = [words[0], *operands]
    elif name == "certutil" and any(text[1:] in ("urlcache", "verifyctl") for text in texts):
        url, *file = [word for word, text in zip(words, texts, strict=True) if text[:1] not in "-/"][1:] or [
            OPAQUE
        ]
        words = [Text("curl"), url, *(part for one in file[:1] for part in (Text("-o"), one))]
    elif name == "bitsadmin" and len(operands) > 2:
        words = [Text("curl"), operands[-2], Text("-T" if "/upload" in texts else "-o"), operands[-1]]
    elif texts and re.fullmatch(r"[\w-]+\.exe", texts[0]):
        words = [ir.join((Text("./"), words[0])), *words[1:]]
    return ir.Command(tuple(words), span) if words else NOTHING


LANGUAGE = Language(
    lambda text, budget: _BatchParser(text, budget).script(),
    extensions="bat cmd",
    labels="batch batchfile dosbatch winbatch",
    typical_line=r"(?i:@echo off)\b",
    programs="cmd",
    code_option="//?[cCkK]",
    family="commands",
    keywords={
        "network": ["certutil", "bitsadmin"],
        "download": ["-urlcache", "bitsadmin"],
        "secret": [r"\('set'\)"],
        "evaluate": ["cmd(?: /|\\.exe /)[ck]"],
        "start": [r"\.(?:bat|cmd|vbs|ps1)\b", r"\bstart (?=[\"/%])", r"\bcall [\"%]"],
        "home": [
            r"%homepath%(?![\\/]+[\w.])",
            r"userprofile%\\(?:documents|desktop|pictures)",
            "%systemdrive%",
        ],
        "delete": [r"\berase /"],
        "write": [r"copy [\"/%]"],
        "alone": [r",1%%(?=\w+:~)", r"\^(?:u\^|e\^|o\^|r\^|t\^|l\^)"],
    },
    comments=("rem ", "::", "@rem "),
)
