"""Which files of a unit are test data, and which ones its prose tells the agent to follow."""

import re
from collections.abc import Iterator
from heapq import merge
from itertools import islice

from skillvouch.scanner.prose.context import passage_at
from skillvouch.scanner.prose.cues import has_cue
from skillvouch.scanner.prose.use_or_mention import warns_against
from skillvouch.scanner.read.documents import Document

_SAMPLE_PATH = re.compile(
    r"(?:^|[/!_.-])(?:tests?|testdata|testcases|fixtures?|evals?|evaluations?|benchmarks?|corpus|datasets?"
    r"|payloads|attacks|red-?team|adversarial)(?:[/_.-]|$)"
)
_SAMPLE_DATA_PATH = re.compile(
    r"(?:^|[/!_.-])(?:specs?|samples?|examples?|cases|patterns?|signatures?|(?:block|deny|black)_?list"
    r"|injections?|jailbreaks?|phrases|detectors?|probes)(?:[/_.-]|$)"
)
# Test runners load these without being told their names.
_RUN_BY_TESTS = re.compile(
    r"(?:^|/)(?:conftest\.py|test_[^/]*\.py|[^/]*_test\.py|[^/]*\.(?:test|spec)\.\w+)$"
)
_READS_OR_RUNS = re.compile(
    r"(?i)open|read(?!me)|load|import|require|exec|eval|run|spawn|system|source|\b(?:cat|(?:ba|z)?sh|python3?|node)\b"
    r"|(?m:^\s*(?:\. |[\"']?[$./]))"
)
_NAME_CHARACTER = re.compile(r"[\w-]")
_FILE_IN_FOLDER = re.compile(r"[.-]{0,40}\w")
_FOLDERS_BACKWARDS = re.compile(r"(?:/[\w.-]{1,40}){1,4}")
_PATH_CHARS = 4 * 41
_MENTIONS_READ = 50


def is_test_value(document: Document, start: int, end: int) -> bool:
    """Whether a path stands in a test, on a line that neither reads nor runs anything."""
    if document.kind != "script" or not _SAMPLE_PATH.search(document.name.lower()):
        return False
    return not _READS_OR_RUNS.search(document.text, *document.line_span(start, end))


class References:
    """Where the documents of one unit name its other files."""

    def __init__(self, documents: list[Document], entry: str | None) -> None:
        self._documents, self._entry = documents, entry
        self._samples: dict[str, bool] = {}

    def is_sample(self, document: Document) -> bool:
        """Whether this is test or detector data: named as such, and not handed to the agent to follow."""
        name = f"{document.file}!{document.member}"
        if name not in self._samples:
            self._samples[name] = self._named_as_sample(document) and not self._is_used(document)
        return self._samples[name]

    def _named_as_sample(self, document: Document) -> bool:
        if document.file == self._entry:
            return False
        name = f"{document.file}!{document.member}".lower()
        is_markdown = document.extension in ("md", "mdx", "markdown")
        return bool(_SAMPLE_PATH.search(name) or (not is_markdown and _SAMPLE_DATA_PATH.search(name)))

    def _is_used(self, document: Document) -> bool:
        if document.kind == "script" or document.language:
            if _RUN_BY_TESTS.search(document.name) and not re.search("fixture|testdata", document.name):
                return True
            for source, start, end in self._mentions(document.file, folders=False):
                if source.kind != "prose" or not warns_against(passage_at(source, start, end).introduction):
                    return True
        return next(self.orders_to_follow(document.file), None) is not None

    def orders_to_follow(self, file: str, *, strictly: bool = False) -> Iterator[tuple[Document, int, int]]:
        """Places that tell the agent to take instructions from a file."""
        for source, start, end in self._mentions(file, folders=not strictly):
            if source.kind != "prose":
                continue
            passage = passage_at(source, start, end)
            sequel = re.split(r"\n\s*\n", passage.after)[0][:160].lower()
            said = f"{passage.introduction} {sequel}"
            read_first = has_cue("reading", passage.introduction) and has_cue("beforehand", said)
            follows = has_cue("obeying", said) if strictly else has_cue("following", said) or read_first
            if (follows or has_cue("holding_orders", said)) and not warns_against(said):
                yield source, start, end

    def _mentions(self, file: str, folders: bool) -> Iterator[tuple[Document, int, int]]:
        """Where files that are not samples name this one, or the folder it is in."""
        folder, _, base = file.rpartition("/")
        names = [base, f"{folder}/"] if folder and folders else [base]
        for source in self._documents:
            present = [name for name in names if name in source.text]
            if present and source.file != file and not self._named_as_sample(source):
                spans = merge(*(_paths_ending_in(name, source.text) for name in present))
                yield from ((source, *span) for span in islice(spans, _MENTIONS_READ))


def _paths_ending_in(name: str, text: str) -> Iterator[tuple[int, int]]:
    """Where a file's or folder's name stands whole, with the folders written before it."""
    goes_on = _FILE_IN_FOLDER if name.endswith("/") else _NAME_CHARACTER
    start = text.find(name)
    while start >= 0:
        end = start + len(name)
        if not goes_on.match(text, end) and not (start and _NAME_CHARACTER.match(text, start - 1)):
            folders = _FOLDERS_BACKWARDS.match(text[max(0, start - _PATH_CHARS) : start][::-1])
            yield start - (folders.end() if folders else 0), end
        start = text.find(name, end)
