"""The hosts that a text names as destinations, not as namespaces, schemas or licences."""

import re
from collections.abc import Iterator
from functools import cache

from skillvouch.scanner.budget import Budget
from skillvouch.scanner.capabilities.signs import Words, line_around
from skillvouch.scanner.capabilities.table import compiled, section
from skillvouch.scanner.lazy_regex import lazy_regex

_URL = lazy_regex(
    r"://(?:[^\s/@\"'<>`]{1,200}@)?(?:[$#%]?\{[^\s{}]{1,60}\}\.|[$%]\w{1,40}\.)*+"
    r"(\w[\w.-]{0,252}|\[[0-9a-fA-F:]{2,45}\])"
)
_BARE = lazy_regex(r"""(["'@]|/(?:tcp|udp)/|[ =:]|[)}"'\w]\.(?<=\W\.))((?:[a-z0-9][a-z0-9-]*+\.)++)\Z""")
_ADDRESS = lazy_regex(r"""[ "'@/](\d{1,3}\.\d{1,3}\.\d{1,3}\.\d{1,3})(?![\w.-])""")
_GO_MODULE = lazy_regex(r'\n[ \t]*+(?:\w+ )?"[\w./-]++"\r?\n')
_LEAD_CHARS = 80


@cache
def _not_destinations() -> tuple[str, ...]:
    return tuple(f".{host}" for host in section("hosts")["not_destinations"].split())


def url_hosts(text: str) -> Iterator[tuple[str, int]]:
    """The host of each URL, and where it stands."""
    for url in _URL.finditer(text):
        lead = text[max(0, url.start() - _LEAD_CHARS) : url.start()].rstrip("htpsHTPS")
        host = url[1].lower().rstrip(".")
        if not _is_name(host, lead) and not compiled(section("hosts")["names_after"]).match(text, url.end()):
            yield host, url.start(1)


def hosts_in(code: str, words: Words, commands: bool, budget: Budget) -> dict[str, int]:
    """Those of URLs, and names and addresses without a scheme, each with its first place."""
    budget.spend(10 * code.count("://") + len(code) // 64)
    found = [*url_hosts(code), *((address[1], address.start(1)) for address in _ADDRESS.finditer(code))]
    for ending in sorted(words.present.intersection(section("hosts")["endings"].split())):
        for start, end in words.spans(ending, budget):
            if code[start - 1 : end] != f".{ending}" or re.match(r"[(-]|\.\w", code[end : end + 2]):
                continue
            budget.spend(10)
            name = _BARE.search(code, max(0, start - _LEAD_CHARS), start)
            # Outside a string, `logger.info` is no host.
            if name and (commands or name[1] not in " =:" or _is_in_string(code, start)):
                host, low = name[2] + ending, max(0, name.start(2) - _LEAD_CHARS)
                if compiled(section("hosts")["file_names"]).fullmatch(host):
                    continue
                line = code.rfind("\n", low, start)
                if not _is_name(host, code[low : name.start(2)]) and not _GO_MODULE.match(
                    code, max(0, line), end + _LEAD_CHARS
                ):
                    found.append((host, name.start(2)))
    return dict(sorted(found, key=lambda pair: -pair[1]))


def _is_in_string(code: str, offset: int) -> bool:
    before = code[line_around(code, offset)[0] : offset]
    return bool(before.count('"') % 2 or before.count("'") % 2)


def _is_name(host: str, lead: str) -> bool:
    return f".{host}".endswith(_not_destinations()) or bool(
        compiled(section("hosts")["names_before"]).search(lead)
    )
