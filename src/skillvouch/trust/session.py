"""What stops a prompt, and what stays refused for the rest of an agent's session.

Agents read skills once and serve them from memory, so the model may get a version that has left the disk.

Invariants:

- A refused version is held against its unit, and against each name that led to it, until it is approved.
  A lock or a draft approves it only if a lock was all that it lacked.
- A version whose body was not scanned is held in the same way, until its text passes the scan.
- An agent keeps only a unit's text. So neither is held once that very text may load, or once the agent has
  said that it read its skills again.
- A version that only lacked a lock is not held if it came and went while the agent read no skills.
- While the session's record is incomplete, nothing loads by name.
- A prompt is stopped only by what acts without an activation: a description that is blocked or was not
  scanned, or a refused unit that a plugin's hooks run.
"""

from collections.abc import Collection, Iterable

from skillvouch.base.digests import digest_of
from skillvouch.base.quick_typing import NamedTuple
from skillvouch.base.results import Finding, Kind
from skillvouch.lock.entry import Entry
from skillvouch.trust.verdict import Verdict

UNKNOWN = "unknown"
"""Labels a lost write of which nothing is known. Only a restart makes up for it."""


class RefusedVersion(NamedTuple):
    location: str
    version: str
    path: str
    role: str
    names: list[str]
    lockable: bool
    listed: bool
    """Its description must not reach the model, and the agent keeps it until a restart."""
    awaits: str = ""
    """The digest of the text that the agent caches, if nobody had approved it when it was seen."""
    text: str = ""
    """The digest of that text in any case, unless the agent may keep more of the unit than one file."""
    reloads: bool = False
    """The agent drops it when it reads its skills again."""


class UnscannedVersion(NamedTuple):
    location: str
    version: str
    file: str
    path: str
    kind: Kind
    role: str
    names: list[str]
    digest: str
    """The cache keeps its text under this, to be scanned on need."""
    reloads: bool = False


HeldVersion = RefusedVersion | UnscannedVersion


def version_of(entry: Entry) -> str:
    content = ascii((sorted(entry.resources.items()), sorted(entry.executable), sorted(entry.links.items())))
    return digest_of(ascii((content,)).encode())[-32:]


def held_against(held: Iterable[HeldVersion], role: str, name: str, at: Collection[str]) -> list[HeldVersion]:
    """The versions that the agent may serve for a name, which now leads to the units `at` these locations."""
    return [each for each in held if each.location in at or (each.role == role and name in each.names)]


def is_lockable(verdict: Verdict) -> bool:
    """Whether a lock is all that it lacks."""
    return {"unlocked", "changed"}.issuperset(verdict.reasons)


def is_held(verdict: Verdict, *, may_be_cached: bool) -> bool:
    """Users can have an agent read its skills with no hook being told, so an attack is held in any case."""
    return verdict.refused and (may_be_cached or not is_lockable(verdict))


def is_approved(
    earlier: RefusedVersion, locked_version: str | None, *, text_in_store: bool, is_draft: bool
) -> bool:
    """The lock holds only the latest approval. The store also shows one that was replaced since."""
    return earlier.lockable and (locked_version == earlier.version or text_in_store or is_draft)


def has_same_text(earlier: HeldVersion, now: Verdict, text: str) -> bool:
    """Whether all that the agent can have kept of an earlier version is part of one that may load."""
    kept = earlier.text if isinstance(earlier, RefusedVersion) else earlier.digest
    return bool(text) and kept == text and not now.refused


def is_complete(lost_writes: set[str], on_disk: str, *, damaged: bool) -> bool:
    """A lost write is made up for when the versions on disk are those that it would have recorded."""
    return not (damaged or lost_writes - ({on_disk} - {UNKNOWN}))


def hooks_stop_prompt(verdict: Verdict, *, run_by_hooks: bool) -> bool:
    return verdict.refused and run_by_hooks


def may_be_unsafe_to_list(verdict: Verdict) -> bool:
    return not {"blocked", "unread"}.isdisjoint(verdict.reasons)


def listing_stops_prompt(blocks: Iterable[Finding], listed_lines: Collection[tuple[int, int]]) -> bool:
    """`blocks` are the block findings of a file, of which the agent lists these ranges of lines."""
    return any(
        found.category == "unscanned" or any(first <= found.line <= last for first, last in listed_lines)
        for found in blocks
    )
