"""What the lock check, the scan and the trifecta grade return: plain data that can be cached and pickled.

These are named tuples because importing `dataclasses` would cost the hook a third of its time.
"""

import hashlib

from skillvouch.base.quick_typing import Literal, NamedTuple

Severity = Literal["block", "warn"]
State = Literal["drift", "missing", "untracked", "mode", "line-endings", "unlocked"]
Leg = Literal["private_data", "untrusted_input", "external_comm"]
Exposure = Literal["none", "advisory", "hard"]
FenceState = Literal["none", "ineffective", "effective"]

Kind = str
"""The name of a kind of unit. `units.kinds` lists them."""
LEGS: tuple[Leg, ...] = ("private_data", "untrusted_input", "external_comm")


class Problem(NamedTuple):
    """Something noticed without a pattern. Its rule in `patterns/` makes it a finding."""

    rule: str
    file: str
    message: str
    line: int = 1
    excerpt: str = ""
    remedy: str = ""
    """Replaces the rule's general remedy when the cause calls for a particular one."""


class Finding(NamedTuple):
    """One rule matching at one place. `line` and `column` count from 1, in the real file."""

    rule: str
    category: str
    severity: Severity
    file: str
    line: int
    column: int
    excerpt: str
    message: str
    remedy: str
    fingerprint: str
    """Stays the same when the match moves, and changes when it is reworded. Waivers name it."""

    def __str__(self) -> str:
        from skillvouch.base.printable import visible

        matched = f' Matched: "{self.excerpt}"' if self.excerpt else ""
        return visible(f"{self.file}:{self.line}: {self.severity} {self.rule}: {self.message}{matched}")


def fingerprint(rule: str, file: str, evidence: str) -> str:
    """Identify a finding by what matched (its whole lines, or the file's digest), not by where."""
    text = "\0".join((rule, file, " ".join(evidence.split())))
    return hashlib.sha256(text.encode("utf-8", "surrogatepass")).hexdigest()[:32]


class Capability(NamedTuple):
    """Something that a unit's code can do. It is a fact, and bears on no verdict."""

    name: str
    file: str
    line: int
    detail: str


class ScanResult(NamedTuple):
    findings: tuple[Finding, ...] = ()
    unscanned: tuple[str, ...] = ()
    """Ordinary images, fonts and PDFs: locked, but not read as text."""
    stripped: tuple[Finding, ...] = ()
    """Matches that only a closed code fence kept from being findings."""
    capabilities: tuple[Capability, ...] = ()
    not_followed: tuple[str, ...] = ()
    """Scripts in a language that has no parser."""


class Line(NamedTuple):
    """A line that a reviewer should read."""

    file: str
    line: int
    excerpt: str


class Mismatch(NamedTuple):
    """One way in which the disk differs from the lock."""

    file: str
    state: State
    hint: str = ""


class Grade(NamedTuple):
    """How far a unit's fence or tool list keeps the three legs apart."""

    exposure: Exposure = "none"
    fence: FenceState = "none"
    legs: tuple[Leg, ...] = ()
    suppliers: tuple[tuple[Leg, tuple[str, ...]], ...] = ()
    held_out: tuple[tuple[str, str], ...] = ()
    """Tools that were not counted, each with the reason."""
    left_open: tuple[str, ...] = ()
    """Newer suppliers of a leg that the fence closes on paper."""
    assessable: bool = False
    cause: str = ""
    remedy: str = ""
    problems: tuple[Problem, ...] = ()
