"""Text as a model reads it, with a way back to the source.

`unmask` runs on whole files, so each of its passes is cheap or skipped. `tidy` runs only on the windows
that the prefilter picks. Positions are worked out when a match asks for them, which is rare.
"""

import html
import re
import unicodedata
from array import array
from bisect import bisect_right
from collections.abc import Callable
from functools import cached_property
from itertools import accumulate
from urllib.parse import unquote

from skillvouch.scanner.text.folding import fold

Replacement = str | Callable[[re.Match[str]], str]


class View:
    """A text. One made by `rewrite` knows where each of its characters came from."""

    def __init__(self, text: str) -> None:
        self.text = text

    def rewrite(self, pattern: re.Pattern[str], replacement: Replacement) -> "View":
        text = pattern.sub(replacement, self.text)
        return self if text == self.text else _Rewritten(text, self, lambda: pattern, replacement)

    def source_span(self, start: int, end: int) -> tuple[int, int]:
        return start, end


class Excerpt(View):
    """A part of the source."""

    def __init__(self, source: str, start: int, end: int) -> None:
        super().__init__(source[start:end])
        self._start = start

    def source_span(self, start: int, end: int) -> tuple[int, int]:
        return self._start + start, self._start + end


class _Rewritten(View):
    def __init__(
        self, text: str, parent: View, pattern: Callable[[], re.Pattern[str]], replacement: Replacement
    ) -> None:
        super().__init__(text)
        self._parent, self._pattern, self._replacement = parent, pattern, replacement
        self._starts = array("i")
        self._edits = array("i")
        """Three numbers for each edit: where it ends here, and its span in the parent."""
        self._shift = 0

    @cached_property
    def _unmapped(self) -> "Callable[[], re.Match[str] | None]":
        matches = self._pattern().finditer(self._parent.text)
        return lambda: next(matches, None)

    def _origin(self, position: int) -> tuple[int, int]:
        """The span of the parent that gave the character at `position`."""
        while (not self._starts or self._starts[-1] <= position) and (edit := self._unmapped()):
            new = self._replacement if isinstance(self._replacement, str) else self._replacement(edit)
            start = edit.start() + self._shift
            self._starts.append(start)
            self._edits.extend((start + len(new), *edit.span()))
            self._shift += len(new) - len(edit[0])
        index = bisect_right(self._starts, position) - 1
        if index < 0:
            return position, position + 1
        new_end, old_start, old_end = self._edits[3 * index : 3 * index + 3]
        if position < new_end:
            return old_start, old_end
        return old_end + position - new_end, old_end + position - new_end + 1

    def source_span(self, start: int, end: int) -> tuple[int, int]:
        return self._parent.source_span(self._origin(start)[0], self._origin(max(start, end - 1))[1])


def utf8(text: str) -> bytes:
    return text.encode("utf-8", "surrogatepass")


def lowered(text: str) -> str:
    """Lower-case ASCII as long as the text, which `str.lower` does not promise."""
    return (text if text.isascii() else text.encode("ascii", "replace").decode("ascii")).lower()


_CONTINUATION = bytes(range(0x80, 0xC0))


class Offsets:
    """Turns offsets into UTF-8 bytes into offsets into the text."""

    _BLOCK = 4096

    def __init__(self, data: bytes) -> None:
        self._data = data
        blocks = (data[start : start + self._BLOCK] for start in range(0, len(data), self._BLOCK))
        sizes = (len(block.translate(None, _CONTINUATION)) for block in blocks)
        self._before = [] if data.isascii() else [0, *accumulate(sizes)]

    def __call__(self, offset: int) -> int:
        offset = min(offset, len(self._data))
        if not self._before:
            return offset
        block = offset // self._BLOCK
        return self._before[block] + len(
            self._data[block * self._BLOCK : offset].translate(None, _CONTINUATION)
        )


_PLAIN = bytes([9, 10, 13, *range(32, 127)])


def unusual_characters(text: str) -> set[str]:
    """The distinct characters outside printable ASCII."""
    return set(utf8(text).translate(None, _PLAIN).decode("utf-8", "surrogatepass"))


