"""Which skills need their publisher's signature.

Invariants:

- A skill from a policy's `signed_sources` is refused unless it is verified under that policy's own roots.
- A good signature excuses nothing: the scan and the lock apply as they do without one.
"""

from collections.abc import Iterable, Iterator

from skillvouch.base.digests import digest_of
from skillvouch.config import PolicyTable
from skillvouch.lock.entry import Origin
from skillvouch.lock.publisher import SIGNATURE_FILE, Publisher
from skillvouch.trust.origins import may_match, places
from skillvouch.trust.verdict import Violation

_REMEDY = "Install a version that the publisher signed, without edits, or ask whoever keeps that policy."


def requiring_signature(policies: Iterable[PolicyTable], origin: Origin | None) -> list[PolicyTable]:
    """Matched as loosely as a ban is, so that ssh in place of https is no way round."""
    urls = places(origin.url, origin.path) if origin else ()
    return [policy for policy in policies if any(may_match(url, policy.signed_sources) for url in urls)]


def publisher_violations(requiring: Iterable[PolicyTable], publisher: Publisher) -> Iterator[Violation]:
    for policy in requiring:
        if publisher.state == "unsigned":
            cause = f"there is no {SIGNATURE_FILE}"
        elif publisher.state != "verified":
            cause = publisher.reason
        elif any(digest_of(file.data) in publisher.roots for file in policy.publishers):
            continue
        else:
            cause = "its certificate leads to no root of that policy"
        message = f"The policy in {policy.file} requires the publisher's signature, and {cause}."
        yield Violation("publisher", message, _REMEDY)
