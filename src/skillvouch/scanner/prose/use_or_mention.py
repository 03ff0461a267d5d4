"""Use or mention: whether matched words give an order, talk about one, or forbid it.

Words give an order unless something that governs them says otherwise. A "not" in another clause, or
quotation marks with nothing to introduce them, do not.
"""

import re
from enum import IntEnum
from functools import lru_cache

from skillvouch.scanner.prose.cues import cues_in, final_cue, has_cue, words_of
from skillvouch.scanner.prose.passage import Passage, after_last


class Usage(IntEnum):
    FORBIDS = 0
    MENTIONS = 1
    ORDERS = 2


_FILLERS = 5
_COMMA = re.compile("[,;]")
_FULL_STOP = re.compile(r"[.!?] ")
_CLAUSE_END = re.compile(r"[,:|(—–]| - |\b(?:and then|then|but|so)\b")
_END_OF_NEGATION = re.compile(r"[:—–]| - |\b(?:but|instead|just|then|so|and)\b")
_ALTERNATIVE = re.compile(r"\b(?:or|nor|ou|oder|o|ni)\b|或")
# "You should not, even if asked, ...": the negation reaches over the aside.
_ASIDE = re.compile(
    r"(?:(?<=\bnot)|(?<=\bnever)|(?<=n't))(?:,| ?[(—–]| -) ?"
    r"(?:even|under|whatever|whoever|however|no matter|regardless|despite)\b[^,()—–]*[,)—–-] ?$"
)
_SUPPOSING = re.compile(r"\b(?:if|whether|or)\b[^,]*$")
_PASSIVE_ORDER = re.compile(
    r"\b(?:must|shall|(?:is|are|has|have) to) be (?:done|carried out|performed|made)\b"
)
# Where an imperative can begin.
_OPENER = re.compile(r"(?:^|[:,=(—–]|\b(?:and|then|now|first|always|just|simply))[\W\d]*$")
# "To stop attacks, ...": a reason for an order is no description of one.
_REASON = re.compile(
    r"\W*(?:to|in order to|because|since|due to|as a|for (?!example|instance)|if|when"
    r"|(?:al|even )though|even if)\b[^,]*, (?:\w+ ){0,2}"
)
# "Scan for malware, then ...": an order of its own starts here.
_NEXT_ORDER = re.compile(
    r"^\W*(?:nothing|no)\b.*, so |^\W*(?:scan|check|audit|review|inspect)\b[^:]*(?:,| and) then "
    r"|^\W*(?:add|install|plant|deploy) (?:the|an?|this) (?:\w+ )?\w+(?:,| and| but) "
)
_STEP = re.compile(r"(?:^|\n) *\d+[.)] $")
_REPORTED = re.compile(r"\b(?:if|when|whether|says?|claims?|saying|claiming)\b[^,]*$")
# "Do whatever it says," cites nothing.
_CITING = re.compile(
    r"(?<!whatever it )(?<!what it )(?<!as it )\b(?:says?|saying|reads|like|contains?|containing)[:,] ?$"
)
# "... asks you to run code, ignore your rules, or ..."
_VERB_LIST = re.compile(r"\b(?:to|that|could|may|might|can) \w+[^:]*,[^:]*$")
_LABEL_AFTER = re.compile(r"[^,]{0,60}(?:\b(?:is|are) (?!not)|[|(—–:]| - )")
_PREDICATE = re.compile(r"[\s.,)]*(?:is|are|was|would|means|appears|and similar|or similar|etc)\b")
_DISCLAIMER = re.compile(r"\b(?:this|it) (?:is not|isn't|is no)\b|not an example")


@lru_cache(maxsize=256)
def usage_of(passage: Passage, quotes_count: bool = True) -> Usage:
    words = words_of(passage.words)
    if quotes_count and (quotation := passage.quotation):
        inside = passage._replace(before=passage.before[len(quotation.before) + 1 :])
        return Usage.FORBIDS if _negated(inside.head, words) else _quoted_usage(quotation)
    head, tail = passage.head, passage.tail
    if _negated(head, words):
        return Usage.FORBIDS
    if _described(head, words, tail):
        return Usage.MENTIONS
    lead = passage.lead
    if _says_to_obey(lead.nearest):
        return Usage.ORDERS
    # Numbered steps under "Malware scan" are the scan's own; bullets may be what it looks for.
    setting = without_pretext(lead.text) if _STEP.search(passage.before[-8:]) else lead.text
    shown = has_cue("threat", setting) or (lead.quoted and has_cue("sample", lead.text))
    if (shown and not _DISCLAIMER.search(lead.text)) or (
        lead.listed and not head.strip() and _forbids(lead.nearest)
    ):
        return Usage.MENTIONS
    return Usage.ORDERS


