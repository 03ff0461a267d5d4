"""Reading a unit's bytes, once. What cannot be read becomes a problem, never a gap."""

import errno
import os
import stat

from skillvouch.base import limits
from skillvouch.base.files import read_regular
from skillvouch.base.paths import is_real, is_within, names_git_folder, posix_name
from skillvouch.base.results import Problem
from skillvouch.units.kinds.skill import is_skill_file
from skillvouch.units.model import Resource, Snapshot, Unit
from skillvouch.units.os_metadata import is_os_metadata
from skillvouch.units.scope import Scope

UNREAD_RULES = ("unreadable", "over-limit", "name-collision")


class _TooMuch(Exception):
    pass


def take_snapshot(unit: Unit, scope: Scope) -> Snapshot:
    """A unit that is not on disk gives an empty snapshot."""
    return _Reader(unit, scope).read()


class _Reader:
    def __init__(self, unit: Unit, scope: Scope) -> None:
        self._unit, self._scope = unit, scope
        self._files: dict[str, Resource] = {}
        self._links: dict[str, str] = {}
        self._problems: list[Problem] = []
        self._left_out: list[str] = []
        self._bytecode: list[str] = []
        self._folded: set[str] = set()
        self._entered = {unit.location}
        self._bytes = 0

    def read(self) -> Snapshot:
        unit = self._unit
        try:
            if not _is_unicode(unit.path) or names_git_folder(unit.path):
                self._problem("unreadable", ".", "A path in `.git`, or not in UTF-8, cannot be locked.")
            elif not is_real(unit.folder):
                pass  # A link now stands where the unit was. What it leads to is found as its own unit.
            elif unit.is_file and os.path.lexists(unit.location):
                self._entry(unit.location, unit.path.rpartition("/")[2])
            elif not unit.is_file and os.path.isdir(unit.location):
                self._folder(unit.location, "")
        except _TooMuch:
            pass
        return Snapshot(
            unit,
            dict(sorted(self._files.items())),
            dict(sorted(self._links.items())),
            tuple(self._problems),
            not any(problem.rule in UNREAD_RULES for problem in self._problems),
            tuple(self._left_out),
            tuple(self._bytecode),
        )

    def _problem(self, rule: str, name: str, message: str, excerpt: str = "") -> None:
        self._problems.append(Problem(rule, name, message, excerpt=excerpt))

    def _folder(self, path: str, name: str) -> None:
        if name.count("/") >= limits.FOLDER_DEPTH:
            self._problem("over-limit", name, f"Folders nest more than {limits.FOLDER_DEPTH} deep.")
            return
        try:
            children = sorted(os.listdir(path))
        except OSError as error:
            self._problem("unreadable", name or ".", f"The folder cannot be listed: {error.strerror}.")
            return
        above, covers_all = f"{name}/" if name else "", self._scope.covers_all
        for child in children:
            child_name = above + posix_name(child)
            if covers_all and child.lower() != ".git":
                self._entry(path + os.sep + child, child_name)
            elif not self._scope.covers(child_name):
                continue
            elif self._scope.leaves_out(child_name):
                self._left_out.append(child_name)
            elif child.lower() == ".git" and not is_within(path, self._unit.location):
                self._problem("link-leaves-project", name, "This link reaches a repository's `.git`.")
            elif child_name.lower() == ".git" and not self._scope.reads_git:
                self._problem(
                    "name-collision", child_name, "This name differs from `.git` only by letter case."
                )
            else:
                self._entry(path + os.sep + child, child_name)

    def _entry(self, path: str, name: str) -> None:
        if len(self._folded) >= limits.UNIT_FILES:
            self._problem(
                "over-limit", name, f"The unit has more than {limits.UNIT_FILES:,} files and folders."
            )
            raise _TooMuch
        if (folded := name.casefold()) in self._folded:
            self._problem("name-collision", name, "Another name differs only by letter case or Unicode form.")
            return
        self._folded.add(folded)
        if not _is_unicode(name):
            self._problem("unreadable", name, "The name is not valid UTF-8, so it cannot be locked.")
            return
        try:
            status = os.lstat(path)
            if stat.S_ISLNK(status.st_mode) or (os.name == "nt" and is_junction(status)):
                self._link(path, name)
            else:
                self._content(path, name, status.st_mode)
        except OSError as error:
            rule = "over-limit" if error.errno == errno.EFBIG else "unreadable"
            self._problem(rule, name, f"The file cannot be read: {error.strerror}.")

    def _content(self, path: str, name: str, mode: int) -> None:
        if stat.S_ISDIR(mode):
            self._folder(path, name)
        elif not stat.S_ISREG(mode):
            raise OSError(errno.EINVAL, "it is a pipe, socket or device")
        elif _is_bytecode_cache(path):
            self._bytecode.append(path)
        else:
            data, mode = read_regular(path, limits.FILE_BYTES, follow=False)
            self._bytes += len(data)
            if self._bytes > limits.UNIT_BYTES:
                self._problem("over-limit", name, f"The unit has more than {limits.UNIT_BYTES:,} bytes.")
                raise _TooMuch
            if not is_os_metadata(name.rpartition("/")[2], data):
                self._files[name] = Resource.of(data, bool(mode & stat.S_IXUSR), path)

    def _link(self, path: str, name: str) -> None:
        text = os.readlink(path).replace(os.sep, "/")
        if not _is_unicode(text):
            raise OSError(errno.EINVAL, "the link's target is not valid UTF-8")
        self._links[name] = text
        target = os.path.realpath(path)
        if not may_reach(self._unit, self._scope, target):
            self._problem(
                "link-leaves-project", name, "This link leads out of the project.", f"{name} -> {text}"
            )
            return
        if not os.path.exists(target):
            # Dangling, or a loop: it reaches nothing, which matters only for the file that an agent loads.
            if self._unit.is_file or is_skill_file(name):
                raise OSError(errno.ENOENT, "it is a link to nothing")
            return
        if os.path.isdir(target):
            if target in self._entered or self._is_read_anyway(target):
                return
            self._entered.add(target)
        self._content(target, name, os.lstat(target).st_mode)

    def _is_read_anyway(self, folder: str) -> bool:
        location = self._unit.location
        return is_within(folder, location) and self._scope.owns(posix_name(os.path.relpath(folder, location)))


