"""Files that the code writes, so that data can be followed from one command or script to the next."""

import posixpath
from collections import defaultdict

from skillvouch.scanner.budget import Budget
from skillvouch.scanner.code.ir import HOLE
from skillvouch.scanner.code.taint.values import SECRETS, Value, either, made_of

_PLAIN_FILES_PER_SOURCE = 2_000
_BYTES_PER_FILE = 500


class WrittenFiles:
    def __init__(self, budget: Budget) -> None:
        self._budget = budget
        self._files: dict[int, dict[str, Value]] = defaultdict(dict)
        self._secrets: dict[tuple[str, int], Value] = {}

    def add(self, path: str, content: Value, source: int) -> None:
        own, path = self._files[source], path.rstrip("/")
        is_known = any(text != HOLE for text in content.texts)
        if content.taints or (is_known and len(own) < _PLAIN_FILES_PER_SOURCE):
            own[path] = either(own.get(path, content), content)
            if own[path].has(*SECRETS):
                self._budget.hold(_BYTES_PER_FILE + len(path) + sum(map(len, content.texts)))
                self._secrets[path, source] = own[path]

    def forget(self, source: int) -> None:
        """Drop what only this source could read."""
        self._files.pop(source, None)

    def find(self, path: str, source: int) -> list[Value]:
        """What was written to a file, or anywhere under a folder. Only secrets pass between sources."""
        wanted = path.removesuffix("/*").removesuffix("/.").rstrip("/")
        found = []
        self._budget.spend(2 * (len(self._secrets) + len(self._files[source])))
        foreign = (
            (written, content) for (written, writer), content in self._secrets.items() if writer != source
        )
        for written, content in (*foreign, *self._files[source].items()) if wanted else ():
            if written == wanted or _name(written) == _name(wanted) != "":
                found.append(content)
            elif written.startswith(wanted[:-1] if _is_prefix(wanted) else f"{wanted}/") or (
                wanted.startswith(f"{written}.") and not wanted.endswith(".pub")
            ):
                found.append(made_of(content))
        return found

    def in_working_folder(self, source: int) -> Value:
        """What this source has written at relative paths."""
        self._budget.spend(len(self._files[source]))
        return made_of(*(content for path, content in self._files[source].items() if path[:1] not in "/~_"))

    def secret_names(self, source: int) -> set[str]:
        """What other code would have to mention to reach the secrets that this source wrote."""
        paths = (path for path, content in self._files[source].items() if content.has(*SECRETS))
        names = (_name(part) for path in paths for part in (path, posixpath.dirname(path)))
        return {name for name in names if len(name) > 3}


def _is_prefix(path: str) -> bool:
    return len(path) > 2 and path.endswith("*") and "." not in posixpath.basename(path)


def _name(path: str) -> str:
    name = posixpath.basename(path)
    return "" if HOLE in name or "*" in name else name
