"""A source's files on disk, written only as they are needed.

They are written from bytes, not checked out, so no hook, filter or submodule comes into play.
"""

import os
import posixpath
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress

from skillvouch.base import limits
from skillvouch.base.errors import SkillvouchError
from skillvouch.base.files import read_regular, storage_error
from skillvouch.base.git import EXECUTABLE_MODE, LINK_MODE, SUBMODULE_MODE, TreeFile
from skillvouch.base.paths import has_link_above, is_under, names_git_folder, prefixes
from skillvouch.lock.links import can_link
from skillvouch.lock.lockfile import is_safe_name
from skillvouch.units.export import write_new
from skillvouch.units.kinds.skill import is_skill_file
from skillvouch.units.model import Snapshot

_MOST_LINKS_IN_A_ROW = 40


class Layout:
    """A folder that is on disk already. Paths are POSIX, from its top, which is "."."""

    def __init__(self, folder: str) -> None:
        self.folder = folder
        self.submodules: tuple[str, ...] = ()
        self.warnings: list[str] = []

    def outline(self) -> None:
        """Put an empty SKILL.md wherever the source has one, so that skills can be found unfetched."""

    def fill(self, paths: Iterable[str]) -> None:
        """Write everything at or under these paths, and what their links reach."""

    def prefetch(self, paths: Iterable[str]) -> None:
        """`fill` where that saves round trips. It raises nothing that concerns only one of the paths."""

    def read_names(self, skills: Iterable[str]) -> None:
        """Write these skills' SKILL.md, whose frontmatter may give another name than the folder does."""

    def with_modes(self, snapshot: Snapshot) -> Snapshot:
        """With the exec bits that the source gives, which this disk may not keep."""
        return snapshot

    def has(self, path: str) -> bool:
        return os.path.lexists(self.location(path))

    def real_path(self, path: str) -> str:
        """Where `path` leads, through the source's own links."""
        return path

    def contents(self, path: str) -> Iterator[bytes]:
        """The bytes of the regular files that are written under `path`."""
        for folder, folders, names in os.walk(self.location(path)):
            folders[:] = [name for name in folders if not names_git_folder(name)]
            for name in names:
                with suppress(OSError):
                    yield read_regular(os.path.join(folder, name), limits.FILE_BYTES, follow=False)[0]

    def location(self, path: str) -> str:
        return os.path.normpath(os.path.join(self.folder, *path.split("/")))


