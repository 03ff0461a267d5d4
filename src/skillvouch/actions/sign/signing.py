"""What a key would sign, how that differs from what was last signed, and the signed entries."""

from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple

from skillvouch.actions.changes.compare import Change, Meaning, Reviewer
from skillvouch.actions.sign.history import Signed, last_signed
from skillvouch.actions.sign.key import SigningKey
from skillvouch.base.errors import SkillvouchError
from skillvouch.lock.entry import Entry, Origin
from skillvouch.lock.lockfile import Lock
from skillvouch.lock.provenance import provenance
from skillvouch.lock.signatures import signed_by, statement
from skillvouch.pipeline.judge import Judge
from skillvouch.pipeline.project import Project
from skillvouch.units.model import Snapshot, Unit


class SigningReview(NamedTuple):
    change: Change
    last_signer: str
    """Empty if the unit was never signed. The change is then all of it."""


class Signing(NamedTuple):
    """The entries that a key has not signed yet, as it would sign them."""

    project: Project
    key: SigningKey
    entries: Mapping[Unit, Entry]

    def reviews(self, lock: Lock) -> list[SigningReview]:
        """`lock` is the one from before this run."""
        earlier = last_signed(self.project, (unit.path for unit in self.entries), self.key.public, lock)
        judge = Judge(self.project, self.project.lock())
        reviewer = Reviewer(judge)
        after = lock | {unit.path: entry for unit, entry in self.entries.items()}
        return [
            _review(reviewer, earlier.get(unit.path), after, _snapshot(judge, unit, entry))
            for unit, entry in self.entries.items()
        ]

    def signed(self) -> dict[Unit, Entry]:
        messages = [statement(unit.path, entry) for unit, entry in self.entries.items()]
        signatures = self.key.sign(messages) if messages else []
        entries = {}
        for (unit, entry), signature in zip(self.entries.items(), signatures, strict=True):
            good = signed_by(unit.path, entry._replace(signatures=(*entry.signatures, signature)))
            if good.get(signature) != self.key.public:
                raise SkillvouchError(
                    "The key made a signature that skillvouch does not accept, so nothing was signed.",
                    "Use an Ed25519 or ECDSA key, or RSA of 2048 bits or more, and no certificate.",
                )
            entries[unit] = entry._replace(signatures=tuple(sorted(good)))
        return entries


Agreement = Callable[[Signing, Lock], bool]
"""Is shown what would be signed, with the lock from before the run, and says whether to go on."""


def plan_signing(project: Project, key: SigningKey, entries: Mapping[Unit, Entry]) -> Signing:
    wanted = {}
    for unit, entry in entries.items():
        # From the config, and never from the entry, where nobody would see a path that was slipped in.
        runtime = tuple(sorted(set(project.config.for_unit(unit.path).runtime)))
        new = entry._replace(runtime=runtime, signed_as="")
        if key.public not in signed_by(unit.path, new).values():
            wanted[unit] = new
    return Signing(project, key, wanted)


def _snapshot(judge: Judge, unit: Unit, entry: Entry) -> Snapshot:
    snapshot = judge.snapshot(unit)
    if not Entry.of(snapshot).same_content(entry):
        message = f"{unit.path} changed after it was checked, so nothing was signed."
        raise SkillvouchError(message, "Run the command again.")
    return snapshot


def _review(reviewer: Reviewer, earlier: Signed | None, lock: Lock, snapshot: Snapshot) -> SigningReview:
    entry, source = lock[snapshot.unit.path], provenance(snapshot.unit.path, lock)
    change = reviewer.between(earlier.entry if earlier else None, snapshot)
    claims = [*_new_claims(earlier.entry if earlier else Entry(entry.kind, {}), entry)]
    if source and source.edited and change.files:
        claims.append(Meaning("origin", f"not the origin's bytes: {source}"))
    return SigningReview(change._replace(meanings=(*claims, *change.meanings)), earlier.by if earlier else "")


def _new_claims(old: Entry, new: Entry) -> Iterator[Meaning]:
    """What is signed beside the files."""
    if old.origin != new.origin:
        was = f", was {_described(old.origin)}" if old.origin else ""
        yield Meaning("origin", f"origin, as the lock claims it: {_described(new.origin)}{was}")
    if added := sorted({*new.runtime} - {*old.runtime}):
        yield Meaning("runtime", f"new runtime paths, neither locked nor scanned: {', '.join(added)}")


def _described(origin: Origin | None) -> str:
    if origin is None:
        return "none"
    details = ", ".join(filter(None, (origin.path.strip("."), origin.ref, origin.commit[:12])))
    return f"{origin.url} ({details})" if details else origin.url
