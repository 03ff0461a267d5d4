"""A skill: a folder with a SKILL.md, in any letter case."""

import os
from collections.abc import Collection

from skillvouch.units.kinds.base import UnitKind


class Skill(UnitKind):
    name = "skill"
    is_file = False
    lock_version = 1
    metadata = "frontmatter"
    needs_frontmatter = True
    invocable = True
    nests = True
    installable = True

    def marks(self, folder: str, names: Collection[str]) -> bool:
        paths = [folder + os.sep + name for name in filter(is_skill_file, names)]
        return any(not os.path.isdir(path) or os.path.islink(path) for path in paths)

    def entry_among(self, names: Collection[str]) -> str | None:
        return "SKILL.md" if "SKILL.md" in names else next(filter(is_skill_file, names), None)

    def is_present(self, names: Collection[str]) -> bool:
        return any(map(is_skill_file, names))

    def root_paths(self, folder: str) -> Collection[str]:
        return ("skill.md", "scripts", "references", "assets")

    def lock_fault(self, unit: str, names: Collection[str]) -> str:
        return "" if self.is_present(names) else "lacks the skill's SKILL.md"


def is_skill_file(name: str) -> bool:
    return name.lower() == "skill.md"


def holds_skill(folder: str) -> bool:
    try:
        return any(map(is_skill_file, os.listdir(folder)))
    except OSError:
        return os.path.lexists(os.path.join(folder, "SKILL.md"))
