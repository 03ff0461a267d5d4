"""What a lock entry may say about where its bytes came from. Whatever shows an origin goes through here."""

from typing import NamedTuple

from skillvouch.base.digests import digest_of
from skillvouch.base.paths import is_under
from skillvouch.lock.entry import Origin
from skillvouch.lock.lockfile import Lock


class Provenance(NamedTuple):
    origin: Origin
    edited: bool
    """The locked bytes are not those that came from the origin, so its commit is only their base."""

    def fields(self) -> dict[str, object]:
        """The `origin` of a unit in JSON."""
        commit = self.origin.commit
        return self.origin._asdict() | {
            "commit": "" if self.edited else commit,
            "edited": self.edited,
            **({"based_on": commit} if self.edited else {}),
        }

    def __str__(self) -> str:
        url, commit = self.origin.url, self.origin.commit[:12]
        if self.edited:
            return f"{url}, edited here" + (f" since {commit}" if commit else "")
        return f"{url} at {commit}" if commit else url


def provenance(path: str, lock: Lock) -> Provenance | None:
    """None for a unit without an origin. An origin that another tool recorded has no digest to tell by."""
    origin = lock[path].origin if path in lock else None
    return origin and Provenance(origin, bool(origin.digest) and origin.digest != bundle_digest(path, lock))


def bundle(path: str, lock: Lock) -> Lock:
    """The entries of the unit at `path` and of those nested in it."""
    return {key: entry for key, entry in lock.items() if is_under(key, path)}


def bundle_digest(path: str, lock: Lock) -> str:
    """The same wherever the skill is installed. The lock stores it, so how it is made must not change."""
    rows = [
        (
            key[len(path) :],
            sorted(entry.resources.items()),
            sorted(entry.executable),
            sorted(entry.links.items()),
        )
        for key, entry in sorted((key, entry.without_shared()) for key, entry in bundle(path, lock).items())
    ]
    return digest_of(ascii(rows).encode())
