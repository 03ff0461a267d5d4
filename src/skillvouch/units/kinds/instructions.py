"""An instruction file, such as CLAUDE.md: text that an agent puts before its model unasked."""

from collections.abc import Collection, Iterator
from itertools import islice

from skillvouch.base.lazy import re
from skillvouch.base.text import decode
from skillvouch.units.agent_files import globs_of
from skillvouch.units.kinds.base import UnitKind

_IMPORT = r"(?<![^\W_])@(?=((?:\\ |\S){1,1024}))"
_AFTER_PATH = r"[._~:!?'\"]*+(?:[#*,;)\[\]`<|@]|$)|[_~]"
_MOST_READINGS = 32


class Instructions(UnitKind):
    name = "instructions"
    suffixes = (".md", ".mdc", ".txt", ".cursorrules")
    patterns = globs_of(name)
    follows_references = False
    is_ambient = True
    lock_need = "if-named"

    def companions(self, path: str, data: bytes) -> Collection[str]:
        return list(dict.fromkeys(_imports(decode(data)))) if b"@" in data else ()


def _imports(text: str) -> Iterator[str]:
    """What each `@path` may mean. One in a code block counts too: agents differ on where a block ends."""
    for paragraph in re.split(r"\n[ \t\r]*\n", text):
        for match in re.finditer(_IMPORT, _without_code_spans(paragraph) if "@" in paragraph else ""):
            path = match[1].replace("\\ ", " ")
            yield path
            # A heading's name, Markdown's marks or the sentence's own punctuation may follow the path.
            for end in islice(re.finditer(_AFTER_PATH, path), _MOST_READINGS):
                yield path[: end.start()]


def _without_code_spans(paragraph: str) -> str:
    """Unchanged where it takes a Markdown parser to tell which backticks pair up."""
    lines = paragraph.split("\n")
    if any(line.count("`") % 2 for line in lines) or re.search(r"``|\\`", paragraph):
        return paragraph
    return "\n".join(
        line if re.search(r"[<|]|\]\(", line) else re.sub("`[^`]*`", " ", line) for line in lines
    )