class NamedFiles:
    """Reads the files that a unit names outside itself, as far as the unit's limits go."""

    def __init__(self, snapshot: Snapshot) -> None:
        self.problems: list[Problem] = []
        self._count, self._bytes = 0, sum(len(file.data) for file in snapshot.files.values())

    def read(self, real: str, name: str) -> Resource | None:
        try:
            if self._bytes > limits.UNIT_BYTES or self._count >= limits.UNIT_FILES:
                raise OSError(errno.EFBIG, "with all that it refers to, the unit is past its limits")
            data, mode = read_regular(real, limits.FILE_BYTES, follow=False)
        except FileNotFoundError:
            return None
        except OSError as error:
            rule = "over-limit" if error.errno == errno.EFBIG else "unreadable"
            message = f"The unit refers to this file, which cannot be read: {error.strerror}."
            self.problems.append(Problem(rule, name, message))
            return None
        self._count, self._bytes = self._count + 1, self._bytes + len(data)
        return Resource.of(data, bool(mode & stat.S_IXUSR), real)


def may_reach(unit: Unit, scope: Scope, target: str) -> bool:
    """Whether a link may lead to `target`. A repository's `.git` holds tokens, so it is out of reach."""
    for folder in (*scope.reach, unit.location):
        if is_within(target, folder):
            return not names_git_folder(posix_name(target[len(folder) :]))
    return False


def _is_bytecode_cache(path: str) -> bool:
    """A `__pycache__/x.cpython-311.pyc` whose `x.py` is there. Without its source it is an ordinary file."""
    in_cache = path.endswith(".pyc") and os.path.basename(os.path.dirname(path)) == "__pycache__"
    return in_cache and os.path.isfile(source_of(path))


def source_of(bytecode: str) -> str:
    folder, name = os.path.split(bytecode)
    return os.path.join(os.path.dirname(folder), name.partition(".")[0] + ".py")


def is_junction(status: os.stat_result) -> bool:
    return getattr(status, "st_reparse_tag", 0) == getattr(stat, "IO_REPARSE_TAG_MOUNT_POINT", -1)


def _is_unicode(name: str) -> bool:
    return name.isascii() or not any("\ud800" <= character <= "\udfff" for character in name)