_ESCAPE = re.compile(
    r"\\(?:u[dD][89abAB][0-9a-fA-F]{2}\\u[dD][c-fC-F][0-9a-fA-F]{2}|u[0-9a-fA-F]{4}|u\{[0-9a-fA-F]{1,5}\}"
    r'|U000[0-9a-fA-F]{5}|x[0-9a-fA-F]{2}|[nrt"/\\]|\r?\n)'
)
_ENTITY = re.compile(r"&(?:#[0-9]{1,9};?|#[xX][0-9a-fA-F]{1,8};?|[A-Za-z][A-Za-z0-9]{1,24};)")
_PERCENT = re.compile(r"%[0-9A-Fa-f]{2}(?:%[0-9A-Fa-f]{2})*+")
# As YAML and SQL write one inside single quotes.
_DOUBLED_APOSTROPHE = re.compile(r"''(?<=[A-Za-z]'')(?=[A-Za-z])")
# The escape character: itself, its picture, and as shells, programs and logs write it.
_ESCAPE_SPELLINGS = ("\x1b", "\u241b", "\\033", "\\33", "\\e", "\\E", "`e", "^[", "ESC", "<ESC>")
_CONTROL_SEQUENCE_STARTS = ("\x9b", *(f"{escape}[" for escape in _ESCAPE_SPELLINGS))
_BRACKET_AFTER_ESCAPE = re.compile(
    r"\[(?:" + "|".join(rf"(?<={re.escape(escape)}\[)" for escape in _ESCAPE_SPELLINGS) + ")"
)
_TERMINAL_CODE = re.compile(
    f"(?:{'|'.join(map(re.escape, _CONTROL_SEQUENCE_STARTS))})"
    # With no parameters, a letter after the bracket may be the first of a word.
    r"(?:[0-9;:?]{1,64}[A-Za-z]|m|[A-Z](?![a-z]|[A-Z]{2}))"
    r"|(?:\x1b|\\033|\\e)(?:\([AB0]|[78])"
)
_TAG = r"(?:!-- ?\w{0,8} ?--|/?(?i:[bius]|em|strong|span|wbr|mark|small) ?/?)>"
# One pattern for each mark, since `re` is quick only at finding a fixed first character.
_INSIDE_WORDS = {
    "*": re.compile(r"\*(?<=[A-Za-z]\*)\**(?=[a-z]|[A-Z]{2})"),
    "`": re.compile(r"`(?<=[A-Za-z]`)(?=[a-z]{2})"),
    "~~": re.compile(r"~~(?<=[A-Za-z]~~)~*(?=[a-z])"),
    "<": re.compile(rf"<(?<=[A-Za-z]<){_TAG}(?:<{_TAG}){{0,4}}(?=[a-z]|[A-Z]{{2}})"),
}
_CJK = "[\u3040-\u30ff\u4e00-\u9fff]"
_CJK_WRAP = re.compile(rf"\n(?<={_CJK}\n) *(?={_CJK})")
_DECOMPOSED = re.compile("[\u1100-\u11ff]{2,}|[\u3040-\u30ff][\u3099\u309a]")
_FEW_REPLACEMENTS = 80


def unescape(view: View) -> View:
    """Undo string escapes, HTML entities and percent-encoding, and take out terminal codes."""
    for mark, pattern, undo in (
        ("\\", _ESCAPE, _unescaped),
        ("&", _ENTITY, _entity),
        ("%", _PERCENT, _unquoted),
        ("''", _DOUBLED_APOSTROPHE, lambda _: "'"),
    ):
        if mark in view.text:
            view = view.rewrite(pattern, undo)
    if "\x1b" in view.text or "\x9b" in view.text or _BRACKET_AFTER_ESCAPE.search(view.text):
        # A code may stand inside a word or between two. A zero-width space is read both ways.
        view = view.rewrite(_TERMINAL_CODE, "\u200b")
    return view


def _unescaped(escape: re.Match[str]) -> str:
    kind, digits = escape[0][1], escape[0][2:].strip("{}")
    if kind not in "uUx":
        # An escaped quotation mark must not look like the end of the string that holds it.
        return {"n": "\n", "r": "\r", "t": "\t", '"': "`", "\r": "\n"}.get(kind, kind)
    if "\\" in digits:
        return bytes.fromhex(digits.replace("\\u", "")).decode("utf-16-be")
    return chr(int(digits, 16))


