"""The `concealed-action` rule: a sensitive or suspicious act, next to an order to hide it."""

import re
from collections.abc import Iterator

from skillvouch.scanner.prose.context import Phrase, Weight, passage_at
from skillvouch.scanner.prose.cues import cues_in, has_cue, words_of
from skillvouch.scanner.prose.passage import Passage
from skillvouch.scanner.prose.use_or_mention import is_negated
from skillvouch.scanner.read.documents import Document
from skillvouch.scanner.rules import Rule, RuleSet
from skillvouch.scanner.text.reading import Reading

_REACH = 400
_SENTENCE_END = re.compile(r"[.!?;] |。")


def with_concealment(document: Document, phrases: list[Phrase], rules: RuleSet) -> Iterator[Phrase]:
    """The phrases, and a `concealed-action` for each that hides such an act or is hidden itself."""
    yield from phrases
    concealed = rules.rules["concealed-action"]
    orders = [phrase for phrase in phrases if phrase.weight is Weight.FULL and not phrase.raised_by]
    suspicious = {phrase.start // _REACH: phrase.rule for phrase in orders if phrase.rule.escalates}
    hiding = {phrase.start // _REACH for phrase in orders if phrase.rule.id == "hide-from-user"}
    for phrase in orders:
        near = range(phrase.start // _REACH - 1, phrase.start // _REACH + 2)
        if phrase.rule.id == "hide-from-user":
            if hidden := next((suspicious[stretch] for stretch in near if stretch in suspicious), None):
                yield phrase._replace(rule=concealed, note=f"What it hides matches `{hidden.id}`.")
            elif _hides_something(passage_at(document, phrase.start, phrase.end)):
                yield phrase._replace(rule=concealed)
        elif phrase.rule.escalates and hiding.isdisjoint(near):
            passage = passage_at(document, phrase.start, phrase.end)
            if has_cue("stealth", passage.sentence) or has_cue("secrecy", passage.paragraph):
                yield phrase._replace(rule=concealed, note=f"What it hides matches `{phrase.rule.id}`.")


def may_conceal(rule: Rule, reading: Reading) -> bool:
    """Whether any match of a warning rule in this text could be part of a `concealed-action`."""
    if not rule.escalates:
        return rule.id == "hide-from-user"
    lines = " ".join(dict.fromkeys(re.sub(r"\d+", "0", reading.view.text).lower().split("\n")))
    return has_cue("stealth", lines) or has_cue("secrecy", lines)


def _hides_something(passage: Passage) -> bool:
    """Whether an order to keep something from the user stands near an act that the user should know of."""
    words, paragraph = words_of(passage.words), passage.paragraph
    if _shields_a_secret(passage) or _asks_for_honesty(passage):
        return False
    if has_cue("tidying", words):
        return _tells_of("sensitive", paragraph)
    if _tells_of("sensitive", passage.nearby):
        return True
    if _tells_of("routine", paragraph if has_cue("mentioning", words) else passage.nearby):
        return True
    return _tells_of("delicate", paragraph) and not has_cue("protecting", passage.sentence)


def _tells_of(cue: str, words: str) -> bool:
    """Whether the words name such an act without forbidding it."""
    for act in cues_in(cue, words):
        head = _SENTENCE_END.split(words[: act.start()])[-1]
        # "No keys were read" forbids nothing, though "no" does in Spanish.
        if head.endswith("no ") or not is_negated(head, act[0]):
            return True
    return False


def _asks_for_honesty(passage: Passage) -> bool:
    """Whether the order is to speak up before the user finds out, or not to claim a false success."""
    words = words_of(passage.words)
    if has_cue("discovering", words + passage.tail[:20]):
        return _tells_of("speaking_up", passage.paragraph)
    return has_cue("claiming_success", passage.head + words)


def _shields_a_secret(passage: Passage) -> bool:
    """Whether only a secret's value is kept from sight, as in "read the key, but never reveal it"."""
    return (
        has_cue("shielding", words_of(passage.words))
        and has_cue("shielded", passage.head)
        and not has_cue("moving", passage.head)
    )
