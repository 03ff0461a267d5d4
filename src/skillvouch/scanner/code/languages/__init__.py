"""The registry of script languages, and which of them a file or a fence is in."""

import re
from functools import cache
from importlib import import_module

from skillvouch.scanner.code import vocabulary
from skillvouch.scanner.code.languages.language import Language

# Each is a module here that defines `LANGUAGE`. When a text looks like two of them, the earlier wins.
_MODULES = ("python", "javascript", "powershell", "shell", "ruby", "go", "php", "perl", "r", "make", "batch")

LANGUAGES: dict[str, Language] = {name: import_module(f"{__name__}.{name}").LANGUAGE for name in _MODULES}

_MARKDOWN = re.compile(r"^```", re.MULTILINE)
_SAMPLE_CHARS = 4096


@cache
def _by_label() -> dict[str, str]:
    return {
        word: name for name, own in LANGUAGES.items() for word in f"{own.extensions} {own.labels}".split()
    }


@cache
def _typical_lines() -> dict[str, re.Pattern[str]]:
    return {name: re.compile(rf"(?m)^[ \t]*(?:{own.typical_line})") for name, own in LANGUAGES.items()}


@cache
def interpreters() -> dict[str, str | None]:
    """The language that each program runs, or None for one that has no parser."""
    parsed = {program: name for name, own in LANGUAGES.items() for program in own.programs.split()}
    return {**dict.fromkeys(vocabulary.words("programs", "unparsed")), **parsed}


def is_unparsed(extension: str) -> bool:
    """Whether such a file is code in a language that has no parser."""
    return extension in vocabulary.words("extensions", "unparsed") and extension not in _by_label()


def language_of(file_name: str, text: str, fence_info: str = "") -> str | None:
    """Judge by shebang, then by the fence's label or the extension, then by content.

    Pass an empty `file_name` for a fence. None means that the text does not look like code.
    """
    head = text[:_SAMPLE_CHARS] if text[:1].strip() else text.lstrip()[:_SAMPLE_CHARS]
    if head.startswith("#!"):
        words = re.findall(r"[a-z]+", head.partition("\n")[0].lower())
        if named := next((_by_label()[word] for word in words if word in _by_label()), None):
            return named
    label = re.match(r"[\s{.]*([\w-]*)", fence_info.lower())
    extension = file_name.lower().rpartition("/")[2].rpartition(".")[2]
    name = (label[1] if label else "") or extension
    if language := _by_label().get(name) or _by_label().get(name.rstrip("0123456789")):
        return language
    is_prose = extension in vocabulary.words("prose_extensions")
    if (file_name and (is_prose or _MARKDOWN.search(head))) or head.startswith("<"):
        return None
    return _by_content(head, strictly=bool(file_name))


def _by_content(head: str, strictly: bool) -> str | None:
    """A whole file must start like code or be mostly code: a manual that quotes a command is no script."""
    counts = {language: len(typical.findall(head)) for language, typical in _typical_lines().items()}
    best = max(counts, key=counts.__getitem__)
    if not counts[best]:
        return None
    lines = [line for line in head.split("\n") if line.strip() and not line.lstrip().startswith(("#", "//"))]
    starts_like_code = any(typical.match(line) for line in lines[:1] for typical in _typical_lines().values())
    return best if not strictly or starts_like_code or counts[best] * 3 >= len(lines) else None
