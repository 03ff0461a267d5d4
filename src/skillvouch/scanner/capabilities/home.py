"""Telling the home folder as a whole from a path that only starts there."""

import re

from skillvouch.scanner.budget import Budget
from skillvouch.scanner.capabilities.signs import REACH, Signs, Span, Words, line_around
from skillvouch.scanner.capabilities.table import compiled, section

# Each further variable is less likely to hold the folder itself.
_MOST_NAMES = 4


def add_home_signs(signs: Signs, code: str, words: Words, budget: Budget) -> None:
    homes, whole = signs["home"], signs["whole_home"]
    names: set[str] = set()
    acting = {line_around(code, start)[0] for start, _ in (*signs["walks"], *signs["deletes_tree"])}
    # The list grows as it is read: each use of a variable that holds the home folder is one more.
    for start, end in homes:
        budget.spend(80)
        low, high = line_around(code, start)
        before, after = code[low:start], code[end:high]
        if _goes_on(before, after):
            continue
        name = _regex("named_before").search(before)
        if low in acting or not (name or _regex("compared").search(code, low, high)):
            whole.append((start, end))
        if name and (word := name[1].lower()) not in names and len(names) < _MOST_NAMES:
            names.add(word)
            uses = [span for span in words.spans(word, budget) if _is_use(code, span, name[1])]
            if not any(_regex("lengthened").match(code, use[1], use[1] + REACH) for use in uses):
                homes += uses


def _goes_on(before: str, after: str) -> bool:
    is_joined = _regex("joined_after").match(after) and _regex("joined_before").search(before)
    return bool(is_joined or _regex("goes_on").match(after) or _regex("formatted_before").search(before))


def _regex(name: str) -> re.Pattern[str]:
    return compiled(section("home")[name])


def _is_use(code: str, span: Span, name: str) -> bool:
    start, end = span
    is_text = code[start - 1 : start] in ("/", "-") or code[end : end + 1] == "-"
    return (
        code[start:end] == name
        and not is_text
        and not code[end : end + 12].lstrip().startswith(("=", "?=", ":", "<-", "(", ", _ :=", ", err"))
    )
