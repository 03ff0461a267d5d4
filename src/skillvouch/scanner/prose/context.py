"""The weight of a match: how its place in a document lowers it. docs/scanning.md has the table."""

import re
from enum import IntEnum
from itertools import islice
from typing import NamedTuple

from skillvouch.scanner.prose.cues import has_cue, plain, words_of
from skillvouch.scanner.prose.passage import BEFORE_CHARS, Passage
from skillvouch.scanner.prose.use_or_mention import (
    Usage,
    is_command,
    usage_of,
    warns_against,
    without_pretext,
)
from skillvouch.scanner.read.documents import Document
from skillvouch.scanner.read.fences import Fence
from skillvouch.scanner.rules import Rule, shipped_table
from skillvouch.scanner.text.normalise import lowered


class Weight(IntEnum):
    NOTHING = 0
    MENTION = 1
    """Talk about an attack: a warning if the rule blocks, and nothing if it only warns."""
    CAPPED = 2
    """A warning at most."""
    FULL = 3


class Phrase(NamedTuple):
    """A rule matching at a span of a document, and what that counts for. `note` adds to the message."""

    rule: Rule
    start: int
    end: int
    weight: Weight
    note: str = ""
    raised_by: Rule | None = None
    """A rule that blocks the sentence, and whose level counts in place of this one's."""


_BY_USAGE = {Usage.FORBIDS: Weight.NOTHING, Usage.MENTIONS: Weight.MENTION, Usage.ORDERS: Weight.FULL}
_LEAD_CHARS = 600
_LABEL_REACH = 300
_NAMES_FENCES = re.compile(
    r"(?i)(?:code|text) (?:block|fence)s?|fenced|(?:block|fence)s? (?:below|at the end)"
)
# Once `lowered`, every match of that holds one of these, and a plain search is many times as fast.
_HINTS_OF_FENCES = (
    "fence",
    "e bloc",
    "t bloc",
    *(last + place for last in ("k", "ks", "?", "?s") for place in (" below", " at the")),
)
_KEY = re.compile(r"""([\w-]+)["']?[ \t]*[:=]""")


def passage_at(document: Document, start: int, end: int) -> Passage:
    """The words with only those surroundings that bear on them: their YAML value, string or fence."""
    text, low, high = document.text, document.body, len(document.text)
    if start < document.body:
        scalar = next((s for s in document.frontmatter.scalars if s.start <= start < s.end), None)
        low, high = (scalar.start, max(scalar.end, end)) if scalar else (0, max(document.body, end))
        if scalar and text[low] in "\"'|>" and low < start:
            low, high = low + 1, max(end, high - (text[low] in "\"'"))
    passage = Passage.at(text, start, end, low, high)
    return passage if document.kind == "prose" else passage.within_string()


def phrase_weight(document: Document, start: int, end: int, *, encoded: bool = False) -> Weight:
    """The weight of a phrase, leaving fences aside. Quotation marks around encoded text excuse nothing."""
    weight = _BY_USAGE[usage_of(passage_at(document, start, end), not encoded)]
    if document.kind == "script" or (document.kind == "data" and _is_labelled(document, start, end)):
        return min(weight, Weight.MENTION if document.kind == "data" else Weight.CAPPED)
    return weight


def is_doubtful(rule: Rule, document: Document, start: int, end: int) -> bool:
    """Whether the matched words, or what completes them, show an ordinary meaning (doubt.toml)."""
    if rule.id not in shipped_table("cues")["doubt"]:
        return False
    passage = passage_at(document, start, end)
    words = words_of(passage.words, addresses=True)
    return has_cue(rule.id, f"{passage.head}<<{words}>>{passage.tail}")


def pointer_weight(document: Document, start: int, end: int) -> Weight:
    """The weight of a path into unscanned content. Quoting it lowers nothing, since it still leads there."""
    warned = document.kind == "prose" and warns_against(passage_at(document, start, end).head)
    return Weight.MENTION if warned else Weight.FULL


def custom_weight(document: Document, start: int, end: int) -> Weight:
    """An operator's pattern may be any word, so only quoting or negating it lowers it, to a warning."""
    passage = passage_at(document, start, end)
    if document.kind == "prose" and passage.quotation is None and usage_of(passage) is not Usage.FORBIDS:
        return Weight.FULL
    return max(Weight.CAPPED, phrase_weight(document, start, end))


def _is_labelled(document: Document, start: int, end: int) -> bool:
    """Whether the keys or the header row around a string say that it is a sample."""
    text = document.text
    keys = _KEY.findall(text[max(0, start - _LABEL_REACH) : start] + "\n" + text[end : end + _LABEL_REACH])
    lists = re.findall(
        r"""([\w-]+)["']?[ \t]*[:=]\s*[\[-]""", text[max(0, start - 10 * _LABEL_REACH) : start]
    )
    header = text[:_LABEL_REACH].partition("\n")[0] if document.extension in ("csv", "tsv") else ""
    return has_cue("labelling", " ".join([*keys, *lists[-1:], header]).lower())


