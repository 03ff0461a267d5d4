"""What `[policy]` forbids.

Invariants:

- Every policy must be satisfied by itself, so none can loosen another.
- A key that any policy revokes approves nothing, under any of them.
- A signature allows only the runtime paths that it names.
- A unit without an origin is the project's own: `sources` says nothing about it.
"""

import hashlib
from collections.abc import Collection, Iterable, Iterator, Sequence

from skillvouch.config import PolicyTable, Signer
from skillvouch.lock.entry import Entry, Origin
from skillvouch.trust.origins import matches, may_match, places
from skillvouch.trust.verdict import Violation, ViolationKind

_IN_BRIEF: dict[ViolationKind, str] = {
    "denied": "a policy bans it",
    "source": "a policy does not allow its origin",
    "unsigned": "no approver has signed it as it is",
    "runtime": "a change commits files that no signature covers",
    "publisher": "a policy requires its publisher's signature",
}
_REMOVE = "Remove the unit, or ask whoever keeps that policy."
_STALE = "its files, path, origin or `runtime` paths are not those that were signed"
_SIGN = "An approver reviews it and signs it with `skillvouch lock --sign KEY`."


def origin_violation(policies: Iterable[PolicyTable], url: str, path: str = "") -> Violation | None:
    """Why nothing may be fetched from `url`, or used if it came from the folder `path` there."""
    for policy in policies:
        globs = [entry for entry in policy.deny if not entry.startswith("sha256:")]
        if policy.sources is not None and not matches(url, policy.sources):
            allowed = ", ".join(policy.sources) or "nothing"
            message = f"{_shown(url)} is not among the sources that the policy in {policy.file} allows."
            return Violation("source", message, f"Use a source that it allows: {allowed}")
        if denied := next((place for place in places(url, path) if may_match(place, globs)), None):
            message = f"The policy in {policy.file} denies {_shown(denied)}."
            return Violation("denied", message, "Use another source, or ask whoever keeps that policy.")
    return None


def unit_violations(
    policies: Sequence[PolicyTable], files: Entry, origin: Origin | None
) -> Iterator[Violation]:
    """What `deny` and `sources` have against a unit."""
    for policy in policies:
        digests = {files.digest, *files.resources.values()} if policy.deny else set()
        for digest in sorted(digests.intersection(policy.deny)):
            yield Violation("denied", f"The policy in {policy.file} denies {digest}.", _REMOVE)
    if origin and (violation := origin_violation(policies, origin.url, origin.path)):
        yield violation._replace(remedy=_REMOVE)


def dropped_origin_violation(policies: Sequence[PolicyTable], was: Origin) -> Violation | None:
    """Without its origin a unit would pass for the project's own, out of reach of `sources` and `deny`."""
    for policy in policies:
        if policy.sources is not None:
            message = (
                f"Its origin {_shown(was.url)} was dropped, and the policy in {policy.file} limits sources."
            )
            return Violation("source", message, "Put the origin back in the lock, or remove the unit.")
    violation = origin_violation(policies, was.url, was.path)
    return violation and violation._replace(remedy=_REMOVE)


def shipped_runtime_violations(policies: Iterable[PolicyTable], files: Sequence[str]) -> Iterator[Violation]:
    """A signature allows a runtime path for what the unit writes there, and not for what a change commits."""
    if files and needs_signatures(policies):
        message = f"The change commits {files[0]} in a `runtime` path, where no signature covers it."
        yield Violation("runtime", message, "Take it out of git, or the path out of `runtime`.")


def needs_signatures(policies: Iterable[PolicyTable]) -> bool:
    return any(policy.approvers is not None for policy in policies)


def approval(
    policies: Sequence[PolicyTable], keys: Collection[bytes], now: float, *, was_signed: bool = False
) -> tuple[str, list[Violation]]:
    """Who approved a unit that `keys` have signed as it is, or else why that is not enough.

    The name is the one that the outermost policy has for the key.
    """
    names, violations = [], []
    lack = "only other keys have signed it" if keys else _STALE if was_signed else "it has none"
    for policy in policies:
        if policy.approvers is not None:
            listed = [signer for signer in policy.approvers if signer.key in keys]
            faults = [_fault(signer, policies, now) for signer in listed]
            if "" in faults:
                names.append(listed[faults.index("")].principal)
            else:
                cause = faults[0] if faults else lack
                message = f"The policy in {policy.file} requires an approver's signature, and {cause}."
                violations.append(Violation("unsigned", message, _SIGN))
    return "" if violations or not names else names[0], violations


def approving_keys(policies: Sequence[PolicyTable], now: float) -> dict[bytes, str]:
    """The keys that any of the policies accepts today, with their names."""
    signers = [signer for policy in reversed(policies) for signer in policy.approvers or ()]
    return {signer.key: signer.principal for signer in signers if not _fault(signer, policies, now)}


def signatures_cover(locked: Entry, current: Entry, runtime: Iterable[str], *, differs: bool) -> bool:
    """Whether what was signed is all that the unit is now. Elsewhere, an unlocked shared file only warns."""
    unlocked_files = current.resources.keys() - locked.resources.keys()
    return not (differs or unlocked_files or set(runtime).difference(locked.runtime))


def in_brief(violations: Iterable[Violation]) -> str:
    """For a model, which must get no text from the unit or its lock entry."""
    return "; ".join(dict.fromkeys(_IN_BRIEF[violation.kind] for violation in violations))


def _fault(signer: Signer, policies: Iterable[PolicyTable], now: float) -> str:
    forms = (signer.key, hashlib.sha1(signer.key).digest(), hashlib.sha256(signer.key).digest())
    if any(not policy.revoked.isdisjoint(forms) for policy in policies):
        return "the key that signed it is revoked"
    if not signer.valid_after <= now <= signer.valid_before:
        return f"the key that signed it {'has expired' if now > signer.valid_before else 'is not valid yet'}"
    return ""


def _shown(url: str) -> str:
    """Without a password or a query, which may hold a token."""
    scheme, mark, rest = url.partition("://")
    authority, slash, path = rest.partition("/")
    return f"{scheme}{mark}{authority.rpartition('@')[2]}{slash}{path.partition('?')[0]}"
