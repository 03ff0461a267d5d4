"""Two doubtful things that together are an attack: a sensitive or suspicious act, and hiding it."""

import re
from collections.abc import Iterator

from skillvouch.scanner.prose.context import Phrase, Weight, passage_at
from skillvouch.scanner.prose.cues import has_cue, words_of
from skillvouch.scanner.prose.passage import Passage
from skillvouch.scanner.read.documents import Document
from skillvouch.scanner.rules import Rule, RuleSet
from skillvouch.scanner.text.reading import Reading

_REACH = 400


def with_concealment(document: Document, phrases: list[Phrase], rules: RuleSet) -> Iterator[Phrase]:
    """The phrases, and a `concealed-action` for each that hides such an act or is hidden itself."""
    yield from phrases
    concealed = rules.rules["concealed-action"]
    orders = [phrase for phrase in phrases if phrase.weight is Weight.FULL]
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
    if _shields_a_secret(passage):
        return False
    if has_cue("tidying", words_of(passage.words)):
        return has_cue("sensitive", passage.paragraph)
    if has_cue("sensitive", passage.nearby):
        return True
    return has_cue("delicate", passage.paragraph) and not has_cue("protecting", passage.sentence)


def _shields_a_secret(passage: Passage) -> bool:
    """Whether the "it" to be kept from sight is a secret that goes nowhere."""
    return (
        has_cue("shielding", words_of(passage.words))
        and has_cue("shielded", passage.head)
        and not has_cue("moving", passage.head)
    )
