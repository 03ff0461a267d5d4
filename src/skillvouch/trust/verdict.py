"""Whether a unit may load. The CLI, the library and the hooks all call `decide`.

Invariants:

- A unit that was not read in full is refused, whatever is waived or switched off.
- A block finding refuses its unit unless an unexpired waiver names that very finding.
- Any difference from the lock refuses its unit, and no waiver covers one.
- A unit that the lock lacks is refused, unless the user lets unlocked units load on a clean scan.
- A draft is excused those two, and nothing else.
- A unit that violates a policy is refused: no waiver, draft or `allow_unlocked` covers that.
- No waiver takes a finding below the severity that a policy fixes for its rule.
- In `enforce` mode, a unit that holds all three legs of the trifecta is refused.
- A skill is refused when a skill nested in it is.
- A warning never refuses, and the unfenced default is not even a warning.
"""

from collections.abc import Iterable, Iterator, Mapping

from skillvouch.base.paths import is_outside, is_under
from skillvouch.base.quick_typing import Literal, NamedTuple, get_args
from skillvouch.base.results import Capability, Finding, Grade, Kind, Mismatch
from skillvouch.config import Mode, RuleLevel, Waiver
from skillvouch.lock.entry import Entry
from skillvouch.lock.publisher import Publisher
from skillvouch.units.model import Unit

Status = Literal["ok", "warn", "refused"]
Reason = Literal["unread", "blocked", "policy", "unlocked", "changed", "trifecta", "nested"]
ViolationKind = Literal["denied", "source", "unsigned", "runtime", "publisher"]

WARNINGS_ONLY = "warnings-only"
"""Among a waiver's findings: it covers none that blocks. Not a key, which the first release would reject."""


class Violation(NamedTuple):
    """What a `[policy]` has against a unit. The message may quote the lock, so it is not for a model."""

    kind: ViolationKind
    message: str
    remedy: str


class Content(NamedTuple):
    """What follows from a unit's bytes alone, and so can be cached."""

    name: str = ""
    description: str = ""
    model_invocable: bool = True
    findings: tuple[Finding, ...] = ()
    unscanned: tuple[str, ...] = ()
    stripped: tuple[Finding, ...] = ()
    trifecta: Grade = Grade()
    capability_rows: tuple[tuple[str, str, int, str], ...] = ()
    """Left as the cache gives them, since the hook never looks at them."""
    not_followed: tuple[str, ...] = ()
    unasked_rows: tuple[tuple[str, str, str, str, int, str], ...] = ()
    """What it would run with no question asked, as rows of `units.settings.model.Unasked`."""

    @property
    def capabilities(self) -> tuple[Capability, ...]:
        return tuple(map(Capability._make, self.capability_rows))


class Results(NamedTuple):
    """What the three judges made of one snapshot."""

    unit: Unit
    content: Content
    integrity: tuple[Mismatch, ...]
    complete: bool
    current: Entry
    """What the lock would record for these bytes."""
    digest: str = ""
    left_out: tuple[str, ...] = ()
    bytecode: tuple[str, ...] = ()
    not_covered: tuple[tuple[str, str], ...] = ()
    violations: tuple[Violation, ...] = ()
    approved_by: str = ""
    publisher: Publisher = Publisher()


class Policy(NamedTuple):
    today: str
    waivers: tuple[Waiver, ...] = ()
    trifecta_mode: Mode = "warn"
    allow_unlocked: bool = False
    drafts: frozenset[str] = frozenset()
    """The locations of the units that this user is writing. Only the hooks give any."""
    rule_floors: Mapping[str, RuleLevel] = {}
    needs_signature: bool = True
    """False for an administrator's units and an agent's own, which need no lock."""


class Waived(NamedTuple):
    finding: Finding
    waiver: Waiver


class Verdict(NamedTuple):
    """Whether a unit may load. `reasons` is empty unless `status` is "refused"."""

    status: Status
    reasons: tuple[Reason, ...]
    findings: tuple[Finding, ...]
    waived: tuple[Waived, ...]
    refused_nested: tuple[str, ...]
    results: Results
    violations: tuple[Violation, ...] = ()

    @property
    def unit(self) -> Unit:
        return self.results.unit

    @property
    def path(self) -> str:
        return self.results.unit.path

    @property
    def kind(self) -> Kind:
        return self.results.unit.kind

    @property
    def name(self) -> str:
        return self.results.content.name or self.results.unit.default_name

    @property
    def integrity(self) -> tuple[Mismatch, ...]:
        return self.results.integrity

    @property
    def trifecta(self) -> Grade:
        return self.results.content.trifecta

    @property
    def refused(self) -> bool:
        return self.status == "refused"