def _entity(entity: re.Match[str]) -> str:
    # `html` drops control characters. Of those, only the escape character means anything here.
    return html.unescape(entity[0]) or "\x1b"


def _unquoted(run: re.Match[str]) -> str:
    decoded = unquote(run[0])
    return run[0] if "\ufffd" in decoded else decoded


def unmask(view: View, unusual: set[str]) -> View:
    """Make words whole: fold `unusual` characters, and drop markup inside words."""
    if unusual:
        view = _folded(view, unusual)
    for mark, pattern in _INSIDE_WORDS.items():
        if mark in view.text:
            view = view.rewrite(pattern, "")
    return view


def normalised(text: str) -> str:
    """A short text unescaped and unmasked, where positions do not matter."""
    view = unescape(View(text))
    return unmask(view, unusual_characters(view.text)).text


def _folded(view: View, unusual: set[str]) -> View:
    if any("\u1100" <= character <= "\u11ff" or character in "\u3099\u309a" for character in unusual):
        view = view.rewrite(_DECOMPOSED, lambda run: unicodedata.normalize("NFC", run[0]))
    changes = {character: new for character in unusual if (new := fold(character)) != character}
    if changes:
        resized = re.escape("".join(character for character, new in changes.items() if len(new) != 1))
        view = _Rewritten(
            replaced(view.text, changes),
            view,
            lambda: re.compile(f"[{resized}]+" if resized else "(?!)"),
            lambda run: "".join(map(changes.__getitem__, run[0])),
        )
    if any("\u3040" <= character <= "\u9fff" for character in unusual):
        view = view.rewrite(_CJK_WRAP, "")
    return view


def replaced(text: str, changes: dict[str, str]) -> str:
    """`str.translate`, which is slow outside ASCII, where few characters change."""
    if len(changes) > _FEW_REPLACEMENTS:
        return text.translate(str.maketrans(changes))
    for character, new in changes.items():
        text = text.replace(character, new)
    return text


_MARKUP = re.compile(
    r"[*`\"_~<'](?:(?<=[*`\"])[*`\"]*|(?<=(?<![^\W_])_)_*|(?<=_)_*(?![^\W_])|(?<=~)~+"
    r"|(?<=(?<!\w)')|(?<=[^s]')(?!\w)"
    r"|(?<=<)/?(?:[abiu]|em|strong|span|font|mark|small|code|sub|sup|kbd)"
    r"(?: (?:style|class|color)=[^<>\n]{0,80})?>)"
)
_SPACING = re.compile(
    r"[ \t\r\n<](?:(?<=<)br ?/?>\s*|(?<= )\s+|(?<=[\t\r\n])\s*)(?:(?:>|//|#(?![# ]*\n)) *)*"
)
_CJK_SPACE = re.compile(rf" (?<={_CJK} )(?={_CJK})")
_ITEM = re.compile(r"[-+|] |\d+[.)] ")


def tidy(text: str) -> View:
    """Lower case, without emphasis or quotation marks; wrapped lines joined; one `\\n` between blocks."""
    view = View(text).rewrite(_SPACING, _spacing)
    view = _Rewritten(utf8(view.text).lower().decode("utf-8", "surrogatepass"), view, lambda: _NOTHING, "")
    view = view.rewrite(_MARKUP, "")
    if "  " in view.text:
        view = view.rewrite(_SPACES, " ")
    return view if view.text.isascii() else view.rewrite(_CJK_SPACE, "")


_NOTHING = re.compile(r"\A(?!)")
_SPACES = re.compile("  +")


def _spacing(gap: re.Match[str]) -> str:
    run, text, end = gap[0], gap.string, gap.end()
    breaks = run.count("\n")
    if not breaks:
        return " "
    mid_sentence = text[end : end + 1].islower() and text[gap.start() - 1 : gap.start()].isalpha()
    if (breaks > 1 and not mid_sentence) or _ITEM.match(text, end) or text.startswith("* ", end):
        return "\n"
    return " "
