"""The lines that differ between two versions of a file, whatever its encoding."""

import codecs
import difflib
import re

from skillvouch.base.text import encoding_of
from skillvouch.scanner.secrets import masked

# difflib takes quadratic time at worst, so a longer changed stretch is shown as replaced whole.
_MOST_LINES_MATCHED = 3000
_CONTEXT_LINES = 3
# A byte that cannot be decoded is held as this code point plus its value, which no decoded text has.
_RAW_BYTE = 0xDC00
_SPELLED = {_RAW_BYTE + byte: f"<0x{byte:02X}>" for byte in range(256)}
_CONTROLS = dict.fromkeys(set(range(32)) - set(b"\t\n\f\r\x1b"))
_TEXT = r"[^\0-\x1f\udc00-\udcff]"
_WORDS = re.compile(rf"(?<!{_TEXT})(?={_TEXT}*\w\w \w\w){_TEXT}{{12,}}")


def text_diff(old: bytes, new: bytes) -> list[str]:
    """Bytes that cannot be decoded are compared as they are, and spelled as `<0xE0>`. Secrets are masked."""
    return masked("\n".join(_diff(old, new))).translate(_SPELLED).split("\n")


def is_undecodable_text(data: bytes) -> bool:
    """True for text in a legacy encoding, such as Windows-1251 or Shift-JIS."""
    text = _decoded(data)
    return not _is_binary(text) and _raw_bytes(text) > 0


def _diff(old: bytes, new: bytes) -> list[str]:
    texts = _decoded(old), _decoded(new)
    if any(map(_is_binary, texts)):
        # Padding must not hide an order from review, so whatever reads like words is still compared.
        sentences = _line_diff(*(_WORDS.findall(text) for text in texts))
        return [
            f"binary: {len(old):,} -> {len(new):,} bytes; what is not readable text is not compared",
            *sentences,
        ]
    if old and new and texts[0].replace("\r\n", "\n") == texts[1].replace("\r\n", "\n"):
        return ["only the line endings or the encoding differ"]
    before, after = (
        text.replace("\r\n", "\n").removesuffix("\n").split("\n") if text else [] for text in texts
    )
    return _line_diff(before, after) or ["only the final newline differs" if old and new else "empty file"]


def _line_diff(before: list[str], after: list[str]) -> list[str]:
    if max(len(before), len(after)) > _MOST_LINES_MATCHED:
        return _replaced_whole(before, after)
    return list(difflib.unified_diff(before, after, lineterm="", n=_CONTEXT_LINES))[2:]


def _replaced_whole(before: list[str], after: list[str]) -> list[str]:
    start = _common_length(before, after)
    kept = _common_length(before[start:][::-1], after[start:][::-1])
    removed, added = before[start : len(before) - kept], after[start : len(after) - kept]
    header = f"@@ -{start + 1},{len(removed)} +{start + 1},{len(added)} @@"
    return [header, *(f"-{line}" for line in removed), *(f"+{line}" for line in added)]


def _common_length(first: list[str], second: list[str]) -> int:
    pairs = enumerate(zip(first, second, strict=False))
    return next((index for index, (a, b) in pairs if a != b), min(len(first), len(second)))


def _is_binary(text: str) -> bool:
    """Text in a legacy encoding is as hard to decode as an image, but has no control characters."""
    controls = len(text) - len(text.translate(_CONTROLS))
    return controls * 50 > len(text) and (text.count("\0") + _raw_bytes(text)) * 10 > len(text)


def _raw_bytes(text: str) -> int:
    return len(text) - len(text.translate(dict.fromkeys(_SPELLED)))


def _decoded(data: bytes) -> str:
    """Unlike `decode`, this loses nothing: different bytes never give the same text."""
    mark, encoding = encoding_of(data)
    return data[len(mark) :].decode(encoding, "surrogateescape" if encoding == "utf-8" else "skillvouch-raw")


def _keep_raw(error: UnicodeError) -> tuple[str, int]:
    """Like `surrogateescape`, which refuses the bytes below 128 that a broken UTF-16 unit has."""
    assert isinstance(error, UnicodeDecodeError)
    return "".join(chr(_RAW_BYTE + byte) for byte in error.object[error.start : error.end]), error.end


codecs.register_error("skillvouch-raw", _keep_raw)
