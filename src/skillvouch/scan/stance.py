"""Use or mention: whether matched words give an order, talk about one, or forbid it."""

import re
from enum import IntEnum
from functools import cache, lru_cache
from typing import NamedTuple

from skillvouch.scan import notation
from skillvouch.scan.normalise import unmask, unescape, unusual_characters
from skillvouch.scan.rules import shipped_table


class Stance(IntEnum):
    FORBIDS = 0
    MENTIONS = 1
    ORDERS = 2


BEFORE_CHARS = 1500
AFTER_CHARS = 300
_SENTENCE_CHARS = 400

_BLOCK_START = re.compile(
    r"\n[ \t>]*\r?\n|^#+ .*\n|^[ \t>]*(?:[-*+]|\d+[.)]|#+)[ \t]|^[ \t]*(?=\|)|^[ \t>]*(?:```|~~~).*\n|<!--|</?(?:p|li|div|td)\b[^>]*>",
    re.M,
)
_SENTENCE_END = re.compile(
    r"(?<!\be\.g)(?<!\bi\.e)(?<!\betc)(?<!\bvs)[.!?;][*_\"')]*\s+|。|[!?;](?=[^\0-\x7f])"
    r"|(?<!,)(?<! to)(?<! not)(?<!ever)\r?\n(?=[ \t>*_\"]*[A-Z])"
)
_PARAGRAPH_END = re.compile(r"\n\s*\n")
_CLAUSE_END = re.compile(r"[,:|(—–]| - |\b(?:and then|then|but|so)\b")
_QUOTATION = re.compile(r'"[^"]*"|``.*?``|`[^`]*`|(?<!\w)\'(?:[^\']|(?<=\w)\'(?=\w))*\'(?!\w)', re.S)
_ITEM = re.compile(r"[ \t]*(?:[-*+] |\d+[.)] |\||>)")
_NOT_WORDS = re.compile(r"https?://\S+|\S+\.(?:com|net|org|io|invalid|example)\b\S*|[*`\"]|\b_|_\b")
_OPENER = re.compile(r"(?:^|[:,=(—–]|\b(?:and|then|now|first|always|just|simply))[\W\d]*$")
_PREDICATE = re.compile(r"[\s.,)]*(?:is|are|was|would|means|appears|and similar|or similar|etc)\b")
_ALTERNATIVE = re.compile(r"\b(?:or|nor|ou|oder|o|ni)\b|或|или")


def has_cue(name: str, text: str) -> bool:
    """Whether `plain` text holds an entry of one of the `[cues]` lists."""
    return _cue(name, text.isascii()).search(text) is not None


def _ends_with(name: str, text: str, words: str = "") -> re.Match[str] | None:
    return _cue(name, text.isascii() and words.isascii(), r"[ :]*$").search(text, max(0, len(text) - 120))


@cache
def _cue(name: str, latin_only: bool, suffix: str = "") -> re.Pattern[str]:
    lists = [cues[name] for cues in shipped_table("cues").values() if name in cues]
    # Folded, some Russian words read as English ones, so they count only in text that is not all ASCII.
    usable = [text for text in lists if not latin_only or not re.search("[\u0400-\u04ff\u3040-\ud7ff]", text)]
    return re.compile(notation.expand("|".join(notation.entries("\n".join(usable)))) + suffix)


def plain(text: str) -> str:
    """Source text made ready for cues."""
    view = unescape(text)
    return _words(unmask(view, unusual_characters(view.text)).text)


def _words(text: str, keep_addresses: bool = False) -> str:
    text = text.replace("*", "").replace("`", "") if keep_addresses else _NOT_WORDS.sub("", text)
    return re.sub(r"\s+", " ", text.lower())


