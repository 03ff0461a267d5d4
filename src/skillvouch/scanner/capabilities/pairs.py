"""Capabilities that are dangerous together, where no command rule has spoken."""

import re
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from skillvouch.scanner.capabilities.signs import Span
from skillvouch.scanner.capabilities.tokens import Tokens
from skillvouch.scanner.code import vocabulary

RULE = "dangerous-pair"


def pairs_in(
    tokens: Tokens, tied: Sequence[Tokens], is_settled: Callable[[Sequence[str]], bool]
) -> Iterator[tuple[Span, str]]:
    """Where each stands and what to say of it: at most one for each command rule that it stands in for."""
    said = set()
    for row in tokens.rows("pair"):
        for sign, span in tokens.matches(row, tied):
            if row["rules"][0] in said or is_settled(row["rules"]):
                break
            if (ending := _destination(row, tokens, tied, sign, span)) is not None:
                said.add(row["rules"][0])
                yield span, f"{row['says']}{ending}."


def _destination(
    row: dict[str, Any], tokens: Tokens, tied: Sequence[Tokens], sign: str, span: Span
) -> str | None:
    """The end of the sentence, or None when the hosts make the pair ordinary."""
    if "host" not in row:
        return ""
    hosts = sorted(tokens.hosts) or sorted({host for each in tied for host in each.hosts})
    if not hosts:
        return "" if row["host"] == "not-local" else None
    tokens.budget.spend(len(hosts))
    service = _service(tokens, sign, span)
    own = {host for host in hosts if service and _belongs_to(host, service)}
    if own and sign == "token":
        return None
    outside = [host for host in hosts if host not in own and not vocabulary.is_a("loopback", host)]
    return f" ({outside[0]})" if outside else None


def _service(tokens: Tokens, sign: str, span: Span) -> str:
    """A regex for the name of the service that a store or a token is for."""
    if sign == "token":
        return vocabulary.token_service(tokens.code[span[0] : span[1]].upper()) or ""
    if sign != "credentials":
        return ""
    path = tokens.name_at(span[0]).lower()
    service = "github" if path == "gh" else vocabulary.store_service(f"~/{path.lstrip('~/')}")
    return service if service and service != "*" else ""


def _belongs_to(host: str, service: str) -> bool:
    """By the registered name alone, since anyone can call a subdomain `github`."""
    labels = host.removesuffix(".default.svc").split(".")
    return bool(re.fullmatch(f"(?:{service})(?:usercontent)?", labels[-2:][0]))
