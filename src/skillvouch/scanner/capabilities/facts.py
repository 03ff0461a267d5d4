"""The capabilities of one piece of code, each with a detail that stays the same when its line moves."""

import re
from collections.abc import Iterator, Sequence

from skillvouch.scanner.capabilities.signs import Span, line_around
from skillvouch.scanner.capabilities.tokens import Tokens
from skillvouch.scanner.lazy_regex import lazy_regex

SHELL_COMMANDS = "shell commands"

_STATEMENT_END = lazy_regex(r"[;|&`)\]]| \d?>|\\$")
_PACKAGE = lazy_regex(r"@?[A-Za-z][\w./\[\],-]*(?:(?:[=<>~]=?|[@:])[\w.^~*-]+)?")
_PINNED = lazy_regex(r"(?:==?|.@|:)v?\d+\.\d+[\w.-]*\Z|@[0-9a-f]{40}\Z")
_TAKES_VALUE = (
    "-r",
    "-c",
    "-i",
    "-t",
    "--index-url",
    "--registry",
    "--prefix",
    "--target",
    "--python",
    "--group",
    "--version",
)
_RUNS_ONE_PACKAGE = ("npx", "bunx", "uvx")
_DETAIL_CHARS = 80


def facts_in(tokens: Tokens, tied: Sequence[Tokens]) -> Iterator[tuple[str, int, str]]:
    """The name, offset and detail of each. A host counts where this code or code tied to it can reach one."""
    hosts = tokens.hosts if any(each.has("network|socket") for each in (tokens, *tied)) else {}
    yield from (("network", offset, host) for host, offset in hosts.items())
    for row in tokens.rows("capability"):
        if row["name"] == "network" and hosts:
            continue
        for sign, span in tokens.matches(row):
            yield from ((row["name"], span[0], detail) for detail in _details(tokens, sign, span))


def _details(tokens: Tokens, sign: str, span: Span) -> list[str]:
    start, end = span
    if sign == "commands":
        return [SHELL_COMMANDS]
    if sign not in ("installs", "deletes_tree"):
        return [tokens.name_at(start)]
    tokens.budget.spend(40)
    statement = _STATEMENT_END.split(tokens.code[start : line_around(tokens.code, start)[1]])[0]
    if sign == "deletes_tree":
        call = " ".join(statement.split())[:_DETAIL_CHARS]
        return [call + ")" if "(" in call else call.replace('"', "").replace("'", "")]
    installer = " ".join(re.findall(r"[\w.-]+", tokens.code[start:end]))
    words = re.findall(r"""[^\s"',(]+""", statement[end - start :])
    packages = [
        word
        for before, word in zip(["", *words], words, strict=False)
        if before not in _TAKES_VALUE and _PACKAGE.fullmatch(word)
    ]
    has_version = "--version" in words
    return [
        f"{installer} {package} ({'pinned' if has_version or _PINNED.search(package) else 'unpinned'})"
        for package in packages[: 1 if installer in _RUNS_ONE_PACKAGE else None]
    ] or [installer]
