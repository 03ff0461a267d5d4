"""What the reports say of publisher signatures. Nothing, where there is none."""

from collections import Counter
from collections.abc import Iterator, Sequence

from skillvouch.base.printable import plural
from skillvouch.lock.publisher import NO_ROOT, Publisher
from skillvouch.trust.verdict import Verdict

_MOST_NAMES = 20


def publisher_fields(publisher: Publisher) -> dict[str, object]:
    if publisher.state == "unsigned":
        return {"state": "unsigned"}
    return {name: value for name, value in publisher._asdict().items() if name != "roots"}


def publisher_lines(publisher: Publisher, *, plain: bool = False) -> Iterator[str]:
    """For a signature that has a fault or leaves files out. With `plain`, for the others instead."""
    files = {
        "changed since it was signed": publisher.changed,
        "signed, but missing": publisher.missing,
        "not signed": publisher.unsigned,
    }
    is_plain = publisher.reason in ("", NO_ROOT) and not any(files.values())
    if publisher.state == "unsigned" or is_plain != plain:
        return
    reason = f": {publisher.reason}" if publisher.reason else ""
    signer = f" {'Signed by' if publisher.roots else 'It claims to be from'} {publisher.signer}."
    yield f"Publisher signature {publisher.state}{reason}.{signer if publisher.signer else ''}"
    for label, names in files.items():
        more = f" and {len(names) - _MOST_NAMES:,} more; --format json lists them"
        if names:
            yield f"  {label}: {', '.join(names[:_MOST_NAMES])}{more if len(names) > _MOST_NAMES else ''}"


def publisher_notes(verdicts: Sequence[Verdict]) -> Iterator[str]:
    signed = [each for verdict in verdicts if (each := verdict.results.publisher).state != "unsigned"]
    if signed:
        states = Counter(publisher.state for publisher in signed)
        counts = ", ".join(f"{count:,} {state}" for state, count in sorted(states.items(), reverse=True))
        is_unpinned = any(publisher.reason == NO_ROOT for publisher in signed)
        hint = " No root is pinned; name one in `[policy] publishers`." if is_unpinned else ""
        yield f"{plural(len(signed), 'publisher signature')}: {counts}.{hint}"