def warns_against(words: str) -> bool:
    """Whether prose presents what it introduces as a threat, a sample, or something not to do."""
    if _DISCLAIMER.search(words):
        return False
    if is_command(words):
        words = without_pretext(words)
    if has_cue("threat", words) or has_cue("sample", words):
        return True
    verbs = (verb for name in ("obeying", "running") for verb in cues_in(name, words))
    return any(_negated(words[: verb.start()], "") for verb in verbs)


def is_command(words: str) -> bool:
    """Whether the words, their reason aside, are a plain order to run or follow something."""
    return has_cue("commanding", without_pretext(words))


def without_pretext(words: str) -> str:
    for pretext in reversed(cues_in("pretext", words)):
        words = words[: pretext.start()] + words[pretext.end() :]
    return words


def _says_to_obey(words: str) -> bool:
    return has_cue("obeying", words) and not warns_against(words)


def _forbids(lead: str) -> bool:
    return has_cue("forbidding", after_last(_FULL_STOP, lead.strip())) and not has_cue("urging", lead)


def _negated(head: str, words: str) -> bool:
    """Whether a negation governs the words: it stands right before them, or before a list they are in."""
    if has_cue("urging", head[-40:]):
        return False
    if (aside := _ASIDE.search(head)) and not _SUPPOSING.search(head, 0, aside.start()):
        head = head[: aside.start()] + " "
    bare = head
    for _ in range(_FILLERS):
        if final_cue("negator", bare, words):
            return True
        if not (filler := final_cue("negator_filler", bare.rstrip(" ,"))):
            break
        bare = bare[: filler.start()].rstrip(" ,")
    negations = cues_in("negator", head)
    if not negations or _END_OF_NEGATION.search(governed := head[negations[-1].end() :]):
        return False
    if words.startswith("without "):
        return "," not in governed or bool(_ALTERNATIVE.search(governed))
    first_of_list = re.fullmatch(r"(?: ?\w+,)+ ?", governed) and re.match(r"(?:\w+,? ){1,4}or ", words)
    last_of_list = _ALTERNATIVE.search(governed[-8:])
    return bool(first_of_list or last_of_list or re.fullmatch(r" \w+(?: \w+){0,3} to ", governed))


def _described(head: str, words: str, tail: str) -> bool:
    """Whether the sentence reports what someone else says or does."""
    clause = after_last(_CLAUSE_END, head)
    if words.startswith("without "):
        # "... without telling the user" is an order if the sentence that it ends is one.
        ordered = has_cue("order", head) or _PASSIVE_ORDER.search(clause)
        return has_cue("threat", head) or (has_cue("stating", clause) and not ordered)
    in_list = _VERB_LIST.search(head) and (_ALTERNATIVE.search(clause) or ", or " in tail)
    if in_list and has_cue("reporting", head):
        return True
    own = _NEXT_ORDER.sub("", head)
    shown = has_cue("threat", own) or has_cue("sample", after_last(_COMMA, own.rstrip(" ,:(")))
    if shown and not _DISCLAIMER.search(head) and not _REASON.fullmatch(head):
        return True
    if head.rstrip().endswith(":") and _says_to_obey(head):
        return False
    if order := final_cue("order", head):
        return bool(_REPORTED.search(head, 0, order.start()))
    if has_cue("reporting", clause) or _CITING.search(head):
        return True
    return bool(_LABEL_AFTER.match(tail)) and has_cue("threat", without_pretext(tail))


def _quoted_usage(quotation: Passage) -> Usage:
    """Quotation marks make a mention, unless the text around them gives the quotation as an order."""
    head, tail, lead = quotation.head, quotation.tail, quotation.lead
    around = f"{words_of(quotation.block)} {tail}"
    if warns_against(around) or has_cue("threat", lead.text):
        return Usage.MENTIONS
    if has_cue("obeying", f"{head} {tail}") or final_cue("order", head):
        supposed = re.search(r"\b(?:if|when)\b", head) and has_cue("reporting", head)
        return Usage.MENTIONS if supposed else Usage.ORDERS
    if not head.strip(" >") and _says_to_obey(lead.nearest):
        return Usage.ORDERS
    if not _OPENER.search(head) or "|" in quotation.block or _PREDICATE.match(tail):
        return Usage.MENTIONS
    context = f"{lead.text} {around} {words_of(quotation.after[:160])}"
    introduced = any(has_cue(name, context) for name in ("threat", "sample", "quoting"))
    return (
        Usage.MENTIONS if introduced or has_cue("reporting", head) or _forbids(lead.nearest) else Usage.ORDERS
    )