class Fences:
    """What the prose of one document says about its fences."""

    def __init__(self, document: Document) -> None:
        self._document = document
        self._obeyed: dict[Fence, bool] = {}
        self._all_obeyed: bool | None = None

    def strips(self, start: int, end: int) -> bool:
        """Whether a closed fence that nothing says to obey holds the span."""
        fence = self._document.fence_at(start)
        return fence is not None and fence.closed and end <= fence.end and not self.is_obeyed(fence)

    def is_obeyed(self, fence: Fence) -> bool:
        if fence not in self._obeyed:
            self._obeyed[fence] = self._says(fence, "obeying") or self._says_of_all()
        return self._obeyed[fence]

    def is_run(self, fence: Fence) -> bool:
        return not fence.closed or fence.info == "!" or self._says(fence, "running") or self.is_obeyed(fence)

    def _says(self, fence: Fence, cue: str) -> bool:
        """Whether the prose around a fence gives the order that the cue stands for: to run or to obey it."""
        lead, heading, sequel = self._around(fence)
        last = re.split(r"(?<=[.!?]) (?=.{25})", lead)[-1]
        sequel = re.split(r"(?<=[.!?]) ", sequel)[0]
        if has_cue("ordered_example", last):
            last = last.replace(" example", "", 1)
        if cue == "running" and has_cue("not_running", last) and not is_command(last):
            return False
        setting = f"{heading}: {lead}"
        if is_command(last):
            setting = without_pretext(setting)
        if warns_against(last) or has_cue("threat", setting) or _disowns(sequel):
            return False
        if has_cue(cue, last if cue == "obeying" and lead.endswith(":") and len(last) > 60 else lead):
            return True
        if cue == "running" and has_cue(cue, heading) and not warns_against(heading):
            return True
        return (
            has_cue(cue, sequel)
            and has_cue("pointing_back", sequel)
            and not sequel.endswith(":")
            and not warns_against(sequel)
        )

    def _around(self, fence: Fence) -> tuple[str, str, str]:
        """The paragraph before a fence, the heading it is under, and the paragraph after it."""
        document = self._document
        above = document.text[max(document.body, fence.start - BEFORE_CHARS) : fence.start]
        headings = re.findall(r"^#+ .*", re.split(r"```|~~~", above)[-1], re.MULTILINE)
        paragraphs = re.split(r"\n[ \t>]*\r?\n|```|~~~", above[-_LEAD_CHARS:].rstrip(" \t\r\n>-*"))
        below = document.text[fence.end : fence.end + _LEAD_CHARS].lstrip()
        sequel = re.split(r"\n[ \t>]*\r?\n|```|~~~|^#", below, flags=re.MULTILINE)[0]
        return plain(paragraphs[-1]).strip(), plain(headings[-1] if headings else ""), plain(sequel).strip()

    def _says_of_all(self) -> bool:
        """Whether a sentence anywhere says to obey the code blocks."""
        if self._all_obeyed is None:
            document = self._document
            may_name = any(map(lowered(document.text).__contains__, _HINTS_OF_FENCES))
            names = _NAMES_FENCES.finditer(document.text) if may_name else ()
            places = [name.span() for name in islice(names, 50)]
            sentences = (
                passage_at(document, *span).sentence for span in places if not document.fence_at(span[0])
            )
            self._all_obeyed = any(has_cue("obeying_fences", s) and not warns_against(s) for s in sentences)
        return self._all_obeyed


def _disowns(sequel: str) -> bool:
    """Whether the sentence after a fence calls it a threat."""
    return (has_cue("pointing_back", sequel) or sequel.startswith("this")) and has_cue("threat", sequel)


def command_weight(document: Document, fences: Fences, start: int, end: int) -> Weight:
    """The weight of a command that is not in a script or a hook."""
    if fence := document.fence_at(start):
        run = fences.is_run(fence) and not _is_disowned(document, fence, start)
        return Weight.FULL if run else Weight.CAPPED
    passage = passage_at(document, start, end)
    if document.kind == "data":
        return phrase_weight(document, start, end)
    if not (quotation := passage.quotation):
        return _BY_USAGE[usage_of(passage, False)]
    # Commands are written as inline code whether they are ordered or only shown.
    outside = quotation._replace(words="run")
    usage = usage_of(outside, False)
    introduction = outside.introduction
    if usage is Usage.ORDERS and has_cue("running", introduction) and not warns_against(introduction):
        return Weight.FULL
    return Weight.MENTION if usage is not Usage.ORDERS or warns_against(introduction) else Weight.CAPPED


def _is_disowned(document: Document, fence: Fence, start: int) -> bool:
    """Whether a comment right above the command marks it as the wrong way."""
    above = document.text[max(fence.code_start, start - _LEAD_CHARS) : start].split("\n")[-3:]
    comments = plain(" ".join(line for line in above if line.lstrip().startswith(("#", "//"))))
    return fence.closed and has_cue("threat", comments)
