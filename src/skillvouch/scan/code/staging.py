"""Files that the code writes, so that data can be followed from one command or script to the next."""

import posixpath

from skillvouch.scan.code.model import HOLE
from skillvouch.scan.code.values import SECRETS, Value, either, made_of

_FILES = 2_000


class StagedFiles:
    def __init__(self) -> None:
        self._files: dict[tuple[str, int], Value] = {}

    def add(self, path: str, content: Value, source: int) -> None:
        if content.marks or (len(self._files) < _FILES and any(text != HOLE for text in content.texts)):
            key = (path.rstrip("/"), source)
            self._files[key] = either(self._files.get(key, content), content)

    def find(self, path: str, source: int) -> list[Value]:
        """What was written to a file, or anywhere under a folder. Only secrets pass between sources."""
        wanted = path.removesuffix("/*").removesuffix("/.").rstrip("/")
        found = []
        for (written, writer), content in self._files.items():
            if not wanted or (writer != source and not content.has(*SECRETS)):
                continue
            if written == wanted or _name(written) == _name(wanted) != "":
                found.append(content)
            elif written.startswith(wanted[:-1] if _is_prefix(wanted) else f"{wanted}/") or (
                wanted.startswith(f"{written}.") and not wanted.endswith(".pub")
            ):
                found.append(made_of(content))
        return found

    def in_working_folder(self, source: int) -> Value:
        """What this source has written at relative paths."""
        files = self._files.items()
        return made_of(
            *(content for (path, writer), content in files if writer == source and path[:1] not in "/~_")
        )

    def secret_names(self, source: int) -> set[str]:
        """What other code would have to mention to reach the secrets that this source staged."""
        paths = (
            path
            for (path, writer), content in self._files.items()
            if writer == source and content.has(*SECRETS)
        )
        return {
            name for path in paths for name in (_name(path), _name(posixpath.dirname(path))) if len(name) > 3
        }


def _is_prefix(path: str) -> bool:
    return len(path) > 2 and path.endswith("*") and "." not in posixpath.basename(path)


def _name(path: str) -> str:
    name = posixpath.basename(path)
    return "" if HOLE in name or "*" in name else name