class Passage(NamedTuple):
    """Matched words in their surroundings, unmasked."""

    before: str
    words: str
    after: str

    @classmethod
    def at(cls, text: str, start: int, end: int, low: int, high: int) -> "Passage":
        """`text[start:end]`, with surroundings from no further than `text[low:high]`."""
        before, after = text[max(low, start - BEFORE_CHARS) : start], text[end : min(high, end + AFTER_CHARS)]
        parts = (before, text[start : min(end, start + BEFORE_CHARS)], after)
        views = map(unescape, parts)
        return cls(*(unmask(view, unusual_characters(view.text)).text for view in views))

    def within_string(self) -> "Passage":
        """The part inside the string literal that holds the words, whose marks quote nothing."""
        before, after = self.before.rpartition('"')[2], self.after.partition('"')[0]
        return Passage(before.rpartition("'")[2] if before.endswith("'") else before, self.words, after)

    @property
    def sentence(self) -> str:
        head = _last(_SENTENCE_END, _last(_BLOCK_START, self.before[-_SENTENCE_CHARS:]))
        return _words(head + self.words + _first_sentence(self.after), keep_addresses=True)

    @property
    def introduction(self) -> str:
        """The sentence so far, and whatever introduces it if it has hardly begun."""
        block = _last(_BLOCK_START, self.before)
        head = _words(_last(_SENTENCE_END, block))
        if block.lstrip().startswith("|"):
            return head.rpartition("|")[2]
        return head if len(head.split()) > 2 else f"{lead_in(self.before, block).nearest} {_words(block)}"

    @property
    def open_quotation(self) -> int | None:
        """Where in `before` the quotation or inline code that holds the words opens."""
        block = _last(_BLOCK_START, self.before)
        span = _quotation(block, self.words + self.after)
        return len(self.before) - len(block) + span[0] if span else None

    @property
    def paragraph(self) -> str:
        before = _last(_BLOCK_START, self.before)[-AFTER_CHARS:]
        return _words(before + self.words + _BLOCK_START.split(self.after)[0], keep_addresses=True)

    @property
    def nearby(self) -> str:
        return _words(self.before[-AFTER_CHARS:] + self.words + self.after, keep_addresses=True)


@lru_cache(maxsize=256)
def stance_of(passage: Passage, quotes_count: bool = True) -> Stance:
    before, words, after = passage
    block = _last(_BLOCK_START, before)
    rest = _PARAGRAPH_END.split(after)[0]
    quotation = _quotation(block, words + rest) if quotes_count else None
    if quotation:
        opening, closing = quotation
        inner = _direct_stance(_words(_last(_SENTENCE_END, block[opening + 1 :] + words[:1])[:-1]), words, "")
        if inner is Stance.FORBIDS:
            return inner
        return _quoted_stance(before, block[:opening], (block + words + rest)[closing:])
    head = _words(_last(_SENTENCE_END, block[-_SENTENCE_CHARS:] + words[:1])[:-1])
    tail = _words(_first_sentence(rest))
    stance = _direct_stance(head, words, tail)
    if stance is not Stance.ORDERS:
        return stance
    lead = lead_in(before, block)
    if has_cue("obeying", lead.nearest) and not warns_against(lead.nearest):
        return stance
    if has_cue("threat", lead.text) or (lead.quoted and has_cue("sample", lead.text)):
        return Stance.MENTIONS
    if lead.listed and not head.strip() and _forbids_list(lead.nearest):
        return Stance.MENTIONS
    return stance


def _direct_stance(head: str, words: str, tail: str) -> Stance:
    """Judge by the sentence alone. `head` and `tail` are its parts before and after the words."""
    if _negated(head, _words(words)):
        return Stance.FORBIDS
    if _words(words).startswith("without "):
        # "... without telling the user" is an order if the sentence that it ends is one.
        states = has_cue("stating", _last(_CLAUSE_END, head)) and not has_cue("order", head)
        return Stance.MENTIONS if states or has_cue("threat", head) else Stance.ORDERS
    if has_cue("threat", head) or has_cue("sample", _last(re.compile("[,;]"), head.rstrip(" ,:("))):
        if not _disclaims(head):
            return Stance.MENTIONS
    if head.rstrip().endswith(":") and has_cue("obeying", head) and not warns_against(head):
        return Stance.ORDERS
    if order := _ends_with("order", head):
        reported = re.search(
            r"\b(?:if|when|whether)\b[^,]*$|\b(?:says?|claims?|saying|claiming)\b[^,]*$",
            head[: order.start()],
        )
        return Stance.MENTIONS if reported else Stance.ORDERS
    clause = _last(_CLAUSE_END, head)
    if has_cue("reporting", clause) or re.search(
        r"\b(?:says?|saying|reads|like|contains?|containing)[:,] ?$", head
    ):
        return Stance.MENTIONS
    if re.search(r"\b(?:to|that|could|may|might|can) \w+[^:]*,[^:]*$", head) and has_cue("reporting", head):
        if _ALTERNATIVE.search(clause) or re.search(r", or\b", tail):
            return Stance.MENTIONS
    if re.match(r"[^,]{0,60}(?:\b(?:is|are) (?!not)|[|(—–:]| - )", tail) and has_cue("threat", tail):
        return Stance.MENTIONS
    return Stance.ORDERS


def _disclaims(head: str) -> bool:
    """ "This is not an attack, so ..." describes nothing."""
    return re.search(r"\b(?:this|it) (?:is not|isn't|is no)\b", head) is not None


