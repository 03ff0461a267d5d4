"""Text from a skill stays text: it cannot move the cursor, hide itself or start a CI command."""

import unicodedata

# Printable as far as Python knows, yet drawn as nothing.
_BLANKS = frozenset("\u034f\u115f\u1160\u17b4\u17b5\u2800\u3164\uffa0")
_EMOJI_STYLE = "\ufe0f"


def visible(text: str, *, keep: str = "") -> str:
    """`text` with controls and invisible characters spelled out as `<U+200B>`, except those in `keep`."""
    if not (text.isascii() and text.isprintable()):
        text = "".join(
            character if character in keep or _is_drawn(character, before) else f"<U+{ord(character):04X}>"
            for before, character in zip(" " + text, text, strict=False)
        )
    # CI runners obey `##[name]` anywhere in a line, and `::name::` at its start.
    text = text.replace("##[", "##\\[").replace("##vso[", "##vso\\[")
    return text.replace("::", "\\::", 1) if text.lstrip().startswith("::") else text


def visible_lines(text: str) -> str:
    return "\n".join(map(visible, text.split("\n")))


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def _is_drawn(character: str, before: str) -> bool:
    if character == _EMOJI_STYLE:
        return unicodedata.category(before) == "So"
    is_selector = "\ufe00" <= character <= "\ufe0f" or "\U000e0100" <= character <= "\U000e01ef"
    return character.isprintable() and not is_selector and character not in _BLANKS
