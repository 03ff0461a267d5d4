"""Which verdicts fail `scan` and `verify`, and which ones `lock` may approve."""

from skillvouch.trust.verdict import Verdict


def fails_scan(verdict: Verdict) -> bool:
    """Only an attack, or bytes that could not be read: `scan` knows no lock."""
    return "blocked" in verdict.reasons or "unread" in verdict.reasons


def failing_verify(verdicts: list[Verdict], *, integrity: bool, strict: bool) -> list[Verdict]:
    """Units that differ from the lock come first. With neither flag, `verify` only warns."""
    differing = [verdict for verdict in verdicts if integrity and verdict.integrity]
    return differing + [verdict for verdict in verdicts if strict and verdict.refused]


def may_lock(verdict: Verdict) -> bool:
    return not verdict.refused and not is_gone(verdict)


def is_gone(verdict: Verdict) -> bool:
    return verdict.results.complete and not verdict.results.current.is_present