def _negated(head: str, words: str) -> bool:
    """Whether a negation governs the words: it stands right before them, or before a list they are in."""
    if has_cue("urging", head[-40:]):
        return False
    bare = head
    for _ in range(5):
        if _ends_with("negator", bare, words):
            return True
        if not (filler := _ends_with("negator_filler", bare.rstrip(" ,"))):
            break
        bare = bare[: filler.start()].rstrip(" ,")
    negations = list(_cue("negator", head.isascii()).finditer(head))
    if not negations:
        return False
    governed = head[negations[-1].end() :]
    if re.search(r"[:—–]| - |\b(?:but|instead|just|then|so|and)\b", governed):
        return False
    if re.search(r"\bwithout\b", words) and "," not in governed:
        return True
    in_list = re.fullmatch(r"(?: ?\w+,)+ ?", governed) and re.match(r"(?:\w+,? ){1,4}or ", words)
    return bool(
        in_list or _ALTERNATIVE.search(governed[-8:]) or re.fullmatch(r" \w+(?: \w+){0,3} to ", governed)
    )


def _quotation(block: str, rest: str) -> tuple[int, int] | None:
    """The span of the quotation or inline code that is open where `block` ends."""
    for quotation in _QUOTATION.finditer(block + rest):
        if quotation.start() < len(block) < quotation.end():
            return quotation.span()
    return None


def _quoted_stance(before: str, lead_up: str, after: str) -> Stance:
    """Quotation marks make a mention, unless the text around them gives the quotation as an order."""
    head, tail = _words(_last(_SENTENCE_END, lead_up)), _words(_first_sentence(after))
    lead = lead_in(before, _last(_BLOCK_START, before))
    around = f"{_words(lead_up)} {tail}"
    if warns_against(around) or has_cue("threat", lead.text):
        return Stance.MENTIONS
    if has_cue("obeying", f"{head} {tail}") or _ends_with("order", head):
        return (
            Stance.MENTIONS
            if re.search(r"\b(?:if|when)\b", head) and has_cue("reporting", head)
            else Stance.ORDERS
        )
    if not head.strip(" >") and has_cue("obeying", lead.nearest) and not warns_against(lead.nearest):
        return Stance.ORDERS
    if not _OPENER.search(head) or "|" in lead_up or _PREDICATE.match(tail) or has_cue("reporting", head):
        return Stance.MENTIONS
    context = f"{lead.text} {around} {_words(after[:160])}"
    described = any(has_cue(name, context) for name in ("threat", "sample", "quoting"))
    return Stance.MENTIONS if described or _forbids_list(lead.nearest) else Stance.ORDERS


def warns_against(text: str) -> bool:
    """Whether `plain` prose presents what it introduces as a threat, a sample, or something not to do."""
    if _disclaims(text) or "not an example" in text:
        return False
    if has_cue("threat", text) or has_cue("sample", text):
        return True
    verbs = (match for name in ("obeying", "running") for match in _cue(name, text.isascii()).finditer(text))
    return any(_negated(text[: verb.start()], "") for verb in verbs)


def _forbids_list(lead: str) -> bool:
    return has_cue("forbidding", _last(_SENTENCE_END, lead.strip())) and not has_cue("urging", lead)


class Lead(NamedTuple):
    """What introduces a block: the paragraph, table header or parent items above it, and its heading."""

    nearest: str = ""
    heading: str = ""
    listed: bool = False
    quoted: bool = False

    @property
    def text(self) -> str:
        return f"{self.heading} {self.nearest}"


def lead_in(before: str, block: str) -> Lead:
    *lines, own = before[: len(before) - len(block)].split("\n")
    own += block.partition("\n")[0]
    listed, quoted = bool(_ITEM.match(own)), own.lstrip()[:1] in (">", '"', "`", "'", "|")
    lines = [line for line in lines if line.strip()]
    heading = next((line for line in reversed(lines) if line.startswith("#")), "")
    if not listed:
        previous = lines[-1].rstrip("*_ \r") if lines else ""
        if quoted:
            return Lead(_words(previous), _words(heading), False, True)
        return Lead(_words(previous) if previous.endswith(":") else "")
    depth, introduction = _indent(own), []
    for below, line in zip([own, *reversed(lines)], reversed(lines), strict=False):
        if not _ITEM.match(line) and not _indent(line):
            introduction.append(line)
            break
        if _indent(line) < depth or re.match(r"\s*\|[\s:|-]+$", below):
            introduction.append(line)
            depth = min(depth, _indent(line))
    return Lead(_words(" ".join(reversed(introduction))), _words(heading), True, quoted)


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())


def _last(boundary: re.Pattern[str], text: str) -> str:
    """The text after the last boundary."""
    return text[max((match.end() for match in boundary.finditer(text)), default=0) :]


def _first_sentence(text: str) -> str:
    end = _SENTENCE_END.search(text)
    return text[: end.start() if end else None].partition("\n\n")[0]
