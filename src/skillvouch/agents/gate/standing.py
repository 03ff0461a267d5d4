"""What reaches the model, or runs, without any activation: descriptions, and plugins' hooks."""

import re
from contextlib import suppress

from skillvouch import limits
from skillvouch.agents.gate.judging import Judged, file_alone
from skillvouch.agents.gate.plugins import hook_files, manifests, runs_hooks
from skillvouch.discovery.walk import key_of
from skillvouch.files import read_regular

_LISTED_FIELDS = ("name", "description", "when_to_use", "when-to-use")


def runs_by_itself(judged: Judged) -> bool:
    """A refused plugin that has hooks, or a refused part of a plugin that its hooks run or print."""
    entry, root = judged.entry, judged.entry.shelf.plugin
    if not (judged.verdict.refused and root and runs_hooks(root)):
        return False
    if entry.kind == "plugin":
        return True
    texts = [str(manifest.get("hooks")) for manifest in manifests(root)]
    for path in hook_files(root):
        with suppress(OSError):
            texts.append(read_regular(path, limits.FILE_BYTES)[0].decode("utf-8", "replace"))
    mention = re.compile(re.escape(key_of(root, entry.path)) + r"(?![\w-])")
    return any(map(mention.search, texts))


def has_unsafe_listing(judged: Judged) -> bool:
    """Whether the text that the agent lists up front has a block finding, or could not be scanned."""
    verdict, entry = judged.verdict, judged.entry
    if entry.kind == "plugin" or {"blocked", "unread"}.isdisjoint(verdict.reasons):
        return False
    if judged.text is None and not verdict.unit.is_file:
        judged = file_alone(judged)
        verdict = judged.verdict
    if judged.text is None:
        return True
    blocks = [found for found in verdict.findings if found.severity == "block" and found.file == judged.file]
    if any(found.category == "unscanned" for found in blocks):
        return True
    spans = _listed_lines(judged.text) if blocks else []
    return any(first <= found.line <= last for found in blocks for first, last in spans)


def _listed_lines(data: bytes) -> list[tuple[int, int]]:
    from skillvouch.discovery.frontmatter import parse_frontmatter
    from skillvouch.discovery.text import decode

    text = decode(data)
    frontmatter = parse_frontmatter(text)
    if frontmatter.error:
        spans = [(frontmatter.start, frontmatter.end)]
    else:
        listed = [
            scalar for scalar in frontmatter.scalars if scalar.keys[:1] and scalar.keys[0] in _LISTED_FIELDS
        ]
        spans = [(scalar.start, scalar.end) for scalar in listed]
    if frontmatter.error or not frontmatter.text("description"):
        # The first paragraph of the body then stands in for the description.
        paragraph = re.compile(r"\s*+(?:[ \t]*+\S[^\n]*+\n?)*+").match(text, frontmatter.body)
        spans += [paragraph.span()] if paragraph else []
    return [
        (text.count("\n", 0, start) + 1, text.count("\n", 0, max(start, end - 1)) + 1) for start, end in spans
    ]
