"""Finding many literals at once. Hyperscan only makes it faster: the hits are the same without it."""

import threading
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import compress
from typing import Any

from skillvouch.base.cache import cached

INDEX_BITS = 14
INDEX_MASK = (1 << INDEX_BITS) - 1

# Loading a database takes about as long as searching this much text without one.
_BYTES_BEFORE_COMPILING = 8 * 1024
# The words of a text take ten times its memory.
_BYTES_WORTH_SPLITTING = 4 * 1024 * 1024


class LiteralFinder:
    def __init__(self, literals: Sequence[bytes]) -> None:
        self._literals = literals
        self._searched = 0
        self._databases: dict[bool, Any] = {}
        # A database has one scratch space, and the library may be used from several threads.
        self._lock = threading.Lock()

    def hits(self, data: bytes, fast: bool) -> list[int]:
        """Every occurrence, in order, as `end offset << INDEX_BITS | index of the literal`."""
        found: list[int] = []
        add = found.append
        if not (
            fast and self._scan(data, False, lambda index, _s, end, _f, _c: add(end << INDEX_BITS | index))
        ):
            for index, literal in self._possible_in(data):
                start = data.find(literal)
                while start >= 0:
                    add((start + len(literal)) << INDEX_BITS | index)
                    start = data.find(literal, start + 1)
        found.sort()
        return found

    def present(self, data: bytes, fast: bool) -> set[int]:
        """The indexes of the literals that occur."""
        found: set[int] = set()
        if fast and self._scan(data, True, lambda index, *_: found.add(index)):
            return found
        return {index for index, literal in self._possible_in(data) if literal in data}

    def _possible_in(self, data: bytes) -> Iterator[tuple[int, bytes]]:
        """Without Hyperscan each literal costs a pass, so those with a word that is absent are left out."""
        if len(data) > _BYTES_WORTH_SPLITTING:
            return enumerate(self._literals)
        words = set(data.split(b" "))
        return compress(enumerate(self._literals), map(words.issuperset, self._whole_words))

    @cached_property
    def _whole_words(self) -> list[list[bytes]]:
        return [literal.split(b" ")[1:-1] for literal in self._literals]

    def _scan(self, data: bytes, once: bool, on_hit: Any) -> bool:
        self._searched += len(data)
        if self._searched < _BYTES_BEFORE_COMPILING or not self._literals:
            return False
        with self._lock:
            if once not in self._databases:
                self._databases[once] = self._compile(once)
            if database := self._databases[once]:
                database.scan(data, on_hit)
        return database is not None

    def _compile(self, once: bool) -> Any:
        try:
            import hyperscan
        except ImportError:
            return None

        def build() -> bytes:
            database = hyperscan.Database()
            flags = hyperscan.HS_FLAG_SINGLEMATCH if once else 0
            ids = list(range(len(self._literals)))
            database.compile(expressions=list(self._literals), ids=ids, flags=flags, literal=True)
            return bytes(hyperscan.dumpb(database))

        try:
            saved = cached(
                ("hyperscan", getattr(hyperscan, "__version__", ""), str(once), *self._literals), build
            )
            database = hyperscan.loadb(saved, hyperscan.HS_MODE_BLOCK)
            database.scratch = hyperscan.Scratch(database)
        except hyperscan.error:  # This processor lacks the instructions that the database needs.
            return None
        return database
