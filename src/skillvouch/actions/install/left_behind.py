"""What a skill needs and an install does not bring."""

import posixpath
import re
from collections.abc import Callable, Iterator

from skillvouch.actions.install.layout import Layout
from skillvouch.base.paths import is_outside, is_under, prefixes
from skillvouch.base.text import decode
from skillvouch.units import mentions
from skillvouch.units.model import Snapshot

_LFS_POINTER = re.compile(rb"version https://\S+\r?\n(?:ext-.+\n)*oid sha256:[0-9a-f]{64}\r?\nsize \d+\s*")
_LFS_POINTER_BYTES = 1024
# Files of any type, where `mentions` knows only those that can hold instructions.
_UPWARD_PATH = re.compile(r"(?<![\w./])(?:\.\./)++[\w@+-][\w./@+-]*")
_OWN_FOLDERS = ("scripts/", "references/", "assets/")
_MOST_NAMED = 5


def left_behind(skill: Snapshot, layout: Layout, will_be_there: Callable[[str], bool]) -> list[str]:
    """Warnings for a skill as its source has it. `will_be_there` takes a path from the skill's folder."""
    pointers = [
        name
        for name, file in skill.files.items()
        if len(file.data) < _LFS_POINTER_BYTES and _LFS_POINTER.fullmatch(file.data)
    ]
    submodules = [name for name in layout.submodules if is_under(name, skill.unit.path)]
    outside = {
        path
        for path in _referred_to(skill, layout)
        if not will_be_there(posixpath.relpath(f"/{path}", f"/{skill.unit.path}"))
    }
    lfs = "Git LFS holds the content of {}. Only the pointer is scanned and installed."
    kinds = (
        (pointers, lfs + " To get the content, clone the source and give the skill's folder."),
        (sorted(outside), "The skill refers to {}, outside its folder. That is left behind in the source."),
        (_own_but_absent(skill), "This is a lone SKILL.md. It refers to {}, which did not come with it."),
    )
    warnings = [text.format(_some(names)) for names, text in kinds if names]
    return warnings + [f"The submodule {name} is not fetched." for name in submodules]


def _referred_to(skill: Snapshot, layout: Layout) -> Iterator[str]:
    """The source's paths outside the skill that its files name."""
    own = skill.unit.path
    for name, file in skill.files.items() if own != "." else ():
        if b"\0" in file.data[:1024]:
            continue
        written = {path.rstrip(".") for path in _UPWARD_PATH.findall(decode(file.data))}
        # A path that starts with a variable, such as the plugin's root.
        written |= {found.path for found in mentions.mentions_in(file.data, lambda path: path[0] == "/")}
        for path in written:
            bases = [posixpath.join(own, posixpath.dirname(name)), own]
            bases += [*reversed(prefixes(own)[:-1]), "."] if path[0] == "/" else []
            places = (posixpath.normpath(f"{base}/{path}") for base in bases)
            place = next((place for place in places if not is_outside(place) and layout.has(place)), own)
            if not (is_under(place, own) or is_under(own, place) or place == ".."):
                yield place


def _own_but_absent(skill: Snapshot) -> list[str]:
    if skill.unit.path != "." or len(skill.files) != 1:
        return []
    (file,) = skill.files.values()
    named = mentions.mentions_in(file.data, lambda path: path.removeprefix("./").startswith(_OWN_FOLDERS))
    return sorted({found.path.removeprefix("./") for found in named})


def _some(names: list[str]) -> str:
    more = len(names) - _MOST_NAMED
    return ", ".join(names[:_MOST_NAMED]) + (f" and {more:,} more" if more > 0 else "")
