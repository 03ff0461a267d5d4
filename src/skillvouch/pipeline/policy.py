"""Holding one unit against the policies: the facts that `trust.policy` decides on."""

import time

from skillvouch.base.paths import prefixes
from skillvouch.lock.entry import Entry, Origin
from skillvouch.lock.lockfile import Lock
from skillvouch.lock.signatures import signed_by
from skillvouch.pipeline.project import Project
from skillvouch.trust.policy import (
    approval,
    dropped_origin_violation,
    needs_signatures,
    signatures_cover,
    unit_violations,
)
from skillvouch.trust.publishers import publisher_violations, requiring_signature
from skillvouch.trust.verdict import Results, Verdict, with_violations


def with_policy(results: Results, project: Project, lock: Lock, *, use_cache: bool = True) -> Results:
    """`results`, with what the policies have against the unit, and who approved it."""
    path, policies = results.unit.path, project.config.policies
    violations = [*unit_violations(policies, results.current, origin_of(path, lock))]
    name, locked = "", lock.get(path)
    # A unit that needs no lock has neither an entry nor a mismatch.
    if needs_signatures(policies) and (locked or results.integrity):
        runtime, differs = project.config.for_unit(path).runtime, bool(results.integrity)
        is_covered = locked and signatures_cover(locked, results.current, runtime, differs=differs)
        keys = signed_by(path, locked, use_cache=use_cache).values() if locked and is_covered else ()
        name, unsigned = approval(policies, keys, time.time(), was_signed=bool(locked and locked.signatures))
        violations += unsigned
    return results._replace(violations=(*results.violations, *violations), approved_by=name)


def with_base_origins(verdicts: list[Verdict], project: Project, base: Lock, lock: Lock) -> list[Verdict]:
    """Refuse units that have lost the origin that they had at the base, where a policy goes by origins."""
    if not project.config.policies:
        return verdicts
    # A unit that was moved keeps its digest. A copy beside its original is the project's own.
    moved = {entry.digest: entry.origin for path, entry in base.items() if entry.origin and path not in lock}

    def held(verdict: Verdict) -> Verdict:
        current = verdict.results.current
        was = origin_of(verdict.path, base) or moved.get(current.digest)
        if was is None or not current.is_present:
            return verdict
        # Neither dropping an origin nor pointing it elsewhere ends the need for the publisher's signature.
        requiring = requiring_signature(project.config.policies, was)
        verdict = with_violations(verdict, publisher_violations(requiring, verdict.results.publisher))
        if origin_of(verdict.path, lock):
            return verdict
        return with_violations(
            verdict, filter(None, [dropped_origin_violation(project.config.policies, was)])
        )

    return list(map(held, verdicts))


def approved_by(project: Project, path: str, entry: Entry) -> str:
    """The approver of a lock entry, whatever is on disk, or "" unless it satisfies every policy."""
    policies, runtime = project.config.policies, project.config.for_unit(path).runtime
    if not (needs_signatures(policies) and signatures_cover(entry, entry, runtime, differs=False)):
        return ""
    return approval(policies, signed_by(path, entry).values(), time.time())[0]


def origin_of(path: str, lock: Lock) -> Origin | None:
    """A skill that is nested in an added one came from the same place."""
    return next(
        (lock[key].origin for key in reversed(prefixes(path)) if key in lock and lock[key].origin), None
    )
