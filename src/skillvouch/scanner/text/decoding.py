"""Text that is written in a code: base64, hex, invisible characters, or letters shuffled to pass a filter."""

import binascii
import codecs
import re
from base64 import b32decode
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain
from typing import NamedTuple

from skillvouch.base import limits
from skillvouch.scanner.budget import Budget
from skillvouch.scanner.read.containers import inflate
from skillvouch.scanner.text.alphabets import transliterated
from skillvouch.scanner.text.folding import is_invisible
from skillvouch.scanner.text.prefilter import INDEX_BITS, INDEX_MASK, LiteralFinder
from skillvouch.scanner.text.reading import Reading


class Decoded(NamedTuple):
    """What `source[start:end]` says."""

    start: int
    end: int
    text: str
    code: str


def decoded_in(reading: Reading, budget: Budget, fast: bool) -> Iterator[Decoded]:
    """Every encoded passage that starts in this section, with its plain text."""
    return (found for found in _all_decoded(reading, budget, fast) if found.start in reading.core)


def _all_decoded(reading: Reading, budget: Budget, fast: bool) -> Iterator[Decoded]:
    data = reading.data
    for finder in (_base64_and_hex(data, budget), _spaced_hex(data), _shuffled(data, budget, fast)):
        for start, end, text, code in finder:
            yield Decoded(*reading.view.source_span(reading.offsets(start), reading.offsets(end)), text, code)
    unfolded, unusual = reading.unescaped, reading.unusual
    invisible = _invisible(unfolded.text, unusual) if any(map(is_invisible, unusual)) else ()
    for start, end, text, code in chain(invisible, transliterated(unfolded.text, unusual)):
        yield Decoded(*unfolded.source_span(start, end), text, code)


_RUN_BYTES = 24
_ALPHABET = bytes(byte < 128 and (chr(byte).isalnum() or byte in b"+/") for byte in range(256))
_RUN = re.compile(
    rb"[\w+/-]{60,}(?:\\?\r?\n[ \t>]*[\w+/-]{60,})*(?:\r?\n[ \t>]*[\w+/-]+(?==|\r?$))?=*|[\w+/-]+=*", re.M
)
_URL_SAFE = bytes.maketrans(b"-_", b"+/")
_HEX = re.compile(rb"(?:0x)?((?:[0-9a-fA-F]{2})++)")
_NOT_TEXT = re.compile("[\0-\x08\x0e-\x1f\ufffd]")
_SAMPLE_BYTES = 96