class TreeLayout(Layout):
    """A commit or an archive. `read` gives the bytes for ids, and passes over those that are too large."""

    def __init__(
        self,
        folder: str,
        tree: dict[str, TreeFile],
        read: Callable[[Iterable[str]], Iterator[tuple[str, bytes]]],
    ) -> None:
        super().__init__(folder)
        self.submodules = tuple(name for name, file in tree.items() if file.mode == SUBMODULE_MODE)
        self._tree = {name: file for name, file in tree.items() if file.mode != SUBMODULE_MODE}
        self._paths: dict[str, list[str]] = {path: [] for name in self.submodules for path in prefixes(name)}
        """The files at or under each path."""
        for name in self._tree:
            for path in (".", *prefixes(name)):
                self._paths.setdefault(path, []).append(name)
        self._read = read
        self._targets: dict[str, str] = {}
        self._outlined: set[str] = set()
        self._written: set[str] = set()
        self.bytes_written = 0
        with self._writing():
            os.makedirs(folder, exist_ok=True)

    def outline(self) -> None:
        names = [name for name in self._tree if is_skill_file(posixpath.basename(name)) and _is_safe(name)]
        if len(names) > limits.SOURCE_FILES:
            raise _too_large(f"{limits.SOURCE_FILES:,} files")
        with self._writing():
            for name in set(names) - self._written - self._outlined:
                # Names that differ only by letter case may be one here. Filling them is the error.
                with suppress(FileExistsError):
                    write_new(self.location(name), b"", False)
                    self._outlined.add(name)

    def fill(self, paths: Iterable[str]) -> None:
        files, found = self._reached(set(paths))
        with self._writing():
            if found and not can_link(self.folder):
                self._write_files(files | self._copies(found))
                return
            self._write_files(files)
            # Links come last, so that nothing is written through one.
            for name in found:
                is_folder = self.real_path(name) not in self._tree  # Windows must be told.
                os.symlink(self._targets[name].replace("/", os.sep), self._new_path(name), is_folder)
                self._written.add(name)

    def prefetch(self, paths: Iterable[str]) -> None:
        self._read(self._tree[name].id for name in self._under(set(paths)))

    def read_names(self, skills: Iterable[str]) -> None:
        folders = set(skills)
        self.fill([name for name in self._outlined if (posixpath.dirname(name) or ".") in folders])

    def with_modes(self, snapshot: Snapshot) -> Snapshot:
        def is_executable(name: str) -> bool:
            file = self._tree.get(self.real_path(snapshot.unit.path_of(name)))
            return file is not None and file.mode == EXECUTABLE_MODE

        files = {name: file._replace(executable=is_executable(name)) for name, file in snapshot.files.items()}
        return snapshot._replace(files=files)

    def has(self, path: str) -> bool:
        return path in self._paths

    def real_path(self, path: str) -> str:
        return self._resolve(path, set()) or path

    def _under(self, paths: set[str]) -> list[str]:
        return sorted({name for path in paths for name in self._paths.get(path, ())})

    def _reached(self, paths: set[str]) -> tuple[dict[str, TreeFile], list[str]]:
        """The files and the links that are still to be written for these paths."""
        files: dict[str, TreeFile] = {}
        found: set[str] = set()
        while names := [
            n for n in self._under(paths) if not (n in self._written or n in files or n in found)
        ]:
            self.prefetch(paths)
            files |= {name: self._tree[name] for name in names if not self._is_link(name)}
            new = set(filter(self._is_link, names))
            self._learn_targets(new)
            found |= new
            paths = set()
            # A link to a folder above it reaches all that is there, as it would in a checkout.
            paths |= set(filter(None, [self._resolve(name, paths) for name in new]))
        return files, sorted(found)

    def _is_link(self, name: str) -> bool:
        return name in self._tree and self._tree[name].mode == LINK_MODE

    def _learn_targets(self, names: Iterable[str]) -> None:
        ids = {name: self._tree[name].id for name in names if name not in self._targets}
        texts = dict(self._read(set(ids.values())))
        for name, object_id in ids.items():
            self._targets[name] = os.fsdecode(texts.get(object_id, b"")).replace("\0", "") or "."

    def _resolve(self, path: str, passed: set[str]) -> str | None:
        """None if it leads out of the source, or round in a loop. The links on the way join `passed`."""
        parts, at, steps = path.split("/")[::-1], ".", 0
        while parts:
            step = posixpath.normpath(posixpath.join(at, parts.pop()))
            if not self._is_link(step):
                at = step
            else:
                self._learn_targets([step])
                passed.add(step)
                parts += self._targets[step].split("/")[::-1]
                if (steps := steps + 1) > _MOST_LINKS_IN_A_ROW or self._targets[step].startswith("/"):
                    return None
            if at == "..":
                return None
        return at

    def _copies(self, found: list[str]) -> dict[str, TreeFile]:
        """What these links reach, under the links' names, for a disk on which no link can be made."""
        copies: dict[str, TreeFile] = {}
        pending: list[tuple[str, str, tuple[str, ...]]] = [(name, name, ()) for name in found]
        while pending:
            place, link, above = pending.pop()
            target = self._resolve(link, set())
            if target is None and self._is_in_skill(place):
                raise SkillvouchError(f"The link {link} leads out of the source.", "Do not use this skill.")
            if target is None or any(is_under(folder, target) for folder in (link, *above)):
                continue
            for name in self._under({target}):
                if self._is_link(name):
                    pending.append((place + name[len(target) :], name, (*above, link)))
                else:
                    copies[place + name[len(target) :]] = self._tree[name]
            if len(copies) + len(pending) > limits.SOURCE_FILES or len(above) > limits.FOLDER_DEPTH:
                raise _too_large(f"{limits.SOURCE_FILES:,} files, with what its links reach")
        self._written.update(found)
        return copies

    def _is_in_skill(self, name: str) -> bool:
        return any(f"{folder}/SKILL.md".removeprefix("./") in self._tree for folder in (".", *prefixes(name)))

    def _write_files(self, files: dict[str, TreeFile]) -> None:
        if len(self._written) + len(files) > limits.SOURCE_FILES:
            raise _too_large(f"{limits.SOURCE_FILES:,} files")
        names_by_id: dict[str, list[str]] = {}
        for name, file in files.items():
            names_by_id.setdefault(file.id, []).append(name)
        for object_id, data in self._read(list(names_by_id)):
            for name in names_by_id.pop(object_id):
                self.bytes_written += len(data)
                if self.bytes_written > limits.SOURCE_BYTES:
                    raise _too_large(f"{limits.SOURCE_BYTES:,} bytes")
                write_new(self._new_path(name), data, files[name].mode == EXECUTABLE_MODE)
                self._written.add(name)
        # What was too large to read stands in as an empty file that is too large, which refuses its unit.
        for name in (name for names in names_by_id.values() for name in names):
            write_new(path := self._new_path(name), b"", False)
            os.truncate(path, limits.FILE_BYTES + 1)
            self._written.add(name)

    def _new_path(self, name: str) -> str:
        if not _is_safe(name):
            raise SkillvouchError(f"The source holds the unsafe path {name}.", "Do not use this source.")
        path = self.location(name)
        if name in self._outlined:
            self._outlined.remove(name)
            os.unlink(path)
        if os.path.lexists(path) or has_link_above(path):
            raise SkillvouchError(
                f"The source's path {name} collides with another.", "Do not use this source."
            )
        os.makedirs(os.path.dirname(path), exist_ok=True)
        return path

    @contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise storage_error(error, "The source's files", os.path.dirname(self.folder)) from error


def _is_safe(name: str) -> bool:
    return is_safe_name(name) and not names_git_folder(name)


def _too_large(limit: str) -> SkillvouchError:
    return SkillvouchError(
        f"The source has more than {limit}.", "Clone it yourself, and give the skill's folder."
    )
