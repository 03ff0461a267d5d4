"""Following a settings file's scripts to the code that they run in turn.

That code is scanned and not locked: it may be the project's own source, which changes every day.
"""

import os
from collections.abc import Callable, Iterator

from skillvouch.base import cache
from skillvouch.units.model import Resource

_MOST_FILES = 200
_MOST_PACKAGE_SCRIPTS = 300
# A larger file is a bundle or a program, and the scan's limits would refuse an honest project for it.
_MOST_BYTES = 512 * 1024
_PACKAGE = "package.json"
_TOO_MANY = "the scripts reach more files than are followed"

_Step = tuple[str, str]


class IndirectCode:
    def __init__(self, owner: str, read: Callable[[str], Resource | None], use_cache: bool) -> None:
        """`owner` is the folder that the settings are for. `read` gives None for what may not be read."""
        self._owner, self._read, self._use_cache = owner, read, use_cache
        self._pending: dict[_Step, None] = {}
        self._files: dict[str, Resource | None] = {}
        self._scripts: dict[str, str] = {}
        self._packages: dict[str, set[str]] = {}
        self.left: dict[str, str] = {}
        """By place, why it was not followed."""

    def of(self, place: str, loaded_as: str, file: Resource) -> Iterator[tuple[str, str, Resource]]:
        """Each place that is reached, a name that tells its language, and the code that it holds."""
        self._add(place, loaded_as, file, is_settings=True)
        done: set[_Step] = set()
        while steps := [step for step in self._pending if step not in done]:
            done.update(steps)
            for step in steps:
                self._follow(*step)
        for at, suffix in self._scripts.items():
            if script := self._files[at]:
                yield at, f"script{suffix}", script
        for at in self._packages:
            if (commands := self._commands(at, self._packages[at])).data:
                yield at, "script.sh", commands

    def _follow(self, place: str, detail: str) -> None:
        if place not in self._files and os.path.isfile(place):
            if len(self._files) >= _MOST_FILES:
                if _TOO_MANY not in self.left.values():
                    self.left[place] = _TOO_MANY
            elif os.path.getsize(place) > _MOST_BYTES:
                self._files[place], self.left[place] = None, "it is too large to be followed"
            else:
                self._files[place] = self._read(place)
        if not (file := self._files.get(place)):
            return
        from skillvouch.units.settings.indirect import suffix_of

        if os.path.basename(place) == _PACKAGE:
            names = self._packages.setdefault(place, set())
            if len(names) >= _MOST_PACKAGE_SCRIPTS:
                self.left[place] = "more of its scripts are named than are followed"
                return
            names.add(detail)
            self._add(place, ".sh", self._commands(place, {detail}))
        elif suffix := suffix_of(place, file.data, detail):
            self._scripts[place] = suffix
            self._add(place, suffix, file)

    def _commands(self, place: str, names: set[str]) -> Resource:
        from skillvouch.units.settings.indirect import package_scripts

        file = self._files[place]
        return Resource.of(package_scripts(file.data, names) if file else b"")

    def _add(self, place: str, name: str, file: Resource, *, is_settings: bool = False) -> None:
        def parse() -> list[_Step]:
            from skillvouch.units.settings import indirect

            read = indirect.steps_of_settings if is_settings else indirect.steps_of_script
            return read(name, file.data)

        steps = cache.cached(("indirect", name, file.digest), parse) if self._use_cache else parse()
        # A path may count from the script, or from the folder in which the agent runs it.
        for folder in (os.path.dirname(place), self._owner):
            self._pending |= {(os.path.normpath(os.path.join(folder, at)), it): None for at, it in steps}
