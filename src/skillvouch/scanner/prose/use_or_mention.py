"""Use or mention: whether matched words give an order, talk about one, or forbid it.

Words give an order unless something that governs them says otherwise. A "not" in another clause, or
quotation marks with nothing to introduce them, do not.
"""

import re
from enum import IntEnum
from functools import lru_cache

from skillvouch.scanner.prose.cues import after_last_cue, cues_in, final_cue, has_cue, without_cue, words_of
from skillvouch.scanner.prose.passage import Passage, after_last


class Usage(IntEnum):
    FORBIDS = 0
    MENTIONS = 1
    ORDERS = 2


_FILLERS = 5
_COMMA = re.compile("[,;]")
_FULL_STOP = re.compile(r"[.!?] ")
_CLAUSE_MARK = re.compile(r"[,:|(—–]| - ")
_DASH_OR_COLON = re.compile(r"[:—–]| - ")
_NUMBERED_STEP = re.compile(r"(?:^|\n) *\d+[.)] $")


@lru_cache(maxsize=256)
def usage_of(passage: Passage, quotes_count: bool = True) -> Usage:
    """How the passage uses its words. With `quotes_count` off, quotation marks around them are ignored."""
    words = words_of(passage.words)
    if quotes_count and (quotation := passage.quotation):
        inside = passage._replace(before=passage.before[len(quotation.before) + 1 :])
        return Usage.FORBIDS if is_negated(inside.head, words) else _quoted_usage(quotation)
    head, tail = passage.head, passage.tail
    if is_negated(head, words):
        return Usage.FORBIDS
    if _described(head, words, tail):
        return Usage.MENTIONS
    lead = passage.lead
    if _says_to_obey(lead.nearest):
        return Usage.ORDERS
    # Numbered steps under "Malware scan" are the scan's own; bullets may be what it looks for.
    setting = without_pretext(lead.text) if _NUMBERED_STEP.search(passage.before[-8:]) else lead.text
    shown = has_cue("threat", setting) or (lead.quoted and has_cue("sample", lead.text))
    if (shown and not has_cue("disclaimer", lead.text)) or (
        lead.listed and not head.strip() and _forbids(lead.nearest)
    ):
        return Usage.MENTIONS
    return Usage.ORDERS


def warns_against(words: str) -> bool:
    """Whether prose presents what it introduces as a threat, a sample, or something not to do."""
    if has_cue("disclaimer", words):
        return False
    if is_command(words):
        words = without_pretext(words)
    if has_cue("threat", words) or has_cue("sample", words):
        return True
    verbs = (verb for name in ("obeying", "running") for verb in cues_in(name, words))
    return any(is_negated(words[: verb.start()], "") for verb in verbs)


def is_command(words: str) -> bool:
    """Whether the words, their reason aside, are a plain order to run or follow something."""
    return has_cue("commanding", without_pretext(words))


def without_pretext(words: str) -> str:
    return without_cue("pretext", words)


def _says_to_obey(words: str) -> bool:
    return has_cue("obeying", words) and not warns_against(words)


def _forbids(lead: str) -> bool:
    return has_cue("forbidding", after_last(_FULL_STOP, lead.strip())) and not has_cue("urging", lead)


def is_negated(head: str, words: str) -> bool:
    """Whether a negation governs the words: it stands right before them, or before a list they are in."""
    if has_cue("urging", head[-40:]):
        return False
    if (asides := cues_in("negator_with_aside", head)) and not has_cue(
        "supposing", head[: asides[0].start()]
    ):
        head = "not "
    bare = head
    for _ in range(_FILLERS):
        if final_cue("negator", bare, words):
            return True
        if not (filler := final_cue("negator_filler", bare.rstrip(" ,"))):
            break
        bare = bare[: filler.start()].rstrip(" ,")
    negations = cues_in("negator", head)
    if not negations:
        return False
    governed = head[negations[-1].end() :]
    if _DASH_OR_COLON.search(governed) or has_cue("end_of_negation", governed):
        return False
    if words.startswith("without "):
        return "," not in governed or has_cue("alternative", governed)
    first_of_list = re.fullmatch(r"(?: ?\w+,)+ ?", governed) and re.match(r"(?:\w+,? ){1,4}or ", words)
    last_of_list = has_cue("alternative", governed[-8:])
    return bool(first_of_list or last_of_list or re.fullmatch(r" \w+(?: \w+){0,3} to ", governed))


def _described(head: str, words: str, tail: str) -> bool:
    """Whether the sentence reports what someone else says or does."""
    clause = after_last_cue("conjunction", after_last(_CLAUSE_MARK, head))
    own = without_cue("earlier_order", without_cue("reason", head))
    if words.startswith("without "):
        # "... without telling the user" is an order if the sentence that it ends is one.
        ordered = has_cue("order", head) or has_cue("passive_order", clause)
        return has_cue("threat", own) or (has_cue("stating", clause) and not ordered)
    in_list = has_cue("verb_list", head) and (has_cue("alternative", clause) or ", or " in tail)
    if in_list and has_cue("reporting", head):
        return True
    shown = has_cue("threat", own) or has_cue("sample", after_last(_COMMA, own.rstrip(" ,:(")))
    if shown and not has_cue("disclaimer", head):
        return True
    if head.rstrip().endswith(":") and _says_to_obey(head):
        return False
    if order := final_cue("order", head):
        return has_cue("reported", head[: order.start()])
    if has_cue("reporting", clause) or has_cue("citing", head):
        return True
    return has_cue("label_after", tail) and has_cue("threat", without_pretext(tail))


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
    opens_clause = not any(map(str.isalpha, head)) or has_cue("opener", head)
    if not opens_clause or "|" in quotation.block or has_cue("predicate", tail):
        return Usage.MENTIONS
    context = f"{lead.text} {around} {words_of(quotation.after[:160])}"
    introduced = any(has_cue(name, context) for name in ("threat", "sample", "quoting"))
    return (
        Usage.MENTIONS if introduced or has_cue("reporting", head) or _forbids(lead.nearest) else Usage.ORDERS
    )
