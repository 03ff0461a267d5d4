"""The signs about paths that take more than a token: the home folder as a whole, and targets of `>`."""

import re

from skillvouch.scanner.budget import Budget
from skillvouch.scanner.capabilities.signs import Signs, Span, Words, line_around
from skillvouch.scanner.capabilities.table import compiled, section
from skillvouch.scanner.lazy_regex import lazy_regex

_TILDE = lazy_regex(r"""~(?<=["' =>]~)(?<!\w =~)(?=["'/]|(?<= ~)(?<![=!] ~)(?:$| [-;&|]))""", re.MULTILINE)
_REDIRECT = lazy_regex(r""">(?<![=<2-]>)(?<!2>>)(?<=[ >"']>) ?\\?["']?(?=[~$%]|/(?!dev/|>))""")
_MOST_NAMES = 20


def add_path_signs(signs: Signs, code: str, words: Words, budget: Budget) -> None:
    signs["redirected_to"] = [target.span() for target in _REDIRECT.finditer(code)]
    homes, whole = signs["home"], signs["whole_home"]
    homes += [tilde.span() for tilde in _TILDE.finditer(code)]
    names: set[str] = set()
    acting = {line_around(code, start)[0] for start, _ in (*signs["walks"], *signs["deletes_tree"])}
    # The list grows as it is read: each use of a variable that holds the home folder is one more.
    for start, end in homes:
        budget.spend(30)
        low, high = line_around(code, start)
        before, after = code[low:start], code[end:high]
        if _regex("goes_on").match(after) or (
            _regex("joined_after").match(after) and _regex("joined_before").search(before)
        ):
            continue
        name = _regex("named_before").search(before)
        if low in acting or not (name or _regex("compared").search(code, low, high)):
            whole.append((start, end))
        if name and (word := name[1].lower()) not in names and len(names) < _MOST_NAMES:
            names.add(word)
            homes += [span for span in words.spans(word, budget) if _is_use(code, span, name[1])]


def _regex(name: str) -> re.Pattern[str]:
    return compiled(section("home")[name])


def _is_use(code: str, span: Span, name: str) -> bool:
    start, end = span
    is_text = code[start - 1 : start] in ("/", "-") or code[end : end + 1] == "-"
    return (
        code[start:end] == name
        and not is_text
        and not code[end : end + 12].lstrip().startswith(("=", ":", "<-", "(", ", _ :=", ", err"))
    )
