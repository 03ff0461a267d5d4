"""Preparing and measuring the text that a parser is given."""

import re

_PADDED_CHARS = 512 * 1024
_BLANK_LINES = re.compile(r"(?<=\n)\s+\n")
_CLASSES = re.sub(rb"[^\w\s]", b".", re.sub(rb"\w", b"w", bytes(range(256)))).translate(
    bytes.maketrans(b"\t\v\f\r", b"    ")
)
"""Each byte as a letter, a mark, a space or a line end."""
_NOT_ASCII = re.compile(r"[^\x01-\x7f]")


def count_tokens(text: str) -> int:
    """The words, marks and line ends, to which the size of a syntax tree is proportional."""
    classes = (" " + plain(text)).encode().translate(_CLASSES)
    words = sum(map(classes.count, (b" w", b"\nw", b".w")))
    solid = classes.translate(None, b" ")
    return words + classes.count(b".") + solid.count(b"w\n") + solid.count(b".\n")


def handlers(**kinds: str) -> dict[str, str]:
    """From each kind of syntax node to the private method that lowers it."""
    return {kind: f"_{method}" for method, names in kinds.items() for kind in names.split()}


def solid_length(text: str, limit: int) -> int:
    """The length without padding, which is only counted when the text is longer than `limit`."""
    return len(text) if len(text) <= limit else len(text) - sum(map(text.count, " \t\r\n"))


def plain(text: str) -> str:
    """ASCII with LF line ends and the same length, so that bytes and characters count alike."""
    if "\r" in text:
        for old, new in ("\\\r\n", " \\\n"), ("`\r\n", "` \n"), ("\r\n", " \n"), ("\r", "\n"):
            text = text.replace(old, new)
    if text.startswith("\ufeff"):
        text = "\n" + text[1:]
    text = text.replace("\0", " ")
    if len(text) > _PADDED_CHARS:
        text = _BLANK_LINES.sub(lambda lines: "\n".rjust(len(lines[0])), text)
    return text if text.isascii() else _NOT_ASCII.sub("_", text)
