"""Files that share their names without importing each other, as Go's do, are followed as one source."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from skillvouch.scanner.code.languages import LANGUAGES
from skillvouch.scanner.code.sources import Hit, SourceCode

# One file's budget pays for the whole, so the files of a larger program are followed one at a time.
_JOINED_CHARS = 300_000


class Program(NamedTuple):
    source: SourceCode
    parts: tuple[int, ...]
    """The sources whose texts it holds, each with a line break after it."""


def joined_programs(sources: Sequence[SourceCode]) -> list[Program]:
    """Each entry point with all the files that are none, and every other source. Empty if none are joined."""
    groups: list[tuple[int, ...]] = []
    for name, language in LANGUAGES.items():
        if not language.entry_point:
            continue
        files = [index for index, one in enumerate(sources) if one.whole_file and one.language == name]
        entries = [index for index in files if re.search(language.entry_point, sources[index].text)]
        helpers = sorted({*files} - {*entries})
        size = sum(len(sources[index].text) for index in files)
        if helpers and len(files) > 1 and size * max(1, len(entries)) <= _JOINED_CHARS:
            groups += [(entry, *helpers) for entry in entries] or [tuple(helpers)]
    if not groups:
        return []
    joined = {index for group in groups for index in group}
    groups += [(index,) for index in range(len(sources)) if index not in joined]
    return [
        Program(sources[group[0]]._replace(text="\n".join(sources[index].text for index in group)), group)
        for group in sorted(groups)
    ]


def split_hits(hits: Iterable[Hit], programs: Sequence[Program], sources: Sequence[SourceCode]) -> list[Hit]:
    """Hits in programs, as hits in the sources that they were joined from."""
    placed: dict[tuple[int, int, str], Hit] = {}
    for hit in hits:
        start = hit.start
        for index in programs[hit.source].parts:
            size = len(sources[index].text)
            if start <= size:
                end = min(size, start + hit.end - hit.start)
                placed.setdefault((index, start, hit.rule), hit._replace(source=index, start=start, end=end))
                break
            start -= size + 1
    return [placed[key] for key in sorted(placed)]
