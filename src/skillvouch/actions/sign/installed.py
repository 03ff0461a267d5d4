"""`--sign` on `add` and `update`: signing the entries that the run wrote."""

from skillvouch.actions.approve import record, signature_warnings
from skillvouch.actions.install.installer import Installation, Outcome
from skillvouch.actions.lock_scope import newer_lock_warnings
from skillvouch.actions.sign.key import SigningKey
from skillvouch.actions.sign.signing import Agreement, plan_signing
from skillvouch.base.paths import is_under
from skillvouch.lock.lockfile import Lock
from skillvouch.pipeline.project import Project


def sign_installed(
    project: Project, done: Installation, before: Lock, key: SigningKey | None, agrees: Agreement
) -> Installation:
    """`before` is the lock as the run found it. Without a key, this only warns of needed signatures."""
    places = [each.path for each in done.outcomes if each.outcome in ("installed", "updated", "unchanged")]
    # A skill's copies for other agents are installed with it, and have no outcome of their own.
    places += [verdict.path for candidate in done.candidates for verdict in candidate.verdicts]
    lock = project.lock()
    taken = {path: entry for path, entry in lock.items() if any(is_under(path, place) for place in places)}
    written = {path: entry for path, entry in taken.items() if entry != before.get(path)}
    signed: Lock = {}
    if key and written:
        units = {unit: written[unit.path] for unit in project.units(lock) if unit.path in written}
        signing = plan_signing(project, key, units)
        if agrees(signing, before):
            signed = {unit.path: entry for unit, entry in signing.signed().items()}
            done = done._replace(warnings=[*done.warnings, *newer_lock_warnings(project, signed.values())])
            record(project, signed)
        else:
            declined = [Outcome(u.path, "declined", f"{u.path} was not signed.") for u in signing.entries]
            done = done._replace(outcomes=[*done.outcomes, *declined])
    outcomes = [
        each._replace(message=f"{each.message} It is signed.") if each.path in signed else each
        for each in done.outcomes
    ]
    warnings = signature_warnings(project, written | signed, key if signed else None)
    if key:
        # Nobody was shown these, so they are not signed, which `--sign` must not leave unsaid.
        warnings += signature_warnings(project, {p: e for p, e in taken.items() if p not in written}, None)
    return done._replace(outcomes=outcomes, warnings=[*done.warnings, *warnings])
