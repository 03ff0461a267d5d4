"""What reaches the model, or runs, without any activation: descriptions, and plugins' hooks."""

from contextlib import suppress

from skillvouch.agents.plugins import hook_files, manifests, runs_hooks
from skillvouch.base import limits
from skillvouch.base.files import read_regular
from skillvouch.base.lazy import re
from skillvouch.base.paths import key_of
from skillvouch.base.results import Finding
from skillvouch.pipeline.installed.verdicts import JudgedUnit, file_alone, listing_alone
from skillvouch.trust.session import hooks_stop_prompt, listing_stops_prompt, may_be_unsafe_to_list
from skillvouch.trust.verdict import Verdict


def runs_by_itself(judged: JudgedUnit) -> bool:
    """A refused plugin that has hooks, or a refused part of a plugin that its hooks run or print."""
    return hooks_stop_prompt(judged.verdict, run_by_hooks=is_run_by_hooks(judged))


def is_run_by_hooks(judged: JudgedUnit) -> bool:
    entry, root = judged.entry, judged.entry.location.plugin
    if not (root and runs_hooks(root)):
        return False
    if entry.kind == "plugin":
        return True
    texts = [str(manifest.get("hooks")) for manifest in manifests(root)]
    for path in hook_files(root):
        with suppress(OSError):
            texts.append(read_regular(path, limits.FILE_BYTES)[0].decode("utf-8", "replace"))
    mention = re.compile(re.escape(key_of(root, entry.path)) + r"(?![\w-])")
    return any(map(mention.search, texts))


def has_unsafe_listing(judged: JudgedUnit, deadline: float | None = None) -> bool:
    """Whether the text that the agent lists up front has a block finding, or could not be scanned."""
    verdict, entry = judged.verdict, judged.entry
    if entry.kind == "plugin" or not may_be_unsafe_to_list(verdict):
        return False
    if judged.text is None and not verdict.unit.is_file:
        judged = file_alone(judged, deadline)
    if judged.text is None:
        return True
    blocks = _blocks(judged.verdict, judged.file)
    if any(found.category == "unscanned" for found in blocks):
        blocks = _blocks(listing_alone(judged, judged.text, deadline), judged.file)
    if not blocks:
        return False
    from skillvouch.pipeline.installed.listing import listed_lines

    return listing_stops_prompt(blocks, listed_lines(judged.text, is_toml=verdict.unit.is_toml))


def _blocks(verdict: Verdict, file: str) -> list[Finding]:
    return [found for found in verdict.findings if found.severity == "block" and found.file == file]