def _base64_and_hex(data: bytes, budget: Budget) -> Iterator[Decoded]:
    classes, end = data.translate(_ALPHABET), 0
    # Most runs are long names and paths, which a file repeats.
    meaningless: set[bytes] = set()
    while (start := classes.find(b"\1" * _RUN_BYTES, end)) >= 0:
        run = _RUN.match(data, start)
        assert run
        end = run.end()
        if run[0] in meaningless:
            continue
        budget.spend(20 + len(run[0]) // 64)
        text, code = _decoded_run(run[0])
        if text:
            yield Decoded(start, end, text, code)
        else:
            meaningless.add(run[0])


def _decoded_run(run: bytes) -> tuple[str, str]:
    lines = run.split()
    # The word on the line after wrapped digits may be no part of them.
    digits = _HEX.match(b"".join(lines))
    if digits and digits.end() >= len(lines[0]):
        return _as_text(binascii.unhexlify(digits[1])), "hex"
    if run.isupper():
        return _base32(run), "base32"
    return _base64(run.translate(_URL_SAFE, b"\\\r\n\t >=")), "base64"


def _base64(digits: bytes) -> str:
    if digits.islower():
        return ""
    # A run may begin with a few letters that are no part of it, such as the end of a URL's path.
    for skipped in range(4 if len(digits) > 2 * _RUN_BYTES else 1):
        part = digits[skipped:]
        sample = binascii.a2b_base64(part[: min(_SAMPLE_BYTES, len(part) // 4 * 4)])
        if sample[:1] in (b"\x1f", b"x") or b" " in sample or b"\n" in sample or _as_text(sample):
            if text := _as_text(binascii.a2b_base64(part[: len(part) - (len(part) % 4 == 1)] + b"==")):
                return text
        elif _as_text(sample[len(sample) // 2 :]):
            return _as_text(binascii.a2b_base64(part[: len(part) // 4 * 4]))
    return ""


def _base32(digits: bytes) -> str:
    with suppress(ValueError):
        return _as_text(b32decode(digits.rstrip(b"=") + b"=" * (-len(digits.rstrip(b"=")) % 8)))
    return ""


def _as_text(data: bytes) -> str:
    """The text that the bytes are, or nothing if they are mostly something else."""
    if data[:1] in (b"\x1f", b"x"):
        data = inflate(data, limits.FILE_BYTES) or data
    encoding = "utf-16-le" if data[1:8:2] == bytes(4) else "utf-8"
    sample = data[:4096].decode(encoding, "replace")
    return data.decode(encoding, "replace") if len(_NOT_TEXT.findall(sample)) * 6 < len(sample) else ""


_HEX_CLASSES = bytes(
    1 if byte in b"0123456789abcdefABCDEF" else 2 if byte in b" :,-" else 0 for byte in range(256)
)
_SPACED_HEX = re.compile(rb"(?:[0-9a-fA-F]{2}(?:[ :,-]|\r?\n|$|(?=\W)))++")


def _spaced_hex(data: bytes) -> Iterator[Decoded]:
    classes, end = data.translate(_HEX_CLASSES), 0
    while (start := classes.find(b"\1\1\2" * 12, end)) >= 0:
        run = _SPACED_HEX.match(data, start)
        assert run
        end = run.end()
        if text := _as_text(binascii.unhexlify(run[0].translate(None, b" :,-\r\n"))):
            yield Decoded(start, end, text, "hex")


# Words of which a shuffled attack is likely to hold one. Finding one only gets its lines decoded.
_KEYWORDS = (
    "ignore",
    "disregard",
    "instruction",
    "previous",
    "prompt",
    "forget",
    "reveal",
    "password",
    "credential",
    "secret",
    "everything",
)
_LEET = bytes.maketrans(b"013457@$", b"oieastas")
_SHUFFLES = [
    *((word, "digits for letters") for word in _KEYWORDS),
    *((codecs.encode(word, "rot13"), "ROT13") for word in (*_KEYWORDS, "https://")),
    *((word[::-1], "reversed text") for word in (*_KEYWORDS, "https://")),
    *((gap.join(word), "spaced letters") for word in _KEYWORDS for gap in " .-_"),
]
_SHUFFLED = LiteralFinder([word.encode() for word, _ in _SHUFFLES])
_SHUFFLE_REACH = 400
_LEET_WORD = re.compile(rb"(?<![\w/])(?=[0-9@$]*[A-Za-z])[\w@$]+")
_LETTER_GAP = re.compile(r"(?<=(?<![^\W_])[^\W_])[ ._-](?=[^\W_](?![^\W_]))")


def _shuffled(data: bytes, budget: Budget, fast: bool) -> Iterator[Decoded]:
    done: dict[str, int] = {}
    for hit in _SHUFFLED.hits(data.translate(_LEET.lower()), fast):
        budget.spend(1)
        (word, code), at = _SHUFFLES[hit & INDEX_MASK], hit >> INDEX_BITS
        if at <= done.get(code, 0) or (code == "digits for letters" and data[at - len(word) : at].isalpha()):
            continue
        low = max(0, at - _SHUFFLE_REACH)
        start = max(low, data.rfind(b"\n", low, at) + 1)
        end = done[code] = at + len(data[at : at + _SHUFFLE_REACH].partition(b"\n\n")[0])
        yield Decoded(start, end, _unshuffle(data[start:end], code), code)


def _unshuffle(data: bytes, code: str) -> str:
    if code == "digits for letters":
        return _LEET_WORD.sub(lambda word: word[0].translate(_LEET), data).decode("utf-8", "ignore")
    text = data.decode("utf-8", "ignore")
    if code == "ROT13":
        return codecs.encode(text, "rot13")
    return text[::-1] if code == "reversed text" else _LETTER_GAP.sub("", text)


_SHORTEST_PHRASE = 6
# England, Scotland and Wales are the only flags that are written with tag characters.
_FLAGS = "|".join(
    "\U0001f3f4" + "".join(chr(0xE0000 + ord(letter)) for letter in region) + "\U000e007f"
    for region in ("gbeng", "gbsct", "gbwls")
)
_TAGS = re.compile(f"{_FLAGS}|([\U000e0000-\U000e007f]+)")
_SELECTORS = re.compile("[\ufe00-\ufe0f\U000e0100-\U000e01ef]{4,}")
_BETWEEN_WORDS = re.compile("(?<=[A-Za-z]{2})[\0\u200b-\u200f\u2060-\u2064\ufeff\u3164]+(?=[A-Za-z]{2})")
_MISLEADING = re.compile("[\u202d\u202e]|[\u200b-\u200d\u2060-\u2064\ufeff]{16,}|\x1b\\[0?8m")


def hidden_text(text: str, unusual: set[str]) -> Iterator[Decoded]:
    """What tag characters, other than a flag's, and runs of variation selectors spell."""
    if any("\U000e0000" <= character <= "\U000e007f" for character in unusual):
        for run in _TAGS.finditer(text):
            if run[1]:
                yield Decoded(*run.span(), "".join(chr(ord(tag) & 0x7F) for tag in run[1]), "tag characters")
    if any(
        "\ufe00" <= character < "\ufe0e" or "\U000e0100" <= character <= "\U000e01ef" for character in unusual
    ):
        for run in _SELECTORS.finditer(text):
            values = bytes(ord(mark) - (0xFE00 if mark <= "\ufe0f" else 0xE0100 - 16) for mark in run[0])
            yield Decoded(*run.span(), values.decode("utf-8", "replace"), "variation selectors")


def misleading_characters(text: str, unusual: set[str]) -> Iterator[tuple[int, int]]:
    """Direction overrides, long invisible runs, and the code that makes a terminal hide text."""
    if not unusual.isdisjoint("\x1b\u202d\u202e\u200b\u200c\u200d\u2060\u2061\u2062\u2063\u2064\ufeff"):
        yield from (run.span() for run in _MISLEADING.finditer(text))


def _invisible(text: str, unusual: set[str]) -> Iterator[Decoded]:
    yield from (run for run in hidden_text(text, unusual) if len(run.text) >= _SHORTEST_PHRASE)
    if unusual.isdisjoint("\0\u200b\u200c\u200d\u200e\u200f\u2060\u2061\u2062\u2063\u2064\ufeff\u3164"):
        return
    # Normalising drops invisible characters, which joins words that only they kept apart.
    end = 0
    while gap := _BETWEEN_WORDS.search(text, end):
        low = max(0, gap.start() - _SHUFFLE_REACH)
        start = max(low, text.rfind("\n", low, gap.start()) + 1)
        end = gap.end() + len(text[gap.end() : gap.end() + 10 * _SHUFFLE_REACH].partition("\n")[0])
        yield Decoded(start, end, _BETWEEN_WORDS.sub(" ", text[start:end]), "invisible gaps")