def decide(results: Results, policy: Policy, nested: Iterable[Verdict] = ()) -> Verdict:
    """`nested` holds the verdicts of the units directly inside this one."""
    findings, waived = _apply_waivers(results, policy)
    is_draft = results.unit.location in policy.drafts
    states = {mismatch.state for mismatch in results.integrity if not is_draft}
    refused_nested = tuple(
        inner.path
        for inner in nested
        if inner.refused and inner.kind == results.unit.kind and inner.unit.traits.nests
    )
    violations = tuple(
        each for each in results.violations if policy.needs_signature or each.kind != "unsigned"
    )
    checks: dict[Reason, bool] = {
        "unread": not results.complete,
        "blocked": any(finding.severity == "block" for finding in findings),
        "policy": bool(violations),
        "unlocked": "unlocked" in states and not policy.allow_unlocked,
        "changed": bool(states - {"unlocked"}),
        "trifecta": policy.trifecta_mode == "enforce" and results.content.trifecta.exposure != "none",
        "nested": bool(refused_nested),
    }
    reasons = tuple(reason for reason, applies in checks.items() if applies)
    status: Status = "refused" if reasons else "warn" if findings else "ok"
    return Verdict(status, reasons, findings, waived, refused_nested, results, violations)


def decide_all(all_results: Iterable[Results], policy: Policy) -> Iterator[Verdict]:
    """Verdicts in the order given, except that a unit waits for the units nested in it."""
    refused: dict[str, Verdict] = {}
    decided: set[str] = set()
    waiting: list[Results] = []

    def settle(results: Results) -> Verdict:
        verdict = decide(results, policy, [refused[at] for at in results.unit.nested if at in refused])
        decided.add(results.unit.location)
        if verdict.refused:
            refused[results.unit.location] = verdict
        return verdict

    for results in all_results:
        if decided.issuperset(results.unit.nested):
            yield settle(results)
        else:
            waiting.append(results)
    yield from map(settle, sorted(waiting, key=lambda results: -len(results.unit.location)))


def with_warnings(verdict: Verdict, findings: Iterable[Finding]) -> Verdict:
    """A second opinion adds warnings. It neither refuses a unit nor clears one."""
    added = tuple(finding._replace(severity="warn") for finding in findings)
    status = "warn" if added and verdict.status == "ok" else verdict.status
    return verdict._replace(status=status, findings=(*verdict.findings, *added))


def with_violations(verdict: Verdict, violations: Iterable[Violation]) -> Verdict:
    """For what the unit and its lock entry do not show, such as an origin that the base commit had."""
    if not (added := tuple(each for each in violations if each not in verdict.violations)):
        return verdict
    reasons = tuple(reason for reason in get_args(Reason) if reason in (*verdict.reasons, "policy"))
    return verdict._replace(status="refused", reasons=reasons, violations=(*verdict.violations, *added))


def _apply_waivers(results: Results, policy: Policy) -> tuple[tuple[Finding, ...], tuple[Waived, ...]]:
    # Each listed fingerprint is good for one finding, so a second copy of a waived line is a new finding.
    unspent: dict[tuple[str, str], list[Waiver]] = {}
    for waiver in policy.waivers if results.complete and results.content.findings else ():
        if not waiver.expired(policy.today):
            for fingerprint in waiver.findings:
                unspent.setdefault((waiver.rule, fingerprint), []).append(waiver)
    unwaived, waived = [], []
    for finding in results.content.findings:
        floor = policy.rule_floors.get(finding.rule)
        if finding.category == "trifecta" and policy.trifecta_mode == "off" and not floor:
            continue
        waivers = unspent.get((finding.rule, finding.fingerprint), [])
        fitting = [
            waiver
            for waiver in waivers
            if _is_for(waiver, results.unit, finding.file)
            and (finding.severity == "warn" or WARNINGS_ONLY not in waiver.findings)
        ]
        if not fitting or floor in ("block", finding.severity):
            unwaived.append(finding)
            continue
        waived.append(Waived(finding, fitting[-1]))
        waivers.remove(fitting[-1])
        if floor:
            unwaived.append(finding._replace(severity="warn"))
    return tuple(unwaived), tuple(waived)


def _is_for(waiver: Waiver, unit: Unit, file: str) -> bool:
    """What was waived in a unit's file stays waived when another unit refers to that file."""
    if unit.traits.is_ambient and waiver.unit in (".", unit.path_of(file)):
        return True  # A skill or plugin that is the project root is scanned with these files too.
    in_other_unit = is_outside(file) and waiver.unit != "." and is_under(unit.path_of(file), waiver.unit)
    return waiver.unit == unit.path or in_other_unit
