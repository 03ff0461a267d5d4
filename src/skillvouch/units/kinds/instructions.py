"""An instruction file, such as CLAUDE.md: text that an agent puts before its model unasked."""

import re
from collections.abc import Collection, Iterator

from skillvouch.base.text import decode
from skillvouch.units.agent_files import globs_of
from skillvouch.units.kinds.base import UnitKind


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
    for line in text.splitlines():
        if "@" not in line:
            continue
        if "``" not in line and "\\`" not in line and "<" not in line:
            line = re.sub(r"`[^`]*`", " ", line)
        for match in re.finditer(r"(?<![^\W_])@((?:\\ |[^\s@]){1,1024})", line):
            path = match[1].replace("\\ ", " ")
            yield path
            # A heading's name, Markdown's marks or the sentence's own punctuation may follow the path.
            yield re.split(r"[#*,;)\]`<|]", path)[0].rstrip("._~:!?'\"")
